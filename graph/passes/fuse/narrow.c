/* A Narrow moves into the product or the norm that makes its floats. */
#include "graph/passes/match.h"
#include "graph/passes/passes.h"
#include "graph/passes/products.h"
#include "graph/tuning.h"
#include "kernels/registry.h"

/* Winograd's method and depthwise convolutions make no rows in order. */
static bool can_narrow(const leat_node *node) {
    if (!leat_node_is(node, "Dense") && !leat_node_is(node, "ChannelsLastConv"))
        return false;
    leat_product_params params = leat_params_of_product(node);
    return params.epilogue.lowered && !leat_node_input(node, LEAT_PRODUCT_RESIDUAL) &&
           (leat_node_is(node, "Dense") || params.conv.groups == 1);
}

static leat_value *into_product(leat_editor *editor, const leat_node *narrow) {
    const leat_narrowing *narrowing = narrow->params;
    const leat_node *node = narrow->inputs[0]->producer;
    if (narrowing->groups > 1 || narrow->inputs[0]->use_count > 1 || !can_narrow(node))
        return NULL;

    leat_product_params params = leat_params_of_product(node);
    params.epilogue.narrows = narrowing->kernels;
    return leat_emit_product(editor, node, node->inputs, node->input_count, &params);
}

/* It lies just before the first product that reads it, which is seldom far on. */
static const leat_node *find_narrow(const leat_node *norm) {
    const leat_node *node = norm->next;
    for (int i = 0; node && i < LEAT_NARROW_SEARCH_NODES; i++, node = node->next)
        if (leat_node_is(node, "Narrow") && node->inputs[0] == norm->outputs[0])
            return ((const leat_narrowing *)node->params)->groups == 1 ? node : NULL;
    return NULL;
}

static bool has_vectors(const leat_node *norm, size_t length) {
    for (size_t i = 1; i < norm->input_count; i++)
        if (!leat_dim_is(leat_type_count(&norm->inputs[i]->type), (int64_t)length))
            return false;
    return true;
}

static void into_norm(leat_editor *editor, const leat_node *norm) {
    const leat_node *narrow = find_narrow(norm);
    if (!narrow)
        return;
    leat_narrowed_norm params = {*(const leat_narrowing *)narrow->params,
                                 leat_node_float(norm, "epsilon", LEAT_USUAL_EPSILON),
                                 leat_node_is(norm, "RMSNormalization")};
    if (!has_vectors(norm, params.narrowing.depth))
        return;

    const leat_node *fused = leat_emit_node(
        editor, &(leat_node_spec){leat_find_op(LEAT_OWN_DOMAIN, "NarrowedNorm", LEAT_NEWEST_OPSET),
                                  LEAT_NEWEST_OPSET, norm->name, norm->inputs, norm->input_count,
                                  .output_count = 2, .params = &params});
    if (fused) {
        leat_replace(editor, norm->outputs[0], fused->outputs[0]);
        leat_replace(editor, narrow->outputs[0], fused->outputs[1]);
    }
}

void leat_fuse_narrow(leat_editor *editor, const leat_node *node) {
    if (leat_node_is(node, "Narrow"))
        leat_replace(editor, node->outputs[0], into_product(editor, node));
    else if (leat_is_plain_norm(node) && node->inputs[0]->type.dtype == LEAT_FLOAT32)
        into_norm(editor, node);
}
