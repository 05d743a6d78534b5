/* Rows whose one column stands for files, such as pictures: by their paths, or as their bytes. */
#ifndef LEAT_JOBS_ROWS_FILES_H
#define LEAT_JOBS_ROWS_FILES_H

#include "jobs/rows/layout.h"

/* These two are for a feed that is being opened. The name is borrowed. */
leat_status leat_take_files_from(leat_feed *feed, const char *column, leat_error *error);

/* Has the job keep the records' paths, if the output has room for them. Without a layout, the
 * column is taken to have paths. */
leat_status leat_keep_paths(leat_feed *feed, const leat_layout *layout, leat_error *error);

/* Adds the contents of the files that the chunk names to its hash, on any thread. One that cannot
 * be read is left for the encoder to fail. */
leat_status leat_hash_named_files(leat_chunk *chunk, leat_error *error);

#endif
