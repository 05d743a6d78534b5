#include "jobs/in/text_formats.h"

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

bool leat_csv_split(struct csv_parser *parser, const char *row, size_t length, leat_cell_fn *visit,
                    void *context) {
    visitor inner = {visit, context};
    if (csv_get_delim(parser) == ' ') { /* columns may be aligned with any number of them */
        visit = visit_if_filled;
        context = &inner;
    }

    csv_set_blk_size(parser, length + 1); /* so that a long cell grows its buffer once */
    bool is_whole = csv_parse(parser, row, length, visit, NULL, context) == length;
    return csv_fini(parser, visit, NULL, context) == 0 && is_whole;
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
    if (field->input != LEAT_NONE)
        leat_assembly_take_cell(row->assembly, field, cell, length);
    if (field->kept != LEAT_NONE)
        leat_assembly_keep(row->assembly, field, cell, length);
}

/* A row of the wrong length has its cells in the wrong columns, so that is its real fault. */
static leat_status take_row(leat_assembly *assembly, struct csv_parser *parser,
                            const leat_text_span *span, leat_error *error) {
    row_state row = {.assembly = assembly};
    size_t field_count = assembly->layout->fields.count;
    LEAT_TRY(leat_assembly_begin(assembly, error));
    if (!leat_csv_split(parser, assembly->chunk->text.chars + span->offset, span->length, take_cell,
                        &row))
        return leat_out_of_memory(error);

    if (row.cell_count == 0 && assembly->layout->format == LEAT_FORMAT_PROSE)
        take_cell("", 0, &row);
    if (row.cell_count == 0)
        leat_error_set(&assembly->fault, LEAT_MALFORMED,
                       "its cells are all empty; write NaN in them, or remove the row");
    else if (row.cell_count < field_count || row.filled_count > field_count)
        leat_error_set(&assembly->fault, LEAT_MALFORMED, "it has %zu cell%s; expected %zu",
                       row.cell_count, row.cell_count == 1 ? "" : "s", field_count);
    return leat_assembly_end(assembly, error);
}

leat_status leat_csv_parse(leat_assembly *assembly, leat_error *error) {
    struct csv_parser parser;
    leat_csv_begin(&parser, assembly->layout->delimiter);
    leat_status status = LEAT_OK;
    for (size_t i = 0; status == LEAT_OK && i < assembly->chunk->count; i++)
        status = take_row(assembly, &parser, &assembly->chunk->spans.items[i], error);
    csv_free(&parser);
    return status;
}
