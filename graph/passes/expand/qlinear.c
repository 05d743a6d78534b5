/* ONNX Runtime's operators from bytes to bytes, and QGemm, as ONNX's between a dequantising and a
 * quantising. Later passes put them back on bytes, as they do those of a QDQ file. */
#include "kernels/ops/microsoft/qlinear.h"

#include "graph/passes/expand/expand.h"
#include "graph/passes/layout.h"
#include "kernels/registry.h"

/* From an operand's three inputs. */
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

/* QLinearSoftmax says which opset's Softmax it is. */
static int opset_of(const leat_node *node) {
    int64_t stated = leat_int_setting(node, "opset");
    return stated > 0 && stated < LEAT_NEWEST_OPSET ? (int)stated : LEAT_NEWEST_OPSET;
}

/* One of ONNX's operators, with the node's settings. It overwrites the first input. */
static leat_value *apply(leat_editor *editor, const leat_node *node, const char *op_name,
                         leat_value **inputs, size_t input_count) {
    leat_settings settings = leat_qlinear_settings(node->params);
    bool is_last = leat_qlinear_is_channels_last(node->op, node->params);
    int rank = node->outputs[0]->type.rank, opset = opset_of(node);
    if (is_last)
        inputs[0] = leat_emit_channels_first(editor, inputs[0], rank);

    const leat_node *heart = leat_emit_node(
        editor, &(leat_node_spec){leat_find_op("", op_name, opset), opset, node->name, inputs,
                                  input_count, settings.items, settings.count, .output_count = 1});
    leat_value *y = heart ? heart->outputs[0] : NULL;
    return is_last ? leat_emit_channels_last(editor, y, rank) : y;
}

static leat_value *apply_heart(leat_editor *editor, const leat_node *node, leat_value **inputs,
                               size_t input_count) {
    return apply(editor, node, leat_qlinear_heart(node->op), inputs, input_count);
}

static leat_value *expand_unary(leat_editor *editor, const leat_node *node) {
    leat_value *x = dequantized(editor, node, LEAT_QUANTIZED_X, 0);
    return quantized(editor, node, apply_heart(editor, node, &x, 1), LEAT_UNARY_Y_SCALE);
}

static leat_value *expand_arithmetic(leat_editor *editor, const leat_node *node) {
    leat_value *a = dequantized(editor, node, LEAT_LINEAR_A, 0);
    leat_value *b = dequantized(editor, node, LEAT_LINEAR_B, 0);
    return quantized(editor, node, apply_heart(editor, node, LEAT_VALUES(a, b)),
                     LEAT_LINEAR_Y_SCALE);
}

static leat_value *expand_where(leat_editor *editor, const leat_node *node) {
    leat_value *a = dequantized(editor, node, LEAT_WHERE_IF_TRUE, 0);
    leat_value *b = dequantized(editor, node, LEAT_WHERE_IF_FALSE, 0);
    return quantized(editor, node, apply_heart(editor, node, LEAT_VALUES(node->inputs[0], a, b)),
                     LEAT_WHERE_Y_SCALE);
}

/* Each part is brought to the result's quantization, so that it is bytes that are joined. */
static leat_value *expand_concat(leat_editor *editor, const leat_node *node) {
    size_t count = (node->input_count - LEAT_CONCAT_PARTS) / LEAT_QUANTIZED_INPUT_COUNT;
    leat_value **parts = leat_alloc(count, sizeof *parts);
    if (!parts) {
        leat_edit_ok(editor, leat_out_of_memory(editor->error));
        return NULL;
    }
    for (size_t i = 0; i < count; i++) {
        size_t first = LEAT_CONCAT_PARTS + i * LEAT_QUANTIZED_INPUT_COUNT;
        parts[i] =
            quantized(editor, node, dequantized(editor, node, first, 0), LEAT_CONCAT_Y_SCALE);
    }

    leat_value *y = apply_heart(editor, node, parts, count);
    leat_free(parts);
    return y;
}

static leat_value *expand_max_pool(leat_editor *editor, const leat_node *node) {
    return apply_heart(editor, node, LEAT_VALUES(node->inputs[0]));
}

static leat_value *expand_convolution(leat_editor *editor, const leat_node *node) {
    leat_value *inputs[LEAT_LINEAR_BIAS + 1];
    for (size_t i = 0; i < LEAT_COUNT_OF(inputs); i++)
        inputs[i] = leat_node_input(node, i);
    return apply(editor, node, "QLinearConv", inputs, LEAT_COUNT_OF(inputs));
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

const leat_expansion leat_qlinear_expansions[] = {
    {"QLinearAdd", .expand = expand_arithmetic},
    {"QLinearMul", .expand = expand_arithmetic},
    {"QLinearSigmoid", .expand = expand_unary},
    {"QLinearLeakyRelu", .expand = expand_unary},
    {"QLinearSoftmax", .expand = expand_unary},
    {"QLinearWhere", .expand = expand_where},
    {"QLinearConcat", .expand = expand_concat},
    {"QLinearGlobalAveragePool", .expand = expand_unary},
    {"QLinearAveragePool", .expand = expand_unary},
    {"NhwcMaxPool", .expand = expand_max_pool},
    {"QLinearConv", .expand = expand_convolution},
    {"QGemm", .expand = expand_gemm},
    {0},
};
