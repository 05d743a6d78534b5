/* A file of packed rows as an Arrow stream. A row is its length, as a uint32, and then its values;
 * those that are missing at its end are null. For one thread at a time. */
#ifndef LEAT_JOBS_ARROW_UNPACKER_H
#define LEAT_JOBS_ARROW_UNPACKER_H

#include "base/file.h"
#include "base/shared.h"
#include "jobs/arrow/builder.h"
#include "jobs/files/watch.h"

typedef struct leat_unpacker {
    leat_shared shared;          /* release it with leat_shared_release */
    leat_arrow_type type;        /* a struct, whose parts are in the region */
    leat_arrow_builder rows;     /* of that type */
    const leat_job_watch *watch; /* borrowed, or NULL */

    leat_file *file; /* a reference */
    size_t size_bytes, read_bytes;
    bool frees_file; /* as it is read */
    leat_text window;
    size_t next; /* within that */

    bool has_ended;
    leat_error failure; /* its status is LEAT_OK while there is none */
} leat_unpacker;

/* The caller is to set its type, and init its builder. NULL when memory runs out. */
leat_unpacker *leat_unpacker_create(const leat_file *file, size_t size_bytes);

/* Reads all rows once, and fits the columns' types to them, as leat_arrow_builder_settle does. */
leat_status leat_unpacker_settle(leat_unpacker *unpacker, leat_error *error);

/* The stream has a reference of its own. */
struct ArrowArrayStream leat_unpacker_stream(leat_unpacker *unpacker);

#endif
