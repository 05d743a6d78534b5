/* CSV and TSV: a header, and a row for each record. */
#include "jobs/files/numbers.h"
#include "jobs/out/classes.h"
#include "jobs/out/text_sink.h"
#include "jobs/text/json_scan.h"
#include "kernels/ops/text/letters.h"

#define RENAMED_NAME "renamed" /* of the rows under a new header */

/* ---- Cells ---- */

typedef struct row_writer {
    leat_text *text;
    size_t start; /* of the row */
    char delimiter;
    size_t *guarded_count;
} row_writer;

static row_writer begin_row(const leat_sink *sink, leat_text *text, size_t *guarded_count) {
    return (row_writer){text, text->length, sink->file_kind == LEAT_FILE_TSV ? '\t' : ',',
                        guarded_count};
}

/* Readers would pass over a blank line, so a lone empty cell is quoted. */
static void end_row(const row_writer *row) {
    bool is_blank = row->text->length == row->start + 1;
    leat_close_list(row->text, row->delimiter, is_blank ? "\"\"\n" : "\n");
}

/* Such a word can call no function, and name no other file. */
static bool is_plain_word(const char *word) {
    for (uint32_t character; (character = leat_take_character(&word));)
        if (character != '_' && character != '-' && character != '.' &&
            !leat_is_letter_or_digit(character))
            return false;
    return true;
}

/* A spreadsheet would run such a cell as a formula, unless an apostrophe comes first. */
static bool looks_like_formula(const char *cell) {
    leat_number number;
    const char *end = cell + strlen(cell), *start = cell + strspn(cell, " ");
    if (!*start || !strchr("=+-@\t\r", *start))
        return false;
    if (strchr("+-@", *start) && is_plain_word(start + 1))
        return false;
    return leat_scan_number(start, end, '.', &number) != end || !strpbrk(start, "0123456789");
}

static void put_cell(const row_writer *row, const char *cell) {
    size_t length = strlen(cell);
    bool is_guarded = looks_like_formula(cell);
    bool is_quoted =
        strpbrk(cell, ",;\t\"\r\n") || cell[0] == ' ' || (length > 0 && cell[length - 1] == ' ');
    *row->guarded_count += is_guarded;

    leat_put(row->text, is_quoted ? "\"" : "");
    leat_put(row->text, is_guarded ? "'" : "");
    for (const char *quote; (quote = strchr(cell, '"')); cell = quote + 1) {
        leat_text_add(row->text, cell, (size_t)(quote - cell));
        leat_put(row->text, "\"\"");
    }
    leat_put(row->text, cell);
    leat_put(row->text, is_quoted ? "\"" : "");
    leat_text_add(row->text, &row->delimiter, 1);
}

/* It takes the text, which is unterminated. */
static void put_made_cell(const row_writer *row, leat_text cell) {
    leat_text_add(&cell, "", 1);
    row->text->failed |= cell.failed;
    put_cell(row, cell.failed ? "" : cell.chars);
    leat_free(cell.chars);
}

static void put_json_as_cell(const row_writer *row, const char *source) {
    if (source[0] != '"') {
        put_cell(row, strcmp(source, "null") == 0 ? "" : source);
        return;
    }

    leat_text plain = {0};
    leat_json_unescape((leat_json){source, source + 1, source + strlen(source) - 1}, &plain);
    put_made_cell(row, plain);
}

/* ---- Records ---- */

static void put_kept(const leat_sink *sink, const leat_chunk *chunk, size_t record,
                     const row_writer *row) {
    for (size_t i = 0; i < sink->options->kept_column_count; i++) {
        const char *value = leat_kept_value(sink, chunk, record, i);
        (chunk->kept_is_json ? put_json_as_cell : put_cell)(row, value ? value : "");
    }
}

void leat_hold_kept_cells(leat_sink *sink, const leat_chunk *chunk, size_t record) {
    row_writer row = begin_row(sink, &sink->held, &sink->guarded_count);
    put_kept(sink, chunk, record, &row);
}

/* A list of items is one cell of JSON, in place of the cells of all outlets. */
static size_t count_plain_outlets(const leat_sink *sink) {
    return leat_sink_list(sink) ? 0 : sink->outlets.count;
}

static void put_record(const leat_sink *sink, leat_chunk *chunk, size_t group, size_t index,
                       size_t record) {
    if (chunk->outputs.groups.items[group].status != LEAT_OK)
        return;

    row_writer row = begin_row(sink, &chunk->lines, &chunk->guarded_count);
    put_kept(sink, chunk, record, &row);
    if (leat_sink_list(sink)) {
        leat_text items = {0};
        leat_put_json_items(sink, chunk, group, index, &items);
        put_made_cell(&row, items);
    }
    for (size_t i = 0; i < count_plain_outlets(sink); i++) {
        leat_array array =
            leat_record_batch_array(&chunk->outputs, group, index, sink->outlets.items[i].port);
        for (size_t k = 0; array.dtype == LEAT_STRING && k < array.count; k++)
            put_cell(&row, ((const char **)array.data)[k]);
        if (!leat_dtype_is_indirect(array.dtype))
            leat_put_elements(row.text, &array, 0, array.count, row.delimiter);
    }
    end_row(&row);
}

static leat_status format(const leat_sink *sink, leat_chunk *chunk, leat_error *error) {
    return leat_format_lines(sink, chunk, put_record, error);
}

static leat_status append_scratch(leat_sink *sink, leat_spool *spool, leat_error *error) {
    return sink->scratch.failed
               ? leat_out_of_memory(error)
               : leat_spool_append(spool, sink->scratch.chars, sink->scratch.length, error);
}

/* Any number in a failed record's cells could be taken for a result. */
static leat_status fill(leat_sink *sink, const char *kept, leat_error *error) {
    leat_text_reset(&sink->scratch);
    row_writer row = begin_row(sink, &sink->scratch, &sink->guarded_count);
    leat_put(row.text, kept);
    if (leat_sink_list(sink))
        put_cell(&row, "");
    for (size_t i = 0; i < count_plain_outlets(sink); i++)
        for (size_t k = 0; k < sink->outlets.items[i].shape.count; k++)
            put_cell(&row, "");
    end_row(&row);
    return append_scratch(sink, leat_lines_spool(sink), error);
}

/* ---- The header ---- */

/* `classes` may be NULL. */
static void put_names(const row_writer *row, const leat_outlet *outlet, const leat_array *classes) {
    for (size_t i = 0; i < outlet->shape.count; i++) {
        char number[LEAT_LONGEST_NUMBER + 1] = {0};
        const char *ending = number;
        if (!classes || classes->count != outlet->shape.count)
            leat_put_whole(number, i, false);
        else if (classes->dtype == LEAT_STRING)
            ending = ((const char *const *)classes->data)[i];
        else
            leat_put_element(number, classes->dtype, classes->data, i);

        leat_text name = {0};
        leat_put(&name, outlet->name);
        if (outlet->shape.count > 1)
            leat_text_append(&name, "_%s", ending);
        put_made_cell(row, name);
    }
}

/* Into the scratch. An output of one element is a column of its name. Otherwise its columns are
 * NAME_CLASS, where it has a score for each class, or else NAME_0 and so on. */
static leat_status make_header(leat_sink *sink, bool names_classes, size_t *guarded_count,
                               leat_error *error) {
    leat_text_reset(&sink->scratch);
    row_writer row = begin_row(sink, &sink->scratch, guarded_count);
    for (size_t i = 0; i < sink->options->kept_column_count; i++)
        put_cell(&row, sink->kept_names[i]);

    if (leat_sink_list(sink))
        put_cell(&row, leat_sink_list(sink));
    for (size_t i = 0; i < count_plain_outlets(sink); i++) {
        const leat_outlet *outlet = &sink->outlets.items[i];
        leat_tensor *classes = NULL;
        if (names_classes && !outlet->field)
            LEAT_TRY(leat_find_classes(sink->engine->model, outlet->port, &classes, error));
        put_names(&row, outlet, classes ? &classes->array : NULL);
        leat_tensor_release(classes);
    }
    end_row(&row);
    return sink->scratch.failed ? leat_out_of_memory(error) : LEAT_OK;
}

static leat_status write_header(leat_sink *sink, leat_error *error) {
    LEAT_TRY(make_header(sink, true, &sink->guarded_count, error));
    return append_scratch(sink, leat_lines_spool(sink), error);
}

/* ---- Finishing ---- */

static leat_status starts_with_header(leat_sink *sink, bool names_classes, bool *starts,
                                      leat_error *error) {
    const leat_spool *spool = leat_lines_spool(sink);
    *starts = false;
    LEAT_TRY(make_header(sink, names_classes, &(size_t){0}, error));
    size_t length = sink->scratch.length;
    if (length > spool->length)
        return LEAT_OK;

    char *start = leat_alloc(length, 1);
    leat_status status =
        start ? leat_file_read(spool->file, 0, start, length, error) : leat_out_of_memory(error);
    *starts = status == LEAT_OK && memcmp(start, sink->scratch.chars, length) == 0;
    leat_free(start);
    return status;
}

static leat_status rename_columns(leat_sink *sink, size_t old_length, leat_spool *renamed,
                                  leat_error *error) {
    LEAT_TRY(leat_staging_create(&sink->staging, RENAMED_NAME, renamed, error));
    LEAT_TRY(make_header(sink, true, &(size_t){0}, error));
    LEAT_TRY(append_scratch(sink, renamed, error));
    return leat_sink_copy(sink, renamed, leat_lines_spool(sink), old_length, error);
}

/* A job that began with a checkpoint of format 1 has numbered its classes from 0. */
static leat_status finish(leat_sink *sink, const leat_feed *feed, leat_path *path,
                          leat_error *error) {
    (void)feed;
    bool is_right, is_numbered = false;
    LEAT_TRY(starts_with_header(sink, true, &is_right, error));
    if (!is_right)
        LEAT_TRY(starts_with_header(sink, false, &is_numbered, error));
    if (!is_numbered)
        return leat_finish_lines(sink, leat_lines_spool(sink), path, error);

    leat_spool renamed = {0};
    leat_status status = rename_columns(sink, sink->scratch.length, &renamed, error);
    if (status == LEAT_OK)
        status = leat_finish_lines(sink, &renamed, path, error);
    leat_file_close(renamed.file);
    return status;
}

const leat_sink_kind leat_csv_sink = {
    .suits = leat_has_first_shape,
    .format = format,
    .begin = write_header,
    .place = leat_place_lines,
    .fill = fill,
    .finish = finish,
};
