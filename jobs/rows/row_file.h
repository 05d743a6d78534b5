/* A file of rows while it is open: text, a table, or the list of files that are records. Each kind
 * has a reader. */
#ifndef LEAT_JOBS_ROWS_ROW_FILE_H
#define LEAT_JOBS_ROWS_ROW_FILE_H

#include "jobs/rows/layout.h"

typedef struct leat_row_file {
    leat_feed *feed;
    const leat_source *source;
    leat_layout *layout;
    void *state; /* the reader's; zeroed at first */
} leat_row_file;

typedef struct leat_row_reader {
    size_t state_bytes;

    /* Fills the layout, with its hash. `earlier`, which may be NULL, is of the first shard. The
     * file is closed whether or not this succeeds. */
    leat_status (*open)(leat_row_file *file, const leat_layout *earlier, leat_error *error);
    void (*close)(leat_row_file *file);

    /* Before any reading. It takes what it has passed from `*count`, so some are left only at the
     * file's end. */
    leat_status (*skip)(leat_row_file *file, size_t *count, leat_error *error);

    /* As in leat_feed_kind. The share that `read` gives its chunk is of this file alone. */
    leat_status (*read)(leat_row_file *file, leat_chunk *chunk, size_t most_count,
                        size_t wanted_bytes, leat_error *error);

    /* These two are given no file, since it may have been closed. Between them they fill
     * leat_row_batch. The second may be NULL. */
    leat_status (*fetch)(const leat_feed *feed, leat_chunk *chunk, leat_error *error);
    leat_status (*parse)(const leat_feed *feed, leat_chunk *chunk, leat_error *error);
} leat_row_reader;

extern const leat_row_reader leat_text_rows, leat_table_rows, leat_member_rows;

#endif
