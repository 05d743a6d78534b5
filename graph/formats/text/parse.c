#include "graph/formats/text/text.h"

#include "base/encoding.h"
#include "graph/formats/text/input_names.h"
#include "graph/formats/text/scanner.h"
#include "graph/ir/target.h"

#include <string.h>

enum {
    SNIFFED_BYTES = 4096
};

typedef struct definition {
    const char *name;
    const char *place;
    bool is_list;
} definition;

typedef struct parser {
    leat_scanner scan;

    /* Of the node that is being read. */
    LEAT_LIST_OF(definition) outputs;
    LEAT_LIST_OF(leat_value *) inputs;
    LEAT_LIST_OF(const char *) input_names, literals;
    LEAT_LIST_OF(leat_attribute) attributes;
} parser;

typedef leat_status item_fn(parser *state);

/* Items with commas between them, after an opening bracket and up to `close`. */
static leat_status read_list(parser *state, item_fn *read_item, const char *close) {
    if (leat_scan_try(&state->scan, close))
        return LEAT_OK;
    do
        LEAT_TRY(read_item(state));
    while (leat_scan_try(&state->scan, ","));

    if (leat_scan_try(&state->scan, close))
        return LEAT_OK;
    return leat_scan_refuse(&state->scan, *close == ')' ? "\",\" or \")\"" : "\",\" or \"]\"");
}

/* ---- Values ---- */

static leat_status read_symbol(leat_scanner *scan, definition *symbol) {
    *symbol = (definition){.place = leat_scan_ahead(scan)};
    if (!leat_scan_try(scan, "%"))
        return leat_scan_refuse(scan, "a value, such as %x");
    return leat_scan_span(scan, LEAT_WORD_CHARACTERS, "a name of letters, digits and _",
                          &symbol->name);
}

static leat_status read_known(leat_scanner *scan, leat_value **value) {
    definition symbol;
    LEAT_TRY(read_symbol(scan, &symbol));
    *value = leat_graph_lookup(scan->graph, symbol.name);
    if (*value)
        return LEAT_OK;
    leat_error_set(scan->error, LEAT_MALFORMED, "%%%s is not defined before this", symbol.name);
    leat_scan_blame(scan, symbol.place, LEAT_MALFORMED);
    return LEAT_MALFORMED;
}

static leat_status skip_element(parser *state) {
    leat_value *element;
    return read_known(&state->scan, &element);
}

/* A list's elements may be named again after it, which says nothing new. */
static leat_status read_use(parser *state, leat_value **value) {
    LEAT_TRY(read_known(&state->scan, value));
    return leat_scan_try(&state->scan, "[") ? read_list(state, skip_element, "]") : LEAT_OK;
}

static leat_status read_input(parser *state) {
    leat_scanner *scan = &state->scan;
    definition symbol;
    leat_value *value;
    LEAT_TRY(read_symbol(scan, &symbol));
    LEAT_TRY(leat_graph_insert_input(scan->graph, symbol.name, LEAT_DTYPE_UNKNOWN, &(leat_type){0},
                                     &value, scan->error));
    return leat_scan_blame(scan, symbol.place,
                           leat_graph_name_value(scan->graph, value, scan->error));
}

static leat_status read_result(parser *state) {
    leat_value *value;
    LEAT_TRY(read_use(state, &value));
    return leat_graph_insert_output(state->scan.graph, value->name, LEAT_DTYPE_UNKNOWN, value,
                                    state->scan.error);
}

/* ---- Nodes ---- */

static leat_status read_output(parser *state) {
    definition symbol;
    LEAT_TRY(read_symbol(&state->scan, &symbol));
    symbol.is_list = leat_scan_try(&state->scan, "[");
    if (symbol.is_list)
        LEAT_TRY(leat_scan_expect(&state->scan, "]"));
    return LEAT_APPEND(state->outputs, symbol) ? LEAT_OK : leat_out_of_memory(state->scan.error);
}

/* None keeps the place of an input that is left out. */
static leat_status read_argument(parser *state) {
    leat_scanner *scan = &state->scan;
    leat_attribute attribute = {0};
    leat_scan_ahead(scan);
    LEAT_TRY(leat_scan_span(scan, LEAT_WORD_CHARACTERS, "an argument's name, as in input=%x",
                            &attribute.name));
    LEAT_TRY(leat_scan_expect(scan, "="));

    bool is_kept;
    leat_value *value = NULL;
    if (*leat_scan_ahead(scan) == '%')
        LEAT_TRY(read_use(state, &value));
    if (value || leat_scan_try(scan, "None")) {
        is_kept =
            LEAT_APPEND(state->inputs, value) && LEAT_APPEND(state->input_names, attribute.name);
    } else {
        const char *literal;
        LEAT_TRY(leat_scan_literal(scan, &attribute, &literal));
        is_kept =
            LEAT_APPEND(state->attributes, attribute) && LEAT_APPEND(state->literals, literal);
    }
    return is_kept ? LEAT_OK : leat_out_of_memory(scan->error);
}

static const leat_spelling *keep_spelling(parser *state, const char *target) {
    leat_region *region = &state->scan.graph->region;
    leat_spelling spelling = {
        target,
        leat_region_copy(region, state->input_names.items, state->inputs.count, sizeof(char *)),
        state->inputs.count,
        leat_region_copy(region, state->literals.items, state->literals.count, sizeof(char *))};
    return spelling.input_names && spelling.literals
               ? leat_region_copy(region, &spelling, 1, sizeof spelling)
               : NULL;
}

static leat_status name_output(leat_scanner *scan, leat_value *value, const definition *symbol) {
    value->name = symbol->name;
    value->is_list = symbol->is_list || leat_node_stands_for(value->producer, "prim.ListPack");
    if (value->is_list && !(value->producer->op->facts & LEAT_OP_STAND_IN))
        return LEAT_FAIL(scan->error, LEAT_MALFORMED,
                         "%%%s is marked as a list, but %s gives a tensor", value->name,
                         value->producer->op->name);
    return leat_graph_name_value(scan->graph, value, scan->error);
}

static leat_status add_node(parser *state, const char *target, const char *place) {
    leat_scanner *scan = &state->scan;
    leat_node *node;
    leat_node_spec spec = {.name = state->outputs.items[0].name,
                           .inputs = state->inputs.items,
                           .input_count = state->inputs.count,
                           .attributes = state->attributes.items,
                           .attribute_count = state->attributes.count,
                           .output_count = state->outputs.count};
    LEAT_TRY(leat_resolve_target(scan->graph, target, &spec, scan->error));
    for (size_t i = 0; i < spec.input_count; i++)
        LEAT_TRY(leat_scan_blame(
            scan, place,
            leat_check_input_name(spec.op, state->input_names.items[i], i, scan->error)));
    LEAT_TRY(leat_scan_blame(scan, place,
                             leat_graph_insert_node(scan->graph, &spec, NULL, &node, scan->error)));

    for (size_t i = 0; i < node->output_count; i++) {
        const definition *symbol = &state->outputs.items[i];
        LEAT_TRY(leat_scan_blame(scan, symbol->place, name_output(scan, node->outputs[i], symbol)));
    }
    node->spelling = keep_spelling(state, target);
    return node->spelling ? LEAT_OK : leat_out_of_memory(scan->error);
}

static leat_status read_node(parser *state) {
    leat_scanner *scan = &state->scan;
    state->outputs.count = state->inputs.count = state->input_names.count = 0;
    state->attributes.count = state->literals.count = 0;
    do
        LEAT_TRY(read_output(state));
    while (leat_scan_try(scan, ","));
    LEAT_TRY(leat_scan_expect(scan, "="));

    const char *target, *place = leat_scan_ahead(scan);
    LEAT_TRY(leat_scan_span(scan, LEAT_TARGET_CHARACTERS, "an operator's name", &target));
    LEAT_TRY(leat_scan_expect(scan, "("));
    LEAT_TRY(read_list(state, read_argument, ")"));
    return add_node(state, target, place);
}

/* ---- The graph ---- */

static leat_status read_graph(parser *state) {
    leat_scanner *scan = &state->scan;
    LEAT_TRY(leat_scan_expect(scan, "graph"));
    LEAT_TRY(leat_scan_expect(scan, "("));
    LEAT_TRY(read_list(state, read_input, ")"));
    LEAT_TRY(leat_scan_expect(scan, ":"));

    while (*leat_scan_ahead(scan) == '%')
        LEAT_TRY(read_node(state));
    if (!leat_scan_try(scan, "return"))
        return leat_scan_refuse(scan, "a node, such as %y = Relu(input=%x), or return(...)");

    LEAT_TRY(leat_scan_expect(scan, "("));
    LEAT_TRY(read_list(state, read_result, ")"));
    return *leat_scan_ahead(scan) ? leat_scan_refuse(scan, "nothing after return(...)") : LEAT_OK;
}

leat_status leat_read_text_graph(leat_graph *graph, leat_bytes file, leat_error *error) {
    char *text;
    LEAT_TRY(leat_decode_text(file.data, file.size, &text, error));
    parser state = {.scan = {graph, text, text, error}};
    leat_status status = read_graph(&state);

    leat_free(state.outputs.items);
    leat_free(state.inputs.items);
    leat_free(state.input_names.items);
    leat_free(state.literals.items);
    leat_free(state.attributes.items);
    leat_free(text);
    return status;
}

/* No ONNX file starts so: its first fields hold control characters. Lines before the graph's first
 * are passed over, so that the parser can point at them. */
bool leat_is_text_graph(leat_bytes file) {
    /* With its null, for UTF-16. */
    static const char unseen[] = " \t\n\v\f\r\xef\xbb\xbf\xff\xfe\xc2\xa0";
    static const char opening[] = "graph(";

    const char *wanted = opening; /* NULL in a line that starts otherwise */
    for (size_t i = 0; i < leat_min_size(file.size, SNIFFED_BYTES); i++) {
        uint8_t byte = file.data[i];
        if (!wanted && (byte == '\n' || byte == '\r'))
            wanted = opening;
        if (memchr(unseen, byte, sizeof unseen))
            continue;
        if (byte < ' ')
            return false;

        wanted = wanted && byte == (uint8_t)*wanted ? wanted + 1 : NULL;
        if (wanted && !*wanted)
            return true;
    }
    return false;
}
