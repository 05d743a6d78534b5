#include "graph/passes/simplify/counting.h"

#include "graph/ir/node.h"
#include "graph/passes/match.h"

enum {
    DEEPEST_SEARCH = 16,

    SLICE_STARTS = 1,
    SLICE_STEPS = 4
};

static bool find(const leat_value *value, int depth, leat_counting *found);

/* Adds an operand, times a factor, as it is broadcast to `type`. */
static bool add(const leat_value *operand, leat_dim factor, const leat_type *type, int depth,
                leat_counting *sum) {
    leat_counting own;
    if (!leat_dim_is_known(factor) || !find(operand, depth + 1, &own))
        return false;

    sum->first = leat_dim_add(sum->first, leat_dim_mul(own.first, factor));
    for (int axis = 0, at = type->rank - operand->type.rank; axis < operand->type.rank;
         axis++, at++) {
        if (leat_dim_is(operand->type.dims[axis], 1))
            continue;
        if (!leat_dim_equal(operand->type.dims[axis], type->dims[at]))
            return false;
        sum->slopes[at] = leat_dim_add(sum->slopes[at], leat_dim_mul(own.slopes[axis], factor));
    }
    return true;
}

/* Whether it is a Slice that takes the start of one axis. */
static bool takes_start(const leat_node *node) {
    const leat_value *starts =
        leat_node_is(node, "Slice") ? leat_node_input(node, SLICE_STARTS) : NULL;
    const leat_value *steps = leat_node_input(node, SLICE_STEPS);
    return starts && leat_dim_is(leat_lone_element(starts), 0) &&
           (!steps || leat_dim_is(leat_lone_element(steps), 1));
}

static bool find(const leat_value *value, int depth, leat_counting *found) {
    const leat_node *node = value->producer;
    const leat_dim one = leat_dim_of(1);
    *found = (leat_counting){.first = leat_lone_element(value)};
    if (leat_dim_is_known(found->first))
        return true;
    if (!node || depth > DEEPEST_SEARCH || value->type.dtype != LEAT_INT64)
        return false;

    int axes[LEAT_MAX_RANK];
    leat_counting inner;
    *found = (leat_counting){0};
    if (leat_match_squeezing(value, axes) && find(node->inputs[0], depth + 1, &inner)) {
        found->first = inner.first;
        for (int axis = 0; axis < value->type.rank; axis++)
            found->slopes[axis] = axes[axis] < 0 ? leat_dim_of(0) : inner.slopes[axes[axis]];
        return true;
    }
    if (leat_node_is(node, "Range")) {
        *found = (leat_counting){leat_lone_element(node->inputs[0]),
                                 {leat_lone_element(node->inputs[2])}};
        return true;
    }
    if (takes_start(node))
        return find(node->inputs[0], depth + 1, found);
    if (leat_node_is(node, "Mul")) {
        size_t side = leat_dim_is_known(leat_lone_element(node->inputs[0]));
        return add(node->inputs[side], leat_lone_element(node->inputs[1 - side]), &value->type,
                   depth, found);
    }

    /* A sum's two sides each count for more, so that a ladder of them is no long search. */
    if (leat_node_is(node, "Add"))
        return add(node->inputs[0], one, &value->type, depth + 2, found) &&
               add(node->inputs[1], one, &value->type, depth + 2, found);
    return leat_node_is(node, "Expand") && add(node->inputs[0], one, &value->type, depth, found);
}

bool leat_match_counting(const leat_value *value, leat_counting *found) {
    bool is_known = leat_type_is_known(&value->type) && find(value, 0, found) &&
                    leat_dim_is_known(found->first);
    for (int axis = 0; is_known && axis < value->type.rank; axis++)
        is_known = leat_dim_is_known(found->slopes[axis]);
    return is_known;
}

const leat_node *leat_match_tuples(const leat_value *indices) {
    const leat_node *tuples = leat_made_by(indices, "Concat");
    int64_t along = tuples ? leat_node_int(tuples, "axis", 0) : 0;
    int last = indices->type.rank - 1;
    bool is_found = tuples && last >= 0 && (along == -1 || along == last);
    for (size_t i = 0; is_found && i < tuples->input_count; i++)
        is_found = leat_dim_is(tuples->inputs[i]->type.dims[last], 1);
    return is_found ? tuples : NULL;
}
