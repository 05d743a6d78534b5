/* JSON Lines: an object for each record. */
#include "jobs/out/text_sink.h"

#include <string.h>

void leat_put_json_string(leat_text *text, const char *string, const char *ending) {
    leat_put(text, "\"");
    leat_text_escape(text, string, LEAT_DIALECT_JSON);
    leat_put(text, "\"");
    leat_put(text, ending);
}

/* A value that was on several lines goes on one. */
static void put_json_source(leat_text *text, const char *source) {
    for (const char *at = source; *at; at += strspn(at, "\r\n")) {
        leat_text_add(text, at, strcspn(at, "\r\n"));
        at += strcspn(at, "\r\n");
    }
    leat_put(text, ",");
}

static void put_kept_members(const leat_sink *sink, const leat_chunk *chunk, size_t record,
                             leat_text *text) {
    leat_put(text, "{");
    for (size_t i = 0; i < sink->options->kept_column_count; i++) {
        const char *value = leat_kept_value(sink, chunk, record, i);
        leat_put_json_string(text, sink->kept_names[i], ":");
        if (value && !chunk->kept_is_json)
            leat_put_json_string(text, value, ",");
        else
            put_json_source(text, value ? value : "null");
    }
}

static bool is_kept(const leat_sink *sink, size_t underscore_count, const char *name) {
    for (size_t i = 0; i < sink->options->kept_column_count; i++) {
        const char *kept = sink->kept_names[i];
        if (strspn(kept, "_") == underscore_count && strcmp(kept + underscore_count, name) == 0)
            return true;
    }
    return false;
}

/* It gets underscores in front for as long as a kept column has its name. */
static void put_own_key(const leat_sink *sink, const char *name, leat_text *text) {
    leat_put(text, "\"");
    for (size_t count = 0; is_kept(sink, count, name); count++)
        leat_put(text, "_");
    leat_text_append(text, "%s\":", name);
}

void leat_put_failure_line(const leat_sink *sink, const leat_chunk *chunk, size_t record,
                           bool names_file, const char *message, leat_text *text) {
    put_kept_members(sink, chunk, record, text);
    put_own_key(sink, "record", text);
    leat_text_append(text, "%zu,", chunk->first + record);
    if (chunk->path && names_file) {
        put_own_key(sink, "file", text);
        leat_put_json_string(text, chunk->path, ",");
    }
    if (chunk->path) {
        put_own_key(sink, "line", text);
        leat_text_append(text, "%zu,", leat_chunk_line(chunk, record));
    }
    put_own_key(sink, "error", text);
    leat_put_json_string(text, message, "}\n");
}

static void put_json_elements(leat_text *text, const leat_array *array, size_t first,
                              size_t count) {
    for (size_t i = 0; array->dtype == LEAT_STRING && i < count; i++)
        leat_put_json_string(text, ((const char **)array->data)[first + i], ",");
    if (!leat_dtype_is_indirect(array->dtype))
        leat_put_elements(text, array, first, count, ',');
}

static void put_lists(leat_text *text, const leat_array *array, int axis, size_t first) {
    size_t length = (size_t)array->dims[axis],
           stride = leat_array_span(array, axis + 1, array->rank);
    leat_put(text, "[");
    if (axis + 1 == array->rank)
        put_json_elements(text, array, first, length);
    for (size_t i = 0; axis + 1 < array->rank && i < length; i++)
        put_lists(text, array, axis + 1, first + i * stride);
    leat_close_list(text, ',', "],");
}

void leat_put_json_array(leat_text *text, const leat_array *array) {
    if (array->rank == 0)
        put_json_elements(text, array, 0, 1);
    else
        put_lists(text, array, 0, 0);
}

void leat_put_json_items(const leat_sink *sink, const leat_chunk *chunk, size_t group, size_t index,
                         leat_text *text) {
    size_t item_count = leat_record_batch_array(&chunk->outputs, group, index, 0).count;
    leat_put(text, "[");
    for (size_t item = 0; item < item_count; item++) {
        leat_put(text, "{");
        for (size_t i = 0; i < sink->outlets.count; i++) {
            leat_array values = leat_record_batch_array(&chunk->outputs, group, index, i);
            leat_put_json_string(text, sink->outlets.items[i].name, ":");
            put_json_elements(text, &values, item, 1);
        }
        leat_close_list(text, ',', "},");
    }
    leat_close_list(text, ',', "]");
}

static void put_json_record(const leat_sink *sink, leat_chunk *chunk, size_t group, size_t index,
                            size_t record) {
    const leat_record_group *own = &chunk->outputs.groups.items[group];
    leat_text *text = &chunk->lines;
    if (own->status != LEAT_OK) {
        leat_put_failure_line(sink, chunk, record, false,
                              leat_record_batch_message(&chunk->outputs, own), text);
        return;
    }

    put_kept_members(sink, chunk, record, text);
    if (leat_sink_list(sink)) {
        leat_put_json_string(text, leat_sink_list(sink), ":");
        leat_put_json_items(sink, chunk, group, index, text);
        leat_put(text, "}\n");
        return;
    }

    for (size_t i = 0; i < sink->outlets.count; i++) {
        leat_array array =
            leat_record_batch_array(&chunk->outputs, group, index, sink->outlets.items[i].port);
        leat_put_json_string(text, sink->outlets.items[i].name, ":");
        leat_put_json_array(text, &array);
    }
    leat_close_list(text, ',', "}\n");
}

static leat_status format(const leat_sink *sink, leat_chunk *chunk, leat_error *error) {
    return leat_format_lines(sink, chunk, put_json_record, error);
}

static leat_status finish(leat_sink *sink, const leat_feed *feed, leat_path *path,
                          leat_error *error) {
    (void)feed;
    return leat_finish_lines(sink, leat_lines_spool(sink), path, error);
}

const leat_sink_kind leat_json_sink = {
    .format = format,
    .place = leat_place_lines,
    .finish = finish,
};
