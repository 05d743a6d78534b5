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

/* Whether the permutation leaves the axes that are longer than 1 in their order. */
static bool moves_no_bytes(const leat_type *input, const int64_t *perm) {
    int64_t previous = -1;
    for (int axis = 0; axis < input->rank; axis++) {
        if (leat_dim_is(input->dims[perm[axis]], 1))
            continue;
        if (perm[axis] < previous)
            return false;
        previous = perm[axis];
    }
    return true;
}

static leat_value *simpler_transpose(leat_editor *editor, const leat_node *node) {
    int64_t perm[LEAT_MAX_RANK], inner[LEAT_MAX_RANK];
    int rank;
    if (!leat_match_transpose(node, perm, &rank))
        return NULL;

    leat_value *x = node->inputs[0];
    if (leat_match_transpose(x->producer, inner, &rank)) {
        x = x->producer->inputs[0];
        for (int axis = 0; axis < rank; axis++)
            perm[axis] = inner[perm[axis]];
    }

    bool in_order = true;
    for (int axis = 0; axis < rank; axis++)
        in_order &= perm[axis] == axis;
    if (in_order)
        return x;

    const leat_type *output = &node->outputs[0]->type;
    if (moves_no_bytes(&x->type, perm) && leat_type_is_known(output))
        return leat_emit_reshape(editor, x, output->dims, rank);
    return x != node->inputs[0] ? leat_emit_transpose(editor, x, perm, rank) : NULL;
}

void leat_simplify(leat_editor *editor, const leat_node *node) {
    leat_value *output = node->outputs[0];
    if (node->input_count > 0 && does_nothing(node))
        leat_replace(editor, output, node->inputs[0]);
    else if (node->op->facts & LEAT_OP_PURE && all_elements_known(&output->type))
        leat_replace(editor, output, leat_emit_known(editor, &output->type));
    else
        leat_replace(editor, output, simpler_transpose(editor, node));
}
