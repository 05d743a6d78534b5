/* What the sinks of JSON Lines, CSV and tables share: each makes a line of bytes for each record.
 */
#ifndef LEAT_JOBS_OUT_TEXT_SINK_H
#define LEAT_JOBS_OUT_TEXT_SINK_H

#include "jobs/out/sink.h"

#include <string.h>

static inline void leat_put(leat_text *text, const char *string) {
    leat_text_add(text, string, strlen(string));
}

/* `count` elements from `first` on, each followed by the separator. */
void leat_put_elements(leat_text *text, const leat_array *array, size_t first, size_t count,
                       char separator);

/* As nested lists, and a comma. */
void leat_put_json_array(leat_text *text, const leat_array *array);

void leat_put_json_string(leat_text *text, const char *string, const char *ending);

/* A record's items as a list of objects. `index` is the record's within its group. */
void leat_put_json_items(const leat_sink *sink, const leat_chunk *chunk, size_t group, size_t index,
                         leat_text *text);

/* Ends a list whose items are each followed by a separator. */
void leat_close_list(leat_text *text, char separator, const char *ending);

/* NULL if the record has none. */
const char *leat_kept_value(const leat_sink *sink, const leat_chunk *chunk, size_t record,
                            size_t column);

/* Adds a line to the chunk's. `index` is the record's within its group. */
typedef void leat_line_fn(const leat_sink *sink, leat_chunk *chunk, size_t group, size_t index,
                          size_t record);
leat_status leat_format_lines(const leat_sink *sink, leat_chunk *chunk, leat_line_fn *put_line,
                              leat_error *error);

leat_status leat_place_lines(leat_sink *sink, const leat_chunk *chunk, size_t group,
                             leat_spool_parts *later, leat_error *error);

static inline leat_spool *leat_lines_spool(const leat_sink *sink) {
    return &sink->staging.spools[LEAT_FIRST_OUTPUT_SPOOL];
}

/* As a kind's `finish`, from the lines in a spool. */
leat_status leat_finish_lines(leat_sink *sink, const leat_spool *lines, leat_path *path,
                              leat_error *error);

#endif
