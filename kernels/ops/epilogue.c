#include "kernels/ops/epilogue.h"

#include "kernels/rules.h"

leat_status leat_expect_per_column(leat_inference *node, size_t input, leat_dim columns) {
    leat_type vector = {.dtype = node->outputs[0].dtype, .rank = 1, .dims = {columns}};
    return leat_expect_shape(node, input, &vector);
}

leat_status leat_expect_fused_inputs(leat_inference *node) {
    for (size_t input = 0; input < LEAT_PRODUCT_INPUT_COUNT; input++)
        LEAT_TRY(leat_expect_dtype(node, input, LEAT_ONLY(LEAT_FLOAT32)));

    const leat_type *y = &node->outputs[0];
    LEAT_TRY(leat_expect_per_column(node, LEAT_PRODUCT_BIAS, y->dims[y->rank - 1]));
    LEAT_TRY(leat_expect_per_column(node, LEAT_PRODUCT_SCALE, y->dims[y->rank - 1]));
    return leat_expect_shape(node, LEAT_PRODUCT_RESIDUAL, y);
}

int leat_fused_records(const leat_inference *node, size_t input, int axis) {
    if (input != LEAT_PRODUCT_X && input != LEAT_PRODUCT_RESIDUAL)
        return LEAT_MIXES;

    /* A residual of a fixed size could not be cut along with x. */
    const leat_type *residual = leat_input_type(node, LEAT_PRODUCT_RESIDUAL);
    bool follows = !residual || leat_dim_equal(residual->dims[axis], node->outputs[0].dims[axis]);
    return follows ? axis : LEAT_MIXES;
}

const float *leat_fused_input(const leat_call *call, size_t input) {
    const leat_array *array = leat_input(call, input);
    return array ? array->data : NULL;
}

leat_weights leat_fused_weights(const leat_call *call, size_t row_stride, size_t column_stride) {
    return (leat_weights){
        .first_tap = {leat_fused_input(call, LEAT_PRODUCT_WEIGHTS), row_stride, column_stride},
        .scale = leat_fused_input(call, LEAT_PRODUCT_SCALE),
        .bias = leat_fused_input(call, LEAT_PRODUCT_BIAS),
    };
}

leat_product leat_fused_product(const leat_call *call, leat_product_size size) {
    const leat_epilogue *epilogue = call->params;
    const leat_array *y = call->outputs[0];
    return (leat_product){
        .cpu = call->cpu,
        .rows = leat_array_span(y, 0, y->rank - 1),
        .size = size,
        .a = {leat_fused_input(call, LEAT_PRODUCT_X), size.groups * size.depth, 1},
        .packed = call->packed,
        .c = y->data,
        .residual = leat_fused_input(call, LEAT_PRODUCT_RESIDUAL),
        .activation = epilogue->activation,
    };
}
