/* Telling a CSV file's columns and decimal mark from its first rows. */
#include "jobs/in/csv_sample.h"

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

/* R's write.table quotes its row names, and leaves them out of the header. */
static bool has_row_names(const leat_sample *sample, leat_csv_start start) {
    return start.header != LEAT_NONE &&
           sample->rows[start.header].cell_count + 1 == sample->width &&
           sample->cutter->buffer.chars[sample->rows[start.first_record].offset] == '"' &&
           !is_unused(sample, start, sample->width - 1);
}

static leat_status add_fields(leat_layout *layout, const leat_sample *sample, leat_csv_start start,
                              leat_error *error) {
    size_t shift = has_row_names(sample, start);
    size_t width =
        start.header == LEAT_NONE ? sample->width : sample->rows[start.header].cell_count + shift;
    while (width > 1 && is_unused(sample, start, width - 1))
        width--;

    for (size_t column = 0; column < width; column++) {
        const char *name = NULL;
        if (start.header != LEAT_NONE)
            name = column < shift ? "" : leat_sample_cell(sample, start.header, column - shift);
        leat_content content = name && is_unused(sample, start, column)
                                   ? LEAT_HOLDS_TEXT
                                   : column_content(sample, start, column);
        LEAT_TRY(leat_layout_add(layout, name, name ? strlen(name) : 0, content, error));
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

/* pandas then writes a record of NaN as an empty row, and only its place says which it is. */
static bool has_only_inputs(const leat_layout *layout) {
    for (size_t i = 0; i < layout->fields.count; i++)
        if (layout->fields.items[i].input == LEAT_NONE)
            return false;
    return true;
}

static leat_status survey(leat_layout *layout, const leat_feed *feed, const leat_layout *earlier,
                          const leat_sample *sample, leat_error *error) {
    leat_csv_start start;
    layout->delimiter = sample->cutter->delimiters[0];
    LEAT_TRY(leat_csv_find_start(sample, feed, &start, error));
    if (start.first_record == sample->row_count)
        return LEAT_OK;

    LEAT_TRY(add_fields(layout, sample, start, error));
    LEAT_TRY(leat_layout_assign(layout, feed, earlier, error));
    choose_decimal_mark(layout, feed, sample, start);
    leat_cutter_move(sample->cutter, sample->rows[start.first_record].place);
    sample->cutter->gives_empty_rows = has_only_inputs(layout);
    return LEAT_OK;
}

leat_status leat_csv_survey(leat_layout *layout, const leat_feed *feed, const leat_layout *earlier,
                            leat_cutter *cutter, leat_error *error) {
    leat_sample sample;
    leat_status status = leat_sample_init(&sample, cutter, error);
    if (status == LEAT_OK)
        status = survey(layout, feed, earlier, &sample, error);
    leat_sample_deinit(&sample);
    return status;
}
