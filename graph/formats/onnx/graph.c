/* A GraphProto: its names are defined and resolved, then its nodes are added in running order. */
#include "graph/formats/onnx/reader.h"

typedef struct scope {
    leat_onnx *onnx;
    leat_bytes message;
    leat_table names; /* the keys point into the file */
} scope;

/* ---- Names ---- */

static leat_onnx_name *look_up(const scope *graph, leat_bytes text) {
    return leat_table_find(&graph->names, text.data, text.size);
}

static leat_status define(scope *graph, const char *kind, leat_bytes text, leat_onnx_name **name) {
    leat_onnx *onnx = graph->onnx;
    if (text.size == 0)
        return LEAT_FAIL(onnx->error, LEAT_MALFORMED, "%s has no name", kind);
    if (look_up(graph, text))
        return LEAT_FAIL(onnx->error, LEAT_MALFORMED,
                         "\"%s\" is defined twice, the second time as %s",
                         leat_bytes_phrase(text).chars, kind);

    *name = leat_region_alloc(&onnx->scratch, 1, sizeof **name);
    if (!*name || !leat_table_put(&graph->names, text.data, text.size, *name))
        return leat_out_of_memory(onnx->error);
    return leat_onnx_keep(onnx, text, &(*name)->text);
}

static leat_status resolve(const scope *graph, const char *kind, leat_bytes text,
                           leat_onnx_name **name) {
    *name = look_up(graph, text);
    if (!*name)
        return LEAT_FAIL(graph->onnx->error, LEAT_MALFORMED,
                         "%s \"%s\" is not defined by any node, initializer or input of the graph",
                         kind, leat_bytes_phrase(text).chars);
    return LEAT_OK;
}

/* ---- Initializers, inputs and outputs ---- */

static leat_status add_initializers(scope *graph) {
    leat_onnx *onnx = graph->onnx;
    leat_bytes sparse = leat_wire_bytes(graph->message, ONNX_GRAPH_SPARSE_INITIALIZER);
    if (sparse.data) {
        leat_bytes values = leat_wire_bytes(sparse, ONNX_SPARSE_VALUES);
        return LEAT_FAIL(onnx->error, LEAT_UNSUPPORTED,
                         "tensor \"%s\": it is sparse; expected a dense tensor",
                         leat_bytes_phrase(leat_wire_bytes(values, ONNX_TENSOR_NAME)).chars);
    }

    leat_bytes rest = graph->message, tensor;
    while (leat_wire_next(&rest, ONNX_GRAPH_INITIALIZER, &tensor)) {
        leat_onnx_name *name;
        LEAT_TRY(define(graph, "an initializer", leat_wire_bytes(tensor, ONNX_TENSOR_NAME), &name));
        leat_status status = leat_onnx_add_tensor(onnx, tensor, name->text, &name->value);
        LEAT_TRY(leat_onnx_blame(onnx, status, "tensor", name->text));
    }
    return LEAT_OK;
}

static leat_status add_inputs(scope *graph) {
    leat_bytes rest = graph->message, info;
    while (leat_wire_next(&rest, ONNX_GRAPH_INPUT, &info)) {
        leat_bytes text = leat_wire_bytes(info, ONNX_INFO_NAME);
        leat_onnx_name *name = look_up(graph, text);
        if (name && name->value->kind == LEAT_VALUE_CONSTANT)
            continue; /* old files had to list their initializers as inputs */

        LEAT_TRY(define(graph, "an input", text, &name));
        leat_status status = leat_onnx_add_input(graph->onnx, info, name->text, &name->value);
        LEAT_TRY(leat_onnx_blame(graph->onnx, status, "input", name->text));
    }
    return LEAT_OK;
}

static leat_status add_outputs(scope *graph) {
    if (!leat_wire_has(graph->message, ONNX_GRAPH_OUTPUT))
        return LEAT_FAIL(graph->onnx->error, LEAT_MALFORMED, "the graph has no outputs");

    leat_bytes rest = graph->message, info;
    while (leat_wire_next(&rest, ONNX_GRAPH_OUTPUT, &info)) {
        leat_onnx_name *name;
        LEAT_TRY(resolve(graph, "output", leat_wire_bytes(info, ONNX_INFO_NAME), &name));
        if (name->is_output)
            continue; /* results are told apart by name */

        name->is_output = true;
        leat_status status = leat_onnx_add_output(graph->onnx, info, name->text, name->value);
        LEAT_TRY(leat_onnx_blame(graph->onnx, status, "output", name->text));
    }
    return LEAT_OK;
}

/* ---- Nodes ---- */

typedef leat_status name_fn(scope *graph, leat_onnx_node *node, leat_bytes text,
                            leat_onnx_name **name);

static leat_status define_output(scope *graph, leat_onnx_node *node, leat_bytes text,
                                 leat_onnx_name **name) {
    LEAT_TRY(define(graph, "a node's output", text, name));
    (*name)->producer = node;
    if (!node->name)
        node->name = (*name)->text;
    return LEAT_OK;
}

static leat_status resolve_input(scope *graph, leat_onnx_node *node, leat_bytes text,
                                 leat_onnx_name **name) {
    return leat_onnx_blame(graph->onnx, resolve(graph, "input", text, name), "node", node->name);
}

/* Lists a node's inputs or its outputs, with `find` for each one that is not left out. */
static leat_status list_names(scope *graph, leat_onnx_node *node, uint32_t field, name_fn *find,
                              leat_onnx_name ***names, size_t *count) {
    size_t listed = leat_wire_count(node->message, field);
    *names = leat_region_alloc(&graph->onnx->scratch, listed, sizeof **names);
    if (!*names)
        return leat_out_of_memory(graph->onnx->error);

    leat_bytes rest = node->message, text;
    for (size_t i = 0; i < listed && leat_wire_next(&rest, field, &text); i++) {
        if (text.size == 0)
            continue;
        LEAT_TRY(find(graph, node, text, &(*names)[i]));
        *count = i + 1;
    }
    return LEAT_OK;
}

static leat_status declare_node(scope *graph, leat_onnx_node *node) {
    leat_bytes name = leat_wire_bytes(node->message, ONNX_NODE_NAME);
    if (name.size > 0)
        LEAT_TRY(leat_onnx_keep(graph->onnx, name, &node->name));

    LEAT_TRY(list_names(graph, node, ONNX_NODE_OUTPUT, define_output, &node->outputs,
                        &node->output_count));
    if (node->output_count == 0)
        return LEAT_FAIL(
            graph->onnx->error, LEAT_MALFORMED, "node \"%s\" (%s) has no outputs",
            leat_bytes_phrase(name).chars,
            leat_bytes_phrase(leat_wire_bytes(node->message, ONNX_NODE_OPERATOR)).chars);
    return LEAT_OK;
}

static leat_status add_constant_node(leat_onnx *onnx, const leat_onnx_node *node) {
    if (node->input_count != 0 || node->output_count != 1)
        return LEAT_FAIL(onnx->error, LEAT_MALFORMED,
                         "it has %zu inputs and %zu outputs; expected 0 and 1", node->input_count,
                         node->output_count);

    leat_onnx_name *output = node->outputs[0];
    return leat_onnx_add_constant(onnx, node->message, output->text, &output->value);
}

static leat_status add_operator_node(leat_onnx *onnx, const leat_onnx_node *node,
                                     const leat_onnx_operator *kind) {
    leat_value **inputs = leat_region_alloc(&onnx->scratch, node->input_count, sizeof *inputs);
    if (!inputs)
        return leat_out_of_memory(onnx->error);
    for (size_t i = 0; i < node->input_count; i++)
        inputs[i] = node->inputs[i] ? node->inputs[i]->value : NULL;

    leat_node_spec spec = {
        .op = kind->op,
        .opset = kind->opset,
        .name = node->name,
        .inputs = inputs,
        .input_count = node->input_count,
        .output_count = node->output_count,
    };
    leat_status status = leat_onnx_read_attributes(onnx, node->message, &spec);
    LEAT_TRY(leat_onnx_blame(onnx, status, "node", node->name));

    leat_node *added;
    LEAT_TRY(leat_graph_insert_node(onnx->graph, &spec, NULL, &added, onnx->error));
    for (size_t i = 0; i < node->output_count; i++) {
        leat_onnx_name *output = node->outputs[i];
        added->outputs[i]->name = output ? output->text : "";
        if (output)
            output->value = added->outputs[i];
    }
    return LEAT_OK;
}

static leat_status add_node(leat_onnx *onnx, const leat_onnx_node *node) {
    leat_onnx_operator *kind;
    LEAT_TRY(leat_onnx_operator_of(onnx, node->message, &kind));
    if (kind->is_constant)
        return leat_onnx_blame(onnx, add_constant_node(onnx, node), "constant", node->name);
    if (!kind->op)
        return LEAT_FAIL(onnx->error, LEAT_IO_ERROR, "the file changed while it was being read");
    return add_operator_node(onnx, node, kind);
}

static leat_status add_nodes(scope *graph) {
    leat_onnx *onnx = graph->onnx;
    size_t count = leat_wire_count(graph->message, ONNX_GRAPH_NODE);
    leat_onnx_node *nodes = leat_region_alloc(&onnx->scratch, count, sizeof *nodes);
    if (!nodes)
        return leat_out_of_memory(onnx->error);

    leat_bytes rest = graph->message;
    for (leat_onnx_node *node = nodes; node < nodes + count; node++) {
        leat_wire_next(&rest, ONNX_GRAPH_NODE, &node->message);
        LEAT_TRY(declare_node(graph, node));
    }
    for (leat_onnx_node *node = nodes; node < nodes + count; node++)
        LEAT_TRY(list_names(graph, node, ONNX_NODE_INPUT, resolve_input, &node->inputs,
                            &node->input_count));

    leat_onnx_node *first;
    LEAT_TRY(leat_onnx_sort(nodes, count, &first, onnx->error));
    for (const leat_onnx_node *node = first; node; node = node->next)
        LEAT_TRY(add_node(onnx, node));
    return LEAT_OK;
}

static leat_status add_contents(scope *graph) {
    LEAT_TRY(add_initializers(graph));
    LEAT_TRY(add_inputs(graph));
    LEAT_TRY(add_nodes(graph));
    return add_outputs(graph);
}

leat_status leat_onnx_read_graph(leat_onnx *onnx, leat_bytes graph) {
    scope inside = {.onnx = onnx, .message = graph};
    leat_status status = add_contents(&inside);
    leat_table_deinit(&inside.names);
    return status;
}
