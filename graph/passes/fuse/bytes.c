/* Keeps values in 8 bits between layers. A Quantize moves back towards what computes its input, and
 * if that can give bytes itself, no floats are left in between. */
#include "graph/passes/fuse/lookup.h"
#include "graph/passes/match.h"
#include "graph/passes/passes.h"
#include "graph/passes/products.h"

#include <math.h>
#include <string.h>

enum {
    MOST_MOVES = 8, /* that a Quantize goes back through, in a row */
    MOST_PARTS = 16 /* of a Concat that it goes back through */
};

static leat_value *try_as_bytes(leat_editor *editor, leat_value *value,
                                leat_quantization quantization, int moves);

/* NOLINTBEGIN(misc-no-recursion): MOST_MOVES bounds it */

static leat_value *as_bytes(leat_editor *editor, leat_value *value, leat_quantization quantization,
                            int moves) {
    leat_value *bytes = try_as_bytes(editor, value, quantization, moves);
    return bytes ? bytes : leat_emit_with(editor, "Quantize", &value, 1, &quantization);
}

/* Quantising keeps the order of numbers, so it may come before a node that only picks some. */
static leat_value *before_move(leat_editor *editor, const leat_node *node,
                               leat_quantization quantization, int moves) {
    bool pools = leat_node_is(node, "ChannelsLastMaxPool"), joins = leat_node_is(node, "Concat");
    if (!(pools || joins || leat_node_is(node, "Transpose") || leat_match_view(node->outputs[0])) ||
        moves == MOST_MOVES || node->input_count > MOST_PARTS)
        return NULL;

    leat_value *inputs[MOST_PARTS];
    for (size_t i = 0; i < node->input_count; i++)
        inputs[i] = i == 0 || joins ? as_bytes(editor, node->inputs[i], quantization, moves + 1)
                                    : node->inputs[i];
    return pools ? leat_emit_with(editor, "IntegerMaxPool", inputs, 1, node->params)
                 : leat_emit_like(editor, node, inputs, node->input_count);
}

/* The product that gives `bytes` to this sum alone, with the sum moved into it; or NULL. */
static leat_value *into_product(leat_editor *editor, const leat_value *bytes, leat_value *other,
                                leat_byte_sum sum) {
    const leat_node *node = bytes->producer;
    if (!(leat_node_is(node, "IntegerConv") || leat_node_is(node, "IntegerDense")) ||
        leat_node_input(node, LEAT_PRODUCT_RESIDUAL) || bytes == other || bytes->use_count > 1)
        return NULL;

    leat_product_params params = leat_params_of_product(node);
    if (params.epilogue.result_quantization.zero != sum.a.zero)
        return NULL;
    params.epilogue.sum = sum;

    leat_value *inputs[LEAT_BYTE_PRODUCT_INPUT_COUNT] = {0};
    memcpy(inputs, node->inputs, node->input_count * sizeof *inputs);
    inputs[LEAT_PRODUCT_RESIDUAL] = other;
    return leat_emit_product(editor, node, inputs, LEAT_COUNT_OF(inputs), &params);
}

/* A sum of two dequantised values of one shape, which may then be clamped. */
static leat_value *as_byte_sum(leat_editor *editor, const leat_node *node,
                               leat_quantization quantization) {
    leat_byte_sum sum = {.y = quantization, -INFINITY, INFINITY};
    const leat_activation *activation = node->params;
    if (node->op->facts & LEAT_OP_ACTIVATION && activation->kind == LEAT_CLAMP &&
        node->inputs[0]->use_count == 1) {
        sum.low = activation->alpha;
        sum.high = activation->beta;
        node = node->inputs[0]->producer;
    }
    if (!leat_node_is(node, "Add"))
        return NULL;

    leat_value *a = leat_match_dequantized(node->inputs[0], &sum.a);
    leat_value *b = leat_match_dequantized(node->inputs[1], &sum.b);
    if (!a || !b || !leat_type_same_shape(&a->type, &b->type))
        return NULL;

    leat_byte_sum swapped = sum;
    swapped.a = sum.b;
    swapped.b = sum.a;
    leat_value *fused = node->inputs[0]->use_count == 1 ? into_product(editor, a, b, sum) : NULL;
    if (!fused && node->inputs[1]->use_count == 1)
        fused = into_product(editor, b, a, swapped);
    return fused ? fused : leat_emit_with(editor, "IntegerAdd", LEAT_VALUES(a, b), &sum);
}

static leat_value *try_as_bytes(leat_editor *editor, leat_value *value,
                                leat_quantization quantization, int moves) {
    leat_quantization given;
    leat_value *bytes = leat_match_dequantized(value, &given);
    if (bytes && given.scale == quantization.scale && given.zero == quantization.zero)
        return bytes;
    if ((bytes = leat_try_as_lookup(editor, value, quantization)))
        return bytes;

    const leat_node *node = value->producer;
    if (!node || value->use_count > 1 || node->place != LEAT_HOST)
        return NULL;
    if (leat_node_is(node, "IntegerDense") || leat_node_is(node, "IntegerConv"))
        return leat_emit_product_as(editor, value, LEAT_UINT8, quantization);
    bytes = as_byte_sum(editor, node, quantization);
    return bytes ? bytes : before_move(editor, node, quantization, moves);
}

/* NOLINTEND(misc-no-recursion) */

static leat_value *as_byte_mean(leat_editor *editor, const leat_node *node) {
    leat_quantization quantization;
    const leat_node *turn = leat_made_by(node->inputs[0], "Transpose");
    leat_value *bytes = leat_match_dequantized((turn ? turn : node)->inputs[0], &quantization);
    if (bytes && turn)
        bytes = leat_emit_like(editor, turn, &bytes, 1);
    return bytes ? leat_emit_with(editor, "IntegerMean", &bytes, 1, &quantization) : NULL;
}

void leat_fuse_bytes(leat_editor *editor, const leat_node *node) {
    leat_value *fused = NULL;
    if (leat_node_is(node, "Quantize"))
        fused = try_as_bytes(editor, node->inputs[0], *(const leat_quantization *)node->params, 0);
    else if (leat_node_is(node, "ChannelsLastGlobalAveragePool"))
        fused = as_byte_mean(editor, node);
    else if (leat_node_is(node, "FlipSign"))
        fused = leat_match_unary(node->inputs[0], "FlipSign");
    leat_replace(editor, node->outputs[0], fused);
}
