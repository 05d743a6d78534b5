/* A product ends with activation(sum * scale + bias + residual), a layer norm with a scale and a
 * bias, and an RMS norm with a scale. Each rule here moves one node into such a host, while that
 * order allows it. */
#include "graph/passes/match.h"
#include "graph/passes/passes.h"
#include "kernels/ops/integer/blocks.h"
#include "kernels/ops/integer/integer.h"

#include <math.h>
#include <string.h>

_Static_assert((int)LEAT_BLOCK_DENSE_INPUT_COUNT == LEAT_BYTE_PRODUCT_INPUT_COUNT,
               "a host has room for either's inputs");

typedef struct host {
    const leat_node *node;
    leat_value *inputs[LEAT_BYTE_PRODUCT_INPUT_COUNT]; /* to be edited */
    size_t scale, bias;                                /* their places among the inputs */
    bool is_product;
} host;

static bool is_open_product(const leat_node *node) {
    return (leat_node_is(node, "Dense") || leat_node_is(node, "ChannelsLastConv") ||
            leat_node_is(node, "OverlapAdd") || leat_node_is(node, "IntegerDense") ||
            leat_node_is(node, "IntegerConv") || leat_node_is(node, "BlockDense")) &&
           !leat_dtype_in(node->outputs[0]->type.dtype, LEAT_ONLY(LEAT_INT32) | LEAT_BYTES) &&
           ((const leat_epilogue *)node->params)->activation.kind == LEAT_IDENTITY;
}

/* The host that gives `value` to one user alone. */
static bool find_host(const leat_value *value, host *found) {
    const leat_node *node = value->producer;
    if (!node || value->use_count > 1)
        return false;

    if (is_open_product(node))
        *found = (host){node, .scale = LEAT_PRODUCT_SCALE, .bias = LEAT_PRODUCT_BIAS, true};
    else if (leat_is_plain_norm(node))
        *found = (host){node, .scale = 1, .bias = 2};
    else
        return false;
    memcpy(found->inputs, node->inputs, node->input_count * sizeof *node->inputs);
    return true;
}

static leat_value *emit_host(leat_editor *editor, const host *edited) {
    return leat_emit_like(editor, edited->node, edited->inputs, LEAT_BYTE_PRODUCT_INPUT_COUNT);
}

/* The vector of `a` plus or times `b`, where a NULL `a` changes nothing. */
static leat_value *combine(leat_editor *editor, leat_arithmetic operation, leat_value *a,
                           leat_value *b, size_t count) {
    float *result;
    leat_value *vector = leat_emit_vector(editor, count, operation == LEAT_MUL ? 1 : 0, &result);
    const float *left = leat_constant_floats(editor, a), *right = leat_constant_floats(editor, b);
    if (vector && right)
        editor->cpu->arithmetic(operation, left ? left : result,
                                !a || leat_static_count(&a->type) > 1, right,
                                leat_static_count(&b->type) > 1, result, count);
    return vector;
}

/* An infinite factor does not distribute over a sum. */
static bool is_finite(leat_editor *editor, leat_value *constant) {
    const float *elements = leat_constant_floats(editor, constant);
    for (size_t i = 0; elements && i < leat_static_count(&constant->type); i++)
        if (!isfinite(elements[i]))
            return false;
    return true;
}

static leat_value *take_constant(leat_editor *editor, host *into, leat_arithmetic operation,
                                 leat_value *constant) {
    const leat_type *type = &into->node->outputs[0]->type;
    size_t count = (size_t)type->dims[type->rank - 1].number;
    leat_value **scale = &into->inputs[into->scale], **bias = &into->inputs[into->bias];
    if (operation != LEAT_MUL && leat_node_is(into->node, "RMSNormalization"))
        return NULL;

    if (operation == LEAT_MUL) {
        if (into->inputs[LEAT_PRODUCT_RESIDUAL] || !is_finite(editor, constant))
            return NULL;
        *scale = combine(editor, LEAT_MUL, *scale, constant, count);
    }
    if (operation != LEAT_MUL || *bias)
        *bias = combine(editor, operation, *bias, constant, count);
    return emit_host(editor, into);
}

static leat_value *take_arithmetic(leat_editor *editor, const leat_node *node,
                                   leat_arithmetic operation) {
    for (size_t side = 0; side < (operation == LEAT_SUB ? 1 : 2); side++) {
        leat_value *result = node->inputs[side], *other = node->inputs[1 - side];
        host into;
        if (!find_host(result, &into))
            continue;

        if (leat_is_per_column(other, &result->type))
            return take_constant(editor, &into, operation, other);
        if (operation == LEAT_ADD && into.is_product && !into.inputs[LEAT_PRODUCT_RESIDUAL] &&
            leat_type_same_shape(&result->type, &other->type)) {
            into.inputs[LEAT_PRODUCT_RESIDUAL] = other;
            return emit_host(editor, &into);
        }
    }
    return NULL;
}

static leat_value *take_activation(leat_editor *editor, const leat_node *node) {
    host into;
    if (!find_host(node->inputs[0], &into) || !into.is_product)
        return NULL;

    leat_value *fused = emit_host(editor, &into);
    if (fused)
        ((leat_epilogue *)fused->producer->params)->activation = *(leat_activation *)node->params;
    return fused;
}

void leat_fuse_epilogue(leat_editor *editor, const leat_node *node) {
    leat_value *fused = NULL;
    if (node->op->facts & LEAT_OP_ACTIVATION)
        fused = take_activation(editor, node);
    else if (leat_node_is(node, "Add"))
        fused = take_arithmetic(editor, node, LEAT_ADD);
    else if (leat_node_is(node, "Sub"))
        fused = take_arithmetic(editor, node, LEAT_SUB);
    else if (leat_node_is(node, "Mul"))
        fused = take_arithmetic(editor, node, LEAT_MUL);
    leat_replace(editor, node->outputs[0], fused);
}
