/* What reading and writing .npz files share. They are zip archives, with a member "<name>.npy" for
 * each array. */
#ifndef LEAT_JOBS_FILES_ARCHIVE_H
#define LEAT_JOBS_FILES_ARCHIVE_H

#include <leat/status.h>

#include <zip.h>

#define LEAT_MEMBER_SUFFIX ".npy"

/* `usual` is the status where the cause suggests no other. */
leat_status leat_archive_failure(zip_error_t *cause, leat_status usual, leat_error *error);
leat_status leat_archive_open(const char *path, int flags, leat_status usual, zip_t **archive,
                              leat_error *error);

#endif
