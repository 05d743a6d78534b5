/* A file in which results gather. One thread at a time gives them their places in it; any may then
 * write them there. */
#ifndef LEAT_JOBS_OUT_SPOOL_H
#define LEAT_JOBS_OUT_SPOOL_H

#include "base/file.h"
#include "base/list.h"
#include "jobs/files/watch.h"

typedef struct leat_spool {
    leat_file *file;
    size_t length; /* with all that has been given a place */
} leat_spool;

/* Records that lie end to end in memory. The file has each in `stretch_count` equal parts, with the
 * first parts of all records together, and the second ones `stride_bytes` after those. */
typedef struct leat_spool_part {
    size_t offset;
    const char *bytes;
    size_t size_bytes;
    size_t record_count, stretch_count, stride_bytes; /* all 0 if the file has them as they are */
    const leat_file *file;
} leat_spool_part;

/* Parts that have their places, and are yet to be written. Their bytes are borrowed. */
typedef LEAT_LIST_OF(leat_spool_part) leat_spool_parts;

/* Sets the part's file, and leaves the writing to `later`; or does it now, if that is NULL. */
leat_status leat_spool_place(leat_spool *spool, leat_spool_part part, leat_spool_parts *later,
                             leat_error *error);

/* Leaves the list empty. */
leat_status leat_spool_parts_write(leat_spool_parts *parts, leat_error *error);

static inline leat_status leat_spool_append(leat_spool *spool, const void *bytes, size_t size_bytes,
                                            leat_error *error) {
    leat_spool_part part = {spool->length, bytes, .size_bytes = size_bytes};
    return leat_spool_place(spool, part, NULL, error);
}

/* Appends all of `from` after its first `offset` bytes, on the pool's workers. */
leat_status leat_spool_copy(leat_spool *spool, const leat_spool *from, size_t offset,
                            leat_pool *pool, const leat_run_limits *limits, leat_error *error);

#endif
