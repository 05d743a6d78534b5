/* A gather whose indices only count through its data is a Reshape. Exporters write x[rows, columns]
 * so, with a Range for each; and a Range over the batch would keep it from being split. */
#include "graph/passes/match.h"
#include "graph/passes/passes.h"

enum {
    DEEPEST_SEARCH = 16
};

/* A tensor of integers in which each is the sum of its coordinates times these. */
typedef struct slopes {
    leat_dim of[LEAT_MAX_RANK];
} slopes;

static bool find_slopes(const leat_value *value, int depth, slopes *found);

static leat_dim lone_element(const leat_value *value) {
    return leat_dim_is(leat_type_count(&value->type), 1) ? leat_type_element(&value->type, 0)
                                                         : leat_dim_unknown();
}

/* Adds those of an operand, times a factor, as it is broadcast to `type`. */
static bool add_slopes(const leat_value *operand, leat_dim factor, const leat_type *type, int depth,
                       slopes *sum) {
    slopes own;
    if (!leat_dim_is_known(factor) || !find_slopes(operand, depth + 1, &own))
        return false;

    for (int axis = 0, at = type->rank - operand->type.rank; axis < operand->type.rank;
         axis++, at++) {
        if (leat_dim_is(operand->type.dims[axis], 1))
            continue;
        if (!leat_dim_equal(operand->type.dims[axis], type->dims[at]))
            return false;
        sum->of[at] = leat_dim_add(sum->of[at], leat_dim_mul(own.of[axis], factor));
    }
    return true;
}

static bool find_slopes(const leat_value *value, int depth, slopes *found) {
    const leat_node *node = value->producer;
    const leat_dim one = leat_dim_of(1);
    *found = (slopes){0};
    if (leat_dim_is(lone_element(value), 0))
        return true;
    if (!node || depth > DEEPEST_SEARCH || value->type.dtype != LEAT_INT64)
        return false;

    int axes[LEAT_MAX_RANK];
    slopes inner;
    if (leat_match_squeezing(value, axes) && find_slopes(node->inputs[0], depth + 1, &inner)) {
        for (int axis = 0; axis < value->type.rank; axis++)
            found->of[axis] = axes[axis] < 0 ? leat_dim_of(0) : inner.of[axes[axis]];
        return true;
    }
    if (leat_node_is(node, "Range")) {
        found->of[0] = lone_element(node->inputs[2]);
        return leat_dim_is(lone_element(node->inputs[0]), 0);
    }
    if (leat_node_is(node, "Mul")) {
        size_t side = leat_dim_is_known(lone_element(node->inputs[0]));
        return add_slopes(node->inputs[side], lone_element(node->inputs[1 - side]), &value->type,
                          depth, found);
    }

    /* A sum's two sides each count for more, so that a ladder of them is no long search. */
    if (leat_node_is(node, "Add"))
        return add_slopes(node->inputs[0], one, &value->type, depth + 2, found) &&
               add_slopes(node->inputs[1], one, &value->type, depth + 2, found);
    return leat_node_is(node, "Expand") &&
           add_slopes(node->inputs[0], one, &value->type, depth, found);
}

/* Whether the indices go from 0 to `count` - 1 over their axes from `*axis` on, which is moved past
 * those, and do not change along any other. */
static bool counts_to(const leat_value *indices, leat_dim count, int *axis) {
    const leat_type *type = &indices->type;
    slopes found;
    if (!leat_type_is_known(type) || !find_slopes(indices, 0, &found))
        return false;

    int first = *axis;
    while (*axis < type->rank &&
           !leat_dim_equal(leat_dim_product(type->dims + first, *axis - first), count))
        ++*axis;

    bool counts = leat_dim_equal(leat_dim_product(type->dims + first, *axis - first), count);
    for (int i = 0; counts && i < type->rank; i++)
        counts =
            leat_dim_is(type->dims[i], 1) ||
            leat_dim_equal(found.of[i], i >= first && i < *axis
                                            ? leat_dim_product(type->dims + i + 1, *axis - i - 1)
                                            : leat_dim_of(0));
    return counts;
}

static bool takes_all_in_order(const leat_node *node) {
    const leat_type *data = &node->inputs[0]->type, *indices = &node->inputs[1]->type;
    int axis = 0;
    if (leat_node_is(node, "Gather"))
        return leat_node_int(node, "axis", 0) == 0 &&
               counts_to(node->inputs[1], data->dims[0], &axis);

    const leat_node *tuples = leat_made_by(node->inputs[1], "Concat");
    int64_t along = tuples ? leat_node_int(tuples, "axis", 0) : 0;
    bool takes = tuples && leat_node_int(node, "batch_dims", 0) == 0 &&
                 (along == -1 || along == indices->rank - 1) &&
                 leat_dim_is(indices->dims[indices->rank - 1], (int64_t)tuples->input_count);
    for (size_t i = 0; takes && i < tuples->input_count; i++)
        takes = leat_dim_is(tuples->inputs[i]->type.dims[indices->rank - 1], 1) &&
                counts_to(tuples->inputs[i], data->dims[i], &axis);
    return takes;
}

void leat_simplify_gather(leat_editor *editor, const leat_node *node) {
    const leat_type *output = &node->outputs[0]->type;
    if ((leat_node_is(node, "Gather") || leat_node_is(node, "GatherND")) &&
        leat_type_is_known(output) &&
        leat_dim_equal(leat_type_count(output), leat_type_count(&node->inputs[0]->type)) &&
        takes_all_in_order(node))
        leat_replace(editor, node->outputs[0],
                     leat_emit_reshape(editor, node->inputs[0], output->dims, output->rank));
}
