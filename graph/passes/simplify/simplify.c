#include "graph/passes/match.h"
#include "graph/passes/passes.h"

static bool all_elements_known(const leat_type *type) {
    if (!type->elements)
        return false;
    for (int64_t i = 0; i < leat_type_count(type).number; i++)
        if (!leat_dim_is_known(type->elements[i]))
            return false;
    return true;
}

static bool does_nothing(const leat_node *node) {
    const leat_type *input = &node->inputs[0]->type, *output = &node->outputs[0]->type;
    if (leat_node_is(node, "Identity"))
        return true;
    if (leat_node_is(node, "Dropout")) /* a third input could ask for training */
        return node->input_count < 3;
    if (leat_node_is(node, "Cast") || leat_node_is(node, "CastLike"))
        return input->dtype == output->dtype && input->dtype != LEAT_DTYPE_UNKNOWN;
    return (node->op->facts & LEAT_OP_VIEW || leat_node_is(node, "Expand")) &&
           leat_type_same_shape(input, output);
}

void leat_simplify(leat_editor *editor, const leat_node *node) {
    leat_value *output = node->outputs[0];
    leat_value *viewed = leat_match_view(leat_match_view(output)); /* one view may undo another */
    if (leat_node_input(node, 0) && does_nothing(node))
        leat_replace(editor, output, node->inputs[0]);
    else if (viewed && leat_type_same_shape(&viewed->type, &output->type))
        leat_replace(editor, output, viewed);
    else if (node->op->facts & LEAT_OP_PURE && all_elements_known(&output->type))
        leat_replace(editor, output, leat_emit_known(editor, &output->type));
}
