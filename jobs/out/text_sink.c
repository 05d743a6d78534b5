/* JSON Lines, CSV and TSV: a line for each record. */
#include "jobs/in/json_scan.h"
#include "jobs/numbers.h"
#include "jobs/out/compress.h"
#include "jobs/out/sink.h"
#include "jobs/tuning.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void put(leat_text *text, const char *string) {
    leat_text_add(text, string, strlen(string));
}

/* `count` elements from `first` on, each followed by the separator. */
static void put_elements(leat_text *text, const leat_array *array, size_t first, size_t count,
                         char separator) {
    char *at = leat_text_extend(text, count * (LEAT_LONGEST_NUMBER + 1));
    if (!at)
        return;
    for (size_t i = first; i < first + count; i++) {
        at = leat_put_element(at, array->dtype, array->data, i);
        *at++ = separator;
    }
    text->length = (size_t)(at - text->chars);
}

/* Ends a list whose items are each followed by a separator. */
static void close_with(leat_text *text, char separator, const char *ending) {
    text->length -= text->length > 0 && text->chars[text->length - 1] == separator;
    put(text, ending);
}

/* NULL if the record has none. */
static const char *kept_value(const leat_sink *sink, const leat_chunk *chunk, size_t record,
                              size_t column) {
    size_t offset = chunk->kept.items[record * sink->options->kept_column_count + column];
    return offset == LEAT_NONE ? NULL : chunk->kept_text.chars + offset;
}

/* ---- JSON Lines ---- */

static void put_json_string(leat_text *text, const char *string, const char *ending) {
    put(text, "\"");
    leat_text_escape(text, string, LEAT_DIALECT_JSON);
    put(text, "\"");
    put(text, ending);
}

/* A value that was on several lines goes on one. */
static void put_json_source(leat_text *text, const char *source) {
    for (const char *at = source; *at; at += strspn(at, "\r\n")) {
        leat_text_add(text, at, strcspn(at, "\r\n"));
        at += strcspn(at, "\r\n");
    }
    put(text, ",");
}

static void put_kept_members(const leat_sink *sink, const leat_chunk *chunk, size_t record,
                             leat_text *text) {
    put(text, "{");
    for (size_t i = 0; i < sink->options->kept_column_count; i++) {
        const char *value = kept_value(sink, chunk, record, i);
        put_json_string(text, sink->options->kept_columns[i], ":");
        if (value && !chunk->kept_is_json)
            put_json_string(text, value, ",");
        else
            put_json_source(text, value ? value : "null");
    }
}

void leat_put_failure_line(const leat_sink *sink, const leat_chunk *chunk, size_t record,
                           const char *message, leat_text *text) {
    put_kept_members(sink, chunk, record, text);
    leat_text_append(text, "\"record\":%zu,", chunk->first + record);
    if (chunk->path)
        leat_text_append(text, "\"line\":%zu,", chunk->spans.items[record].line);
    put(text, "\"error\":");
    put_json_string(text, message, "}\n");
}

static void put_json_elements(leat_text *text, const leat_array *array, size_t first,
                              size_t count) {
    for (size_t i = 0; array->dtype == LEAT_STRING && i < count; i++)
        put_json_string(text, ((const char **)array->data)[first + i], ",");
    if (!leat_dtype_is_indirect(array->dtype))
        put_elements(text, array, first, count, ',');
}

static void put_lists(leat_text *text, const leat_array *array, int axis, size_t first) {
    size_t length = (size_t)array->dims[axis],
           stride = leat_array_span(array, axis + 1, array->rank);
    put(text, "[");
    if (axis + 1 == array->rank)
        put_json_elements(text, array, first, length);
    for (size_t i = 0; axis + 1 < array->rank && i < length; i++)
        put_lists(text, array, axis + 1, first + i * stride);
    close_with(text, ',', "],");
}

static void put_json_record(const leat_sink *sink, leat_chunk *chunk, size_t group, size_t index,
                            size_t record) {
    const leat_group *own = &chunk->outputs.groups.items[group];
    leat_text *text = &chunk->lines;
    if (own->status != LEAT_OK) {
        leat_put_failure_line(sink, chunk, record, leat_parcel_message(&chunk->outputs, own), text);
        return;
    }

    put_kept_members(sink, chunk, record, text);
    for (size_t i = 0; i < sink->outlets.count; i++) {
        leat_array array =
            leat_parcel_array(&chunk->outputs, group, index, sink->outlets.items[i].port);
        put_json_string(text, sink->outlets.items[i].name, ":");
        if (array.rank == 0)
            put_json_elements(text, &array, 0, 1);
        else
            put_lists(text, &array, 0, 0);
    }
    close_with(text, ',', "}\n");
}

/* ---- CSV ---- */

static char delimiter_of(const leat_sink *sink) {
    return sink->file_kind == LEAT_FILE_TSV ? '\t' : ',';
}

/* A spreadsheet would run such a cell as a formula, unless an apostrophe comes first. */
static bool looks_like_formula(const char *cell) {
    leat_number number;
    const char *end = cell + strlen(cell), *start = cell + strspn(cell, " ");
    if (!*start || !strchr("=+-@\t\r", *start))
        return false;
    return leat_scan_number(start, end, '.', &number) != end || !strpbrk(start, "0123456789");
}

static void put_cell(leat_text *text, const char *cell, char delimiter) {
    size_t length = strlen(cell);
    bool is_quoted =
        strpbrk(cell, ",;\t\"\r\n") || cell[0] == ' ' || (length > 0 && cell[length - 1] == ' ');
    put(text, is_quoted ? "\"" : "");
    put(text, looks_like_formula(cell) ? "'" : "");
    for (const char *quote; (quote = strchr(cell, '"')); cell = quote + 1) {
        leat_text_add(text, cell, (size_t)(quote - cell));
        put(text, "\"\"");
    }
    put(text, cell);
    put(text, is_quoted ? "\"" : "");
    leat_text_add(text, &delimiter, 1);
}

static void put_json_as_cell(leat_text *text, const char *source, char delimiter) {
    if (source[0] != '"') {
        put_cell(text, strcmp(source, "null") == 0 ? "" : source, delimiter);
        return;
    }

    leat_text plain = {0};
    leat_json_unescape((leat_json){source, source + 1, source + strlen(source) - 1}, &plain);
    leat_text_add(&plain, "", 1);
    text->failed |= plain.failed;
    put_cell(text, plain.failed ? "" : plain.chars, delimiter);
    leat_free(plain.chars);
}

void leat_put_kept_cells(const leat_sink *sink, const leat_chunk *chunk, size_t record,
                         leat_text *text) {
    for (size_t i = 0; i < sink->options->kept_column_count; i++) {
        const char *value = kept_value(sink, chunk, record, i);
        (chunk->kept_is_json ? put_json_as_cell : put_cell)(text, value ? value : "",
                                                            delimiter_of(sink));
    }
}

static void put_csv_record(const leat_sink *sink, leat_chunk *chunk, size_t group, size_t index,
                           size_t record) {
    if (chunk->outputs.groups.items[group].status != LEAT_OK)
        return;
    leat_put_kept_cells(sink, chunk, record, &chunk->lines);
    for (size_t i = 0; i < sink->outlets.count; i++) {
        leat_array array =
            leat_parcel_array(&chunk->outputs, group, index, sink->outlets.items[i].port);
        for (size_t k = 0; array.dtype == LEAT_STRING && k < array.count; k++)
            put_cell(&chunk->lines, ((const char **)array.data)[k], delimiter_of(sink));
        if (!leat_dtype_is_indirect(array.dtype))
            put_elements(&chunk->lines, &array, 0, array.count, delimiter_of(sink));
    }
    close_with(&chunk->lines, delimiter_of(sink), "\n");
}

/* ---- Both ---- */

static leat_status format(const leat_sink *sink, leat_chunk *chunk, leat_error *error) {
    for (size_t group = 0, record = 0; group < chunk->outputs.groups.count; group++) {
        for (size_t i = 0; i < chunk->outputs.groups.items[group].count; i++)
            (sink->kind == &leat_json_sink ? put_json_record : put_csv_record)(sink, chunk, group,
                                                                               i, record++);
        if (chunk->lines.failed || !LEAT_APPEND(chunk->group_ends, chunk->lines.length))
            return leat_out_of_memory(error);
    }
    return LEAT_OK;
}

/* A pipe is given no more than it takes without waiting, so that the job can be stopped. */
static leat_status write_out(const leat_sink *sink, const char *bytes, size_t size_bytes,
                             bool may_wait, leat_error *error) {
    while (size_bytes > 0) {
        struct pollfd wanted = {STDOUT_FILENO, .events = POLLOUT};
        if (may_wait && poll(&wanted, 1, LEAT_POLL_MS) <= 0) {
            LEAT_TRY(leat_watch_check(&sink->watch, error));
            continue;
        }

        ssize_t count = write(STDOUT_FILENO, bytes,
                              may_wait ? leat_min_size(size_bytes, PIPE_BUF) : size_bytes);
        if (count < 0 && errno != EINTR && errno != EAGAIN)
            return LEAT_FAIL(error, LEAT_IO_ERROR, "cannot write to standard output: %s",
                             strerror(errno));
        bytes += count > 0 ? count : 0;
        size_bytes -= count > 0 ? (size_t)count : 0;
    }
    return LEAT_OK;
}

/* A pipe without a reader sends SIGPIPE to the thread that writes, which must not end the process.
 * So that is blocked, and then discarded, unless the application had one pending already. */
static leat_status print(const leat_sink *sink, const char *bytes, size_t size_bytes,
                         leat_error *error) {
    if (lseek(STDOUT_FILENO, 0, SEEK_CUR) >= 0)
        return write_out(sink, bytes, size_bytes, false, error);

    sigset_t sigpipe, callers, pending;
    sigemptyset(&sigpipe);
    sigaddset(&sigpipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &sigpipe, &callers);
    sigpending(&pending);

    leat_status status = write_out(sink, bytes, size_bytes, true, error);
    if (status == LEAT_IO_ERROR && !sigismember(&pending, SIGPIPE))
        TEMP_FAILURE_RETRY(sigtimedwait(&sigpipe, NULL, &(struct timespec){0}));
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
    return status;
}

static leat_spool *spool_of(const leat_sink *sink) {
    return &sink->staging.spools[LEAT_FIRST_OUTPUT_SPOOL];
}

static leat_status write_group(leat_sink *sink, const leat_chunk *chunk, size_t group,
                               leat_error *error) {
    size_t begin = group > 0 ? chunk->group_ends.items[group - 1] : 0;
    size_t size_bytes = chunk->group_ends.items[group] - begin;
    if (size_bytes == 0)
        return LEAT_OK;

    const char *bytes = chunk->lines.chars + begin;
    return sink->is_standard_output ? print(sink, bytes, size_bytes, error)
                                    : leat_spool_append(spool_of(sink), bytes, size_bytes, error);
}

static leat_status write_row(leat_sink *sink, leat_error *error) {
    close_with(&sink->scratch, delimiter_of(sink), "\n");
    return sink->scratch.failed ? leat_out_of_memory(error)
                                : leat_spool_append(spool_of(sink), sink->scratch.chars,
                                                    sink->scratch.length, error);
}

/* An output of one element is a column of its name; otherwise the columns are NAME_0 and so on. */
static leat_status write_header(leat_sink *sink, leat_error *error) {
    leat_text name = {0};
    leat_text_reset(&sink->scratch);
    for (size_t i = 0; i < sink->options->kept_column_count; i++)
        put_cell(&sink->scratch, sink->options->kept_columns[i], delimiter_of(sink));

    for (const leat_outlet *outlet = sink->outlets.items;
         outlet < sink->outlets.items + sink->outlets.count; outlet++) {
        for (size_t i = 0; i < outlet->shape.count; i++) {
            name.length = 0;
            leat_text_append(&name, "%s_%zu", outlet->name, i);
            put_cell(&sink->scratch,
                     outlet->shape.count == 1 || name.failed ? outlet->name : name.chars,
                     delimiter_of(sink));
        }
    }
    sink->scratch.failed |= name.failed;
    leat_free(name.chars);
    return write_row(sink, error);
}

static const char *filler_for(leat_dtype dtype) {
    if (dtype == LEAT_STRING)
        return "";
    return leat_dtype_in(dtype, LEAT_FLOATS) ? "NaN" : "0";
}

static leat_status fill(leat_sink *sink, const char *kept, leat_error *error) {
    leat_text_reset(&sink->scratch);
    put(&sink->scratch, kept);
    for (const leat_outlet *outlet = sink->outlets.items;
         outlet < sink->outlets.items + sink->outlets.count; outlet++)
        for (size_t i = 0; i < outlet->shape.count; i++)
            put_cell(&sink->scratch, filler_for(outlet->shape.dtype), delimiter_of(sink));
    return write_row(sink, error);
}

static leat_status finish(leat_sink *sink, leat_path *path, leat_error *error) {
    snprintf(path->chars, sizeof path->chars, "%s", spool_of(sink)->file->path);
    if (sink->compression == LEAT_UNCOMPRESSED)
        return LEAT_OK;

    leat_spool file;
    *path = leat_staging_path(&sink->staging, LEAT_FINAL_NAME);
    leat_status status = leat_staging_create(&sink->staging, LEAT_FINAL_NAME, &file, error);
    if (status == LEAT_OK)
        status = leat_compress(&file, spool_of(sink), sink->compression, sink->mapper->model->pool,
                               &sink->watch.terms, error);
    leat_file_close(file.file);
    return status;
}

const leat_sink_kind leat_json_sink = {.format = format, .write = write_group, .finish = finish};

const leat_sink_kind leat_csv_sink = {
    .needs_one_shape = true,
    .format = format,
    .begin = write_header,
    .write = write_group,
    .fill = fill,
    .finish = finish,
};
