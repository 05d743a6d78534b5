/* ONNX Runtime's operators on weights of a few bits, which stay as small as they came. */
#include "kernels/ops/microsoft/few_bits.h"
#include "graph/passes/bytes.h"
#include "graph/passes/expand/expand.h"

static leat_value *flattened(leat_editor *editor, leat_value *x) {
    return x ? leat_emit_shaped(editor, x, LEAT_VALUES(leat_emit_int(editor, -1))) : NULL;
}

/* A is quantised only if the file or the user allows it. */
static leat_value *expand_few_bits(leat_editor *editor, const leat_node *node) {
    enum {
        INT8_LEVEL = 4
    };
    leat_run_lengths lengths = {leat_int_setting(node, "K"), leat_int_setting(node, "block_size")};
    leat_block_params params = {(size_t)lengths.row, (size_t)leat_int_setting(node, "N"),
                                (size_t)leat_int_setting(node, "bits"), (size_t)lengths.run};
    leat_value *inputs[LEAT_BLOCK_INPUT_COUNT] = {node->inputs[LEAT_BLOCK_X]};
    for (size_t i = LEAT_BLOCK_WEIGHTS; i <= LEAT_BLOCK_ZEROS; i++)
        inputs[i] = flattened(editor, leat_node_input(node, i));

    bool is_allowed = leat_int_setting(node, "accuracy_level") == INT8_LEVEL ||
                      editor->precision == LEAT_PRECISION_INT8;
    if (is_allowed && lengths.row % lengths.run == 0 && lengths.run <= LEAT_DEEPEST_BYTE_BLOCK &&
        leat_type_of(inputs[LEAT_BLOCK_ZEROS])->dtype != LEAT_FLOAT32) {
        leat_quantized x = leat_emit_quantized(editor, inputs[LEAT_BLOCK_X], &lengths);
        inputs[LEAT_BLOCK_X] = x.bytes;
        inputs[LEAT_BLOCK_QUANTIZATION] = x.quantization;
    }

    leat_value *y = leat_emit_with(editor, "BlockDense", inputs, LEAT_COUNT_OF(inputs), &params);
    return leat_emit_add(editor, y, leat_node_input(node, LEAT_FEW_BITS_BIAS));
}

const leat_expansion leat_few_bits_expansions[] = {
    {"MatMulNBits", .expand = expand_few_bits},
    {0},
};
