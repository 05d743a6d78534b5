/* FunctionProto. A call is replaced by the function's nodes, under names such as "Block#3/sum". */
#include "graph/formats/onnx/reader.h"

#include "kernels/registry.h"

#include <string.h>

/* Calls within calls can make a small file stand for a vast graph. */
enum {
    DEEPEST_CALL = 32,
    MOST_EXPANDED_NODES = 250000,
    MOST_EXPANDED_BYTES = 256 << 20
};

typedef leat_onnx_call call;

/* ---- Attributes ---- */

static leat_bytes find_attribute(leat_bytes message, uint32_t field, leat_bytes name) {
    for (leat_bytes attribute; leat_wire_next(&message, field, &attribute);) {
        leat_bytes own = leat_wire_bytes(attribute, ONNX_ATTRIBUTE_NAME);
        if (own.size == name.size && memcmp(own.data, name.data, name.size) == 0)
            return attribute;
    }
    return (leat_bytes){0};
}

static leat_bytes follow(const call *within, leat_bytes attribute) {
    leat_bytes name = leat_wire_bytes(attribute, ONNX_ATTRIBUTE_REFERENCE);
    if (name.size == 0)
        return attribute;
    if (!within)
        return (leat_bytes){0};

    leat_bytes given =
        follow(within->caller, find_attribute(within->node, ONNX_NODE_ATTRIBUTE, name));
    return given.data ? given
                      : find_attribute(within->function->definition, ONNX_FUNCTION_DEFAULT, name);
}

leat_status leat_onnx_refuse_references(leat_onnx *onnx, leat_bytes node) {
    for (leat_bytes attribute; leat_wire_next(&node, ONNX_NODE_ATTRIBUTE, &attribute);) {
        leat_bytes name = leat_wire_bytes(attribute, ONNX_ATTRIBUTE_REFERENCE);
        if (name.size > 0)
            return LEAT_FAIL(onnx->error, LEAT_MALFORMED,
                             "it refers to a function's attribute \"%s\", but is in no function",
                             leat_bytes_phrase(name).chars);
    }
    return LEAT_OK;
}

bool leat_onnx_next_attribute(const leat_onnx *onnx, leat_bytes *node, leat_onnx_attribute *found) {
    for (leat_bytes own; leat_wire_next(node, ONNX_NODE_ATTRIBUTE, &own);) {
        found->name = leat_wire_bytes(own, ONNX_ATTRIBUTE_NAME);
        found->value = follow(onnx->call, own);
        found->is_passed = found->value.data != own.data;
        if (found->value.data)
            return true;
    }
    return false;
}

/* ---- Calls ---- */

static leat_status check_call(leat_onnx *onnx, const call *inner, const leat_onnx_node *node) {
    leat_bytes definition = inner->function->definition;
    for (const call *outer = inner->caller; outer; outer = outer->caller)
        if (outer->function == inner->function)
            return LEAT_FAIL(onnx->error, LEAT_MALFORMED, "it calls itself");
    if (inner->depth > DEEPEST_CALL)
        return LEAT_FAIL(onnx->error, LEAT_UNSUPPORTED,
                         "calls are nested past the limit of %d levels", DEEPEST_CALL);

    size_t input_count = leat_wire_count(definition, ONNX_FUNCTION_INPUT);
    size_t output_count = leat_wire_count(definition, ONNX_FUNCTION_OUTPUT);
    if (node->input_count > input_count || node->output_count > output_count)
        return LEAT_FAIL(onnx->error, LEAT_MALFORMED,
                         "node \"%s\" has %zu inputs and %zu outputs; expected at most %zu and %zu",
                         node->name, node->input_count, node->output_count, input_count,
                         output_count);

    onnx->expanded_bytes += definition.size;
    if (onnx->expanded_bytes > MOST_EXPANDED_BYTES || onnx->expanded_nodes > MOST_EXPANDED_NODES)
        return LEAT_FAIL(onnx->error, LEAT_UNSUPPORTED,
                         "the calls expand past the limit of %d nodes or %d bytes",
                         MOST_EXPANDED_NODES, MOST_EXPANDED_BYTES);
    return LEAT_OK;
}

static leat_status bind_inputs(leat_onnx_scope *scope, const leat_onnx_node *node) {
    leat_bytes rest = scope->message, text;
    for (size_t i = 0; leat_wire_next(&rest, ONNX_FUNCTION_INPUT, &text); i++) {
        leat_onnx_name *name;
        LEAT_TRY(leat_onnx_define(scope, "an input", text, &name));
        name->value = i < node->input_count && node->inputs[i] ? node->inputs[i]->value : NULL;
    }
    return LEAT_OK;
}

/* An Identity gives each the caller's name. */
static leat_status bind_outputs(leat_onnx_scope *scope, const leat_onnx_node *node) {
    leat_onnx *onnx = scope->onnx;
    leat_bytes rest = scope->message, text;
    for (size_t i = 0; i < node->output_count && leat_wire_next(&rest, ONNX_FUNCTION_OUTPUT, &text);
         i++) {
        leat_onnx_name *inner, *outer = node->outputs[i];
        if (!outer)
            continue;
        LEAT_TRY(leat_onnx_resolve(scope, "output", text, &inner));

        leat_node *added;
        leat_node_spec spec = {leat_find_op("", "Identity", LEAT_NEWEST_OPSET),
                               LEAT_NEWEST_OPSET,
                               outer->text,
                               &inner->value,
                               1,
                               .output_count = 1};
        LEAT_TRY(leat_graph_insert_node(onnx->graph, &spec, NULL, &added, onnx->error));
        outer->value = added->outputs[0];
    }
    return LEAT_OK;
}

static leat_status expand(leat_onnx_scope *scope, const call *inner, const leat_onnx_node *node) {
    LEAT_TRY(check_call(scope->onnx, inner, node));
    LEAT_TRY(bind_inputs(scope, node));
    LEAT_TRY(leat_onnx_add_nodes(scope, ONNX_FUNCTION_NODE));
    return bind_outputs(scope, node);
}

leat_status leat_onnx_add_call(leat_onnx *onnx, const leat_onnx_node *node,
                               const leat_onnx_operator *function) {
    leat_phrase prefix = {0};
    leat_phrase_append(&prefix, "%.60s#%zu/", function->name, ++onnx->call_count);
    leat_onnx_scope scope = {onnx, function->definition, .prefix = prefix.chars};
    call inner = {node->message, function, onnx->call, onnx->call ? onnx->call->depth + 1 : 1};

    onnx->call = &inner;
    leat_status status = expand(&scope, &inner, node);
    onnx->call = inner.caller;
    leat_table_deinit(&scope.names);
    return leat_onnx_blame(onnx, status, "function", function->name);
}
