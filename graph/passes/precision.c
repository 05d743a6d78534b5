/* Products at the precision that a user has asked for. Their epilogues stay in float32. */
#include "graph/passes/bytes.h"
#include "graph/passes/passes.h"
#include "graph/passes/products.h"

/* ---- int8 ---- */

static leat_value *quantize_dense(leat_editor *editor, const leat_node *node) {
    leat_dense_params params = leat_params_of_product(node).dense;
    int64_t depth = node->inputs[LEAT_PRODUCT_WEIGHTS]->type.dims[params.depth_axis].number;
    if (depth == 0 || depth > LEAT_DEEPEST_BYTE_SUM)
        return NULL;

    leat_quantized x = leat_emit_quantized(editor, node->inputs[LEAT_PRODUCT_X],
                                           &(leat_run_lengths){depth, depth});
    leat_value *inputs[LEAT_BYTE_PRODUCT_INPUT_COUNT] = {x.bytes, [LEAT_PRODUCT_TERMS] = x.terms};
    for (size_t i = LEAT_PRODUCT_WEIGHTS; i < node->input_count; i++)
        inputs[i] = node->inputs[i];

    params.epilogue.result = LEAT_FLOAT32;
    return leat_emit_with(editor, "IntegerDense", inputs, LEAT_COUNT_OF(inputs), &params);
}

void leat_use_int8(leat_editor *editor, const leat_node *node) {
    if (leat_node_is(node, "Dense"))
        leat_replace(editor, node->outputs[0], quantize_dense(editor, node));
}

/* ---- bfloat16 ---- */

/* The last axis of x; or 0 if the node has no product that would gain. A depthwise convolution has
 * none, and Winograd's larger patches save more multiplications than bfloat16 does. */
static int64_t narrowed_length(const leat_node *node) {
    if (leat_node_is(node, "Dense") || leat_node_is(node, "JoinedDense")) {
        int axis = leat_params_of_product(node).dense.depth_axis;
        return node->inputs[LEAT_PRODUCT_WEIGHTS]->type.dims[axis].number;
    }
    if (leat_node_is(node, "ExpandedDepthwise"))
        return node->inputs[LEAT_EXPANSION_WEIGHTS]->type.dims[1].number;
    if (!leat_node_is(node, "ChannelsLastConv"))
        return 0;

    leat_conv_params params = leat_params_of_product(node).conv;
    int64_t depth = node->inputs[LEAT_PRODUCT_WEIGHTS]->type.dims[1].number;
    bool has_whole_words = depth % 2 == 0 || (params.groups == 1 && depth > 1);
    return has_whole_words && params.patch_side < 4 ? params.groups * depth : 0;
}

static leat_value *narrowed(leat_editor *editor, leat_value *x, int64_t length) {
    leat_value *noted = leat_table_find(&editor->notes, &x->id, sizeof x->id);
    if (noted && noted->use_count > 0 && *(const int64_t *)noted->producer->params == length)
        return noted;

    leat_value *words = leat_emit_with(editor, "Narrow", &x, 1, &length);
    if (words && !leat_table_put(&editor->notes, &x->id, sizeof x->id, words))
        leat_edit_ok(editor, leat_out_of_memory(editor->error));
    return words;
}

void leat_use_bf16(leat_editor *editor, const leat_node *node) {
    int64_t length = narrowed_length(node);
    if (length == 0)
        return;

    leat_value *inputs[1 + LEAT_MOST_JOINED_PARTS * LEAT_JOINED_PART_INPUTS];
    memcpy(inputs, node->inputs, node->input_count * sizeof *inputs);
    inputs[LEAT_PRODUCT_X] = narrowed(editor, inputs[LEAT_PRODUCT_X], length);

    leat_product_params params = leat_params_of_product(node);
    params.epilogue.is_bf16 = true;
    if (leat_node_is(node, "ChannelsLastConv"))
        params.conv.patch_side = 0;

    leat_node model = *node;
    model.params = &params;
    leat_replace(editor, node->outputs[0],
                 leat_emit_like(editor, &model, inputs, node->input_count));
}
