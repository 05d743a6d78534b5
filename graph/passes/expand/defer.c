/* An expansion needs the ranks of its inputs. Where only a run can tell one, the node moves into
 * the body of an If that is always true, since a body is compiled for the ranks that it meets. */
#include "graph/ir/body.h"
#include "graph/passes/expand/expand.h"
#include "kernels/registry.h"

/* `outer` receives the If's inputs: its condition, and those of the node's that are not left out.
 */
static leat_status fill_body(leat_editor *editor, leat_graph *body, const leat_node *node,
                             leat_value **outer) {
    leat_error *error = editor->error;
    leat_value **inputs = leat_region_alloc(&body->region, node->input_count, sizeof *inputs);
    if (!inputs || !outer)
        return leat_out_of_memory(error);

    const leat_dim truth = leat_dim_of(1);
    outer[0] = leat_emit_known(editor, &(leat_type){LEAT_BOOL, .elements = &truth});
    for (size_t i = 0; i < node->input_count; i++) {
        if (!node->inputs[i])
            continue;
        LEAT_TRY(leat_graph_insert_input(body, node->inputs[i]->name, LEAT_DTYPE_UNKNOWN,
                                         &(leat_type){0}, &inputs[i], error));
        outer[++body->capture_count] = node->inputs[i];
    }

    leat_node *moved;
    leat_node_spec spec = {
        node->op,         node->opset,           node->name,         inputs,      node->input_count,
        node->attributes, node->attribute_count, node->output_count, node->params};
    LEAT_TRY(leat_graph_insert_node(body, &spec, NULL, &moved, error));
    for (size_t i = 0; i < node->output_count; i++)
        LEAT_TRY(leat_graph_insert_output(body, node->outputs[i]->name, LEAT_DTYPE_UNKNOWN,
                                          moved->outputs[i], error));
    return LEAT_OK;
}

void leat_defer(leat_editor *editor, const leat_node *node) {
    leat_graph *graph = editor->graph, *body;
    leat_value **outer = leat_region_alloc(&graph->region, 1 + node->input_count, sizeof *outer);
    if (!leat_edit_ok(editor, leat_graph_add_body(graph, 1, &body, editor->error)) ||
        !leat_edit_ok(editor, fill_body(editor, body, node, outer)))
        return;

    const leat_node *choice = leat_emit_node(
        editor,
        &(leat_node_spec){leat_find_op("", "If", LEAT_NEWEST_OPSET), LEAT_NEWEST_OPSET, node->name,
                          outer, 1 + body->capture_count,
                          LEAT_ATTRIBUTES({"then_branch", LEAT_ATTRIBUTE_GRAPH, .graph = body},
                                          {"else_branch", LEAT_ATTRIBUTE_GRAPH, .graph = body}),
                          .output_count = node->output_count});
    for (size_t i = 0; choice && i < node->output_count; i++)
        leat_replace(editor, node->outputs[i], choice->outputs[i]);
}
