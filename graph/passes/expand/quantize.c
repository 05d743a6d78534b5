/* Linear quantisation, where leat_lower_integers has left it. Sums of integers are exact: with
 * constant weights the integer kernels take them, and otherwise a float type, in parts that fit
 * its significand. */
#include "graph/passes/expand/expand.h"

#include "graph/passes/bytes.h"
#include "graph/passes/layout.h"
#include "kernels/ops/composite/quantize.h"

#include <float.h>

enum {
    /* Less its zero, a byte is at most 255 in size. So many such products sum exactly in float32.
     */
    EXACT_DEPTH = 256,
    /* A deeper product is summed in plain integers, so that the graph stays small. */
    MOST_EXACT_DEPTH = 64 * EXACT_DEPTH
};

_Static_assert(EXACT_DEPTH *UINT8_MAX *UINT8_MAX <= 1 << FLT_MANT_DIG, "a sum must be exact");

/* ---- Scales and zeros, as they broadcast. Each accepts NULL. ---- */

static leat_value *as_scalar(leat_editor *editor, leat_value *x) {
    return x && x->type.rank > 0 ? leat_emit_shaped(editor, x, NULL, 0) : x;
}

/* A vector lies along the axis that has `later_axes` after it. */
static leat_value *along(leat_editor *editor, leat_value *x, int later_axes) {
    if (leat_type_of(x)->rank != 1)
        return x;
    return leat_dim_is(x->type.dims[0], 1) || later_axes < 0
               ? as_scalar(editor, x)
               : leat_emit_column(editor, x, later_axes);
}

/* Over the x of QuantizeLinear or DequantizeLinear. */
static leat_value *spread(leat_editor *editor, const leat_node *node, size_t input) {
    leat_value *x = node->inputs[LEAT_QUANTIZED_X], *given = leat_node_input(node, input);
    int64_t axis = leat_int_setting(node, "axis"), block = leat_int_setting(node, "block_size");
    int rank = x->type.rank;
    if (leat_type_of(given)->rank == 0 || axis < -rank || axis >= rank)
        return as_scalar(editor, given);
    if (block == 0)
        return along(editor, given, rank - 1 - leat_resolve_axis(axis, rank));

    leat_value *positions = leat_emit_positions(editor, leat_emit_size(editor, x, (int)axis));
    return LEAT_ALONG(editor, "Gather", axis, given,
                      LEAT_APPLY(editor, "Div", positions, leat_emit_int(editor, block)));
}

/* ---- To integers and back ---- */

/* x - zero, in a type that holds it. */
static leat_value *centred(leat_editor *editor, leat_value *x, leat_value *zero) {
    leat_dtype dtype = leat_dtype_size(x->type.dtype) == 1 ? LEAT_INT16 : LEAT_INT32;
    x = leat_emit_cast(editor, x, dtype);
    return zero ? LEAT_APPLY(editor, "Sub", x, leat_emit_cast(editor, zero, dtype)) : x;
}

/* round(x) + zero, as near as the type of output 0 can come to it. */
static leat_value *saturated(leat_editor *editor, leat_value *x, leat_value *zero) {
    leat_dtype dtype = editor->node->outputs[0]->type.dtype;
    int count = 1 << leat_dtype_bits(dtype);
    int least = leat_dtype_is_signed(dtype) ? -count / 2 : 0;

    x = leat_emit_cast(editor, LEAT_APPLY(editor, "Round", x), LEAT_FLOAT32);
    x = leat_emit_add(editor, x, leat_emit_cast(editor, zero, LEAT_FLOAT32));
    leat_value *low = leat_emit_number(editor, x, least);
    return LEAT_APPLY(editor, "Clip", x, low, leat_emit_number(editor, x, least + count - 1));
}

static leat_value *expand_quantize(leat_editor *editor, const leat_node *node) {
    leat_dtype precision = (leat_dtype)leat_int_setting(node, "precision");
    precision = precision ? precision : node->inputs[LEAT_QUANTIZED_SCALE]->type.dtype;

    leat_value *x = leat_emit_cast(editor, node->inputs[LEAT_QUANTIZED_X], precision);
    leat_value *scale =
        leat_emit_cast(editor, spread(editor, node, LEAT_QUANTIZED_SCALE), precision);
    x = LEAT_APPLY(editor, "Div", x, scale);
    return saturated(editor, x, spread(editor, node, LEAT_QUANTIZED_ZERO));
}

static leat_value *expand_dequantize(leat_editor *editor, const leat_node *node) {
    leat_value *zero = spread(editor, node, LEAT_QUANTIZED_ZERO);
    leat_value *x =
        leat_emit_cast(editor, centred(editor, node->inputs[LEAT_QUANTIZED_X], zero), LEAT_FLOAT32);
    return LEAT_APPLY(editor, "Mul", x, spread(editor, node, LEAT_QUANTIZED_SCALE));
}

/* The range always takes in 0. */
static leat_value *expand_dynamic(leat_editor *editor, const leat_node *node) {
    leat_value *x = node->inputs[LEAT_QUANTIZED_X], *nought = leat_emit_number(editor, x, 0);
    leat_value *least =
        LEAT_APPLY(editor, "Min", leat_emit_reduced(editor, "ReduceMin", x, NULL), nought);
    leat_value *most =
        LEAT_APPLY(editor, "Max", leat_emit_reduced(editor, "ReduceMax", x, NULL), nought);

    leat_value *range = LEAT_APPLY(editor, "Sub", most, least);
    leat_value *scale = LEAT_APPLY(editor, "Div", range, leat_emit_number(editor, x, UINT8_MAX));
    leat_value *is_flat = LEAT_APPLY(editor, "Equal", range, nought);
    scale = LEAT_APPLY(editor, "Where", is_flat, leat_emit_number(editor, x, 1), scale);
    leat_value *zero =
        saturated(editor, LEAT_APPLY(editor, "Div", LEAT_APPLY(editor, "Neg", least), scale), NULL);

    leat_give(editor, LEAT_QUANTIZED_SCALE, scale);
    leat_give(editor, LEAT_QUANTIZED_ZERO, zero);
    return saturated(editor, LEAT_APPLY(editor, "Div", x, scale), zero);
}

/* ---- Products, as int32 ---- */

/* On the integer kernels; or NULL. */
static leat_value *try_kernels(leat_editor *editor, leat_value *x, leat_value *zero,
                               const leat_byte_operand *by) {
    if (!leat_can_multiply_bytes(x, by) || (zero && !leat_dim_is(leat_type_count(&zero->type), 1)))
        return NULL;

    leat_value *quantization = leat_emit_quantization(
        editor, (leat_quantization){1, x->type.dtype == LEAT_INT8 ? LEAT_SIGN_FLIP : 0});
    if (zero) {
        zero = leat_emit_cast(editor, as_scalar(editor, zero), LEAT_FLOAT32);
        quantization =
            LEAT_APPLY(editor, "Add", quantization,
                       LEAT_APPLY(editor, "Mul", zero,
                                  leat_emit_quantization(editor, (leat_quantization){0, 1})));
    }

    int rank = x->type.rank;
    x = leat_emit_signed_as(editor, x, LEAT_UINT8);
    x = by->convolution ? leat_emit_channels_last(editor, x, rank) : x;
    leat_value *sums = leat_emit_byte_product(editor, (leat_quantized){x, quantization}, by);
    sums = leat_emit_product_as(editor, sums, LEAT_INT32, (leat_quantization){0});
    return by->convolution ? leat_emit_channels_first(editor, sums, rank) : sums;
}

static leat_value *product_in(leat_editor *editor, leat_dtype dtype, leat_value *a, leat_value *b) {
    a = leat_emit_cast(editor, a, dtype);
    b = leat_emit_cast(editor, b, dtype);
    return leat_emit_cast(editor, LEAT_APPLY(editor, "MatMul", a, b), LEAT_INT32);
}

/* A vector of zeros is for the rows of a, or for the columns of b. */
static leat_value *multiply(leat_editor *editor, leat_value *a, leat_value *a_zero, leat_value *b,
                            leat_value *b_zero) {
    leat_value *sum =
        try_kernels(editor, a, a_zero, &(leat_byte_operand){b, b_zero, .column_axis = 1});
    if (sum)
        return sum;

    int b_axis = b->type.rank > 1 ? -2 : -1;
    leat_dim depth = b->type.dims[b->type.rank + b_axis];
    bool is_fixed =
        leat_dim_is_number(depth) && leat_dim_equal(depth, a->type.dims[a->type.rank - 1]);
    a = centred(editor, a, along(editor, a_zero, a->type.rank > 1 ? 1 : -1));
    b = centred(editor, b, along(editor, b_zero, b->type.rank > 1 ? 0 : -1));
    if (leat_dim_at_most(depth, leat_dim_of(EXACT_DEPTH)))
        return product_in(editor, LEAT_FLOAT32, a, b);
    if (!is_fixed || depth.number > MOST_EXACT_DEPTH)
        return product_in(editor, LEAT_INT32, a, b);

    for (int64_t first = 0; first < depth.number; first += EXACT_DEPTH) {
        leat_value *start = leat_emit_int(editor, first);
        leat_value *end = leat_emit_int(editor, first + EXACT_DEPTH);
        leat_value *part = leat_emit_slice(editor, a, -1, start, end);
        part =
            product_in(editor, LEAT_FLOAT32, part, leat_emit_slice(editor, b, b_axis, start, end));
        sum = leat_emit_add(editor, part, sum);
    }
    return sum;
}

/* Failing the kernels, in float64, which no fast method with its own rounding takes over. */
static leat_value *convolve(leat_editor *editor, leat_value *x, leat_value *x_zero,
                            leat_value *weights, leat_value *weight_zero) {
    const leat_node *node = editor->node;
    leat_value *sums =
        try_kernels(editor, x, x_zero, &(leat_byte_operand){weights, weight_zero, 0, node});
    if (sums)
        return sums;

    weights = centred(editor, weights, along(editor, weight_zero, weights->type.rank - 1));
    weights = leat_emit_cast(editor, weights, LEAT_FLOAT64);
    x = leat_emit_cast(editor, centred(editor, x, as_scalar(editor, x_zero)), LEAT_FLOAT64);
    sums =
        leat_emit(editor, "Conv", LEAT_VALUES(x, weights), node->attributes, node->attribute_count);
    return leat_emit_cast(editor, sums, LEAT_INT32);
}

static leat_value *expand_integer_product(leat_editor *editor, const leat_node *node) {
    return (leat_node_is(node, "ConvInteger") ? convolve : multiply)(
        editor, node->inputs[LEAT_INTEGER_A], leat_node_input(node, LEAT_INTEGER_A_ZERO),
        node->inputs[LEAT_INTEGER_B], leat_node_input(node, LEAT_INTEGER_B_ZERO));
}

static leat_value *rescaled(leat_editor *editor, const leat_node *node, leat_value *sums,
                            leat_value *a_scale, leat_value *b_scale) {
    leat_value *factor = LEAT_APPLY(editor, "Mul", a_scale, b_scale);
    factor =
        LEAT_APPLY(editor, "Div", factor, as_scalar(editor, node->inputs[LEAT_LINEAR_Y_SCALE]));

    leat_value *y = LEAT_APPLY(editor, "Mul", leat_emit_cast(editor, sums, LEAT_FLOAT32), factor);
    return saturated(editor, y, as_scalar(editor, node->inputs[LEAT_LINEAR_Y_ZERO]));
}

static leat_value *expand_linear_matmul(leat_editor *editor, const leat_node *node) {
    leat_value *const *inputs = node->inputs;
    leat_value *sums = multiply(editor, inputs[LEAT_LINEAR_A], inputs[LEAT_LINEAR_A_ZERO],
                                inputs[LEAT_LINEAR_B], inputs[LEAT_LINEAR_B_ZERO]);

    bool has_rows = inputs[LEAT_LINEAR_A]->type.rank > 1;
    bool has_columns = inputs[LEAT_LINEAR_B]->type.rank > 1;
    leat_value *a_scale = along(editor, inputs[LEAT_LINEAR_A_SCALE], has_rows ? has_columns : -1);
    return rescaled(editor, node, sums, a_scale,
                    along(editor, inputs[LEAT_LINEAR_B_SCALE], has_columns ? 0 : -1));
}

static leat_value *expand_linear_conv(leat_editor *editor, const leat_node *node) {
    leat_value *const *inputs = node->inputs;
    int spatial_axes = inputs[LEAT_LINEAR_A]->type.rank - 2;
    leat_value *sums = convolve(editor, inputs[LEAT_LINEAR_A], inputs[LEAT_LINEAR_A_ZERO],
                                inputs[LEAT_LINEAR_B], inputs[LEAT_LINEAR_B_ZERO]);
    sums = leat_emit_add(editor, sums,
                         along(editor, leat_node_input(node, LEAT_LINEAR_BIAS), spatial_axes));

    leat_value *x_scale = as_scalar(editor, inputs[LEAT_LINEAR_A_SCALE]);
    return rescaled(editor, node, sums, x_scale,
                    along(editor, inputs[LEAT_LINEAR_B_SCALE], spatial_axes));
}

static bool always(const leat_node *node) {
    (void)node;
    return true;
}

/* Weights that are quantised in the graph are folded first, and are then like any. */
static bool unless_constant(const leat_node *node) {
    return !leat_is_constant(node->inputs[LEAT_QUANTIZED_X]);
}

const leat_expansion leat_quantize_expansions[] = {
    {"QuantizeLinear", .expand = expand_quantize, .waits = unless_constant, .keeps_halves = true},
    {"DequantizeLinear", .expand = expand_dequantize, .waits = always},
    {"DynamicQuantizeLinear", .expand = expand_dynamic, .waits = always},
    {"MatMulInteger", .expand = expand_integer_product, .waits = always},
    {"ConvInteger", .expand = expand_integer_product, .waits = always},
    {"QLinearMatMul", .expand = expand_linear_matmul, .waits = always},
    {"QLinearConv", .expand = expand_linear_conv, .waits = always},
    {0},
};
