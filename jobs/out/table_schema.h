/* The columns of a table of results: those that are kept, the outputs, and with `keep_going` the
 * reasons of failures. Their types come from the model and the input's schemas, and not from the
 * records, so that all shards of a job agree. */
#ifndef LEAT_JOBS_OUT_TABLE_SCHEMA_H
#define LEAT_JOBS_OUT_TABLE_SCHEMA_H

#include "jobs/arrow/type.h"
#include "jobs/out/sink.h"

static inline size_t leat_count_output_columns(const leat_sink *sink) {
    return leat_sink_list(sink) ? 1 : sink->outlets.count;
}

/* Whether the model's output has one element in each record, which then needs no list. */
bool leat_is_scalar_column(const leat_sink *sink, size_t output, const leat_array *array);

/* Whether a record of that shape fits the column that the outlet's first record has given it. */
bool leat_suits_column(const leat_sink *sink, const leat_outlet *outlet, const leat_array *shape);

/* Fails unless the files that have been opened agree on each kept column. */
leat_status leat_check_kept_types(const leat_sink *sink, const leat_feed *feed, leat_error *error);

/* All that the type points to is in the region, or static. */
leat_status leat_make_table_type(const leat_sink *sink, const leat_feed *feed, leat_region *region,
                                 leat_arrow_type *type, leat_error *error);

#endif
