/* The inputs of ONNX Runtime's operators from bytes to bytes. An operand is three inputs, as in
 * composite/quantize.h, and the result's scale is followed by its zero. */
#ifndef LEAT_KERNELS_OPS_MICROSOFT_QLINEAR_H
#define LEAT_KERNELS_OPS_MICROSOFT_QLINEAR_H

#include "kernels/ops/composite/quantize.h"
#include "kernels/ops/microsoft/microsoft.h"

enum {
    LEAT_UNARY_Y_SCALE = LEAT_QUANTIZED_INPUT_COUNT,
    LEAT_UNARY_INPUT_COUNT = LEAT_UNARY_Y_SCALE + 2
};

enum leat_qlinear_concat_input {
    LEAT_CONCAT_Y_SCALE,
    LEAT_CONCAT_Y_ZERO,
    LEAT_CONCAT_PARTS
};

/* After the condition. */
enum leat_qlinear_where_input {
    LEAT_WHERE_IF_TRUE = 1,
    LEAT_WHERE_IF_FALSE = LEAT_WHERE_IF_TRUE + LEAT_QUANTIZED_INPUT_COUNT,
    LEAT_WHERE_Y_SCALE = LEAT_WHERE_IF_FALSE + LEAT_QUANTIZED_INPUT_COUNT,
    LEAT_WHERE_INPUT_COUNT = LEAT_WHERE_Y_SCALE + 2
};

/* ONNX's operator at the heart of one of these, such as Sigmoid for QLinearSigmoid. */
const char *leat_qlinear_heart(const leat_op *op);

/* Whether the images of input 0 and output 0 are [N, spatial..., C]. */
bool leat_qlinear_is_channels_last(const leat_op *op, const void *params);

/* The settings that are for that operator, but for lists that are left out. */
leat_settings leat_qlinear_settings(const void *params);

#endif
