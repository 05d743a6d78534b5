#include "jobs/text/assembly.h"

#include "jobs/files/narrow.h"
#include "jobs/rows/encode.h"

#include <math.h>
#include <string.h>
#include <strings.h>

enum {
    QUOTED_CHARS = 40,
    GROUP_DIGITS = 3,
};

leat_status leat_assembly_init(leat_assembly *assembly, const leat_feed *feed, leat_chunk *chunk,
                               leat_error *error) {
    size_t input_count = feed->port_count;
    *assembly = (leat_assembly){feed, chunk->layout, chunk, .batch = leat_row_batch(feed, chunk)};
    assembly->inputs = leat_alloc(input_count, sizeof *assembly->inputs);
    assembly->shapes = leat_alloc(input_count, sizeof *assembly->shapes);
    assembly->is_given = leat_alloc(assembly->layout->fields.count, sizeof(bool));
    if (!assembly->inputs || !assembly->shapes || !assembly->is_given)
        return leat_out_of_memory(error);

    for (size_t i = 0; i < input_count; i++) {
        leat_dtype dtype = leat_record_dtype(feed, i);
        assembly->inputs[i] =
            (struct leat_assembled){dtype, leat_dtype_size(dtype), leat_record_width(feed, i)};
    }
    return LEAT_OK;
}

void leat_assembly_deinit(leat_assembly *assembly) {
    leat_free(assembly->inputs);
    leat_free(assembly->shapes);
    leat_free(assembly->is_given);
    leat_free(assembly->scratch.chars);
}

/* ---- Numbers ---- */

static leat_phrase field_phrase(const leat_assembly *assembly, const leat_field *field) {
    leat_phrase phrase = {0};
    if (assembly->layout->format == LEAT_FORMAT_LINES)
        leat_phrase_append(&phrase, "it");
    else if (field->name)
        leat_phrase_append(&phrase, "%s\"%s\"", assembly->layout->delimiter ? "column " : "",
                           field->name);
    else
        leat_phrase_append(&phrase, "column %zu",
                           (size_t)(field - assembly->layout->fields.items) + 1);
    return phrase;
}

static bool refuse(leat_assembly *assembly, const leat_field *field, const char *text,
                   size_t length, const char *expected) {
    if (length == 0)
        leat_error_set(leat_assembly_fault(assembly), LEAT_INVALID_ARGUMENT,
                       "%s is empty; expected %s", field_phrase(assembly, field).chars, expected);
    else
        leat_error_set(leat_assembly_fault(assembly), LEAT_INVALID_ARGUMENT,
                       "%s has `%.*s`; expected %s", field_phrase(assembly, field).chars,
                       (int)leat_min_size(length, QUOTED_CHARS), text, expected);
    return false;
}

static bool take_truth(leat_json *json, leat_number *number) {
    bool truth = leat_json_take_word(json, "true");
    *number = (leat_number){truth, true, true, truth};
    return truth || leat_json_take_word(json, "false");
}

bool leat_read_cell(const char *cell, size_t length, char mark, leat_number *number) {
    leat_json text = {cell, cell, cell + length};
    leat_json_peek(&text);
    const char *end = leat_scan_number(text.at, text.end, mark, number);
    if (end)
        text.at = end;
    else if (!take_truth(&text, number))
        return false;
    leat_json_peek(&text);
    return text.at == text.end;
}

static size_t take_digits(leat_json *text) {
    const char *start = text->at;
    while (text->at < text->end && *text->at >= '0' && *text->at <= '9')
        text->at++;
    return (size_t)(text->at - start);
}

bool leat_could_be_grouped(const char *cell, size_t length, char mark) {
    leat_json text = {cell, cell, cell + length};
    if (!leat_json_take(&text, '-'))
        leat_json_take(&text, '+');
    size_t before = leat_json_peek(&text) == '0' ? 0 : take_digits(&text);
    return before > 0 && before <= GROUP_DIGITS && leat_json_take(&text, mark) &&
           take_digits(&text) == GROUP_DIGITS && !leat_json_peek(&text);
}

/* Of the field's next element; NULL when memory runs out. */
static char *find_place(leat_assembly *assembly, const leat_field *field) {
    size_t item_bytes = assembly->inputs[field->input].item_bytes;
    leat_column *column = &assembly->batch->columns[field->input];
    char *place = field->position == LEAT_NONE
                      ? leat_text_extend(&column->bytes, item_bytes)
                      : column->bytes.chars + column->claimed_bytes + field->position * item_bytes;
    if (!place)
        leat_out_of_memory(leat_assembly_fault(assembly));
    return place;
}

/* `text` is how the number was written. */
static bool store(leat_assembly *assembly, const leat_field *field, const leat_number *number,
                  const char *text, size_t length) {
    const struct leat_assembled *input = &assembly->inputs[field->input];
    char *place = find_place(assembly, field);
    if (!place || leat_narrow_number(input->dtype, place, number))
        return place != NULL;

    leat_phrase expected = {0};
    leat_phrase_append(&expected, "a value that %s holds", leat_dtype_name(input->dtype));
    return refuse(assembly, field, text, length, expected.chars);
}

/* ---- Missing values ---- */

bool leat_cell_is_missing(const char *cell, size_t length) {
    return length == 0 || (length == strlen("NA") && memcmp(cell, "NA", length) == 0) ||
           (length == strlen("null") && strncasecmp(cell, "null", length) == 0);
}

static void note_gap(leat_assembly *assembly, const leat_field *field) {
    leat_chunk *chunk = assembly->chunk;
    size_t count = chunk->gaps.count - assembly->first_gap;
    size_t column = field->name ? 0 : (size_t)(field - assembly->layout->fields.items);
    const leat_gap *last = count > 0 ? &chunk->gaps.items[chunk->gaps.count - 1] : NULL;
    if (count == LEAT_MOST_GAPS || (last && last->name == field->name && last->column == column))
        return;

    leat_gap gap = {assembly->batch->record_count, field->name, column};
    if (!LEAT_APPEND(chunk->gaps, gap))
        leat_out_of_memory(&assembly->fault);
}

/* NaN stands for one number, and so not for a list of them. */
static bool lacks_list(const leat_assembly *assembly, const leat_field *field) {
    size_t width = assembly->inputs[field->input].record_width;
    return field->position == LEAT_NONE && assembly->shapes[field->input].rank == 0 &&
           (width == 0 ? field->content != LEAT_HOLDS_NUMBERS : width > 1);
}

static bool store_missing(leat_assembly *assembly, const leat_field *field, const char *text,
                          size_t length) {
    leat_dtype dtype = assembly->inputs[field->input].dtype;
    if (lacks_list(assembly, field))
        return refuse(assembly, field, text, length, "a list of numbers");
    if (!leat_dtype_in(dtype, LEAT_FLOATS)) {
        leat_phrase expected = {0};
        leat_phrase_append(&expected, "a number, since %s has no NaN to stand for a missing one",
                           leat_dtype_name(dtype));
        return refuse(assembly, field, text, length, expected.chars);
    }

    note_gap(assembly, field);
    return store(assembly, field, &(leat_number){.real = NAN}, text, length);
}

/* ---- Strings ---- */

static bool takes_strings(const leat_assembly *assembly, const leat_field *field) {
    return assembly->inputs[field->input].dtype == LEAT_STRING;
}

static bool check_text(leat_assembly *assembly, const leat_field *field, const char *string,
                       size_t length) {
    if (strlen(string) == length && leat_is_utf8(string))
        return true;
    leat_error_set(leat_assembly_fault(assembly), LEAT_MALFORMED, "%s is not UTF-8%s",
                   field_phrase(assembly, field).chars,
                   strlen(string) < length
                       ? " text, as it holds a null byte; " LEAT_WIDE_ENCODING_ADVICE
                       : "; " LEAT_ENCODING_ADVICE);
    return false;
}

static bool store_string(leat_assembly *assembly, const leat_field *field, const char *text,
                         size_t length) {
    const char *string = leat_store_text(&assembly->batch->store, text, length);
    char *place = string ? find_place(assembly, field) : NULL;
    if (!place) {
        leat_out_of_memory(leat_assembly_fault(assembly));
        return false;
    }
    memcpy(place, &string, sizeof string);
    const leat_job_encoder *encoder = assembly->feed->options->encoder;
    assembly->has_blank |= encoder && encoder->encode && leat_is_blank(string);
    return check_text(assembly, field, string, length);
}

/* ---- JSON ---- */

static bool take_string(leat_assembly *assembly, const leat_field *field, leat_json *json) {
    leat_json inside;
    const char *start = json->at;
    if (leat_json_string(json, &inside, NULL) != LEAT_OK) {
        json->at = start;
        return leat_json_skip(json, leat_assembly_fault(assembly)) == LEAT_OK &&
               refuse(assembly, field, start, (size_t)(json->at - start), "a string");
    }

    leat_text *plain = &assembly->scratch;
    plain->length = 0;
    leat_json_unescape(inside, plain);
    return store_string(assembly, field, plain->chars, plain->length);
}

/* Any value but a bare number or truth: one in quotes, a missing one, or a fault. */
static bool take_word(leat_assembly *assembly, const leat_field *field, leat_json *json) {
    const char *start = json->at;
    if (leat_json_skip(json, leat_assembly_fault(assembly)) != LEAT_OK)
        return false;

    leat_number number;
    size_t length = (size_t)(json->at - start), quote_count = *start == '"';
    const char *inside = start + quote_count;
    if (leat_read_cell(inside, length - 2 * quote_count, '.', &number))
        return store(assembly, field, &number, start, length);
    if (leat_cell_is_missing(inside, length - 2 * quote_count))
        return store_missing(assembly, field, start, length);
    return refuse(assembly, field, start, length, "a number");
}

static bool take_scalar(leat_assembly *assembly, const leat_field *field, leat_json *json) {
    if (takes_strings(assembly, field))
        return take_string(assembly, field, json);

    leat_number number;
    const char *start = json->at, *end = leat_scan_number(start, json->end, '.', &number);
    if (end)
        json->at = end;
    else if (!take_truth(json, &number))
        return take_word(assembly, field, json);
    return store(assembly, field, &number, start, (size_t)(json->at - start));
}

static bool refuse_ragged(leat_assembly *assembly, const leat_field *field) {
    leat_error_set(leat_assembly_fault(assembly), LEAT_INVALID_ARGUMENT,
                   "%s has lists of different lengths or depths; expected a regular array",
                   field_phrase(assembly, field).chars);
    return false;
}

/* The rank is that of the first element. A size is -1 until a list at that depth has ended. */
static bool take_list(leat_assembly *assembly, const leat_field *field, leat_json *json,
                      leat_array *shape, int axis) {
    if (!leat_json_take(json, '['))
        return refuse_ragged(assembly, field);

    int64_t length = 0;
    for (bool has_more = leat_json_peek(json) != ']'; has_more;
         has_more = leat_json_take(json, ',')) {
        length++;
        if (leat_json_peek(json) == '[' && axis + 1 == shape->rank)
            return refuse_ragged(assembly, field);
        if (!(axis + 1 < shape->rank ? take_list(assembly, field, json, shape, axis + 1)
                                     : take_scalar(assembly, field, json)))
            return false;
    }
    if (!leat_json_take(json, ']'))
        return leat_json_refuse(json, "a comma or ]", leat_assembly_fault(assembly)) == LEAT_OK;
    if (shape->dims[axis] >= 0 && shape->dims[axis] != length)
        return refuse_ragged(assembly, field);
    shape->dims[axis] = length;
    return true;
}

bool leat_assembly_take_json(leat_assembly *assembly, const leat_field *field, leat_json *json) {
    leat_json_peek(json);
    if (field->position != LEAT_NONE)
        return take_scalar(assembly, field, json);

    leat_array *shape = &assembly->shapes[field->input];
    *shape = (leat_array){.dtype = assembly->inputs[field->input].dtype};
    int most_rank = assembly->feed->options->encoder ? 0 : LEAT_MAX_RANK;
    for (leat_json ahead = *json; shape->rank < most_rank && leat_json_take(&ahead, '[');)
        shape->dims[shape->rank++] = -1;

    bool is_taken = shape->rank > 0 ? take_list(assembly, field, json, shape, 0)
                                    : take_scalar(assembly, field, json);
    shape->count = leat_array_span(shape, 0, shape->rank);
    return is_taken;
}

/* ---- Cells ---- */

void leat_assembly_take_cell(leat_assembly *assembly, const leat_field *field, const char *cell,
                             size_t length) {
    const leat_layout *layout = assembly->layout;
    leat_json json = {cell, cell, cell + length};
    bool is_one_string = /* which may start with a bracket like any other character */
        takes_strings(assembly, field) && assembly->inputs[field->input].record_width == 1;
    if (field->position == LEAT_NONE && !is_one_string && leat_json_peek(&json) == '[') {
        if (leat_assembly_take_json(assembly, field, &json) && leat_json_peek(&json))
            leat_json_refuse(&json, "the cell's end", leat_assembly_fault(assembly));
        return;
    }

    if (field->position == LEAT_NONE)
        assembly->shapes[field->input] =
            (leat_array){.count = 1, .dtype = assembly->inputs[field->input].dtype};

    leat_number number;
    if (takes_strings(assembly, field))
        store_string(assembly, field, cell, length);
    else if (layout->doubts_point && leat_could_be_grouped(cell, length, '.'))
        refuse(assembly, field, cell, length,
               "a decimal comma and no thousands separator, since the point here could be either");
    else if ((layout->takes_point && leat_read_cell(cell, length, '.', &number)) ||
             (layout->takes_comma && leat_read_cell(cell, length, ',', &number)))
        store(assembly, field, &number, cell, length);
    else if (leat_cell_is_missing(cell, length))
        store_missing(assembly, field, cell, length);
    else if (!layout->takes_point)
        refuse(assembly, field, cell, length,
               "a number with a decimal comma, as in the first rows, and no thousands separator");
    else
        refuse(assembly, field, cell, length,
               memchr(cell, ',', length)
                   ? "a number with a decimal point, and no thousands separator"
                   : "a number");
}

void leat_assembly_keep(leat_assembly *assembly, const leat_field *field, const char *text,
                        size_t length) {
    leat_chunk *chunk = assembly->chunk;
    size_t offset = chunk->kept_text.length;
    leat_text_add(&chunk->kept_text, text, length);
    leat_text_add(&chunk->kept_text, "", 1);
    if (chunk->kept_text.failed)
        return;

    const char *kept = chunk->kept_text.chars + offset;
    size_t first = chunk->kept.count - assembly->feed->options->kept_column_count;
    if (check_text(assembly, field, kept, length))
        chunk->kept.items[first + field->kept] = offset;
}

/* ---- Records ---- */

leat_status leat_assembly_begin(leat_assembly *assembly, leat_error *error) {
    leat_chunk *chunk = assembly->chunk;
    assembly->fault.status = LEAT_OK;
    assembly->first_gap = chunk->gaps.count;
    assembly->has_blank = false;
    memset(assembly->is_given, 0, assembly->layout->fields.count * sizeof(bool));
    for (size_t i = 0; i < assembly->feed->options->kept_column_count; i++)
        if (!LEAT_APPEND(chunk->kept, LEAT_NONE))
            return leat_out_of_memory(error);

    for (size_t i = 0; i < assembly->batch->port_count; i++) {
        size_t width = assembly->layout->widths[i];
        assembly->shapes[i] = (leat_array){0};
        if (width == 0)
            continue;
        assembly->shapes[i] =
            (leat_array){NULL, width, assembly->inputs[i].dtype, 1, {(int64_t)width}};
        if (!leat_text_extend(&assembly->batch->columns[i].bytes,
                              width * assembly->inputs[i].item_bytes))
            return leat_out_of_memory(error);
    }
    return LEAT_OK;
}

leat_status leat_assembly_end(leat_assembly *assembly, leat_error *error) {
    leat_record_batch *batch = assembly->batch;
    if (assembly->fault.status == LEAT_OUT_OF_MEMORY || assembly->chunk->kept_text.failed ||
        assembly->scratch.failed)
        return leat_out_of_memory(error);
    if (assembly->fault.status != LEAT_OK) {
        leat_record_batch_rewind(batch);
        return leat_record_batch_fail(batch, 1, &assembly->fault, error);
    }

    leat_chunk *chunk = assembly->chunk;
    chunk->incomplete_count += assembly->has_blank || chunk->gaps.count > assembly->first_gap;

    bool is_bare = false;
    for (size_t i = 0; i < batch->port_count; i++)
        if (assembly->shapes[i].dtype != LEAT_DTYPE_UNKNOWN)
            is_bare |= leat_record_fit(assembly->feed, i, assembly->inputs[i].record_width,
                                       &assembly->shapes[i]);
    return leat_record_batch_claim(batch, assembly->shapes, 1, is_bare, error);
}
