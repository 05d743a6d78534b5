/* Linear quantisation, to integers of 4, 8, 16 and 32 bits. All these operators are composite. */
#include "kernels/ops/composite/quantize.h"

#include "kernels/ops/composite/composite.h"

enum {
    NARROW = LEAT_NIBBLES | LEAT_BYTES | LEAT_ONLY(LEAT_INT16) | LEAT_ONLY(LEAT_UINT16),
    SCALES = LEAT_FLOATS & ~LEAT_ONLY(LEAT_FLOAT64)
};

/* ---- To integers and back ---- */

static bool may_be_lone(const leat_type *type) {
    return type->rank <= 1 && !leat_dim_differs(leat_type_count(type), leat_dim_of(1));
}

/* A scale and a zero are for the whole tensor, for each position on an axis, or for each block. */
static leat_status expect_spread(leat_inference *node, size_t input) {
    const leat_type *x = node->inputs[LEAT_QUANTIZED_X], *type = leat_input_type(node, input);
    int64_t block = leat_composite_setting(node->params, "block_size")->integer;
    if (!type || type->rank == 0 || (block == 0 && may_be_lone(type)))
        return LEAT_OK;

    int axis;
    LEAT_TRY(leat_expect_axis(node, leat_composite_setting(node->params, "axis")->integer, x->rank,
                              &axis));
    if (block == 0)
        return leat_expect_shape(node, input, &(leat_type){x->dtype, 1, .dims = {x->dims[axis]}});

    leat_type blocks = *x;
    blocks.dims[axis] = leat_dim_div_up(x->dims[axis], leat_dim_of(block));
    return leat_expect_shape(node, input, &blocks);
}

static leat_status shape_linear(leat_inference *node, leat_dtypes results, leat_dtype fallback) {
    LEAT_TRY(leat_expect_at_least(node, "block_size", 0));
    LEAT_TRY(leat_expect_dtype(node, LEAT_QUANTIZED_SCALE, SCALES));
    LEAT_TRY(expect_spread(node, LEAT_QUANTIZED_SCALE));
    LEAT_TRY(expect_spread(node, LEAT_QUANTIZED_ZERO));

    leat_output_like(node, LEAT_QUANTIZED_X);
    node->outputs[0].dtype = fallback;
    return leat_expect_dtype_setting(node, "output_dtype", results, &node->outputs[0].dtype);
}

static leat_status shape_quantize(leat_inference *node) {
    const leat_type *zero = leat_input_type(node, LEAT_QUANTIZED_ZERO);
    leat_dtype precision = LEAT_FLOAT32;
    LEAT_TRY(leat_expect_dtype_setting(node, "precision", LEAT_FLOATS, &precision));
    LEAT_TRY(leat_expect_dtype(node, LEAT_QUANTIZED_X, SCALES | LEAT_ONLY(LEAT_INT32)));
    LEAT_TRY(shape_linear(node, NARROW, zero ? zero->dtype : LEAT_UINT8));
    return leat_expect_dtype(node, LEAT_QUANTIZED_ZERO, LEAT_ONLY(node->outputs[0].dtype));
}

static leat_status shape_dequantize(leat_inference *node) {
    LEAT_TRY(leat_expect_dtype(node, LEAT_QUANTIZED_X, NARROW | LEAT_ONLY(LEAT_INT32)));
    LEAT_TRY(leat_expect_same_dtype(node, LEAT_QUANTIZED_ZERO, LEAT_QUANTIZED_X));
    return shape_linear(node, SCALES, node->inputs[LEAT_QUANTIZED_SCALE]->dtype);
}

static leat_status shape_dynamic(leat_inference *node) {
    LEAT_TRY(leat_expect_dtype(node, LEAT_QUANTIZED_X, LEAT_ONLY(LEAT_FLOAT32)));
    leat_output_like(node, LEAT_QUANTIZED_X);
    node->outputs[0].dtype = LEAT_UINT8;
    leat_output_optional(node, LEAT_QUANTIZED_SCALE, (leat_type){.dtype = LEAT_FLOAT32});
    leat_output_optional(node, LEAT_QUANTIZED_ZERO, (leat_type){.dtype = LEAT_UINT8});
    return LEAT_OK;
}

/* ---- Products. Only a convolution has settings. ---- */

static bool is_convolution(const leat_inference *node) {
    return ((const leat_settings *)node->params)->count > 0;
}

static leat_status expect_operand(leat_inference *node, size_t input, size_t zero) {
    LEAT_TRY(leat_expect_dtype(node, input, LEAT_BYTES));
    LEAT_TRY(leat_expect_same_dtype(node, zero, input));
    return leat_expect_rank(node, zero, 0, is_convolution(node) ? 1 : node->inputs[input]->rank);
}

static leat_status shape_product(leat_inference *node, size_t a, size_t b, leat_dtype result) {
    leat_settings settings = leat_product_settings(node->params);
    LEAT_TRY(leat_shape_as_product(node, is_convolution(node) ? "Conv" : "MatMul", &settings,
                                   *node->inputs[a], *node->inputs[b]));
    node->outputs[0].dtype = result;
    return LEAT_OK;
}

static leat_status shape_integer_product(leat_inference *node) {
    LEAT_TRY(expect_operand(node, LEAT_INTEGER_A, LEAT_INTEGER_A_ZERO));
    LEAT_TRY(expect_operand(node, LEAT_INTEGER_B, LEAT_INTEGER_B_ZERO));
    return shape_product(node, LEAT_INTEGER_A, LEAT_INTEGER_B, LEAT_INT32);
}

static leat_status shape_linear_product(leat_inference *node) {
    LEAT_TRY(expect_operand(node, LEAT_LINEAR_A, LEAT_LINEAR_A_ZERO));
    LEAT_TRY(expect_operand(node, LEAT_LINEAR_B, LEAT_LINEAR_B_ZERO));
    LEAT_TRY(leat_expect_dtype(node, LEAT_LINEAR_A_SCALE, SCALES));
    LEAT_TRY(leat_expect_same_dtype(node, LEAT_LINEAR_B_SCALE, LEAT_LINEAR_A_SCALE));
    LEAT_TRY(leat_expect_same_dtype(node, LEAT_LINEAR_Y_SCALE, LEAT_LINEAR_A_SCALE));
    LEAT_TRY(leat_expect_dtype(node, LEAT_LINEAR_Y_ZERO, LEAT_BYTES));
    LEAT_TRY(leat_expect_dtype(node, LEAT_LINEAR_BIAS, LEAT_ONLY(LEAT_INT32)));
    LEAT_TRY(leat_expect_rank(node, LEAT_LINEAR_BIAS, 1, 1));
    return shape_product(node, LEAT_LINEAR_A, LEAT_LINEAR_B,
                         node->inputs[LEAT_LINEAR_Y_ZERO]->dtype);
}

#define LINEAR(rule, ...)                                                                          \
    .since = 10, LEAT_COMPOSITE(rule, 2, LEAT_QUANTIZED_INPUT_COUNT, LEAT_INT_SETTING("axis", 1),  \
                                LEAT_INT_SETTING("block_size", 0), __VA_ARGS__)

const leat_op leat_quantize_ops[] = {
    {"QuantizeLinear", LINEAR(shape_quantize, LEAT_INT_SETTING("output_dtype", 0),
                              LEAT_INT_SETTING("precision", 0), LEAT_INT_SETTING("saturate", 1))},
    {"DequantizeLinear", LINEAR(shape_dequantize, LEAT_INT_SETTING("output_dtype", 0))},
    {"DynamicQuantizeLinear", .since = 11, .max_outputs = LEAT_QUANTIZED_INPUT_COUNT,
     LEAT_COMPOSITE(shape_dynamic, 1, 1, LEAT_NO_SETTINGS)},
    {"MatMulInteger", .since = 10,
     LEAT_COMPOSITE(shape_integer_product, 2, LEAT_INTEGER_INPUT_COUNT, LEAT_NO_SETTINGS)},
    {"ConvInteger", .since = 10,
     LEAT_COMPOSITE(shape_integer_product, 2, LEAT_INTEGER_INPUT_COUNT, LEAT_CONV_SETTINGS)},
    {"QLinearMatMul", .since = 10,
     LEAT_COMPOSITE(shape_linear_product, LEAT_LINEAR_BIAS, LEAT_LINEAR_BIAS, LEAT_NO_SETTINGS)},
    {"QLinearConv", .since = 10,
     LEAT_COMPOSITE(shape_linear_product, LEAT_LINEAR_BIAS, LEAT_LINEAR_BIAS + 1,
                    LEAT_CONV_SETTINGS)},
    {0},
};
