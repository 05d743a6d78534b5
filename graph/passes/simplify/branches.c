/* An If whose condition is known gives way to the nodes of its branch. */
#include "graph/ir/body.h"
#include "graph/passes/passes.h"

/* NULL if only a run can tell. */
static const leat_graph *find_branch(const leat_node *node) {
    const leat_type *condition = &node->inputs[0]->type;
    if (condition->dtype != LEAT_BOOL || !leat_dim_is(leat_type_count(condition), 1))
        return NULL;

    leat_dim truth = leat_type_element(condition, 0);
    const leat_control *control = node->params;
    return leat_dim_is_number(truth) ? control->bodies[truth.number == 0] : NULL;
}

/* `outer` has, by id, what stands for each of the branch's values so far. */
static leat_status copy_constants(leat_editor *editor, const leat_graph *branch,
                                  leat_value **outer) {
    for (size_t id = 0; id < branch->values.count; id++) {
        const leat_value *value = branch->values.items[id];
        if (!leat_is_constant(value))
            continue;
        LEAT_TRY(leat_graph_insert_value(editor->graph, LEAT_VALUE_CONSTANT, value->name,
                                         &outer[id], editor->error));
        leat_constant_share(editor->graph, outer[id], value);
    }
    return LEAT_OK;
}

static leat_status copy_node(leat_editor *editor, const leat_node *node, leat_value **outer) {
    leat_value **inputs =
        leat_region_alloc(&editor->graph->region, node->input_count, sizeof *inputs);
    if (!inputs)
        return leat_out_of_memory(editor->error);
    for (size_t i = 0; i < node->input_count; i++)
        inputs[i] = node->inputs[i] ? outer[node->inputs[i]->id] : NULL;

    leat_node *copy;
    leat_node_spec spec = {node->op,
                           node->opset,
                           node->name,
                           inputs,
                           node->input_count,
                           node->attributes,
                           node->attribute_count,
                           .output_count = node->output_count};
    LEAT_TRY(leat_graph_insert_node(editor->graph, &spec, editor->node, &copy, editor->error));
    copy->wish = editor->node->wish;
    for (size_t i = 0; i < node->output_count; i++) {
        copy->outputs[i]->name = node->outputs[i]->name;
        outer[node->outputs[i]->id] = copy->outputs[i];
    }
    if (!editor->resume)
        editor->resume = copy;
    return LEAT_OK;
}

static leat_status splice(leat_editor *editor, const leat_node *node, const leat_graph *branch,
                          leat_value **outer) {
    if (!outer)
        return leat_out_of_memory(editor->error);
    for (size_t i = 0; i < branch->inputs.count; i++)
        outer[branch->inputs.items[i].value->id] = node->inputs[1 + i];

    LEAT_TRY(copy_constants(editor, branch, outer));
    LEAT_FOR_EACH_NODE (inner, branch)
        LEAT_TRY(copy_node(editor, inner, outer));
    for (size_t i = 0; i < node->output_count; i++)
        leat_replace(editor, node->outputs[i], outer[branch->outputs.items[i].value->id]);
    return LEAT_OK;
}

void leat_inline_branch(leat_editor *editor, const leat_node *node) {
    const leat_graph *branch = leat_node_is(node, "If") ? find_branch(node) : NULL;
    if (!branch)
        return;

    leat_value **outer = leat_alloc(branch->values.count, sizeof *outer);
    leat_edit_ok(editor, splice(editor, node, branch, outer));
    leat_free(outer);
}
