/* Element-wise nodes of float32, each the only user of the last, become one Chain. */
#include "graph/passes/passes.h"
#include "kernels/ops/common/fused.h"
#include "kernels/tuning.h"

#include <string.h>

typedef struct found_chain {
    leat_chain chain;
    leat_value *inputs[1 + LEAT_MOST_LINKS];
    size_t input_count;
} found_chain;

/* It has one element, or the shape of the output's last axes, in runs that repay a call each. */
static bool repeats_over(const leat_type *operand, const leat_type *output) {
    int first = 0;
    while (first < operand->rank && leat_dim_is(operand->dims[first], 1))
        first++;
    for (int axis = first; axis < operand->rank; axis++)
        if (!leat_dim_equal(operand->dims[axis], output->dims[output->rank - operand->rank + axis]))
            return false;

    leat_dim count = leat_type_count(operand);
    return first == operand->rank || leat_dim_equal(count, leat_type_count(output)) ||
           (leat_dim_is_number(count) && count.number >= LEAT_SHORTEST_STRETCH);
}

/* Adds the node as a link that takes the result so far as its input `side`. */
static bool try_link(found_chain *found, const leat_node *node, size_t side) {
    static const char *const names[] = {
        [LEAT_ADD] = "Add", [LEAT_SUB] = "Sub", [LEAT_MUL] = "Mul", [LEAT_DIV] = "Div"};
    const leat_type *output = &node->outputs[0]->type;
    if (found->chain.count == LEAT_MOST_LINKS || side >= node->input_count || !node->inputs[side] ||
        output->dtype != LEAT_FLOAT32 || !leat_type_same_shape(&node->inputs[side]->type, output))
        return false;

    leat_link *link = &found->chain.links[found->chain.count];
    *link = (leat_link){.is_reversed = side == 1};
    if (node->op->facts & LEAT_OP_ACTIVATION) {
        link->activation = *(const leat_activation *)node->params;
    } else {
        while (link->operation < LEAT_DIV && !leat_node_is(node, names[link->operation]))
            link->operation++;
        if (!leat_node_is(node, names[link->operation]) ||
            !repeats_over(&node->inputs[1 - side]->type, output))
            return false;
        link->operand = found->input_count++;
        found->inputs[link->operand] = node->inputs[1 - side];
    }
    found->chain.count++;
    return true;
}

/* The chain that gives `value`, though it be of one link. */
static bool find_chain(const leat_value *value, found_chain *found) {
    const leat_node *node = value ? value->producer : NULL;
    if (!node || value->use_count > 1)
        return false;
    if (leat_node_is(node, "Chain")) {
        *found = (found_chain){*(const leat_chain *)node->params, .input_count = node->input_count};
        memcpy(found->inputs, node->inputs, node->input_count * sizeof *node->inputs);
        return true;
    }

    for (size_t side = 0; side < 2; side++) {
        *found = (found_chain){.inputs = {leat_node_input(node, side)}, .input_count = 1};
        if (try_link(found, node, side))
            return true;
    }
    return false;
}

void leat_fuse_chain(leat_editor *editor, const leat_node *node) {
    for (size_t side = 0; side < 2; side++) {
        found_chain found;
        if (find_chain(leat_node_input(node, side), &found) && try_link(&found, node, side)) {
            leat_replace(
                editor, node->outputs[0],
                leat_emit_with(editor, "Chain", found.inputs, found.input_count, &found.chain));
            return;
        }
    }
}
