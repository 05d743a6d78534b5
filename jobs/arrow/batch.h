/* A batch of a table's rows, whose columns have been checked. The chunks that are cut from it share
 * it, and any thread may read it. */
#ifndef LEAT_JOBS_ARROW_BATCH_H
#define LEAT_JOBS_ARROW_BATCH_H

#include "jobs/arrow/column.h"
#include "jobs/rows/layout.h"

typedef struct leat_arrow_batch {
    leat_shared shared; /* release it with leat_shared_release */
    struct ArrowArray array;
    leat_layout *layout; /* a reference, for its types */

    /* Both are indexed as the struct's children are, from its offset on. */
    leat_arrow_column *columns; /* by field; zeroed for those that are not in use */
    leat_arrow_column *kept;    /* in the job's order */
} leat_arrow_batch;

/* Fills leat_row_batch and the gaps, from the chunk's table. It fails only when memory runs out. */
leat_status leat_arrow_gather(const leat_feed *feed, leat_chunk *chunk, leat_error *error);

/* The same for an encoder of files, whose column has a type that the second accepts. */
leat_status leat_arrow_gather_files(leat_chunk *chunk, leat_error *error);
bool leat_arrow_has_files(const leat_arrow_type *type);

/* Fills a layout whose `table` is set, as leat_row_reader's `open` does. `are_keys` is as in
 * leat_table_facts. */
leat_status leat_arrow_survey(leat_layout *layout, const leat_feed *feed,
                              const leat_layout *earlier, const bool *are_keys, leat_error *error);

#endif
