/* Operators that repeat their input: a copy whose source has strides of 0. */
#include "kernels/ops/common/moves.h"

/* ---- Expand ---- */

static leat_status expand_shape(leat_inference *node) {
    leat_list shape;
    LEAT_TRY(leat_expect_shape_list(node, 1, &shape));
    if (shape.unsized)
        return LEAT_OK;
    LEAT_TRY(leat_expect_sizes(node, &shape, "shape"));

    leat_dim dims[LEAT_MAX_RANK];
    int rank = (int)shape.count;
    for (int axis = 0; axis < rank; axis++)
        dims[axis] = leat_list_item(&shape, (size_t)axis);
    leat_type *y = &node->outputs[0];
    leat_output_like(node, 0);
    LEAT_TRY(leat_broadcast(node, y, dims, rank));

    /* An entry that is data stays unknown, so that the rule is asked again and can check it. */
    for (int axis = 0; axis < rank; axis++)
        if (!leat_dim_is_known(dims[axis]))
            y->dims[y->rank - rank + axis] = dims[axis];
    return leat_track_moves(node, 1);
}

static int expand_records(const leat_inference *node, size_t input, int axis) {
    int to = leat_records_broadcast(node, 0, axis);
    if (input != 0)
        return LEAT_MIXES;

    leat_list shape = leat_input_list(node, 1, LEAT_NO_ATTRIBUTE);
    int entry = to - (node->outputs[0].rank - (int)shape.count);
    leat_dim wanted = entry < 0 ? leat_dim_of(1) : leat_list_item(&shape, (size_t)entry);
    bool kept = leat_dim_is(wanted, 1) || leat_dim_equal(wanted, node->inputs[0]->dims[axis]);
    return kept ? to : LEAT_MIXES;
}

static leat_status expand_run(const leat_call *call, const leat_work *work) {
    const leat_array *x = call->inputs[0], *y = call->outputs[0];
    leat_copy copy = leat_copy_between(x, y);
    for (int to = 0; to < y->rank; to++) {
        int from = to - (y->rank - x->rank);
        size_t stride = from < 0 || x->dims[from] == 1 ? 0 : leat_array_stride(x, from);
        leat_copy_add_axis(&copy, (size_t)y->dims[to], (ptrdiff_t)stride);
    }

    leat_copy_share(&copy, leat_work_elements(work, y));
    return LEAT_OK;
}

/* ---- Tile ---- */

static leat_status tile_shape(leat_inference *node) {
    leat_type *y = &node->outputs[0];
    leat_list repeats;
    LEAT_TRY(leat_expect_list(node, 1, LEAT_NO_ATTRIBUTE, &repeats));
    LEAT_TRY(leat_expect_length(node, &repeats, "repeats", (size_t)node->inputs[0]->rank));
    LEAT_TRY(leat_expect_sizes(node, &repeats, "repeats"));
    if (repeats.unsized) {
        leat_output_unsized(node);
        return LEAT_OK;
    }

    leat_output_like(node, 0);
    for (size_t axis = 0; axis < repeats.count; axis++)
        LEAT_TRY(
            leat_grow_size(node, leat_dim_mul, &y->dims[axis], leat_list_item(&repeats, axis)));
    return leat_track_moves(node, 1);
}

static leat_status tile_run(const leat_call *call, const leat_work *work) {
    const leat_array *x = call->inputs[0], *y = call->outputs[0];
    leat_copy copy = leat_copy_between(x, y);
    for (int axis = 0; axis < y->rank; axis++) {
        leat_copy_add_axis(&copy, (size_t)(y->dims[axis] / x->dims[axis]), 0);
        leat_copy_add_axis(&copy, (size_t)x->dims[axis], (ptrdiff_t)leat_array_stride(x, axis));
    }

    leat_copy_share(&copy, leat_work_elements(work, y));
    return LEAT_OK;
}

#define REPETITION(op_name)                                                                        \
    .name = (op_name), .min_inputs = 2, .max_inputs = 2,                                           \
    .facts = LEAT_OP_PURE | LEAT_OP_STRINGS | LEAT_OP_REPEATS, .shape_inputs = LEAT_INPUT(1),      \
    .tiles = leat_tiles_of_output

const leat_op leat_repeat_ops[] = {
    {REPETITION("Expand"), .since = 8, .shape = expand_shape, .records = expand_records,
     .run = expand_run},
    {REPETITION("Tile"), .since = 6, .shape = tile_shape,
     .records = leat_records_where_size_is_kept, .run = tile_run},
    {0},
};
