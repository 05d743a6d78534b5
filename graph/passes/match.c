#include "graph/passes/match.h"

#include "graph/ir/constant.h"
#include "graph/ir/node.h"
#include "kernels/rules.h"

#include <math.h>

const leat_node *leat_made_by(const leat_value *value, const char *op_name) {
    const leat_node *node = value ? value->producer : NULL;
    return node && leat_node_is(node, op_name) && node->outputs[0] == value ? node : NULL;
}

leat_value *leat_match_unary(const leat_value *value, const char *op_name) {
    const leat_node *node = leat_made_by(value, op_name);
    return node ? node->inputs[0] : NULL;
}

bool leat_match_scalar(const leat_value *value, float *number) {
    if (!leat_is_constant(value) || value->type.dtype != LEAT_FLOAT32 || !value->type.data ||
        !leat_dim_is(leat_type_count(&value->type), 1))
        return false;
    *number = *(const float *)value->type.data;
    return true;
}

static bool is_about(const leat_value *value, float wanted) {
    static const float tolerance = 2e-7f; /* a unit or two in the last place */
    float number;
    return leat_match_scalar(value, &number) && fabsf(number - wanted) <= tolerance * fabsf(wanted);
}

leat_value *leat_match_with(const leat_value *value, const char *op_name, float number) {
    const leat_node *node = leat_made_by(value, op_name);
    if (!node)
        return NULL;
    if (is_about(node->inputs[1], number))
        return node->inputs[0];

    bool commutes = leat_node_is(node, "Add") || leat_node_is(node, "Mul");
    return commutes && is_about(node->inputs[0], number) ? node->inputs[1] : NULL;
}

bool leat_is_per_column(const leat_value *value, const leat_type *type) {
    if (!leat_is_constant(value) || value->type.dtype != LEAT_FLOAT32 || type->rank == 0 ||
        value->type.rank > type->rank || !leat_dim_is_number(type->dims[type->rank - 1]))
        return false;

    leat_dim count = leat_type_count(&value->type);
    return leat_dim_is(count, 1) || (leat_dim_equal(count, type->dims[type->rank - 1]) &&
                                     leat_dim_equal(count, value->type.dims[value->type.rank - 1]));
}

unsigned leat_reduced_axes(const leat_node *node) {
    const leat_attribute *attribute = leat_node_attribute(node, "axes");
    const leat_value *input = leat_node_input(node, 1);
    int rank = node->inputs[0]->type.rank;

    leat_ints axes = attribute ? attribute->ints : (leat_ints){0};
    if (input && input->type.data && input->type.dtype == LEAT_INT64)
        axes = (leat_ints){input->type.data, (size_t)leat_type_count(&input->type).number};

    unsigned bits = 0;
    for (size_t i = 0; i < axes.count; i++) {
        if (axes.items[i] < -rank || axes.items[i] >= rank)
            return 0;
        bits |= 1u << leat_resolve_axis(axes.items[i], rank);
    }
    return bits;
}

bool leat_match_transpose(const leat_node *node, int64_t perm[LEAT_MAX_RANK], int *rank) {
    if (!leat_node_is(node, "Transpose") || node->outputs[0]->type.dtype == LEAT_DTYPE_UNKNOWN)
        return false;

    const leat_attribute *given = leat_node_attribute(node, "perm");
    *rank = node->outputs[0]->type.rank;
    for (int axis = 0; axis < *rank; axis++)
        perm[axis] = given && given->ints.count > 0
                         ? leat_resolve_axis(given->ints.items[axis], *rank)
                         : *rank - 1 - axis;
    return true;
}
