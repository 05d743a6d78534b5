/* The survey of a CSV file for an encoder. Prose is full of delimiters and has few numbers, so its
 * rows say little. The header decides: it is the first row that names the encoder's columns. */
#include "jobs/text/text_formats.h"
#include "jobs/tuning.h"

#include <csv.h>
#include <string.h>

/* Each is a string, for the splitter. */
static const char *const delimiters[] = {",", "\t", ";", "|"};

/* For a file of one column, in which any of those is a part of the text. */
#define NO_DELIMITER "\x1f"

typedef struct row {
    const char *delimiter;
    LEAT_LIST_OF(const char *) cells;
    size_t filled_count, used_count; /* of cells that are not empty, and up to the last of those */
    leat_region region;
    bool is_out_of_memory;
} row;

static void row_clear(row *own) {
    leat_free(own->cells.items);
    leat_region_deinit(&own->region);
    *own = (row){0};
}

static void add_cell(void *cell, size_t length, void *context) {
    row *own = context;
    const char *copy = leat_region_string(&own->region, cell, length);
    own->is_out_of_memory |= !copy || !LEAT_APPEND(own->cells, copy);
    own->filled_count += length > 0;
    own->used_count = length > 0 ? own->cells.count : own->used_count;
}

static bool split_at(row *own, const leat_cut *cut, const char *delimiter) {
    struct csv_parser parser;
    row_clear(own);
    own->delimiter = delimiter;
    leat_csv_begin(&parser, delimiter[0]);
    bool is_whole = leat_csv_split(&parser, cut->chars, cut->length, add_cell, own);
    csv_free(&parser);
    return is_whole && !own->is_out_of_memory;
}

/* At the delimiter that gives the most cells. */
static leat_status split(row *own, const leat_cut *cut, leat_error *error) {
    const char *best = NO_DELIMITER;
    size_t most = 1;
    for (size_t i = 0; i < LEAT_COUNT_OF(delimiters); i++) {
        if (!split_at(own, cut, delimiters[i]))
            return leat_out_of_memory(error);
        best = own->cells.count > most ? delimiters[i] : best;
        most = leat_max_size(most, own->cells.count);
    }
    return split_at(own, cut, best) ? LEAT_OK : leat_out_of_memory(error);
}

static bool names_all(const row *own, const leat_feed *feed) {
    size_t named_count = 0;
    for (size_t port = 0; port < feed->port_count; port++) {
        bool is_named = false;
        for (size_t i = 0; i < own->cells.count; i++)
            is_named |= leat_names_match(own->cells.items[i], strlen(own->cells.items[i]),
                                         feed->ports[port].name);
        named_count += is_named;
    }
    return named_count == feed->port_count;
}

static bool states_delimiter(const leat_cut *cut) {
    size_t length = strlen(LEAT_DELIMITER_STATEMENT);
    return cut->length == length + 1 && memcmp(cut->chars, LEAT_DELIMITER_STATEMENT, length) == 0;
}

/* What stands above the header is a title only if it is narrower, and else may be records. Failing
 * all that, the header is the first of the widest rows, and will be refused with its names. */
static leat_status find_header(const leat_feed *feed, leat_record_splitter *splitter, row *header,
                               leat_error *error) {
    leat_cut cut;
    leat_text_place widest = splitter->next;
    size_t title_width = 0;
    for (size_t i = 0; i < LEAT_SAMPLED_ROWS; i++) {
        leat_text_place place = splitter->next;
        leat_status status = leat_record_splitter_next(splitter, true, &cut, error);
        if (status == LEAT_END)
            break;
        LEAT_TRY(status);
        LEAT_TRY(split(header, &cut, error));
        if (header->filled_count <= title_width || states_delimiter(&cut))
            continue;
        if (names_all(header, feed))
            return LEAT_OK;
        widest = title_width <= 1 ? place : widest;
        title_width = header->filled_count;
    }

    leat_record_splitter_move(splitter, widest);
    LEAT_TRY(leat_record_splitter_next(splitter, true, &cut, error));
    return split(header, &cut, error);
}

static leat_status take_header(leat_layout *layout, const row *header,
                               leat_record_splitter *splitter, leat_error *error) {
    layout->delimiter = header->delimiter[0];
    splitter->delimiters = header->delimiter;

    /* A spreadsheet writes an empty cell of a lone column as a blank line. */
    splitter->keeps_blanks = header->cells.count == 1;
    for (size_t i = 0; i < header->used_count; i++)
        LEAT_TRY(leat_layout_add(layout, header->cells.items[i], strlen(header->cells.items[i]),
                                 LEAT_HOLDS_TEXT, error));
    return LEAT_OK;
}

leat_status leat_prose_survey(leat_layout *layout, const leat_feed *feed,
                              const leat_layout *earlier, leat_record_splitter *splitter,
                              leat_error *error) {
    row header = {0};
    splitter->syntax = LEAT_SYNTAX_ROWS;
    splitter->delimiters = LEAT_ANY_DELIMITER;
    leat_status status = find_header(feed, splitter, &header, error);
    if (status == LEAT_OK)
        status = take_header(layout, &header, splitter, error);
    row_clear(&header);

    if (status != LEAT_OK)
        return status == LEAT_END ? LEAT_OK : status;

    LEAT_TRY(leat_layout_assign(layout, feed, earlier, error));
    leat_csv_expect_records(splitter, layout);
    return LEAT_OK;
}
