/* Telling a CSV file's header from its title and its records. A record that was taken for either
 * would be lost in silence, so a row of values is one unless it shows otherwise. */
#include "jobs/in/csv_sample.h"

#include <stdlib.h>
#include <string.h>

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
    if (sample->cutter->delimiters[0] != ',' || index + 1 != state->body ||
        state->body == sample->row_count || row->value_count > 0)
        return false;
    return 2 * row->filled_count >= sample->width && row->filled_count == row->cell_count &&
           !memchr(sample->cutter->buffer.chars + row[1].offset, '.', row[1].length);
}

static int claim_of(const table *state, size_t index) {
    const leat_sampled_row *row = &state->sample->rows[index];
    bool fits = row->cell_count >= state->used_count && row->used_count <= state->sample->width;
    bool has_name = has_wanted_name(state, index);
    if (row->is_comment && !fits)
        return NO_CLAIM;
    if (row->value_count > 0 || !is_full(state, row) || row->cell_count + 1 < state->used_count)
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

/* Whether a row's values are several whole numbers, each one more than the last. */
static bool counts_up(const leat_sample *sample, size_t row, uint64_t *first) {
    size_t count = 0;
    for (size_t column = 0; column < sample->rows[row].cell_count; column++) {
        const char *cell = leat_sample_cell(sample, row, column);
        if (!cell[0] || cell[strspn(cell, "0123456789")])
            continue;
        uint64_t number = strtoull(cell, NULL, 10);
        *first = count == 0 ? number : *first;
        if (number != *first + count++)
            return false;
    }
    return count > 1 && count == sample->rows[row].value_count;
}

/* Whether there are numbers under a row's, and none of them is written as an integer. */
static bool has_only_floats_below(const leat_sample *sample, size_t top) {
    for (size_t column = 0; column < sample->rows[top].cell_count; column++) {
        if (!leat_cell_is_number(leat_sample_cell(sample, top, column), '.'))
            continue;
        for (size_t row = top + 1; row < sample->row_count; row++) {
            const char *cell = leat_sample_cell(sample, row, column);
            if (cell[0] && !cell[strspn(cell, "-0123456789")])
                return false;
        }
    }
    return top + 1 < sample->row_count;
}

static leat_status find_numbered_header(const table *state, size_t *header, leat_error *error) {
    const leat_sample *sample = state->sample;
    uint64_t first = 0;
    if (state->body == sample->row_count || !counts_up(sample, state->body, &first))
        return LEAT_OK;

    const leat_sampled_row *row = &sample->rows[state->body];
    bool has_floats = has_only_floats_below(sample, state->body);
    bool has_corner =
        row->filled_count < state->filled_count && !leat_sample_cell(sample, state->body, 0)[0];
    if (first == 0 && (has_floats || has_corner)) {
        *header = state->body;
        return LEAT_OK;
    }

    bool has_labels = has_corner || row->filled_count > row->value_count;
    if (first == 0 || (has_floats && has_labels))
        return LEAT_FAIL(error, LEAT_MALFORMED,
                         "its first row, with %zu, %zu and so on, could be a header or a record; "
                         "give the file a header of names",
                         (size_t)first, (size_t)first + 1);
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

leat_status leat_csv_find_start(const leat_sample *sample, const leat_feed *feed,
                                leat_csv_start *start, leat_error *error) {
    table state = measure(sample, feed);
    start->header = find_named_header(&state);
    if (start->header == LEAT_NONE)
        LEAT_TRY(find_numbered_header(&state, &start->header, error));

    start->first_record = start->header == LEAT_NONE ? count_title_rows(&state) : start->header + 1;
    while (start->first_record < sample->row_count && sample->rows[start->first_record].is_comment)
        start->first_record++;
    return LEAT_OK;
}
