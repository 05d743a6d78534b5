#include "jobs/archive.h"

#include "base/error.h"

leat_status leat_archive_failure(zip_error_t *cause, leat_status usual, leat_error *error) {
    if (zip_error_code_zip(cause) == ZIP_ER_MEMORY)
        return leat_out_of_memory(error);
    return LEAT_FAIL(error, usual, "%s", zip_error_strerror(cause));
}

leat_status leat_archive_open(const char *path, int flags, leat_status usual, zip_t **archive,
                              leat_error *error) {
    int code = ZIP_ER_OK;
    *archive = zip_open(path, flags, &code);
    if (*archive)
        return LEAT_OK;
    if (code == ZIP_ER_NOZIP)
        return LEAT_FAIL(error, usual, "it is truncated or damaged: the zip directory is missing");

    zip_error_t cause;
    zip_error_init_with_code(&cause, code);
    leat_status status = leat_archive_failure(&cause, usual, error);
    zip_error_fini(&cause);
    return status;
}
