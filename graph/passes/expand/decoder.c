/* The positions, caches and experts of decoders. */
#include "graph/passes/expand/attention.h"
#include "kernels/ops/attention/decoding.h"

/* ---- RotaryEmbedding ---- */

static leat_value *expand_rotary(leat_editor *editor, const leat_node *node) {
    leat_value *inputs[LEAT_ROTATE_INPUT_COUNT] = {node->inputs[LEAT_ROTATE_X]};
    leat_value *positions = leat_node_input(node, LEAT_ROTATE_INPUT_COUNT);
    for (size_t i = LEAT_ROTATE_COSINES; i <= LEAT_ROTATE_SINES; i++)
        inputs[i] =
            positions ? leat_emit_rows(editor, node->inputs[i], positions) : node->inputs[i];

    leat_rotate_params params = {leat_int_setting(node, "num_heads"),
                                 .is_interleaved = leat_int_setting(node, "interleaved") != 0};
    return leat_emit_with(editor, "Rotate", inputs, LEAT_COUNT_OF(inputs), &params);
}

/* ---- Caches ---- */

static leat_value *expand_tensor_scatter(leat_editor *editor, const leat_node *node) {
    leat_value *cache = node->inputs[0], *update = node->inputs[1];
    int rank = cache->type.rank, axis = leat_resolve_axis(leat_int_setting(node, "axis"), rank);

    leat_value *places = leat_emit_positions(editor, leat_emit_size(editor, update, axis));
    places = leat_emit_column(editor, places, rank - 1 - axis);
    places =
        leat_emit_add(editor, places, leat_emit_column(editor, leat_node_input(node, 2), rank - 1));
    if (leat_setting_is(node->params, "mode", "circular"))
        places = LEAT_APPLY(editor, "Mod", places, leat_emit_size(editor, cache, axis));
    else if (leat_node_input(node, 2))
        places = leat_emit_checked(editor, places, cache, axis);

    places = LEAT_APPLY(editor, "Expand", places, LEAT_APPLY(editor, "Shape", update));
    return LEAT_ALONG(editor, "ScatterElements", axis, cache, places, update);
}

/* The input after its past, which is zeros if it is left out. */
static leat_value *with_history(leat_editor *editor, const leat_node *node) {
    leat_value *x = node->inputs[0], *past = leat_node_input(node, 3);
    if (past)
        return LEAT_ALONG(editor, "Concat", -1, past, x);

    int64_t history =
        (node->inputs[1]->type.dims[2].number - 1) * leat_int_setting(node, "dilation");
    return LEAT_APPLY(editor, "Pad", x, leat_emit_ints(editor, LEAT_INTS(0, 0, history, 0, 0, 0)));
}

leat_value *leat_expand_causal_conv(leat_editor *editor, const leat_node *node) {
    leat_value *x = node->inputs[0], *weights = node->inputs[1];
    if (!leat_type_is_static(&weights->type))
        return leat_decline(editor, "the weights have shape %s; expected a fixed one",
                            leat_shape_phrase(&weights->type).chars);

    leat_value *whole = with_history(editor, node), *length = leat_emit_size(editor, x, -1);
    leat_give(editor, 1, leat_emit_slice(editor, whole, -1, length, NULL));

    /* One more position, which is then dropped, lets the window fit where there is no input. */
    bool may_be_empty = !leat_dim_differs(x->type.dims[2], leat_dim_of(0));
    static const int64_t pads[2][2] = {{0, 0}, {0, 1}};
    leat_ints dilations = {&leat_composite_setting(node->params, "dilation")->integer, 1};
    leat_value *y =
        leat_emit(editor, "Conv", LEAT_VALUES(whole, weights, leat_node_input(node, 2)),
                  LEAT_ATTRIBUTES(leat_int_attribute("group", weights->type.dims[0].number),
                                  {"dilations", LEAT_ATTRIBUTE_INTS, .ints = dilations},
                                  {"pads", LEAT_ATTRIBUTE_INTS, .ints = {pads[may_be_empty], 2}}));
    if (!leat_setting_is(node->params, "activation", "none"))
        y = LEAT_APPLY(editor, "Swish", y);
    return may_be_empty ? leat_emit_slice(editor, y, -1, leat_emit_int(editor, 0), length) : y;
}

/* ---- Experts ---- */

/* Each row meets every group, in one large product, and then keeps the results that it selects. */
static leat_value *expand_grouped(leat_editor *editor, const leat_node *node) {
    bool is_transposed = leat_int_setting(node, "transB");
    leat_value *x = node->inputs[0], *bias = leat_node_input(node, 3);
    leat_value *weights = leat_emit_transpose(
        editor, node->inputs[1], is_transposed ? (int64_t[]){2, 0, 1} : (int64_t[]){1, 0, 2}, 3);

    leat_value *depth = leat_emit_size(editor, weights, 0), *rows = leat_emit_size(editor, x, 0);
    leat_value *groups = leat_emit_size(editor, weights, 1);
    leat_value *columns = leat_emit_size(editor, weights, 2);
    leat_value *width = LEAT_APPLY(editor, "Mul", groups, columns);
    leat_value *all = LEAT_APPLY(editor, "MatMul", x,
                                 leat_emit_shaped(editor, weights, LEAT_VALUES(depth, width)));
    all = leat_emit_add(editor, leat_emit_shaped(editor, all, LEAT_VALUES(rows, groups, columns)),
                        bias);

    leat_value *selected = leat_emit_checked(editor, node->inputs[2], node->inputs[1], 0);
    return leat_emit(editor, "GatherND", LEAT_VALUES(all, leat_emit_column(editor, selected, 1)),
                     LEAT_ATTRIBUTES(leat_int_attribute("batch_dims", 1)));
}

const leat_expansion leat_decoder_expansions[] = {
    {"RotaryEmbedding", .expand = expand_rotary},
    {"TensorScatter", .expand = expand_tensor_scatter, .keeps_halves = true},
    {"CausalConvWithState", .expand = leat_expand_causal_conv},
    {"GroupedMatMul", .expand = expand_grouped},
    {0},
};
