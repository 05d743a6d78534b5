/* What pandas notes of a frame in its table's metadata. */
#ifndef LEAT_JOBS_ARROW_PANDAS_H
#define LEAT_JOBS_ARROW_PANDAS_H

#include "jobs/arrow/type.h"
#include "jobs/rows/layout.h"

/* A frame's index is stored among its columns. This marks those fields as keys. */
leat_status leat_pandas_mark_index(leat_layout *layout, leat_error *error);

/* Gives a table of results the notes on its kept columns, which come first. Without them pandas
 * would read integers that have a null among them as floats, and so round large ones. */
leat_status leat_pandas_pass_on(const leat_layout *layout, leat_arrow_type *results,
                                leat_region *region, leat_error *error);

#endif
