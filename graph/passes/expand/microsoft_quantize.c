/* ONNX Runtime's quantised operators that give floats, in terms of ONNX's, which are then lowered
 * like any. */
#include "graph/passes/expand/attention.h"
#include "kernels/ops/composite/quantize.h"
#include "kernels/ops/microsoft/microsoft.h"
#include "kernels/registry.h"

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

const leat_expansion leat_microsoft_quantize_expansions[] = {
    {"DynamicQuantizeMatMul", .expand = expand_dynamic_matmul},
    {"MatMulIntegerToFloat", .expand = expand_to_float},
    {"QAttention", .expand = expand_attention},
    {"QEmbedLayerNormalization", .expand = expand_embed},
    {0},
};
