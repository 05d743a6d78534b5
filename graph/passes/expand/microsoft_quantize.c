/* ONNX Runtime's quantised operators, in terms of ONNX's, which are then lowered like any. */
#include "graph/passes/bytes.h"
#include "graph/passes/expand/attention.h"
#include "graph/passes/layout.h"
#include "kernels/ops/composite/quantize.h"
#include "kernels/ops/microsoft/microsoft.h"
#include "kernels/registry.h"

/* ---- Those that give floats ---- */

static leat_value *rescaled_product(leat_editor *editor,
                                    leat_value *const a[LEAT_QUANTIZED_INPUT_COUNT], leat_value *b,
                                    leat_value *b_scale, leat_value *b_zero) {
    leat_value *sums =
        LEAT_APPLY(editor, "MatMulInteger", a[LEAT_QUANTIZED_X], b, a[LEAT_QUANTIZED_ZERO], b_zero);
    return LEAT_APPLY(editor, "Mul", leat_emit_cast(editor, sums, LEAT_FLOAT32),
                      LEAT_APPLY(editor, "Mul", a[LEAT_QUANTIZED_SCALE], b_scale));
}

static leat_value *expand_dynamic_matmul(leat_editor *editor, const leat_node *node) {
    const leat_node *a = leat_emit_node(
        editor, &(leat_node_spec){leat_find_op("", "DynamicQuantizeLinear", LEAT_NEWEST_OPSET),
                                  LEAT_NEWEST_OPSET, node->name, node->inputs, 1,
                                  .output_count = LEAT_QUANTIZED_INPUT_COUNT});
    if (!a)
        return NULL;
    leat_value *y = rescaled_product(editor, a->outputs, node->inputs[LEAT_DYNAMIC_B],
                                     node->inputs[LEAT_DYNAMIC_B_SCALE],
                                     leat_node_input(node, LEAT_DYNAMIC_B_ZERO));
    return leat_emit_add(editor, y, leat_node_input(node, LEAT_DYNAMIC_BIAS));
}

static leat_value *expand_to_float(leat_editor *editor, const leat_node *node) {
    leat_value *a[] = {node->inputs[LEAT_TO_FLOAT_A], node->inputs[LEAT_TO_FLOAT_A_SCALE],
                       leat_node_input(node, LEAT_TO_FLOAT_A_ZERO)};
    leat_value *y = rescaled_product(editor, a, node->inputs[LEAT_TO_FLOAT_B],
                                     node->inputs[LEAT_TO_FLOAT_B_SCALE],
                                     leat_node_input(node, LEAT_TO_FLOAT_B_ZERO));
    return leat_emit_add(editor, y, leat_node_input(node, LEAT_TO_FLOAT_BIAS));
}

static leat_value *expand_attention(leat_editor *editor, const leat_node *node) {
    leat_value *x[] = {node->inputs[LEAT_PROJECTING_X], node->inputs[LEAT_QATTENTION_X_SCALE],
                       leat_node_input(node, LEAT_QATTENTION_X_ZERO)};
    leat_value *all = rescaled_product(editor, x, node->inputs[LEAT_PROJECTING_WEIGHTS],
                                       node->inputs[LEAT_QATTENTION_WEIGHT_SCALE],
                                       leat_node_input(node, LEAT_QATTENTION_WEIGHT_ZERO));
    return leat_attend_to_projection(editor, node, all, leat_node_input(node, LEAT_QATTENTION_MASK),
                                     leat_node_input(node, LEAT_QATTENTION_PAST), NULL);
}

static leat_value *expand_embed(leat_editor *editor, const leat_node *node) {
    leat_value *inputs[LEAT_EMBED_MASK + 1];
    for (size_t i = 0; i < LEAT_COUNT_OF(inputs); i++)
        inputs[i] = leat_node_input(node, i);
    for (size_t i = 0; i < LEAT_QEMBED_TABLE_COUNT; i++) {
        leat_value **table = &inputs[LEAT_EMBED_WORD_TABLE + i];
        if (*table)
            *table =
                LEAT_APPLY(editor, "DequantizeLinear", *table, node->inputs[LEAT_QEMBED_SCALES + i],
                           leat_node_input(node, LEAT_QEMBED_ZEROS + i));
    }

    leat_node plain = *node;
    plain.inputs = inputs;
    plain.input_count = LEAT_COUNT_OF(inputs);
    return editor->status == LEAT_OK ? leat_expand_embed(editor, &plain) : NULL;
}

/* ---- Those between a dequantising and a quantising. Each takes an operand's three inputs. ---- */

static leat_value *dequantized(leat_editor *editor, const leat_node *node, size_t first, int axis) {
    return LEAT_ALONG(editor, "DequantizeLinear", axis, node->inputs[first],
                      node->inputs[first + LEAT_QUANTIZED_SCALE],
                      leat_node_input(node, first + LEAT_QUANTIZED_ZERO));
}

/* The scale and the zero are the inputs from `scale` on. */
static leat_value *quantized(leat_editor *editor, const leat_node *node, leat_value *y,
                             size_t scale) {
    return leat_emit(
        editor, "QuantizeLinear",
        LEAT_VALUES(y, node->inputs[scale], leat_node_input(node, scale + 1)),
        LEAT_ATTRIBUTES(leat_int_attribute("output_dtype", node->outputs[0]->type.dtype)));
}

static leat_value *expand_arithmetic(leat_editor *editor, const leat_node *node) {
    leat_value *a = dequantized(editor, node, LEAT_LINEAR_A, 0);
    leat_value *b = dequantized(editor, node, LEAT_LINEAR_B, 0);
    leat_value *y = LEAT_APPLY(editor, leat_node_is(node, "QLinearAdd") ? "Add" : "Mul", a, b);
    return quantized(editor, node, y, LEAT_LINEAR_Y_SCALE);
}

static leat_value *expand_mean(leat_editor *editor, const leat_node *node) {
    int rank = node->inputs[0]->type.rank;
    bool is_last = leat_int_setting(node, "channels_last");
    leat_value *x = dequantized(editor, node, LEAT_QUANTIZED_X, 0);
    x = is_last ? leat_emit_channels_first(editor, x, rank) : x;
    x = LEAT_APPLY(editor, "GlobalAveragePool", x);
    x = is_last ? leat_emit_channels_last(editor, x, rank) : x;
    return quantized(editor, node, x, LEAT_QUANTIZED_INPUT_COUNT);
}

/* C is added to the sums as they are, and so is scaled like them. */
static leat_value *expand_gemm(leat_editor *editor, const leat_node *node) {
    leat_settings settings = leat_product_settings(node->params);
    leat_value *a = dequantized(editor, node, LEAT_LINEAR_A, 0);
    leat_value *b = dequantized(editor, node, LEAT_LINEAR_B, !leat_int_setting(node, "transB"));
    leat_value *c = leat_emit_cast(editor, leat_node_input(node, LEAT_QGEMM_C), LEAT_FLOAT32);
    if (c) {
        leat_value *scale = LEAT_APPLY(editor, "Mul", node->inputs[LEAT_LINEAR_A_SCALE],
                                       node->inputs[LEAT_LINEAR_B_SCALE]);
        leat_value *alpha = leat_emit_number(editor, c, leat_float_setting(node, "alpha"));
        c = LEAT_APPLY(editor, "Mul", c, LEAT_APPLY(editor, "Mul", scale, alpha));
    }

    leat_value *y = leat_emit(editor, "Gemm", LEAT_VALUES(a, b, c), settings.items, settings.count);
    return leat_node_input(node, LEAT_QGEMM_Y_SCALE)
               ? quantized(editor, node, y, LEAT_QGEMM_Y_SCALE)
               : y;
}

const leat_expansion leat_microsoft_quantize_expansions[] = {
    {"DynamicQuantizeMatMul", .expand = expand_dynamic_matmul},
    {"MatMulIntegerToFloat", .expand = expand_to_float},
    {"QAttention", .expand = expand_attention},
    {"QEmbedLayerNormalization", .expand = expand_embed},
    {"QLinearAdd", .expand = expand_arithmetic},
    {"QLinearMul", .expand = expand_arithmetic},
    {"QLinearGlobalAveragePool", .expand = expand_mean},
    {"QGemm", .expand = expand_gemm},
    {0},
};
