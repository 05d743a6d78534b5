/* A GraphProto in an attribute, and the outer values that it captures. */
#include "graph/formats/onnx/reader.h"

#include "graph/ir/body.h"

/* ---- Finding what is captured ---- */

/* The names that a body defines hide those of the graphs around it. */
typedef struct shade {
    leat_table names;
    const struct shade *outer;
} shade;

typedef struct search {
    const leat_onnx_scope *scope;
    leat_onnx_node *node;
    LEAT_LIST_OF(leat_onnx_name *) found;
    bool failed;
} search;

static void hide(search *state, shade *level, leat_bytes text) {
    state->failed |= text.size > 0 && !leat_table_put(&level->names, text.data, text.size, level);
}

/* A name that is defined nowhere is reported when the body is read. */
static void note_use(search *state, const shade *level, leat_bytes text) {
    for (; level; level = level->outer)
        if (leat_table_find(&level->names, text.data, text.size))
            return;

    leat_onnx_name *name = leat_onnx_look_up(state->scope, text);
    if (name && name->captor != state->node) {
        name->captor = state->node;
        state->failed |= !LEAT_APPEND(state->found, name);
    }
}

static void hide_all(search *state, shade *level, leat_bytes graph) {
    leat_bytes item, text;
    for (leat_bytes rest = graph; leat_wire_next(&rest, ONNX_GRAPH_INITIALIZER, &item);)
        hide(state, level, leat_wire_bytes(item, ONNX_TENSOR_NAME));
    for (leat_bytes rest = graph; leat_wire_next(&rest, ONNX_GRAPH_INPUT, &item);)
        hide(state, level, leat_wire_bytes(item, ONNX_INFO_NAME));
    for (leat_bytes rest = graph; leat_wire_next(&rest, ONNX_GRAPH_NODE, &item);)
        while (leat_wire_next(&item, ONNX_NODE_OUTPUT, &text))
            hide(state, level, text);
}

static void search_bodies(search *state, const shade *outer, leat_bytes node, int depth);

static void search_graph(search *state, const shade *outer, leat_bytes graph, int depth) {
    shade level = {.outer = outer};
    hide_all(state, &level, graph);

    leat_bytes item, text;
    for (leat_bytes rest = graph; leat_wire_next(&rest, ONNX_GRAPH_NODE, &item);) {
        for (leat_bytes inputs = item; leat_wire_next(&inputs, ONNX_NODE_INPUT, &text);)
            note_use(state, &level, text);
        search_bodies(state, &level, item, depth);
    }
    for (leat_bytes rest = graph; leat_wire_next(&rest, ONNX_GRAPH_OUTPUT, &item);)
        note_use(state, &level, leat_wire_bytes(item, ONNX_INFO_NAME));
    leat_table_deinit(&level.names);
}

static void search_bodies(search *state, const shade *outer, leat_bytes node, int depth) {
    for (leat_bytes body; depth < LEAT_MAX_NESTING && leat_onnx_next_body(&node, &body);)
        search_graph(state, outer, body, depth + 1);
}

bool leat_onnx_next_body(leat_bytes *node, leat_bytes *body) {
    for (leat_bytes attribute; leat_wire_next(node, ONNX_NODE_ATTRIBUTE, &attribute);) {
        *body = leat_wire_bytes(attribute, ONNX_ATTRIBUTE_GRAPH);
        if (body->data)
            return true;
    }
    return false;
}

leat_status leat_onnx_find_captures(const leat_onnx_scope *scope, leat_onnx_node *node) {
    search state = {scope, .node = node};
    search_bodies(&state, NULL, node->message, 0);

    node->capture_count = state.found.count;
    node->captures = leat_region_copy(&scope->onnx->scratch, state.found.items, state.found.count,
                                      sizeof *node->captures);
    leat_free(state.found.items);
    return node->captures && !state.failed ? LEAT_OK : leat_out_of_memory(scope->onnx->error);
}

/* ---- Reading ---- */

leat_status leat_onnx_add_body_input(leat_onnx_scope *scope, leat_bytes info, const char *name,
                                     leat_value **value) {
    leat_graph *body = scope->onnx->graph;
    size_t index = body->inputs.count;
    leat_type type = {0};
    if (scope->holder->is_loop && index < LEAT_LOOP_OWN_INPUTS)
        type = (leat_type){index == LEAT_LOOP_LIMIT ? LEAT_INT64 : LEAT_BOOL,
                           leat_onnx_declared_rank(info) == 1, .dims = {leat_dim_of(1)}};
    return leat_graph_insert_input(body, name, type.dtype, &type, value, scope->onnx->error);
}

/* A body has an input for each that its node captures, though it may have that name for its own. */
leat_status leat_onnx_add_captures(leat_onnx_scope *scope) {
    leat_onnx *onnx = scope->onnx;
    for (size_t i = 0; i < scope->holder->capture_count; i++) {
        const leat_onnx_name *outer = scope->holder->captures[i];
        leat_value *value = NULL; /* where a function's input is left out */
        if (outer->value)
            LEAT_TRY(leat_graph_insert_input(onnx->graph, outer->text, LEAT_DTYPE_UNKNOWN,
                                             &(leat_type){0}, &value, onnx->error));
        onnx->graph->capture_count += value != NULL;
        if (leat_onnx_look_up(scope, outer->key))
            continue;

        leat_onnx_name *name;
        LEAT_TRY(leat_onnx_define(scope, "an outer value", outer->key, &name));
        name->value = value;
    }
    return LEAT_OK;
}

leat_status leat_onnx_read_body(leat_onnx *onnx, const leat_onnx_node *holder, leat_bytes message,
                                const leat_graph **result) {
    leat_graph *outer = onnx->graph, *body;
    LEAT_TRY(leat_graph_add_body(outer, onnx->nesting + 1, &body, onnx->error));

    onnx->graph = body;
    onnx->nesting++;
    leat_status status = leat_onnx_read_graph(onnx, message, holder);
    onnx->nesting--;
    onnx->graph = outer;
    *result = body;
    return status;
}
