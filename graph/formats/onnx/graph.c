/* A GraphProto: its names are defined and resolved, then its nodes are added in running order. */
#include "graph/formats/onnx/reader.h"

#include "kernels/ops/control/control.h"

#include <string.h>

typedef leat_onnx_scope scope;

/* ---- Names ---- */

static leat_status keep_name(const scope *graph, leat_bytes text, const char **name) {
    size_t length = strlen(graph->prefix);
    char *joined = leat_region_alloc(&graph->onnx->graph->region, length + text.size + 1, 1);
    if (!joined)
        return leat_out_of_memory(graph->onnx->error);
    memcpy(stpcpy(joined, graph->prefix), text.data, text.size);
    *name = joined;
    return LEAT_OK;
}

leat_status leat_onnx_define(scope *graph, const char *kind, leat_bytes text,
                             leat_onnx_name **name) {
    leat_onnx *onnx = graph->onnx;
    if (text.size == 0)
        return LEAT_FAIL(onnx->error, LEAT_MALFORMED, "%s has no name", kind);
    if (leat_onnx_look_up(graph, text))
        return LEAT_FAIL(onnx->error, LEAT_MALFORMED,
                         "\"%s\" is defined twice, the second time as %s",
                         leat_bytes_phrase(text).chars, kind);

    *name = leat_region_alloc(&onnx->scratch, 1, sizeof **name);
    if (!*name || !leat_table_put(&graph->names, text.data, text.size, *name))
        return leat_out_of_memory(onnx->error);
    (*name)->key = text;
    return keep_name(graph, text, &(*name)->text);
}

leat_status leat_onnx_resolve(const scope *graph, const char *kind, leat_bytes text,
                              leat_onnx_name **name) {
    *name = leat_onnx_look_up(graph, text);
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
        LEAT_TRY(leat_onnx_define(graph, "an initializer",
                                  leat_wire_bytes(tensor, ONNX_TENSOR_NAME), &name));
        leat_status status = leat_onnx_add_tensor(onnx, tensor, name->text, &name->value);
        LEAT_TRY(leat_onnx_blame(onnx, status, "tensor", name->text));
    }
    return LEAT_OK;
}

static leat_status add_inputs(scope *graph) {
    leat_bytes rest = graph->message, info;
    while (leat_wire_next(&rest, ONNX_GRAPH_INPUT, &info)) {
        leat_bytes text = leat_wire_bytes(info, ONNX_INFO_NAME);
        leat_onnx_name *name = leat_onnx_look_up(graph, text);
        if (name && name->value->kind == LEAT_VALUE_CONSTANT)
            continue; /* old files had to list their initializers as inputs */

        LEAT_TRY(leat_onnx_define(graph, "an input", text, &name));
        leat_status status = graph->holder
                                 ? leat_onnx_add_body_input(graph, info, name->text, &name->value)
                                 : leat_onnx_add_input(graph->onnx, info, name->text, &name->value);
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
        LEAT_TRY(leat_onnx_resolve(graph, "output", leat_wire_bytes(info, ONNX_INFO_NAME), &name));
        if (name->is_output && !graph->holder)
            continue; /* a model's results are told apart by name */
        if (!name->value)
            return LEAT_FAIL(graph->onnx->error, LEAT_MALFORMED,
                             "output \"%s\" is an input that the call leaves out", name->text);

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
    LEAT_TRY(leat_onnx_define(graph, "a node's output", text, name));
    (*name)->producer = node;
    if (!node->name)
        node->name = (*name)->text;
    return LEAT_OK;
}

static leat_status resolve_input(scope *graph, leat_onnx_node *node, leat_bytes text,
                                 leat_onnx_name **name) {
    return leat_onnx_blame(graph->onnx, leat_onnx_resolve(graph, "input", text, name), "node",
                           node->name);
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
        LEAT_TRY(keep_name(graph, name, &node->name));

    LEAT_TRY(list_names(graph, node, ONNX_NODE_OUTPUT, define_output, &node->outputs,
                        &node->output_count));
    if (node->output_count == 0)
        return LEAT_FAIL(
            graph->onnx->error, LEAT_MALFORMED, "node \"%s\" (%s) has no outputs",
            leat_bytes_phrase(name).chars,
            leat_bytes_phrase(leat_wire_bytes(node->message, ONNX_NODE_OPERATOR)).chars);
    return LEAT_OK;
}

static leat_status connect_node(scope *graph, leat_onnx_node *node) {
    leat_onnx *onnx = graph->onnx;
    if (!onnx->call)
        LEAT_TRY(leat_onnx_blame(onnx, leat_onnx_refuse_references(onnx, node->message), "node",
                                 node->name));

    leat_onnx_operator *kind;
    LEAT_TRY(leat_onnx_operator_of(onnx, onnx->call ? onnx->call->function : NULL, node->message,
                                   &kind));
    node->kind = kind;
    LEAT_TRY(
        list_names(graph, node, ONNX_NODE_INPUT, resolve_input, &node->inputs, &node->input_count));
    if (!kind->op || !(kind->op->facts & LEAT_OP_CONTROL))
        return LEAT_OK;

    node->is_loop = leat_kind_of_control(kind->op) == LEAT_LOOP;
    return leat_onnx_find_captures(graph, node);
}

static leat_status add_constant_node(leat_onnx *onnx, const leat_onnx_node *node) {
    if (node->input_count != 0 || node->output_count != 1)
        return LEAT_FAIL(onnx->error, LEAT_MALFORMED,
                         "it has %zu inputs and %zu outputs; expected 0 and 1", node->input_count,
                         node->output_count);

    leat_onnx_name *output = node->outputs[0];
    return leat_onnx_add_constant(onnx, node->message, output->text, &output->value);
}

/* What is captured comes last, and after a Loop's own inputs even if those are left out. */
static leat_status list_values(leat_onnx *onnx, const leat_onnx_node *node, leat_node_spec *spec) {
    size_t count = leat_max_size(node->input_count, node->is_loop ? LEAT_LOOP_OWN_INPUTS : 0);
    leat_value **inputs =
        leat_region_alloc(&onnx->scratch, count + node->capture_count, sizeof *inputs);
    if (!inputs)
        return leat_out_of_memory(onnx->error);

    for (size_t i = 0; i < node->input_count; i++)
        inputs[i] = node->inputs[i] ? node->inputs[i]->value : NULL;
    for (size_t i = 0; i < node->capture_count; i++)
        if (node->captures[i]->value)
            inputs[count++] = node->captures[i]->value;
    spec->inputs = inputs;
    spec->input_count = count;
    return LEAT_OK;
}

/* An operator with any number of outputs may go by that number, as Split does, so there the last
 * ones count even without names. Control flow has its bodies' instead. */
static size_t count_outputs(const leat_onnx_node *node) {
    const leat_op *op = node->kind->op;
    return op->max_outputs == LEAT_ANY_COUNT && !(op->facts & LEAT_OP_CONTROL)
               ? leat_wire_count(node->message, ONNX_NODE_OUTPUT)
               : node->output_count;
}

static leat_status add_operator_node(leat_onnx *onnx, const leat_onnx_node *node) {
    leat_node_spec spec = {node->kind->op, node->kind->opset, node->name,
                           .output_count = count_outputs(node)};
    LEAT_TRY(list_values(onnx, node, &spec));
    leat_status status = leat_onnx_read_attributes(onnx, node, &spec);
    LEAT_TRY(leat_onnx_blame(onnx, status, "node", node->name));

    leat_node *added;
    LEAT_TRY(leat_graph_insert_node(onnx->graph, &spec, NULL, &added, onnx->error));
    LEAT_TRY(leat_onnx_check_assumed(onnx, node->kind, added));
    for (size_t i = 0; i < added->output_count; i++) {
        leat_onnx_name *output = i < node->output_count ? node->outputs[i] : NULL;
        added->outputs[i]->name = output ? output->text : "";
        if (output)
            output->value = added->outputs[i];
    }
    return LEAT_OK;
}

static leat_status add_node(leat_onnx *onnx, const leat_onnx_node *node) {
    const leat_onnx_operator *kind = node->kind;
    onnx->expanded_nodes += onnx->call != NULL;
    if (kind->is_constant)
        return leat_onnx_blame(onnx, add_constant_node(onnx, node), "constant", node->name);
    if (kind->definition.data)
        return leat_onnx_add_call(onnx, node, kind);
    if (!kind->op)
        return LEAT_FAIL(onnx->error, LEAT_IO_ERROR, "the file changed while it was being read");
    return add_operator_node(onnx, node);
}

leat_status leat_onnx_add_nodes(scope *graph, uint32_t field) {
    leat_onnx *onnx = graph->onnx;
    size_t count = leat_wire_count(graph->message, field);
    leat_onnx_node *nodes = leat_region_alloc(&onnx->scratch, count, sizeof *nodes);
    if (!nodes)
        return leat_out_of_memory(onnx->error);

    leat_bytes rest = graph->message;
    for (leat_onnx_node *node = nodes; node < nodes + count; node++) {
        leat_wire_next(&rest, field, &node->message);
        LEAT_TRY(declare_node(graph, node));
    }
    if (graph->holder)
        LEAT_TRY(leat_onnx_add_captures(graph));
    for (leat_onnx_node *node = nodes; node < nodes + count; node++)
        LEAT_TRY(connect_node(graph, node));

    leat_onnx_node *first;
    LEAT_TRY(leat_onnx_sort(nodes, count, &first, onnx->error));
    for (const leat_onnx_node *node = first; node; node = node->next)
        LEAT_TRY(add_node(onnx, node));
    return LEAT_OK;
}

static leat_status add_contents(scope *graph) {
    LEAT_TRY(add_initializers(graph));
    LEAT_TRY(add_inputs(graph));
    LEAT_TRY(leat_onnx_add_nodes(graph, ONNX_GRAPH_NODE));
    return add_outputs(graph);
}

leat_status leat_onnx_read_graph(leat_onnx *onnx, leat_bytes graph, const leat_onnx_node *holder) {
    scope inside = {onnx, graph, holder, .prefix = ""};
    leat_status status = add_contents(&inside);
    leat_table_deinit(&inside.names);
    return status;
}
