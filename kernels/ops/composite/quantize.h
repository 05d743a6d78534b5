/* The inputs of the quantised operators. */
#ifndef LEAT_KERNELS_OPS_COMPOSITE_QUANTIZE_H
#define LEAT_KERNELS_OPS_COMPOSITE_QUANTIZE_H

/* An operand comes as three inputs. */
enum leat_quantized_input {
    LEAT_QUANTIZED_X,
    LEAT_QUANTIZED_SCALE,
    LEAT_QUANTIZED_ZERO,
    LEAT_QUANTIZED_INPUT_COUNT
};

/* MatMulInteger and ConvInteger. */
enum leat_integer_product_input {
    LEAT_INTEGER_A,
    LEAT_INTEGER_B,
    LEAT_INTEGER_A_ZERO,
    LEAT_INTEGER_B_ZERO,
    LEAT_INTEGER_INPUT_COUNT
};

/* QLinearMatMul, and QLinearConv, which alone has the last. */
enum leat_linear_product_input {
    LEAT_LINEAR_A,
    LEAT_LINEAR_A_SCALE,
    LEAT_LINEAR_A_ZERO,
    LEAT_LINEAR_B,
    LEAT_LINEAR_B_SCALE,
    LEAT_LINEAR_B_ZERO,
    LEAT_LINEAR_Y_SCALE,
    LEAT_LINEAR_Y_ZERO,
    LEAT_LINEAR_BIAS
};

#endif
