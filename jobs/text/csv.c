#include "jobs/text/text_formats.h"

#include "jobs/text/quotes.h"

#include <csv.h>

/* libcsv takes spaces and tabs off a cell's ends, even where they are the delimiter. */
static int is_space(unsigned char c) {
    return c == ' ';
}

static int is_nothing(unsigned char c) {
    (void)c;
    return 0;
}

void leat_csv_begin(struct csv_parser *parser, char delimiter) {
    csv_init(parser, 0);
    csv_set_delim(parser, (unsigned char)delimiter);
    csv_set_space_func(parser, delimiter == ' ' ? is_nothing : is_space);
    csv_set_term_func(parser, is_nothing); /* rows have been cut already */
}

typedef struct visitor {
    leat_cell_fn *visit;
    void *context;
} visitor;

static void visit_if_filled(void *cell, size_t length, void *context) {
    const visitor *inner = context;
    if (length > 0)
        inner->visit(cell, length, inner->context);
}

static bool parse_part(struct csv_parser *parser, const char *at, const char *end, char quote,
                       visitor cells) {
    size_t length = (size_t)(end - at);
    csv_set_quote(parser, (unsigned char)quote);
    return csv_parse(parser, at, length, cells.visit, NULL, cells.context) == length;
}

/* Gives libcsv a cell's text with each \" as "". */
static bool parse_escaped(struct csv_parser *parser, const char *at, const char *closing,
                          visitor cells) {
    for (const char *quote; (quote = memchr(at, '"', (size_t)(closing - at))); at = quote + 1)
        if (!parse_part(parser, at, quote - 1, '"', cells) ||
            !parse_part(parser, quote, quote + 1, '"', cells) ||
            !parse_part(parser, quote, quote + 1, '"', cells))
            return false;
    return parse_part(parser, at, closing + 1, '"', cells);
}

/* libcsv would have any quote at a cell's start open it, so a stray one is hidden from it. */
static bool parse_row(struct csv_parser *parser, const char *row, const char *end, visitor cells) {
    char delimiter = (char)csv_get_delim(parser);
    const char *at = row;
    for (const char *stray; (stray = leat_find_stray_quote(row, at, end, delimiter));) {
        const char *closing = leat_find_unescaped_end(stray, end, delimiter);
        if (!parse_part(parser, at, stray, '"', cells) ||
            !parse_part(parser, stray, stray + 1, closing ? '"' : '\0', cells) ||
            (closing && !parse_escaped(parser, stray + 1, closing, cells)))
            return false;
        at = (closing ? closing : stray) + 1;
    }
    return parse_part(parser, at, end, '"', cells);
}

bool leat_csv_split(struct csv_parser *parser, const char *row, size_t length, leat_cell_fn *visit,
                    void *context) {
    visitor inner = {visit, context};
    if (csv_get_delim(parser) == ' ') { /* columns may be aligned with any number of them */
        visit = visit_if_filled;
        context = &inner;
    }

    csv_set_blk_size(parser, length + 1); /* so that a long cell grows its buffer once */
    bool is_whole = parse_row(parser, row, row + length, (visitor){visit, context});
    return csv_fini(parser, visit, NULL, context) == 0 && is_whole;
}

/* Where no column tells records apart, their places do: to keep an empty row is then right, whoever
 * wrote it. But a line of spaces may be just that. */
static leat_empty_rows judge_empty_rows(const leat_layout *layout) {
    bool has_only_inputs = true;
    for (const leat_field *field = layout->fields.items;
         field < layout->fields.items + layout->fields.count; field++) {
        if (field->is_row_number && field->content == LEAT_HOLDS_NUMBERS)
            return LEAT_EMPTY_ROWS_PASSED;
        has_only_inputs &= field->input != LEAT_NONE;
    }
    if (layout->fields.count == 1 && leat_layout_has_names(layout))
        return LEAT_EMPTY_ROWS_BLANK;
    return has_only_inputs && layout->delimiter != ' ' ? LEAT_EMPTY_ROWS_PLACED
                                                       : LEAT_EMPTY_ROWS_DOUBTFUL;
}

void leat_csv_expect_records(leat_record_splitter *splitter, const leat_layout *layout) {
    splitter->empty_rows = judge_empty_rows(layout);
    splitter->doubts_totals = layout->fields.items[0].input == LEAT_NONE;
}

typedef struct row_state {
    leat_assembly *assembly;
    size_t cell_count;
    size_t filled_count; /* up to the last that is not empty */
} row_state;

static void take_cell(void *cell, size_t length, void *context) {
    row_state *row = context;
    const leat_layout *layout = row->assembly->layout;
    size_t index = row->cell_count++;
    row->filled_count = length > 0 ? row->cell_count : row->filled_count;
    if (index >= layout->fields.count)
        return;

    const leat_field *field = &layout->fields.items[index];
    if (field->is_margin && length > 0)
        leat_error_set(leat_assembly_fault(row->assembly), LEAT_MALFORMED,
                       "it has a value in column %zu, which the first rows leave empty; give the "
                       "file a header, and the option \"columns\"",
                       index + 1);
    if (field->input != LEAT_NONE)
        leat_assembly_take_cell(row->assembly, field, cell, length);
    if (field->kept != LEAT_NONE)
        leat_assembly_keep(row->assembly, field, cell, length);
}

/* Whether most lines of a row of TSV are like whole rows, as they would be if two quotes that were
 * meant as characters had joined them. A line that starts with a tab is more likely indented. */
static bool may_be_several_rows(const char *at, size_t length, size_t field_count) {
    if (field_count < 2 || (!memchr(at, '\n', length) && !memchr(at, '\r', length)))
        return false;

    size_t line_count = 0, whole_count = 0, first_cell_count = 0;
    for (const char *end = at + length; at < end; at++) {
        const char *line = at;
        size_t cell_count = 1;
        for (; at < end && *at != '\n' && *at != '\r'; at++)
            cell_count += *at == '\t';
        if (at == line)
            continue;

        bool is_first = line_count++ == 0;
        first_cell_count = is_first ? cell_count : first_cell_count;
        whole_count += cell_count == first_cell_count && (is_first || *line != '\t');
    }
    return first_cell_count >= field_count && whole_count > 1 && 2 * whole_count > line_count;
}

/* A row of the wrong shape has its cells in the wrong columns, so that is its real fault. */
static void check_row(const row_state *row, const char *text, const leat_text_span *span) {
    const leat_layout *layout = row->assembly->layout;
    leat_error *fault = &row->assembly->fault;
    size_t field_count = layout->fields.count;
    if (span->is_doubtful && span->length > 0)
        leat_error_set(fault, LEAT_MALFORMED,
                       "it is the last row and is labelled as totals, so it could be no record; "
                       "remove it, or label it otherwise");
    else if (span->is_doubtful)
        leat_error_set(fault, LEAT_MALFORMED,
                       "its cells are all empty, so it could be a record of missing values or a "
                       "row that is not in use; write \"\" in its first cell, or remove it");
    else if (row->cell_count < field_count || row->filled_count > field_count)
        leat_error_set(fault, LEAT_MALFORMED, "it has %zu cell%s; expected %zu%s", row->cell_count,
                       row->cell_count == 1 ? "" : "s", field_count,
                       leat_find_stray_quote(text, text, text + span->length, layout->delimiter)
                           ? ", and a quote in it does not end its cell"
                           : "");

    if (fault->status == LEAT_INVALID_ARGUMENT && span->line == 1) {
        leat_error cause = *fault;
        leat_error_set(fault, cause.status,
                       "%s; if that row is a header, say so with the option \"header\"",
                       cause.message);
    }
}

/* Joined rows stop the job, since one failed record could not keep the places of them all. */
static leat_status take_row(leat_assembly *assembly, struct csv_parser *parser, size_t index,
                            leat_error *error) {
    const leat_layout *layout = assembly->layout;
    const leat_text_span *span = &assembly->chunk->spans.items[index];
    const char *text = assembly->chunk->text.chars + span->offset;
    if (layout->delimiter == '\t' && may_be_several_rows(text, span->length, layout->fields.count))
        return LEAT_FAIL(error, LEAT_MALFORMED,
                         "%s: its lines could be one row with a quoted cell, or rows with quotes "
                         "in their text; save the file as CSV or JSON Lines",
                         leat_chunk_place(assembly->chunk, index).chars);

    row_state row = {.assembly = assembly};
    LEAT_TRY(leat_assembly_begin(assembly, error));
    if (!leat_csv_split(parser, text, span->length, take_cell, &row))
        return leat_out_of_memory(error);

    bool is_empty = row.cell_count == 0;
    while (is_empty && row.cell_count < layout->fields.count)
        take_cell("", 0, &row);
    check_row(&row, text, span);
    return leat_assembly_end(assembly, error);
}

leat_status leat_csv_parse(leat_assembly *assembly, leat_error *error) {
    struct csv_parser parser;
    leat_csv_begin(&parser, assembly->layout->delimiter);
    leat_status status = LEAT_OK;
    for (size_t i = 0; status == LEAT_OK && i < assembly->chunk->count; i++)
        status = take_row(assembly, &parser, i, error);
    csv_free(&parser);
    return status;
}
