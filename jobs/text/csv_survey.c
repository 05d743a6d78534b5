/* Telling a CSV file's columns and decimal mark from its first rows. */
#include "jobs/text/csv_sample.h"

#include <string.h>

/* ---- The columns ---- */

static leat_content column_content(const leat_sample *sample, leat_csv_start start, size_t column) {
    size_t counts[LEAT_HOLDS_LISTS + 1] = {0};
    for (size_t row = start.first_record; row < sample->row_count; row++)
        counts[leat_cell_content(leat_sample_cell(sample, row, column))]++;

    leat_content most = counts[LEAT_HOLDS_LISTS] > counts[LEAT_HOLDS_NUMBERS] ? LEAT_HOLDS_LISTS
                                                                              : LEAT_HOLDS_NUMBERS;
    if (counts[LEAT_HOLDS_TEXT] > counts[most])
        return LEAT_HOLDS_TEXT;
    return counts[most] > 0 ? most : LEAT_HOLDS_NOTHING;
}

/* A margin, or what follows a delimiter at the end of each row. */
static bool is_unused(const leat_sample *sample, leat_csv_start start, size_t column) {
    for (size_t row = leat_min_size(start.header, start.first_record); row < sample->row_count;
         row++)
        if (leat_sample_cell(sample, row, column)[0])
            return false;
    return true;
}

/* R's write.table quotes its row names but not its numbers, and leaves those names out of the
 * header. A delimiter at the end of each record makes a header one cell short too. */
static bool has_row_names(const leat_sample *sample, leat_csv_start start) {
    if (start.header == LEAT_NONE || start.first_record == sample->row_count ||
        sample->rows[start.header].cell_count + 1 != sample->width)
        return false;

    const leat_sampled_row *row = &sample->rows[start.first_record];
    const char *text = sample->splitter->buffer.chars + row->offset;
    size_t quote_count = 0;
    for (size_t i = 0; i < row->length; i++)
        quote_count += text[i] == '"';

    bool has_quoted_header =
        sample->splitter->buffer.chars[sample->rows[start.header].offset] == '"';
    bool is_like_r = has_quoted_header && quote_count < 2 * row->filled_count;
    return text[0] == '"' && (is_like_r || !is_unused(sample, start, sample->width - 1));
}

static leat_status add_fields(leat_layout *layout, const leat_feed *feed, const leat_sample *sample,
                              leat_csv_start start, leat_error *error) {
    size_t shift = has_row_names(sample, start);
    size_t width =
        start.header == LEAT_NONE ? sample->width : sample->rows[start.header].cell_count + shift;
    while (shift == 0 && width > 1 && is_unused(sample, start, width - 1))
        width--;

    /* Without a header, only the model's width can tell a margin from missing values. */
    size_t margin_width = 0;
    while (margin_width + 1 < width && is_unused(sample, start, margin_width))
        margin_width++;
    size_t wanted_width =
        layout->only_input == LEAT_NONE ? 0 : leat_record_width(feed, layout->only_input);
    if (start.header == LEAT_NONE && (wanted_width == 0 || width - margin_width < wanted_width))
        margin_width = 0;

    for (size_t column = 0; column < width; column++) {
        const char *name = NULL;
        if (start.header != LEAT_NONE)
            name = column < shift ? "" : leat_sample_cell(sample, start.header, column - shift);
        LEAT_TRY(leat_layout_add(layout, name, name ? strlen(name) : 0,
                                 column_content(sample, start, column), error));
        layout->fields.items[column].is_margin =
            name ? shift == 0 && is_unused(sample, start, column) : column < margin_width;
    }
    return LEAT_OK;
}

/* ---- The decimal mark ---- */

typedef struct mark_use {
    size_t count;      /* of numbers that have it */
    size_t sure_count; /* of those in which it cannot be a thousands separator */
} mark_use;

static mark_use count_mark(const leat_layout *layout, const leat_feed *feed,
                           const leat_sample *sample, leat_csv_start start, char mark) {
    mark_use use = {0};
    for (size_t column = 0; column < layout->fields.count; column++) {
        size_t input = layout->fields.items[column].input;
        if (input == LEAT_NONE || leat_feed_takes_strings(feed, input))
            continue;
        for (size_t row = start.first_record; row < sample->row_count; row++) {
            const char *cell = leat_sample_cell(sample, row, column);
            bool has_mark = strchr(cell, mark) && leat_cell_is_number(cell, mark);
            use.count += has_mark;
            use.sure_count += has_mark && !leat_could_be_grouped(cell, strlen(cell), mark);
        }
    }
    return use;
}

/* Semicolons come from places where the comma is the decimal mark. */
static void choose_decimal_mark(leat_layout *layout, const leat_feed *feed,
                                const leat_sample *sample, leat_csv_start start) {
    mark_use points = count_mark(layout, feed, sample, start, '.');
    mark_use commas = count_mark(layout, feed, sample, start, ',');
    bool has_semicolons = layout->delimiter == ';';
    layout->takes_comma = commas.sure_count > points.count || (has_semicolons && points.count == 0);
    layout->takes_point = !layout->takes_comma || commas.count == 0;
    layout->doubts_point = (has_semicolons || commas.sure_count > 0) && points.sure_count == 0;
}

/* ---- The survey ---- */

/* Words above the labels, and nothing above the numbers, may be a record that lacks its values. */
static leat_status check_header(const leat_layout *layout, leat_error *error) {
    for (size_t i = 0; i < layout->fields.count; i++) {
        const leat_field *field = &layout->fields.items[i];
        if (field->input != LEAT_NONE && leat_cell_content(field->name) != LEAT_HOLDS_NOTHING)
            return LEAT_OK;
    }
    return LEAT_FAIL(error, LEAT_MALFORMED,
                     "its first row names no feature, so it could be a header or a record of "
                     "missing values; " LEAT_HEADER_ADVICE);
}

/* Empty rows count from the header on; but those under a title belong to that. */
static leat_text_place place_of_records(const leat_sample *sample, leat_csv_start start) {
    const leat_sampled_row *row = &sample->rows[start.first_record];
    bool follows_title = start.header == LEAT_NONE && start.first_record > 0;
    return follows_title ? (leat_text_place){row->offset, row->line} : row->place;
}

/* The sample leaves empty rows out. */
static bool has_records(const leat_sample *sample, leat_csv_start start) {
    if (start.first_record < sample->row_count || start.header == LEAT_NONE)
        return start.first_record < sample->row_count;

    const leat_record_splitter *splitter = sample->splitter;
    size_t offset = sample->rows[sample->row_count].place.offset;
    const char *rest = splitter->buffer.chars + offset;
    size_t length = splitter->buffer.length - offset;
    return memchr(rest, splitter->delimiters[0], length) || memchr(rest, '"', length);
}

static leat_status survey(leat_layout *layout, const leat_feed *feed, const leat_layout *earlier,
                          const leat_sample *sample, leat_error *error) {
    leat_csv_start start;
    layout->delimiter = sample->splitter->delimiters[0];
    LEAT_TRY(leat_csv_find_start(sample, feed, &start, error));
    if (!has_records(sample, start))
        return LEAT_OK;

    LEAT_TRY(add_fields(layout, feed, sample, start, error));
    LEAT_TRY(leat_layout_assign(layout, feed, earlier, error));
    if (start.header != LEAT_NONE && layout->is_inferred &&
        feed->options->header == LEAT_HEADER_UNKNOWN)
        LEAT_TRY(check_header(layout, error));

    choose_decimal_mark(layout, feed, sample, start);
    leat_record_splitter_move(sample->splitter, place_of_records(sample, start));
    leat_csv_expect_records(sample->splitter, layout);
    return LEAT_OK;
}

leat_status leat_csv_survey(leat_layout *layout, const leat_feed *feed, const leat_layout *earlier,
                            leat_record_splitter *splitter, leat_error *error) {
    leat_sample sample;
    leat_status status = leat_sample_init(&sample, splitter, feed, error);
    if (status == LEAT_OK)
        status = survey(layout, feed, earlier, &sample, error);
    leat_sample_deinit(&sample);
    return status;
}
