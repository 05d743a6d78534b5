/* Telling a CSV file's delimiter, header, numeric columns and decimal mark from its first rows. */
#include "jobs/in/text_formats.h"
#include "jobs/tuning.h"

#include <csv.h>
#include <string.h>
#include <strings.h>

/* Each is a string, for the cutter. Of two that fit as well, the earlier wins: a file of semicolons
 * has commas in its numbers, but hardly the reverse. */
static const char *const delimiters[] = {"\t", ";", "|", ",", " "};
#define ANY_DELIMITER "\t;|,"

enum {
    GROUP_DIGITS = 3
};

typedef struct sampled_row {
    leat_text_place place;
    size_t offset, length; /* in the cutter's buffer */
    size_t first_cell, cell_count;
} sampled_row;

typedef struct survey {
    const leat_feed *feed;
    leat_layout *layout;
    leat_cutter *cutter;

    sampled_row rows[LEAT_SAMPLED_ROWS];
    size_t row_count;
    LEAT_LIST_OF(const char *) cells;
    leat_region region;
    bool is_out_of_memory;

    size_t width; /* the usual number of cells */
} survey;

/* ---- Sampling ---- */

static leat_status sample_rows(survey *state, leat_error *error) {
    leat_cutter *cutter = state->cutter;
    for (state->row_count = 0; state->row_count < LEAT_SAMPLED_ROWS; state->row_count++) {
        leat_cut cut;
        leat_text_place place = cutter->next;
        leat_status status = leat_cutter_next(cutter, true, &cut, error);
        if (status != LEAT_OK)
            return status == LEAT_END ? LEAT_OK : status;
        if (place.offset > LEAT_MOST_PARCEL_BYTES && state->row_count > 2)
            break;
        state->rows[state->row_count] =
            (sampled_row){place, (size_t)(cut.chars - cutter->buffer.chars), .length = cut.length};
    }
    return LEAT_OK;
}

static void add_cell(void *cell, size_t length, void *context) {
    survey *state = context;
    const char *copy = leat_region_string(&state->region, cell, length);
    state->is_out_of_memory |= !copy || !LEAT_APPEND(state->cells, copy);
}

/* Sets the width, and gives the number of rows that have it. Of two as common, the later wins. */
static size_t split_rows(survey *state, char delimiter) {
    struct csv_parser parser;
    leat_csv_begin(&parser, delimiter);
    leat_region_deinit(&state->region);
    state->cells.count = 0;

    size_t most = 0;
    for (sampled_row *row = state->rows; row < state->rows + state->row_count; row++) {
        row->first_cell = state->cells.count;
        state->is_out_of_memory |= !leat_csv_split(
            &parser, state->cutter->buffer.chars + row->offset, row->length, add_cell, state);
        row->cell_count = state->cells.count - row->first_cell;

        size_t count = 0;
        for (const sampled_row *other = state->rows; other <= row; other++)
            count += other->cell_count == row->cell_count;
        if (count > most || (count == most && row->cell_count > state->width)) {
            most = count;
            state->width = row->cell_count;
        }
    }
    csv_free(&parser);
    return most;
}

/* ---- Cells ---- */

static const char *cell_at(const survey *state, size_t row, size_t column) {
    const sampled_row *found = &state->rows[row];
    return column < found->cell_count ? state->cells.items[found->first_cell + column] : "";
}

static bool is_number(const char *cell, char mark) {
    leat_number number;
    return leat_read_cell(cell, strlen(cell), mark, &number);
}

/* With separators and signs of any kind: such a cell is to be refused, not passed over as text. */
static bool looks_numeric(const char *cell) {
    static const char signs[] = "0123456789.,'+-%$() \xc2\xa0\xa3\xe2\x80\xaf\x88\x92\x82\xac";
    size_t dash_count = 0;
    for (const char *at = cell; (at = strchr(at, '-')); at++)
        dash_count++;
    return is_number(cell, '.') || is_number(cell, ',') ||
           (!cell[strspn(cell, signs)] && strpbrk(cell, "0123456789") && dash_count < 2);
}

static leat_content content_of(const char *cell) {
    if (cell[0] == '[' && cell[strlen(cell) - 1] == ']')
        return LEAT_HOLDS_LISTS;
    return looks_numeric(cell) ? LEAT_HOLDS_NUMBERS : LEAT_HOLDS_TEXT;
}

/* ---- The delimiter ---- */

/* Excel reads, and some programs write, a first line such as "sep=;". */
static const char *stated_delimiter(const survey *state) {
    const char *line = state->cutter->buffer.chars + state->rows[0].offset;
    size_t length = strlen("sep=");
    if (state->rows[0].length <= length || strncasecmp(line, "sep=", length) != 0)
        return NULL;
    for (size_t i = 0; i < LEAT_COUNT_OF(delimiters); i++)
        if (line[length] == delimiters[i][0])
            return delimiters[i];
    return NULL;
}

static size_t count_valued(const survey *state, size_t row) {
    size_t count = 0;
    for (size_t column = 0; column < state->rows[row].cell_count; column++)
        count += content_of(cell_at(state, row, column)) != LEAT_HOLDS_TEXT;
    return count;
}

/* The one that gives most rows the same number of cells, with values among them. */
static const char *find_delimiter(survey *state) {
    const char *best = ",";
    size_t best_count = 0;
    for (size_t i = 0; i < LEAT_COUNT_OF(delimiters); i++) {
        if (delimiters[i][0] == ' ' && best_count > 0)
            break;
        size_t count = split_rows(state, delimiters[i][0]), valued_count = 0;
        for (size_t row = 0; row < state->row_count; row++)
            valued_count += count_valued(state, row);

        bool is_plausible = delimiters[i][0] != ' ' || valued_count > count;
        if (state->width > 1 && is_plausible && count > best_count) {
            best = delimiters[i];
            best_count = count;
        }
    }
    return best;
}

/* ---- The header ---- */

static size_t count_filled(const survey *state, size_t row) {
    size_t count = 0;
    for (size_t column = 0; column < state->rows[row].cell_count; column++)
        count += cell_at(state, row, column)[0] != '\0';
    return count;
}

static bool is_full(const survey *state, size_t row) {
    return state->rows[row].cell_count + 1 >= state->width &&
           2 * count_filled(state, row) > state->width;
}

static bool has_wanted_name(const survey *state, size_t row) {
    for (size_t column = 0; column < state->rows[row].cell_count; column++)
        if (leat_layout_wants(state->feed, cell_at(state, row, column)))
            return true;
    return false;
}

/* pandas calls columns 0, 1, 2 and so on if they have no names. */
static bool counts_columns(const survey *state, size_t row) {
    size_t first = cell_at(state, row, 0)[0] == '\0';
    for (size_t column = first; column < state->width; column++) {
        char number[LEAT_LONGEST_NUMBER] = {0};
        leat_put_whole(number, column - first, false);
        if (strcmp(cell_at(state, row, column), number) != 0)
            return false;
    }
    return state->width > first + 1;
}

static bool has_fractions_after(const survey *state, size_t row) {
    for (size_t i = state->rows[row].first_cell + state->rows[row].cell_count;
         i < state->cells.count; i++)
        if (strpbrk(state->cells.items[i], ".,") && looks_numeric(state->cells.items[i]))
            return true;
    return false;
}

/* `*header` is LEAT_NONE if there is none. What lies above it is a title. Without one, only rows
 * that hold no value are passed over, so that a bad first record is never lost in silence. */
static leat_status find_header(const survey *state, size_t *header, size_t *first_record,
                               leat_error *error) {
    size_t first_values = 0;
    while (first_values < state->row_count &&
           !(is_full(state, first_values) && count_valued(state, first_values) > 0))
        first_values++;

    *header = LEAT_NONE;
    for (size_t row = leat_min_size(first_values + 1, state->row_count); row-- > 0;)
        if (row < first_values && is_full(state, row) &&
            state->rows[row].cell_count >= state->width)
            *header = row;
    for (size_t row = leat_min_size(first_values + 1, state->row_count); row-- > 0;)
        if (has_wanted_name(state, row) && (row < first_values || *header == LEAT_NONE) &&
            (is_full(state, row) || *header == LEAT_NONE))
            *header = row;

    if (*header == LEAT_NONE && first_values < state->row_count &&
        counts_columns(state, first_values)) {
        if (cell_at(state, first_values, 0)[0] && !has_fractions_after(state, first_values))
            return LEAT_FAIL(error, LEAT_MALFORMED,
                             "its first row, 0, 1 and so on, could be a header or a record; give "
                             "the file a header of names");
        *header = first_values;
    }

    *first_record = *header == LEAT_NONE ? 0 : *header + 1;
    while (*header == LEAT_NONE && *first_record < first_values &&
           first_values < state->row_count && count_valued(state, *first_record) == 0 &&
           !is_full(state, *first_record))
        ++*first_record;
    return LEAT_OK;
}

/* ---- The columns ---- */

static leat_content column_content(const survey *state, size_t first_record, size_t column) {
    size_t counts[LEAT_HOLDS_LISTS + 1] = {0};
    for (size_t row = first_record; row < state->row_count; row++)
        if (cell_at(state, row, column)[0])
            counts[content_of(cell_at(state, row, column))]++;

    leat_content most = counts[LEAT_HOLDS_LISTS] > counts[LEAT_HOLDS_NUMBERS] ? LEAT_HOLDS_LISTS
                                                                              : LEAT_HOLDS_NUMBERS;
    return counts[most] > 0 && counts[most] >= counts[LEAT_HOLDS_TEXT] ? most : LEAT_HOLDS_TEXT;
}

/* "1,234" may be a thousand and more; "1,23", "0,234" and "1234,567" may not. */
static bool could_be_grouped(const char *cell) {
    cell += strspn(cell, " +-");
    size_t before = strspn(cell, "0123456789");
    return before > 0 && before <= GROUP_DIGITS && cell[0] != '0' && cell[before] == ',' &&
           strspn(cell + before + 1, "0123456789") == GROUP_DIGITS && !strpbrk(cell, "eE");
}

static void choose_decimal_mark(const survey *state, size_t first_record) {
    leat_layout *layout = state->layout;
    size_t point_count = 0, comma_count = 0, sure_comma_count = 0;
    for (size_t column = 0; column < layout->fields.count; column++) {
        for (size_t row = first_record;
             row < state->row_count && layout->fields.items[column].input != LEAT_NONE; row++) {
            const char *cell = cell_at(state, row, column);
            bool has_comma = strchr(cell, ',') && is_number(cell, ',');
            point_count += strchr(cell, '.') && is_number(cell, '.');
            comma_count += has_comma;
            sure_comma_count += has_comma && !could_be_grouped(cell);
        }
    }
    layout->takes_comma =
        sure_comma_count > point_count || (layout->delimiter == ';' && point_count == 0);
    layout->takes_point = !layout->takes_comma || comma_count == 0;
}

static leat_status add_fields(survey *state, size_t header, size_t first_record,
                              leat_error *error) {
    /* Some programs end every row with a delimiter. */
    size_t width = header == LEAT_NONE ? state->width : state->rows[header].cell_count;
    while (width > 1 && (header == LEAT_NONE || !cell_at(state, header, width - 1)[0]) &&
           column_content(state, first_record, width - 1) == LEAT_HOLDS_TEXT &&
           !cell_at(state, first_record, width - 1)[0])
        width--;

    for (size_t column = 0; column < width; column++) {
        const char *name = header == LEAT_NONE ? NULL : cell_at(state, header, column);
        LEAT_TRY(leat_layout_add(state->layout, name, name ? strlen(name) : 0,
                                 column_content(state, first_record, column), error));
    }
    return LEAT_OK;
}

static leat_status survey_rows(survey *state, const leat_layout *earlier, leat_error *error) {
    leat_cutter *cutter = state->cutter;
    leat_text_place start = cutter->next;
    cutter->syntax = LEAT_SYNTAX_ROWS;
    cutter->delimiters = ANY_DELIMITER;
    LEAT_TRY(sample_rows(state, error));
    if (state->row_count == 0)
        return LEAT_OK;

    const char *stated = stated_delimiter(state);
    if (stated)
        start = state->row_count > 1 ? state->rows[1].place : cutter->next;
    cutter->delimiters = stated ? stated : find_delimiter(state);
    state->layout->delimiter = cutter->delimiters[0];
    leat_cutter_move(cutter, start);
    LEAT_TRY(sample_rows(state, error));
    split_rows(state, state->layout->delimiter);
    if (state->is_out_of_memory)
        return leat_out_of_memory(error);

    size_t header, first_record;
    LEAT_TRY(find_header(state, &header, &first_record, error));
    if (first_record == state->row_count)
        return LEAT_OK;

    leat_cutter_move(cutter, state->rows[first_record].place);
    LEAT_TRY(add_fields(state, header, first_record, error));
    LEAT_TRY(leat_layout_assign(state->layout, state->feed, earlier, error));
    choose_decimal_mark(state, first_record);
    return LEAT_OK;
}

leat_status leat_csv_survey(leat_layout *layout, const leat_feed *feed, const leat_layout *earlier,
                            leat_cutter *cutter, leat_error *error) {
    survey state = {feed, layout, .cutter = cutter};
    leat_status status = survey_rows(&state, earlier, error);
    leat_free(state.cells.items);
    leat_region_deinit(&state.region);
    return status;
}
