/* ONNX's quantised operators become Leat's operators for bytes, where their weights and scales are
 * constants. A product only gives its sums as floats here; the weights' scales, the bias and the
 * quantising of the result follow as nodes of their own, for later passes to move into it.
 *
 * What no rule takes is left to the expansions. */
#include "graph/passes/bytes.h"
#include "graph/passes/expand/expand.h"
#include "graph/passes/layout.h"
#include "graph/passes/lower/recurrent.h"
#include "graph/passes/match.h"
#include "graph/passes/passes.h"
#include "kernels/ops/composite/quantize.h"

static bool is_single(const leat_value *value) {
    return !value || leat_dim_is(leat_type_count(&value->type), 1);
}

/* ---- QuantizeLinear and DequantizeLinear, with one scale ---- */

static leat_value *quantize(leat_editor *editor, leat_value *x, leat_quantization quantization) {
    return leat_emit_signed_as(editor, leat_emit_with(editor, "Quantize", &x, 1, &quantization),
                               editor->node->outputs[0]->type.dtype);
}

static leat_value *dequantize(leat_editor *editor, leat_value *x, leat_quantization quantization) {
    x = leat_emit_signed_as(editor, x, LEAT_UINT8);
    return leat_emit_with(editor, "Dequantize", &x, 1, &quantization);
}

static bool has_quantization(const leat_node *node, const leat_value *floats,
                             const leat_value *bytes, leat_quantization *quantization) {
    return floats->type.dtype == LEAT_FLOAT32 &&
           leat_match_quantization(node->inputs[LEAT_QUANTIZED_SCALE],
                                   leat_node_input(node, LEAT_QUANTIZED_ZERO), bytes->type.dtype,
                                   quantization);
}

static bool divides_in_float32(const leat_node *quantizer) {
    int64_t precision = leat_int_setting(quantizer, "precision");
    return quantizer->inputs[0]->type.dtype == LEAT_FLOAT32 &&
           (precision == 0 || precision == LEAT_FLOAT32);
}

static leat_value *lower_quantize(leat_editor *editor, const leat_node *node) {
    leat_quantization quantization;
    bool suits = has_quantization(node, node->inputs[0], node->outputs[0], &quantization) &&
                 divides_in_float32(node);
    return suits ? quantize(editor, node->inputs[0], quantization) : NULL;
}

/* Whether a QuantizeLinear or DequantizeLinear of 16-bit integers has one scale and one zero. */
static bool match_grid(const leat_node *node, leat_dtype dtype, leat_grid *grid) {
    const leat_value *zero = leat_node_input(node, LEAT_QUANTIZED_ZERO);
    if ((dtype != LEAT_INT16 && dtype != LEAT_UINT16) ||
        !leat_match_scalar(node->inputs[LEAT_QUANTIZED_SCALE], &grid->scale) ||
        (zero && !(leat_is_constant(zero) && zero->type.data && is_single(zero))))
        return false;

    grid->least = dtype == LEAT_INT16 ? INT16_MIN : 0;
    grid->least -= zero ? (float)leat_load_double(dtype, zero->type.data, 0) : 0;
    grid->most = grid->least + UINT16_MAX;
    return true;
}

/* No kernel multiplies such integers, so a value that is dequantised at once stays in floats. */
static leat_value *lower_round_trip(leat_editor *editor, const leat_node *node) {
    leat_grid there, back;
    leat_dtype dtype = node->inputs[0]->type.dtype;
    const leat_node *first = leat_made_by(node->inputs[0], "QuantizeLinear");
    if (!first || !divides_in_float32(first) || node->outputs[0]->type.dtype != LEAT_FLOAT32 ||
        !match_grid(first, dtype, &there) || !match_grid(node, dtype, &back) ||
        there.scale != back.scale || there.least != back.least)
        return NULL;
    return leat_emit_with(editor, "SnapToGrid", first->inputs, 1, &there);
}

/* That of a constant stays for now, for a product or a Gather to find. */
static leat_value *lower_dequantize(leat_editor *editor, const leat_node *node) {
    leat_quantization quantization;
    bool suits = has_quantization(node, node->outputs[0], node->inputs[0], &quantization) &&
                 !leat_is_constant(node->inputs[0]);
    return suits ? dequantize(editor, node->inputs[0], quantization)
                 : lower_round_trip(editor, node);
}

/* In floats, which leat_fuse_bytes takes away again once the channels are last. */
static leat_value *lower_max_pool(leat_editor *editor, const leat_node *node) {
    const leat_quantization unit = {1, 0};
    if (!leat_is_bytes(node->inputs[0]) || node->output_count > 1 ||
        !leat_is_image_rank(node->inputs[0]->type.rank))
        return NULL;
    leat_value *x = dequantize(editor, node->inputs[0], unit);
    return quantize(editor, leat_emit_like(editor, node, &x, 1), unit);
}

/* ---- Dequantised constants ---- */

/* `axis` receives that along which the scales or zeros lie, or -1 if each is single. */
static const leat_node *match_table(const leat_value *value, int *axis) {
    const leat_node *node = leat_made_by(value, "DequantizeLinear");
    if (!node || value->type.dtype != LEAT_FLOAT32 || !leat_is_constant(node->inputs[0]) ||
        !leat_is_bytes(node->inputs[0]) || leat_int_setting(node, "block_size") != 0 ||
        node->inputs[LEAT_QUANTIZED_SCALE]->type.dtype != LEAT_FLOAT32)
        return NULL;

    bool varies = !is_single(node->inputs[LEAT_QUANTIZED_SCALE]) ||
                  !is_single(leat_node_input(node, LEAT_QUANTIZED_ZERO));
    *axis = varies ? leat_resolve_axis(leat_int_setting(node, "axis"), value->type.rank) : -1;
    return node;
}

/* Rows are dequantised as they are picked, so that the table stays as small as it came. */
static leat_value *lower_gather(leat_editor *editor, const leat_node *node) {
    int axis;
    const leat_node *table = match_table(node->inputs[0], &axis);
    if (!table || node->inputs[0]->type.rank != 2 || leat_node_int(node, "axis", 0) != 0)
        return NULL;

    leat_quantization quantization;
    leat_value *rows = LEAT_APPLY(editor, "Gather", table->inputs[0], node->inputs[1]);
    if (has_quantization(table, node->inputs[0], table->inputs[0], &quantization))
        return dequantize(editor, rows, quantization);

    rows = leat_emit_cast(editor, rows, LEAT_FLOAT32);
    for (size_t input = table->input_count - 1; input > LEAT_QUANTIZED_X; input--) {
        leat_value *term = leat_emit_cast(editor, table->inputs[input], LEAT_FLOAT32);
        if (axis == 0 && !is_single(term))
            term = LEAT_APPLY(editor, "Gather", leat_emit_column(editor, term, 1), node->inputs[1]);
        rows = LEAT_APPLY(editor, input == LEAT_QUANTIZED_ZERO ? "Sub" : "Mul", rows, term);
    }
    return rows;
}

/* ---- Products with a known quantization ---- */

typedef struct known_product {
    leat_value *x; /* bytes of either sign */
    leat_quantization quantization;
    leat_byte_operand by;
    leat_value *scales, *bias; /* per column; the bias may be NULL */
} known_product;

static leat_value *emit_known(leat_editor *editor, const known_product *found) {
    int rank = found->by.weights->type.rank;
    leat_value *x = leat_emit_signed_as(editor, found->x, LEAT_UINT8);
    if (found->by.convolution)
        x = leat_emit_channels_last(editor, x, rank);

    leat_value *y = leat_emit_byte_product(
        editor, (leat_quantized){x, leat_emit_quantization(editor, found->quantization)},
        &found->by);
    y = leat_emit_add(editor, LEAT_APPLY(editor, "Mul", y, found->scales), found->bias);
    return found->by.convolution ? leat_emit_channels_first(editor, y, rank) : y;
}

/* A Conv, MatMul or Gemm of two dequantised operands. */
static leat_value *lower_float_product(leat_editor *editor, const leat_node *node) {
    known_product found = {.by.convolution = leat_node_is(node, "Conv") ? node : NULL};
    const leat_value *weights = node->inputs[1];
    found.by.column_axis = found.by.convolution || leat_node_int(node, "transB", 0) ? 0 : 1;

    int64_t perm[LEAT_MAX_RANK];
    int rank, axis;
    if (leat_match_transpose(weights->producer, perm, &rank) && rank == 2) {
        found.by.column_axis = (int)perm[found.by.column_axis];
        weights = weights->producer->inputs[0];
    }

    const leat_node *table = match_table(weights, &axis);
    found.x = leat_match_dequantized(node->inputs[0], &found.quantization);
    if (!found.x || !table || (axis >= 0 && axis != found.by.column_axis) ||
        leat_node_int(node, "transA", 0))
        return NULL;

    found.by.weights = table->inputs[LEAT_QUANTIZED_X];
    found.by.zeros = leat_node_input(table, LEAT_QUANTIZED_ZERO);
    if (!leat_can_multiply_bytes(found.x, &found.by))
        return NULL;

    float beta = leat_node_float(node, "beta", 1);
    found.scales = leat_emit_scaled(editor, table->inputs[LEAT_QUANTIZED_SCALE],
                                    leat_node_float(node, "alpha", 1));
    found.bias = beta == 0 ? NULL : leat_emit_scaled(editor, leat_node_input(node, 2), beta);
    return emit_known(editor, &found);
}

/* A QLinearMatMul whose B is no matrix of weights, as in attention. Its whole numbers are summed in
 * floats, and the result's scale takes in the operands'. */
static leat_value *lower_in_floats(leat_editor *editor, const leat_node *node,
                                   leat_quantization of_a, leat_quantization result) {
    leat_quantization of_b;
    leat_value *a = node->inputs[LEAT_LINEAR_A], *b = node->inputs[LEAT_LINEAR_B];
    if (!leat_match_quantization(node->inputs[LEAT_LINEAR_B_SCALE],
                                 node->inputs[LEAT_LINEAR_B_ZERO], b->type.dtype, &of_b))
        return NULL;
    result.scale /= of_a.scale * of_b.scale;
    if (!isnormal(result.scale))
        return NULL;

    a = dequantize(editor, a, (leat_quantization){1, of_a.zero});
    b = dequantize(editor, b, (leat_quantization){1, of_b.zero});
    return quantize(editor, LEAT_APPLY(editor, "MatMul", a, b), result);
}

static leat_value *lower_linear_product(leat_editor *editor, const leat_node *node) {
    leat_value *const *inputs = node->inputs;
    const leat_node *convolution = leat_node_is(node, "QLinearConv") ? node : NULL;
    known_product found = {
        .x = inputs[LEAT_LINEAR_A],
        .by = {inputs[LEAT_LINEAR_B], inputs[LEAT_LINEAR_B_ZERO], !convolution, convolution},
        .scales = inputs[LEAT_LINEAR_B_SCALE],
    };

    leat_quantization result;
    if (!leat_match_quantization(inputs[LEAT_LINEAR_A_SCALE], inputs[LEAT_LINEAR_A_ZERO],
                                 found.x->type.dtype, &found.quantization) ||
        !leat_match_quantization(inputs[LEAT_LINEAR_Y_SCALE], inputs[LEAT_LINEAR_Y_ZERO],
                                 node->outputs[0]->type.dtype, &result))
        return NULL;
    if (!convolution && !leat_is_constant(found.by.weights))
        return lower_in_floats(editor, node, found.quantization, result);

    leat_value *bias = leat_node_input(node, LEAT_LINEAR_BIAS);
    if (!leat_can_multiply_bytes(found.x, &found.by) ||
        !leat_suits_columns(found.scales, &found.by) || !leat_suits_columns(bias, &found.by))
        return NULL;

    bias = leat_emit_cast(editor, bias, LEAT_FLOAT32);
    if (bias)
        found.bias = LEAT_APPLY(editor, "Mul", bias,
                                leat_emit_scaled(editor, found.scales, found.quantization.scale));
    return quantize(editor, emit_known(editor, &found), result);
}

/* ---- Products quantised by DynamicQuantizeLinear ---- */

/* Whether `value` is `scale`, alone or times something; `rest` receives that, or NULL. */
static bool has_factor(const leat_value *value, const leat_value *scale, leat_value **rest) {
    const leat_node *product = leat_made_by(value, "Mul");
    *rest = NULL;
    for (size_t side = 0; product && side < 2; side++)
        if (product->inputs[side] == scale)
            *rest = product->inputs[1 - side];
    return value == scale || *rest;
}

/* Cast(sums) times `factor`, in which is the scale of the bytes that were summed. */
static leat_value *lower_rescaling(leat_editor *editor, const leat_value *cast,
                                   const leat_value *factor) {
    const leat_value *sums = leat_match_unary(cast, "Cast");
    const leat_node *convolution = leat_made_by(sums, "ConvInteger");
    const leat_node *node = convolution ? convolution : leat_made_by(sums, "MatMulInteger");
    const leat_node *dynamic = node ? leat_made_by(node->inputs[0], "DynamicQuantizeLinear") : NULL;
    if (!dynamic || dynamic->output_count < LEAT_QUANTIZED_INPUT_COUNT ||
        leat_node_input(node, LEAT_INTEGER_A_ZERO) != dynamic->outputs[LEAT_QUANTIZED_ZERO])
        return NULL;

    leat_value *x = dynamic->inputs[0], *rest;
    leat_byte_operand by = {node->inputs[LEAT_INTEGER_B],
                            leat_node_input(node, LEAT_INTEGER_B_ZERO), !convolution, convolution};
    if (!leat_can_multiply_bytes(x, &by) ||
        !has_factor(factor, dynamic->outputs[LEAT_QUANTIZED_SCALE], &rest))
        return NULL;

    if (convolution)
        x = leat_emit_channels_last(editor, x, x->type.rank);
    leat_value *y = leat_emit_byte_product(editor, leat_emit_quantized(editor, x, NULL), &by);
    if (convolution)
        y = leat_emit_channels_first(editor, y, by.weights->type.rank);
    return rest ? LEAT_APPLY(editor, "Mul", y, rest) : y;
}

static leat_value *lower_mul(leat_editor *editor, const leat_node *node) {
    leat_value *lowered = lower_rescaling(editor, node->inputs[0], node->inputs[1]);
    return lowered ? lowered : lower_rescaling(editor, node->inputs[1], node->inputs[0]);
}

void leat_lower_integers(leat_editor *editor, const leat_node *node) {
    static const struct {
        const char *name;
        leat_value *(*lower)(leat_editor *editor, const leat_node *node);
    } rules[] = {
        {"QuantizeLinear", lower_quantize},
        {"DequantizeLinear", lower_dequantize},
        {"MaxPool", lower_max_pool},
        {"Gather", lower_gather},
        {"Conv", lower_float_product},
        {"MatMul", lower_float_product},
        {"Gemm", lower_float_product},
        {"QLinearConv", lower_linear_product},
        {"QLinearMatMul", lower_linear_product},
        {"Mul", lower_mul},
    };
    if (leat_node_is(node, "DynamicQuantizeLSTM"))
        leat_lower_recurrent(editor, node, "IntegerLSTM");
    for (size_t i = 0; i < LEAT_COUNT_OF(rules); i++)
        if (leat_node_is(node, rules[i].name) && node->outputs[0]->type.dtype)
            leat_replace(editor, node->outputs[0], rules[i].lower(editor, node));
}
