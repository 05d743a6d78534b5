#include "jobs/files/archive.h"

#include "base/error.h"

#include <zlib.h>

static leat_status status_of(const zip_error_t *cause, leat_status usual) {
    switch (zip_error_code_zip(cause)) {
    case ZIP_ER_MEMORY:
        return LEAT_OUT_OF_MEMORY;
    case ZIP_ER_ZLIB:
        return zip_error_code_system(cause) == Z_MEM_ERROR ? LEAT_OUT_OF_MEMORY : usual;
    case ZIP_ER_OPEN:
    case ZIP_ER_READ:
        return LEAT_IO_ERROR;
    case ZIP_ER_MULTIDISK:
    case ZIP_ER_COMPNOTSUPP:
    case ZIP_ER_ENCRNOTSUPP:
    case ZIP_ER_NOPASSWD:
        return LEAT_UNSUPPORTED;
    default:
        return usual;
    }
}

leat_status leat_archive_failure(zip_error_t *cause, leat_status usual, leat_error *error) {
    leat_status status = status_of(cause, usual);
    if (status == LEAT_OUT_OF_MEMORY)
        return leat_out_of_memory(error);
    return LEAT_FAIL(error, status, "%s", zip_error_strerror(cause));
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
