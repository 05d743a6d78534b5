#include "jobs/text/csv_sample.h"

#include <csv.h>
#include <string.h>
#include <strings.h>

/* Each is a string, for the splitter. Of two that fit as well, the earlier wins: a file of
 * semicolons has commas in its numbers, but hardly the reverse. */
static const char *const delimiters[] = {"\t", ";", "|", ",", " "};
#define COMMENT_START "# "

/* ---- Cells ---- */

bool leat_cell_is_number(const char *cell, char mark) {
    leat_number number;
    return leat_read_cell(cell, strlen(cell), mark, &number);
}

/* With separators and signs of any kind: such a cell is to be refused, not passed over as text. */
static bool looks_numeric(const char *cell) {
    static const char signs[] = "0123456789.,'+-%$() \xc2\xa0\xa3\xe2\x80\xaf\x88\x92\x82\xac";
    bool is_date = strchr(cell, '-') != strrchr(cell, '-');
    return leat_cell_is_number(cell, '.') || leat_cell_is_number(cell, ',') ||
           (!cell[strspn(cell, signs)] && strpbrk(cell, "0123456789") && !is_date);
}

/* Likewise, with other marks than those that stand for NaN. */
static bool looks_missing(const char *cell) {
    static const char *const marks[] = {"N/A", "n/a", "<NA>", "#N/A", "None", "\\N", "?", "-", "."};
    for (size_t i = 0; i < LEAT_COUNT_OF(marks); i++)
        if (strcmp(cell, marks[i]) == 0)
            return true;
    return leat_cell_is_missing(cell, strlen(cell));
}

leat_content leat_cell_content(const char *cell) {
    if (cell[0] == '[' && cell[strlen(cell) - 1] == ']')
        return LEAT_HOLDS_LISTS;
    if (looks_numeric(cell))
        return LEAT_HOLDS_NUMBERS;
    return looks_missing(cell) ? LEAT_HOLDS_NOTHING : LEAT_HOLDS_TEXT;
}

/* ---- Rows ---- */

static const char *text_of(const leat_sample *sample, const leat_sampled_row *row) {
    return sample->splitter->buffer.chars + row->offset;
}

static bool starts_with(const leat_sample *sample, const leat_sampled_row *row, const char *start) {
    return row->length > strlen(start) &&
           strncasecmp(text_of(sample, row), start, strlen(start)) == 0;
}

/* Only at the top; and if all rows start so, that is just how their first cells start. */
static void mark_comments(leat_sample *sample) {
    size_t count = 0;
    while (count < sample->row_count && starts_with(sample, &sample->rows[count], COMMENT_START))
        count++;
    for (size_t i = 0; i < count && (count < sample->row_count || count == 1); i++) {
        sample->rows[i].is_comment = true;
        sample->rows[i].offset += strlen(COMMENT_START);
        sample->rows[i].length -= strlen(COMMENT_START);
    }
}

static leat_status cut_rows(leat_sample *sample, leat_error *error) {
    leat_record_splitter *splitter = sample->splitter;
    for (sample->row_count = 0;; sample->row_count++) {
        leat_sampled_row *row = &sample->rows[sample->row_count];
        *row = (leat_sampled_row){.place = splitter->next};
        if (sample->row_count == LEAT_SAMPLED_ROWS ||
            (row->place.offset > LEAT_LOOK_AHEAD_BYTES && sample->row_count > 2))
            break;

        leat_cut cut;
        leat_status status = leat_record_splitter_next(splitter, true, &cut, error);
        if (status == LEAT_END)
            break;
        LEAT_TRY(status);
        row->offset = (size_t)(cut.chars - splitter->buffer.chars);
        row->length = cut.length;
        row->line = cut.line;
    }
    mark_comments(sample);
    return LEAT_OK;
}

static void add_cell(void *cell, size_t length, void *context) {
    leat_sample *sample = context;
    const char *copy = leat_region_string(&sample->region, cell, length);
    sample->is_out_of_memory |= !copy || !LEAT_APPEND(sample->cells, copy);
}

static void split_row(leat_sample *sample, struct csv_parser *parser, leat_sampled_row *row) {
    row->first_cell = sample->cells.count;
    sample->is_out_of_memory |=
        !leat_csv_split(parser, text_of(sample, row), row->length, add_cell, sample);
    row->cell_count = sample->cells.count - row->first_cell;

    size_t counts[LEAT_HOLDS_LISTS + 1] = {0};
    row->filled_count = row->used_count = 0;
    for (size_t column = 0; column < row->cell_count; column++) {
        const char *cell = sample->cells.items[row->first_cell + column];
        if (!cell[0])
            continue;
        row->filled_count++;
        row->used_count = column + 1;
        counts[leat_cell_content(cell)]++;
    }

    /* Among many words, "NA" is more likely a name than a missing value. */
    size_t value_count = counts[LEAT_HOLDS_NUMBERS] + counts[LEAT_HOLDS_LISTS];
    if (counts[LEAT_HOLDS_NOTHING] >= counts[LEAT_HOLDS_TEXT])
        value_count += counts[LEAT_HOLDS_NOTHING];
    row->value_count = row->is_comment ? 0 : value_count;
}

/* Rows with values count double, so that a long title does not outvote a short table. */
static size_t count_votes(const leat_sample *sample, size_t width) {
    size_t count = 0;
    for (size_t i = 0; i < sample->row_count; i++)
        if (sample->rows[i].cell_count == width)
            count += 1 + (sample->rows[i].value_count > 0);
    return count;
}

/* Sets the width, and gives the votes for it. Of two with as many, the greater wins. */
static size_t split_rows(leat_sample *sample, char delimiter) {
    struct csv_parser parser;
    leat_csv_begin(&parser, delimiter);
    leat_region_deinit(&sample->region);
    sample->cells.count = 0;
    for (size_t i = 0; i < sample->row_count; i++)
        split_row(sample, &parser, &sample->rows[i]);
    csv_free(&parser);

    size_t most = 0;
    for (size_t i = 0; i < sample->row_count; i++) {
        size_t width = sample->rows[i].cell_count, count = count_votes(sample, width);
        if (count > most || (count == most && width > sample->width)) {
            most = count;
            sample->width = width;
        }
    }
    return most;
}

/* ---- The delimiter ---- */

static const char *stated_delimiter(const leat_sample *sample) {
    static const char statement[] = LEAT_DELIMITER_STATEMENT;
    if (!starts_with(sample, sample->rows, statement))
        return NULL;
    for (size_t i = 0; i < LEAT_COUNT_OF(delimiters); i++)
        if (text_of(sample, sample->rows)[strlen(statement)] == delimiters[i][0])
            return delimiters[i];
    return NULL;
}

/* Spaces stand within text too, so they part cells only where a row then has several values. */
static bool has_several_values(const leat_sample *sample) {
    for (size_t i = 0; i < sample->row_count; i++)
        if (sample->rows[i].cell_count == sample->width && sample->rows[i].value_count > 1)
            return true;
    return false;
}

/* Under a header that only names the input of one string, spaces and semicolons are the texts' own.
 */
static bool is_column_of_texts(leat_sample *sample, const leat_feed *feed) {
    if (!leat_feed_takes_one_string(feed))
        return false;
    split_rows(sample, ',');
    return sample->rows->cell_count == 1 && leat_layout_wants(feed, leat_sample_cell(sample, 0, 0));
}

/* The one that gives most rows the same number of cells, with values among them. */
static const char *find_delimiter(leat_sample *sample) {
    const char *best = ",";
    size_t best_count = 0;
    for (size_t i = 0; i < LEAT_COUNT_OF(delimiters); i++) {
        bool is_space = delimiters[i][0] == ' ';
        if (is_space && best_count > 0)
            break;
        size_t count = split_rows(sample, delimiters[i][0]);
        if (sample->width > 1 && count > best_count && (!is_space || has_several_values(sample))) {
            best = delimiters[i];
            best_count = count;
        }
    }
    return best;
}

/* Where quotes open depends on the delimiter, so the rows are cut again once that is known. */
leat_status leat_sample_init(leat_sample *sample, leat_record_splitter *splitter,
                             const leat_feed *feed, leat_error *error) {
    leat_text_place start = splitter->next;
    *sample = (leat_sample){.splitter = splitter};
    splitter->syntax = LEAT_SYNTAX_ROWS;
    splitter->delimiters = LEAT_ANY_DELIMITER;
    LEAT_TRY(cut_rows(sample, error));
    if (sample->row_count == 0)
        return LEAT_OK;

    const char *stated = stated_delimiter(sample);
    if (stated)
        start = sample->rows[1].place;
    splitter->delimiters = stated                             ? stated
                           : is_column_of_texts(sample, feed) ? ","
                                                              : find_delimiter(sample);
    leat_record_splitter_move(splitter, start);
    LEAT_TRY(cut_rows(sample, error));
    split_rows(sample, splitter->delimiters[0]);
    return sample->is_out_of_memory ? leat_out_of_memory(error) : LEAT_OK;
}

void leat_sample_deinit(leat_sample *sample) {
    leat_free(sample->cells.items);
    leat_region_deinit(&sample->region);
}
