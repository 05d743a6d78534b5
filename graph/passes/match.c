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

leat_value *leat_match_view(const leat_value *value) {
    const leat_node *node = value ? value->producer : NULL;
    bool is_view = node && (node->op->facts & (LEAT_OP_VIEW | LEAT_OP_FOREIGN)) == LEAT_OP_VIEW &&
                   leat_type_is_known(&value->type) && leat_type_is_known(&node->inputs[0]->type);
    return is_view ? node->inputs[0] : NULL;
}

leat_value *leat_match_squeezing(const leat_value *value, int axes[LEAT_MAX_RANK]) {
    leat_value *x = leat_match_view(value);
    int next = 0;
    for (int axis = 0; x && axis < value->type.rank; axis++) {
        axes[axis] = -1;
        if (leat_dim_is(value->type.dims[axis], 1))
            continue;
        while (next < x->type.rank && leat_dim_is(x->type.dims[next], 1))
            next++;
        if (next == x->type.rank || !leat_dim_equal(x->type.dims[next], value->type.dims[axis]))
            return NULL;
        axes[axis] = next++;
    }
    return x && leat_dim_is(leat_dim_product(x->type.dims + next, x->type.rank - next), 1) ? x
                                                                                           : NULL;
}

leat_dim leat_lone_element(const leat_value *value) {
    return leat_dim_is(leat_type_count(&value->type), 1) ? leat_type_element(&value->type, 0)
                                                         : leat_dim_unknown();
}

/* A list of one number, or `fallback` if it is left out. */
static bool match_lone(const leat_value *value, int64_t fallback, int64_t *number) {
    leat_dim element = value ? leat_lone_element(value) : leat_dim_of(fallback);
    *number = element.number;
    return leat_dim_is_number(element);
}

static bool match_slice(const leat_node *node, int *axis, int64_t *start) {
    enum {
        STARTS = 1,
        AXES = 3,
        STEPS = 4
    };
    const leat_type *x = &node->inputs[0]->type;
    int64_t named_axis, step;
    if (node->input_count <= STARTS || !match_lone(node->inputs[STARTS], 0, start) ||
        !match_lone(leat_node_input(node, AXES), 0, &named_axis) ||
        !match_lone(leat_node_input(node, STEPS), 1, &step) || step != 1)
        return false;

    *axis = leat_resolve_axis(named_axis, x->rank);
    *start += *start < 0 ? x->dims[*axis].number : 0;
    return true;
}

leat_value *leat_match_cut(const leat_value *value, int *axis, int64_t *start) {
    const leat_node *node = value ? value->producer : NULL;
    if (!node || !leat_type_is_known(&value->type))
        return NULL;

    if (leat_node_is(node, "Split")) {
        leat_dim before = leat_dim_of(0);
        *axis = leat_resolve_axis(leat_node_int(node, "axis", 0), value->type.rank);
        for (size_t i = 0; node->outputs[i] != value; i++)
            before = leat_dim_add(before, node->outputs[i]->type.dims[*axis]);
        *start = leat_dim_is_number(before) ? before.number : -1;
    } else if (!leat_node_is(node, "Slice") || !match_slice(node, axis, start)) {
        return NULL;
    }

    leat_dim size = node->inputs[0]->type.dims[*axis], length = value->type.dims[*axis];
    bool is_fixed = leat_dim_is_number(size) && leat_dim_is_number(length) && *start >= 0 &&
                    *start <= size.number - length.number;
    return is_fixed ? node->inputs[0] : NULL;
}

leat_value *leat_match_cast_size(const leat_value *value) {
    for (const leat_value *viewed; (viewed = leat_match_view(value));)
        value = viewed;
    leat_value *size = leat_match_unary(value, "Cast");
    return size && size->type.dtype == LEAT_INT64 && size->type.elements ? size : NULL;
}

bool leat_match_scalar(const leat_value *value, float *number) {
    if (!leat_is_constant(value) || value->type.dtype != LEAT_FLOAT32 || !value->type.data ||
        !leat_dim_is(leat_type_count(&value->type), 1))
        return false;
    *number = *(const float *)value->type.data;
    return true;
}

/* As a float16 model has it. */
static float in_float16(float number) {
    uint16_t bits;
    leat_store_double(LEAT_FLOAT16, &bits, 0, number);
    return (float)leat_load_double(LEAT_FLOAT16, &bits, 0);
}

static bool is_about(const leat_value *value, float wanted) {
    static const float tolerance = 2e-7f; /* a unit or two in the last place */
    float number;
    return leat_match_scalar(value, &number) &&
           (fabsf(number - wanted) <= tolerance * fabsf(wanted) || number == in_float16(wanted));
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

bool leat_is_plain_norm(const leat_node *node) {
    const leat_type *type = &node->outputs[0]->type;
    return (leat_node_is(node, "LayerNormalization") || leat_node_is(node, "RMSNormalization")) &&
           node->output_count == 1 && type->dtype == LEAT_FLOAT32 &&
           leat_node_int(node, "axis", -1) == -1 && leat_is_per_column(node->inputs[1], type) &&
           (node->input_count < 3 || leat_is_per_column(node->inputs[2], type));
}

unsigned leat_reduced_axes(const leat_node *node) {
    const leat_attribute *attribute = leat_node_attribute(node, "axes");
    const leat_value *input = leat_node_input(node, 1);
    int rank = node->inputs[0]->type.rank;

    leat_ints axes = attribute ? attribute->ints : (leat_ints){0};
    if (input && input->type.data && input->type.dtype == LEAT_INT64)
        axes = (leat_ints){input->type.data, leat_static_count(&input->type)};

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
