/* Where a node's rows come from. Each rule gives, for an axis of the outputs, that of one input; or
 * LEAT_ALL_ROWS_SHARE; or LEAT_MIXES. */
#include "graph/passes/match.h"
#include "graph/passes/simplify/rows.h"
#include "kernels/ops/attention/attention.h"

/* ---- Rules ---- */

static leat_dim row_elements(const leat_type *type, int axis) {
    return leat_dim_product(type->dims + axis + 1, type->rank - axis - 1);
}

/* The rows are along the axis that has as many elements after it. Selecting from a part of that
 * takes one axis more. */
static int through_view(const leat_node *node, const leat_selection *selection, int axis) {
    const leat_type *x = &node->inputs[0]->type, *y = &node->outputs[0]->type;
    if (x->rank == LEAT_MAX_RANK || !leat_dim_equal(leat_type_count(x), leat_type_count(y)))
        return LEAT_MIXES;

    for (int from = 0; from < x->rank; from++)
        if (leat_dim_equal(row_elements(x, from), row_elements(y, axis)) &&
            leat_dim_is_known(leat_selected_size(selection, x->dims[from])))
            return from;
    return LEAT_MIXES;
}

/* For an input that is broadcast, where the rows are `back` axes from the end. */
static int from_end(const leat_type *input, int back, leat_dim size) {
    int from = input->rank - back;
    if (from < 0 || leat_dim_is(input->dims[from], 1))
        return LEAT_ALL_ROWS_SHARE;
    return leat_dim_equal(input->dims[from], size) ? from : LEAT_MIXES;
}

/* The queries and the masks all have the rows on their last axis but one. */
static int through_attention(const leat_node *node, size_t input, int axis) {
    const leat_type *y = &node->outputs[0]->type;
    bool is_fused = ((const leat_attention_params *)node->params)->is_fused;
    if (axis != (is_fused ? 1 : y->rank - 2) || node->output_count > 1 ||
        (!is_fused && input > LEAT_FIRST_MASK) ||
        (leat_is_causal(node) && !leat_can_mask_causal(node)))
        return LEAT_MIXES;

    bool is_shared = input == LEAT_ATTENTION_K || input == LEAT_ATTENTION_V;
    return is_shared ? LEAT_ALL_ROWS_SHARE : from_end(&node->inputs[input]->type, 2, y->dims[axis]);
}

static bool works_row_by_row(const leat_query *query, int axis) {
    const leat_node *node = query->node;
    if (leat_node_is(node, "Concat"))
        return leat_query_records(query, 0, axis) == axis;
    if (!(node->op->facts & LEAT_OP_ROW_WISE))
        return false;
    if (node->op->facts & LEAT_OP_ELEMENT_WISE)
        return true;

    int last = node->outputs[0]->type.rank - 1;
    for (int each = 0; each < last; each++)
        if (leat_query_records(query, 0, each) != each)
            return false;
    return axis < last;
}

static int through_row_wise(const leat_query *query, size_t input, int axis) {
    const leat_node *node = query->node;
    const leat_type *y = &node->outputs[0]->type;
    if (leat_inputs_include(node->op->packed_inputs, input))
        return LEAT_ALL_ROWS_SHARE;

    int from = from_end(&node->inputs[input]->type, y->rank - axis, y->dims[axis]);
    return from < 0 || leat_query_records(query, input, from) == axis ? from : LEAT_MIXES;
}

static int through(const leat_query *query, const leat_selection *selection, size_t input,
                   int axis) {
    const leat_node *node = query->node;
    int64_t perm[LEAT_MAX_RANK], start;
    int rank, cut_axis;
    if (leat_match_view(node->outputs[0]))
        return input > 0 ? LEAT_ALL_ROWS_SHARE : through_view(node, selection, axis);
    if (leat_match_cut(node->outputs[0], &cut_axis, &start) && cut_axis != axis)
        return input > 0 ? LEAT_ALL_ROWS_SHARE : axis;
    if (leat_match_transpose(node, perm, &rank))
        return (int)perm[axis];
    if (leat_node_is(node, "FusedAttention") || leat_node_is(node, "Attention"))
        return through_attention(node, input, axis);
    return works_row_by_row(query, axis) ? through_row_wise(query, input, axis) : LEAT_MIXES;
}

/* ---- All inputs ---- */

/* Errors must stay errors. An index is checked only where there are elements to copy, and a Cast
 * may refuse a string in any row. */
static bool keeps_errors(const leat_type *type) {
    return leat_type_is_known(type) && !leat_dim_is(leat_type_count(type), 0) &&
           type->dtype != LEAT_STRING;
}

bool leat_trace_rows(const leat_query *query, const leat_selection *selection, int axis,
                     int *axes) {
    const leat_node *node = query->node;
    if ((node->op->facts & (LEAT_OP_PURE | LEAT_OP_FOREIGN)) != LEAT_OP_PURE ||
        node->place != LEAT_HOST || !keeps_errors(&node->outputs[0]->type))
        return false;

    bool has_rows = false;
    for (size_t i = 0; i < node->input_count; i++) {
        axes[i] = node->inputs[i] ? through(query, selection, i, axis) : LEAT_ALL_ROWS_SHARE;
        if (axes[i] == LEAT_MIXES || (node->inputs[i] && !keeps_errors(&node->inputs[i]->type)))
            return false;
        has_rows |= axes[i] != LEAT_ALL_ROWS_SHARE;
    }
    return has_rows;
}
