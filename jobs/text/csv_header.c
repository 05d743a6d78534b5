/* Telling a CSV file's header from its title and its records. A record that was taken for either
 * would be lost in silence, so a row of values is one unless it shows otherwise. */
#include "jobs/text/csv_sample.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    FIRST_YEAR = 1900,
    LAST_YEAR = 2100
};

typedef struct table {
    const leat_sample *sample;
    const leat_feed *feed;
    size_t filled_count, used_count; /* the most in a row of the usual width */
    size_t body;                     /* the first row that looks like a record, or the row count */
} table;

/* What speaks for a row as the header, in rising order. */
enum {
    NO_CLAIM = 0,
    WEAK_CLAIM = 1,
    IS_FULL_OF_TEXT = 2,
    AND_FITS = 1,
    AND_HAS_A_NAME = 2,
};

/* A title leaves most of its row empty. */
static bool is_full(const table *state, const leat_sampled_row *row) {
    return 2 * row->filled_count > state->filled_count;
}

static table measure(const leat_sample *sample, const leat_feed *feed) {
    table state = {sample, .feed = feed};
    for (size_t i = 0; i < sample->row_count; i++) {
        if (sample->rows[i].cell_count != sample->width)
            continue;
        state.filled_count = leat_max_size(state.filled_count, sample->rows[i].filled_count);
        state.used_count = leat_max_size(state.used_count, sample->rows[i].used_count);
    }

    for (; state.body < sample->row_count; state.body++) {
        const leat_sampled_row *row = &sample->rows[state.body];
        if (row->value_count > 0 && row->cell_count >= state.used_count && is_full(&state, row))
            break;
    }
    return state;
}

/* ---- Headers of names ---- */

static bool has_wanted_name(const table *state, size_t row) {
    for (size_t column = 0; column < state->sample->rows[row].cell_count; column++)
        if (leat_layout_wants(state->feed, leat_sample_cell(state->sample, row, column)))
            return true;
    return false;
}

/* Decimal commas without quotes make up to two cells of each number. Taking the row as the header
 * has such records refused, where taking it as a title would have them misread. */
static bool may_head_split_numbers(const table *state, size_t index) {
    const leat_sample *sample = state->sample;
    const leat_sampled_row *row = &sample->rows[index];
    if (sample->splitter->delimiters[0] != ',' || index + 1 != state->body ||
        state->body == sample->row_count || row->value_count > 0)
        return false;
    return 2 * row->filled_count >= sample->width && row->filled_count == row->cell_count &&
           !memchr(sample->splitter->buffer.chars + row[1].offset, '.', row[1].length);
}

/* pandas gives its row numbers no names, so even a lone name after them is no title. */
static bool names_last_columns(const table *state, size_t index) {
    const leat_sampled_row *row = &state->sample->rows[index];
    size_t first = 0;
    while (first < row->used_count && !leat_sample_cell(state->sample, index, first)[0])
        first++;
    return row->used_count == state->used_count && first + row->filled_count == row->used_count;
}

static int claim_of(const table *state, size_t index) {
    const leat_sampled_row *row = &state->sample->rows[index];
    bool fits = row->cell_count >= state->used_count && row->used_count <= state->sample->width;
    bool has_name = has_wanted_name(state, index);
    if (row->is_comment && !fits)
        return NO_CLAIM;
    bool has_enough = is_full(state, row) || names_last_columns(state, index);
    if (row->value_count > 0 || !has_enough || row->cell_count + 1 < state->used_count)
        return has_name || may_head_split_numbers(state, index) ? WEAK_CLAIM : NO_CLAIM;
    return IS_FULL_OF_TEXT + (fits ? AND_FITS : 0) + (has_name ? AND_HAS_A_NAME : 0);
}

/* Of equal claims the first wins, since the others may be bad records; but a comment is none. */
static size_t find_named_header(const table *state) {
    size_t header = LEAT_NONE;
    int best = NO_CLAIM;
    for (size_t row = 0; row <= state->body && row < state->sample->row_count; row++) {
        int claim = claim_of(state, row);
        if (claim > best ||
            (claim == best && header != LEAT_NONE && state->sample->rows[header].is_comment)) {
            header = row;
            best = claim;
        }
    }
    return header;
}

/* ---- Headers of numbers: pandas calls columns 0, 1, 2 and so on, and people call them years ----
 */

/* A row's whole numbers. */
typedef struct series {
    size_t count;
    uint64_t first;
    bool is_ordered; /* they only rise, or only fall */
    bool counts_up, has_only_years;
} series;

static series series_of(const leat_sample *sample, size_t row) {
    series found = {.counts_up = true, .has_only_years = true};
    bool rises = true, falls = true;
    uint64_t last = 0;
    for (size_t column = 0; column < sample->rows[row].cell_count; column++) {
        const char *cell = leat_sample_cell(sample, row, column);
        if (!cell[0] || cell[strspn(cell, "0123456789")])
            continue;

        uint64_t number = strtoull(cell, NULL, 10);
        found.first = found.count == 0 ? number : found.first;
        rises &= found.count == 0 || number > last;
        falls &= found.count == 0 || number < last;
        found.counts_up &= number == found.first + found.count++;
        found.has_only_years &= number >= FIRST_YEAR && number <= LAST_YEAR;
        last = number;
    }
    found.is_ordered = rises || falls;
    return found;
}

/* Whether a row's years stand above a record of other values. */
static bool has_no_years_below(const leat_sample *sample, size_t top) {
    series below = series_of(sample, top + 1);
    return top + 1 < sample->row_count &&
           !(below.has_only_years && below.count == sample->rows[top + 1].value_count);
}

/* How the numbers under a row's are written. A spreadsheet writes 2.0 as 2. */
typedef struct spelling {
    size_t integer_count, float_count;
} spelling;

static spelling spelling_below(const leat_sample *sample, size_t top) {
    spelling found = {0};
    for (size_t column = 0; column < sample->rows[top].cell_count; column++) {
        if (!leat_cell_is_number(leat_sample_cell(sample, top, column), '.'))
            continue;
        for (size_t row = top + 1; row < sample->row_count; row++) {
            const char *cell = leat_sample_cell(sample, row, column);
            bool is_float = cell[strspn(cell, "-0123456789")];
            found.float_count += is_float;
            found.integer_count += cell[0] && !is_float;
        }
    }
    return found;
}

/* Whether the rows under this one have a cell where it has none, as for pandas' row numbers. */
static bool has_corner(const table *state, size_t row) {
    return state->sample->rows[row].filled_count < state->filled_count &&
           !leat_sample_cell(state->sample, row, 0)[0];
}

static leat_status find_numbered_header(const table *state, size_t top, size_t *header,
                                        leat_error *error) {
    const leat_sample *sample = state->sample;
    series numbers = series_of(sample, top);
    if (numbers.count == 0 || numbers.count != sample->rows[top].value_count)
        return LEAT_OK;

    spelling below = spelling_below(sample, top);
    bool is_several = numbers.count > 1, counts_from_zero = numbers.counts_up && numbers.first == 0;
    bool has_floats = below.float_count > below.integer_count;
    if (counts_from_zero &&
        (has_corner(state, top) || (is_several && has_floats && below.integer_count == 0))) {
        *header = top;
        return LEAT_OK;
    }

    bool has_years = numbers.has_only_years && has_no_years_below(sample, top);
    if (is_several && numbers.is_ordered ? counts_from_zero || has_floats || has_years
                                         : has_floats && (counts_from_zero || has_years))
        return LEAT_FAIL(error, LEAT_MALFORMED,
                         "its first row, from %" PRIu64
                         " on, could be a header or a record; " LEAT_HEADER_ADVICE,
                         numbers.first);
    return LEAT_OK;
}

/* ---- Both ---- */

/* Without a header, only rows that hold no value are passed over. */
static size_t count_title_rows(const table *state) {
    const leat_sampled_row *rows = state->sample->rows;
    bool has_body = state->body < state->sample->row_count;
    size_t count = 0;
    while (count < state->body &&
           (rows[count].is_comment || (has_body && rows[count].value_count == 0)))
        count++;
    return count;
}

/* A padded title looks just like a record that has a label, and lacks all its values. */
static leat_status check_title(const table *state, size_t row_count, leat_error *error) {
    const leat_sample *sample = state->sample;
    for (const leat_sampled_row *row = sample->rows; row < sample->rows + row_count; row++) {
        if (row->is_comment || row->cell_count < 2 || row->cell_count != sample->width ||
            row->used_count == 0)
            continue;
        const char *below = leat_sample_cell(sample, state->body, row->used_count - 1);
        if (leat_cell_content(below) == LEAT_HOLDS_TEXT)
            return LEAT_FAIL(error, LEAT_MALFORMED,
                             "line %zu could be a title or a record of missing values; remove it, "
                             "or say with the option \"header\" that there is none",
                             row->line);
    }
    return LEAT_OK;
}

/* A title may hold a number too, but it is not as wide as the table. */
static size_t first_table_row(const table *state, size_t title_count) {
    return names_last_columns(state, title_count) ? title_count : state->body;
}

static leat_status find_start(const table *state, leat_header said, leat_csv_start *start,
                              leat_error *error) {
    size_t title_count = count_title_rows(state);
    start->header = find_named_header(state);
    if (start->header == LEAT_NONE && title_count < state->sample->row_count) {
        if (said == LEAT_HEADER_PRESENT)
            start->header = title_count;
        else
            LEAT_TRY(find_numbered_header(state, first_table_row(state, title_count),
                                          &start->header, error));
    }

    start->first_record = start->header == LEAT_NONE ? title_count : start->header + 1;
    return start->header == LEAT_NONE ? check_title(state, title_count, error) : LEAT_OK;
}

leat_status leat_csv_find_start(const leat_sample *sample, const leat_feed *feed,
                                leat_csv_start *start, leat_error *error) {
    table state = measure(sample, feed);
    *start = (leat_csv_start){.header = LEAT_NONE};
    if (feed->options->header != LEAT_HEADER_ABSENT)
        LEAT_TRY(find_start(&state, feed->options->header, start, error));

    while (start->first_record < sample->row_count && sample->rows[start->first_record].is_comment)
        start->first_record++;
    return LEAT_OK;
}
