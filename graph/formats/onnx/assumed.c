/* A file that imports no standard opset is read with the newest, as ONNX Runtime reads it. But one
 * that ends with its other imports may have been cut just before that one, and nothing in it tells.
 * So it is refused if an older opset would accept one of its nodes too, and compute something else.
 * Most changes between opsets need no rule here, since they add or move an attribute or an input.
 */
#include "graph/formats/onnx/reader.h"

#include "graph/ir/node.h"

bool leat_onnx_ends_with_import(leat_bytes model) {
    uint32_t last = 0;
    for (leat_wire_field field; model.size > 0 && leat_wire_read(&model, &field) == LEAT_WIRE_OK;)
        last = field.number;
    return last == ONNX_MODEL_IMPORT;
}

/* 0 if it is not known yet. */
static int first_rank(const leat_node *node) {
    return node->inputs[0]->type.rank;
}

/* Before opset 13 the axis is 1 by default, and takes in all those after it. */
static bool has_inner_axis(const leat_node *node) {
    int64_t axis = leat_node_int(node, "axis", 1);
    return axis != -1 && (first_rank(node) == 0 || axis < first_rank(node) - 1);
}

static bool has_older_meaning(const leat_node *node) {
    enum {
        SIGNAL_RANK = 3, /* at which DFT's default axes, 1 and -2, are one */
        DFT_AXIS = 2,
        ATTENTION_MASK = 3
    };
    if (leat_node_is(node, "Softmax") || leat_node_is(node, "LogSoftmax") ||
        leat_node_is(node, "Hardmax"))
        return has_inner_axis(node);
    if (leat_node_is(node, "DFT"))
        return !leat_node_input(node, DFT_AXIS) && first_rank(node) != SIGNAL_RANK;
    if (leat_node_is(node, "RoiAlign"))
        return !leat_node_attribute(node, "coordinate_transformation_mode");
    if (leat_node_is(node, "Dropout")) /* its mask had the input's type */
        return node->output_count > 1 && node->input_count == 1;
    if (leat_node_is(node, "Attention")) /* a short mask was broadcast, and is padded */
        return leat_node_input(node, ATTENTION_MASK) != NULL;
    return leat_node_is(node, "OneHot") || leat_node_is(node, "HammingWindow");
}

leat_status leat_onnx_check_assumed(leat_onnx *onnx, const leat_onnx_operator *kind,
                                    const leat_node *node) {
    if (kind->imported != 0 || kind->domain[0] || !onnx->ends_with_import ||
        !has_older_meaning(node))
        return LEAT_OK;
    return LEAT_FAIL(onnx->error, LEAT_MALFORMED,
                     "what node \"%s\" (%s) computes depends on the opset of \"ai.onnx\", but the "
                     "file ends after %zu bytes without importing one; if it is not truncated, "
                     "add the import",
                     node->name, kind->name, onnx->file->size_bytes);
}
