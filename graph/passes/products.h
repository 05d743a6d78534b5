/* Editing the params of a node that has an epilogue. */
#ifndef LEAT_GRAPH_PASSES_PRODUCTS_H
#define LEAT_GRAPH_PASSES_PRODUCTS_H

#include "graph/passes/editor.h"
#include "kernels/ops/conv/conv.h"
#include "kernels/ops/product/dense.h"

#include <string.h>

typedef union leat_product_params {
    leat_epilogue epilogue;
    leat_dense_params dense;
    leat_conv_params conv;
} leat_product_params;

static inline leat_product_params leat_params_of_product(const leat_node *node) {
    leat_product_params params = {0};
    memcpy(&params, node->params, node->op->params_bytes);
    return params;
}

/* Adds a node like `model`, with other inputs and params. */
static inline leat_value *leat_emit_product(leat_editor *editor, const leat_node *model,
                                            leat_value *const *inputs, size_t input_count,
                                            leat_product_params *params) {
    leat_node edited = *model;
    edited.params = params;
    return leat_emit_like(editor, &edited, inputs, input_count);
}

#endif
