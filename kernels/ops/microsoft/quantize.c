/* The quantised operators that ONNX Runtime's tools write into files, but for those in qlinear.c.
 * All are composite. */
#include "kernels/ops/composite/quantize.h"
#include "kernels/ops/microsoft/microsoft.h"
#include "kernels/registry.h"

/* For one that comes after an optional input. */
static leat_status expect_scale(leat_inference *node, size_t input) {
    LEAT_TRY(leat_expect_given(node, input));
    return leat_expect_dtype(node, input, LEAT_ONLY(LEAT_FLOAT32));
}

/* An operand's three inputs. */
static leat_status expect_operand(leat_inference *node, size_t first) {
    LEAT_TRY(leat_expect_given(node, first));
    LEAT_TRY(leat_expect_dtype(node, first, LEAT_BYTES));
    LEAT_TRY(expect_scale(node, first + LEAT_QUANTIZED_SCALE));
    return leat_expect_same_dtype(node, first + LEAT_QUANTIZED_ZERO, first);
}

/* As ONNX's operator of the same name, whose other settings count as 0. */
static leat_status shape_as_standard(leat_inference *node) {
    return leat_find_op("", node->op->name, LEAT_NEWEST_OPSET)->shape(node);
}

/* Of the type of the third input, which is a scale. */
static leat_status shape_matmul(leat_inference *node) {
    LEAT_TRY(leat_expect_dtype(node, 2, LEAT_FLOATS & ~LEAT_ONLY(LEAT_FLOAT64)));
    LEAT_TRY(leat_shape_as_product(node, "MatMul", &(leat_settings){0}, *node->inputs[0],
                                   *node->inputs[1]));
    node->outputs[0].dtype = node->inputs[2]->dtype;
    return LEAT_OK;
}

/* As the Attention whose input and weights have the type of its bias. */
static leat_status shape_attention(leat_inference *node) {
    leat_type x = *node->inputs[LEAT_PROJECTING_X],
              weights = *node->inputs[LEAT_PROJECTING_WEIGHTS];
    const leat_type *bias = node->inputs[LEAT_PROJECTING_BIAS];
    x.dtype = weights.dtype = bias->dtype;

    leat_inference plain = *node;
    plain.inputs =
        (const leat_type *[]){&x, &weights, bias, leat_input_type(node, LEAT_QATTENTION_MASK),
                              leat_input_type(node, LEAT_QATTENTION_PAST)};
    plain.input_count = LEAT_PROJECTING_PAST + 1;
    LEAT_TRY(leat_expect_scalar(node, LEAT_QATTENTION_X_SCALE));
    LEAT_TRY(leat_expect_scalar(node, LEAT_QATTENTION_X_ZERO));
    return leat_shape_projecting(&plain);
}

/* As the EmbedLayerNormalization whose tables are of floats. */
static leat_status shape_embed(leat_inference *node) {
    const leat_type *inputs[LEAT_EMBED_MASK + 1];
    leat_type tables[LEAT_QEMBED_TABLE_COUNT];
    for (size_t i = 0; i < LEAT_COUNT_OF(inputs); i++)
        inputs[i] = leat_input_type(node, i);

    for (size_t i = 0; i < LEAT_QEMBED_TABLE_COUNT; i++) {
        if (!inputs[LEAT_EMBED_WORD_TABLE + i])
            continue;
        LEAT_TRY(expect_scale(node, LEAT_QEMBED_SCALES + i));
        LEAT_TRY(leat_expect_scalar(node, LEAT_QEMBED_SCALES + i));
        tables[i] = *inputs[LEAT_EMBED_WORD_TABLE + i];
        tables[i].dtype = LEAT_FLOAT32;
        inputs[LEAT_EMBED_WORD_TABLE + i] = &tables[i];
    }

    leat_inference plain = *node;
    plain.inputs = inputs;
    plain.input_count = LEAT_COUNT_OF(inputs);
    return leat_shape_embed(&plain);
}

static leat_status shape_gemm(leat_inference *node) {
    LEAT_TRY(expect_operand(node, LEAT_LINEAR_A));
    LEAT_TRY(expect_operand(node, LEAT_LINEAR_B));
    LEAT_TRY(leat_expect_scalar(node, LEAT_LINEAR_A_SCALE));
    LEAT_TRY(leat_expect_dtype(node, LEAT_QGEMM_C, LEAT_ONLY(LEAT_INT32)));
    LEAT_TRY(leat_expect_scalar(node, LEAT_QGEMM_Y_SCALE));

    leat_settings settings = leat_product_settings(node->params);
    LEAT_TRY(leat_shape_as_product(node, "Gemm", &settings, *node->inputs[LEAT_LINEAR_A],
                                   *node->inputs[LEAT_LINEAR_B]));
    const leat_type *zero = leat_input_type(node, LEAT_QGEMM_Y_ZERO);
    if (!leat_input_type(node, LEAT_QGEMM_Y_SCALE) != !zero)
        return LEAT_REFUSE(node, "it has one of y_scale and y_zero_point; expected both or none");
    if (zero)
        node->outputs[0].dtype = zero->dtype;
    return LEAT_OK;
}

#define LINEAR                                                                                     \
    LEAT_MICROSOFT(shape_as_standard, 2, LEAT_QUANTIZED_INPUT_COUNT, LEAT_INT_SETTING("axis", 1))

const leat_op leat_microsoft_quantize_ops[] = {
    {"QuantizeLinear", LINEAR},
    {"DequantizeLinear", LINEAR},
    {"DynamicQuantizeMatMul",
     LEAT_MICROSOFT(shape_matmul, LEAT_DYNAMIC_B_ZERO, LEAT_DYNAMIC_BIAS + 1, LEAT_NO_SETTINGS)},
    {"MatMulIntegerToFloat",
     LEAT_MICROSOFT(shape_matmul, LEAT_TO_FLOAT_A_ZERO, LEAT_TO_FLOAT_BIAS + 1, LEAT_NO_SETTINGS)},
    {"QAttention", .max_outputs = 2,
     LEAT_MICROSOFT(shape_attention, LEAT_QATTENTION_MASK, LEAT_QATTENTION_PAST + 1,
                    LEAT_PROJECTING_SETTINGS)},
    {"QEmbedLayerNormalization", .max_outputs = 2,
     LEAT_MICROSOFT(shape_embed, 1, LEAT_QEMBED_INPUT_COUNT,
                    LEAT_FLOAT_SETTING("epsilon", 1e-12f))},
    {"QGemm", LEAT_MICROSOFT(shape_gemm, LEAT_QGEMM_C, LEAT_QGEMM_Y_ZERO + 1, LEAT_TRANSPOSES,
                             LEAT_FLOAT_SETTING("alpha", 1))},
    {0},
};
