/* Transposes that undo or continue each other, also across a Reshape; and those that move nothing.
 */
#include "graph/passes/match.h"
#include "graph/passes/passes.h"

#include <string.h>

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

/* What gives `output` from x by that permutation. */
static leat_value *emit_simplest(leat_editor *editor, leat_value *x, int64_t *perm,
                                 const leat_type *output) {
    int64_t inner[LEAT_MAX_RANK];
    int rank = output->rank;
    if (x && leat_match_transpose(x->producer, inner, &rank)) {
        x = x->producer->inputs[0];
        for (int axis = 0; axis < rank; axis++)
            perm[axis] = inner[perm[axis]];
    }

    bool in_order = true;
    for (int axis = 0; axis < rank; axis++)
        in_order &= perm[axis] == axis;
    if (in_order || !x)
        return x;
    if (moves_no_bytes(&x->type, perm) && leat_type_is_known(output))
        return leat_emit_reshape(editor, x, output->dims, rank);
    return x != editor->node->inputs[0] ? leat_emit_transpose(editor, x, perm, rank) : NULL;
}

/* Reshape(Transpose(Reshape(x))) is Transpose(x) if the reshapes only join and part the first axes,
 * which the transpose leaves where they are. */
static leat_value *without_reshapes(leat_editor *editor, const leat_node *node) {
    const leat_node *transpose = node->inputs[0]->producer;
    const leat_type *output = &node->outputs[0]->type;
    int64_t inner[LEAT_MAX_RANK], perm[LEAT_MAX_RANK] = {0};
    int rank, kept = 0;
    leat_value *x = leat_match_transpose(transpose, inner, &rank)
                        ? leat_match_view(transpose->inputs[0])
                        : NULL;
    while (x && kept < rank && inner[kept] == kept)
        kept++;

    int first = output->rank - (rank - kept); /* of the axes that move, in x and the output */
    if (!x || x->type.rank != output->rank || first < 0)
        return NULL;
    for (int axis = 0; axis < output->rank; axis++) {
        perm[axis] = axis < first ? axis : inner[axis - first + kept] - kept + first;
        if (!leat_dim_equal(output->dims[axis], x->type.dims[perm[axis]]) ||
            (axis >= first &&
             !leat_dim_equal(x->type.dims[axis],
                             transpose->inputs[0]->type.dims[axis - first + kept])))
            return NULL;
    }
    return emit_simplest(editor, x, perm, output);
}

/* Transpose(Reshape(Transpose(x))) is Reshape(x) if the first transpose moves a group of axes past
 * another, the reshape keeps the groups apart, and the second moves them back. */
static bool swaps_groups(const int64_t *perm, const leat_type *input, leat_dim sizes[2]) {
    int rank = input->rank, first = 0;
    while (first < rank && perm[first] == first)
        first++;
    for (int axis = first + 1; axis < rank; axis++)
        if (perm[axis] != (perm[axis - 1] + 1 == rank ? first : perm[axis - 1] + 1))
            return false;
    if (first == rank)
        return false;

    sizes[0] = leat_dim_product(input->dims + first, (int)perm[first] - first);
    sizes[1] = leat_dim_product(input->dims + perm[first], rank - (int)perm[first]);
    return true;
}

static leat_value *without_swaps(leat_editor *editor, const leat_node *node, const int64_t *perm) {
    const leat_value *swapped = leat_match_view(node->inputs[0]);
    const leat_type *output = &node->outputs[0]->type;
    int64_t inner[LEAT_MAX_RANK];
    int rank;
    leat_dim there[2], back[2];
    if (!swapped || !leat_match_transpose(swapped->producer, inner, &rank) ||
        !leat_type_is_known(output))
        return NULL;

    leat_value *x = swapped->producer->inputs[0];
    bool undoes = swaps_groups(inner, &x->type, there) &&
                  swaps_groups(perm, &node->inputs[0]->type, back) &&
                  leat_dim_equal(there[0], back[1]) && leat_dim_equal(there[1], back[0]);
    return undoes ? leat_emit_reshape(editor, x, output->dims, output->rank) : NULL;
}

void leat_merge_transposes(leat_editor *editor, const leat_node *node) {
    int64_t perm[LEAT_MAX_RANK];
    int rank;
    leat_value *simpler = NULL;
    if (leat_match_view(node->outputs[0])) {
        simpler = without_reshapes(editor, node);
    } else if (leat_match_transpose(node, perm, &rank)) {
        simpler = without_swaps(editor, node, perm);
        simpler = simpler ? simpler
                          : emit_simplest(editor, node->inputs[0], perm, &node->outputs[0]->type);
    }
    leat_replace(editor, node->outputs[0], simpler);
}
