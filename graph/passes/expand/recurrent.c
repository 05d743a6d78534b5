/* Recurrent operators whose numbers are not float32, as those whose numbers are. */
#include "kernels/ops/recurrent/recurrent.h"

#include "graph/passes/expand/expand.h"
#include "kernels/registry.h"

/* Hands over the outputs of a node that has the visited one's. */
static leat_value *give_all(leat_editor *editor, const leat_node *twin) {
    for (size_t i = 1; twin && i < twin->output_count; i++)
        leat_give(editor, i, twin->outputs[i]);
    return twin ? twin->outputs[0] : NULL;
}

/* ---- 16-bit floats, where leat_widen has left them ---- */

static bool has_halves(const leat_node *node) {
    return leat_is_half(node->inputs[LEAT_RECURRENT_X]) ||
           leat_is_half(node->inputs[LEAT_RECURRENT_W]);
}

static leat_value *expand_halves(leat_editor *editor, const leat_node *node) {
    return give_all(editor, leat_emit_twin(editor, node->inputs));
}

const leat_expansion leat_recurrent_expansions[] = {
    {"LSTM", .expand = expand_halves, .is_needed = has_halves},
    {"GRU", .expand = expand_halves, .is_needed = has_halves},
    {"RNN", .expand = expand_halves, .is_needed = has_halves},
    {0},
};

/* ---- Bytes, where leat_lower_integers has left them ---- */

/* As [directions, gates, depth]. The zeros follow the scales. */
static leat_value *dequantized(leat_editor *editor, const leat_node *node, size_t weights,
                               size_t scales) {
    leat_value *y = leat_emit_transpose(editor, node->inputs[weights], LEAT_INTS(0, 2, 1));
    leat_value *zeros = leat_emit_cast(editor, node->inputs[scales + 1], LEAT_FLOAT32);
    y = leat_emit_cast(editor, y, LEAT_FLOAT32);
    y = LEAT_APPLY(editor, "Sub", y,
                   leat_emit_column(editor, zeros, 3 - leat_type_of(zeros)->rank));
    return LEAT_APPLY(
        editor, "Mul", y,
        leat_emit_column(editor, node->inputs[scales], 3 - node->inputs[scales]->type.rank));
}

static leat_value *expand_quantized(leat_editor *editor, const leat_node *node) {
    leat_value *inputs[LEAT_RECURRENT_INPUT_COUNT];
    for (size_t i = 0; i < LEAT_COUNT_OF(inputs); i++)
        inputs[i] = node->inputs[i];
    inputs[LEAT_RECURRENT_W] = dequantized(editor, node, LEAT_RECURRENT_W, LEAT_RECURRENT_W_SCALES);
    inputs[LEAT_RECURRENT_R] = dequantized(editor, node, LEAT_RECURRENT_R, LEAT_RECURRENT_R_SCALES);

    leat_node_spec spec = {leat_find_op("", "LSTM", LEAT_NEWEST_OPSET),
                           LEAT_NEWEST_OPSET,
                           node->name,
                           inputs,
                           LEAT_COUNT_OF(inputs),
                           node->attributes,
                           node->attribute_count,
                           .output_count = node->output_count};
    return give_all(editor, leat_emit_node(editor, &spec));
}

const leat_expansion leat_microsoft_recurrent_expansions[] = {
    {"DynamicQuantizeLSTM", .expand = expand_quantized, .waits = leat_always_waits},
    {0},
};
