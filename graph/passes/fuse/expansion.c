/* Joins a pointwise convolution that adds channels to the depthwise one that follows it, once their
 * epilogues are settled. */
#include "graph/passes/passes.h"
#include "kernels/ops/conv/conv.h"

#include <string.h>

enum {
    IMAGE_RANK = 4
};

/* The weights' sizes, as [filters, channels of a group, height, width]. */
static bool match_convolution(const leat_node *node, int64_t sizes[IMAGE_RANK]) {
    if (!leat_node_is(node, "ChannelsLastConv") || node->outputs[0]->type.rank != IMAGE_RANK)
        return false;
    for (int axis = 0; axis < IMAGE_RANK; axis++)
        sizes[axis] = node->inputs[LEAT_PRODUCT_WEIGHTS]->type.dims[axis].number;
    return true;
}

static bool has_only(leat_ints list, int64_t number) {
    size_t count = 0;
    while (count < list.count && list.items[count] == number)
        count++;
    return count == list.count;
}

static bool is_expansion(const leat_value *value) {
    const leat_node *node = value->producer;
    int64_t sizes[IMAGE_RANK];
    if (!match_convolution(node, sizes) || value->use_count > 1 ||
        leat_node_input(node, LEAT_PRODUCT_RESIDUAL))
        return false;

    const leat_conv_params *params = node->params;
    return params->groups == 1 && sizes[1] > 0 && sizes[1] <= sizes[0] && sizes[2] == 1 &&
           sizes[3] == 1 && has_only(params->window.strides, 1) && has_only(params->window.pads, 0);
}

void leat_fuse_expansion(leat_editor *editor, const leat_node *node) {
    int64_t sizes[IMAGE_RANK];
    if (!match_convolution(node, sizes) || leat_node_input(node, LEAT_PRODUCT_RESIDUAL) ||
        !is_expansion(node->inputs[LEAT_PRODUCT_X]))
        return;
    leat_conv_params params = *(const leat_conv_params *)node->params;
    if (params.groups != sizes[0] || sizes[1] != 1 || !leat_conv_slides(&params, sizes + 2, 2))
        return;

    const leat_node *expansion = node->inputs[LEAT_PRODUCT_X]->producer;
    leat_value *inputs[LEAT_EXPANSION_INPUT_COUNT] = {0};
    memcpy(inputs, node->inputs, node->input_count * sizeof *inputs);
    inputs[LEAT_PRODUCT_X] = expansion->inputs[LEAT_PRODUCT_X];
    inputs[LEAT_EXPANSION_WEIGHTS] = expansion->inputs[LEAT_PRODUCT_WEIGHTS];
    inputs[LEAT_EXPANSION_BIAS] = leat_node_input(expansion, LEAT_PRODUCT_BIAS);
    inputs[LEAT_EXPANSION_SCALE] = leat_node_input(expansion, LEAT_PRODUCT_SCALE);
    params.expansion = ((const leat_epilogue *)expansion->params)->activation;
    leat_replace(
        editor, node->outputs[0],
        leat_emit_with(editor, "ExpandedDepthwise", inputs, LEAT_EXPANSION_INPUT_COUNT, &params));
}
