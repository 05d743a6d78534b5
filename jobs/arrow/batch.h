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
    leat_arrow_column *kept;    /* in the job's order; zeroed for the inner paths */
} leat_arrow_batch;

/* The column in which a row has that kept value. It moves the index from the row to the value. */
static inline leat_arrow_column leat_arrow_kept(const leat_arrow_batch *batch, size_t kept,
                                                size_t *index) {
    if (kept != batch->layout->kept_paths)
        return batch->kept[kept];

    leat_arrow_column files = batch->columns[batch->layout->paths.field];
    if (leat_arrow_is_null(files, *index))
        return files;
    *index = leat_arrow_place(files, *index);
    return leat_arrow_child(files, batch->layout->paths.member);
}

/* Those of a record of the chunk, as jobs/arrow/pack.h has values. */
void leat_arrow_pack_kept(leat_text *packed, const leat_chunk *chunk, size_t record,
                          size_t kept_count);

/* Fills leat_row_batch and the gaps, from the chunk's table. It fails only when memory runs out. */
leat_status leat_arrow_gather(const leat_feed *feed, leat_chunk *chunk, leat_error *error);

/* The same for an encoder of files, whose column has a type that the second accepts. */
leat_status leat_arrow_gather_files(leat_chunk *chunk, leat_error *error);
bool leat_arrow_has_files(const leat_arrow_type *type);

/* Of the column of files, in a table's layout that has its fields. */
leat_inner_paths leat_arrow_inner_paths(const leat_layout *layout, const char *column);

/* Fills a layout whose `table` is set, as leat_row_reader's `open` does. `are_keys` is as in
 * leat_table_facts. */
leat_status leat_arrow_survey(leat_layout *layout, const leat_feed *feed,
                              const leat_layout *earlier, const bool *are_keys, leat_error *error);

#endif
