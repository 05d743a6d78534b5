/* The positions, caches and experts of decoders. */
#include "graph/passes/expand/attention.h"

/* ---- RotaryEmbedding ---- */

/* As [batch, 1, length, pairs]. */
static leat_value *angles_of(leat_editor *editor, leat_value *table, leat_value *positions) {
    if (positions)
        table = leat_emit_rows(editor, table, positions);
    return LEAT_APPLY(editor, "Unsqueeze", table, leat_emit_int(editor, 1));
}

/* The pairs lie along `axis`, which has a size of 2. */
static leat_value *rotate_pairs(leat_editor *editor, leat_value *pairs, int axis,
                                leat_value *cosines, leat_value *sines) {
    leat_value *one = leat_emit_int(editor, 1), *added = leat_emit_int(editor, axis);
    leat_value *x = leat_emit_slice(editor, pairs, axis, leat_emit_int(editor, 0), one);
    leat_value *y = leat_emit_slice(editor, pairs, axis, one, NULL);
    cosines = LEAT_APPLY(editor, "Unsqueeze", cosines, added);
    sines = LEAT_APPLY(editor, "Unsqueeze", sines, added);

    leat_value *terms[] = {LEAT_APPLY(editor, "Mul", x, cosines),
                           LEAT_APPLY(editor, "Mul", y, sines), LEAT_APPLY(editor, "Mul", x, sines),
                           LEAT_APPLY(editor, "Mul", y, cosines)};
    leat_value *real = LEAT_APPLY(editor, "Sub", terms[0], terms[1]);
    return LEAT_ALONG(editor, "Concat", axis, real, LEAT_APPLY(editor, "Add", terms[2], terms[3]));
}

/* An element's partner is its neighbour, or else half a head further on. */
static leat_value *rotate(leat_editor *editor, const leat_node *node, leat_value *x) {
    leat_value *positions = leat_node_input(node, 3);
    leat_value *cosines = angles_of(editor, node->inputs[1], positions);
    leat_value *sines = angles_of(editor, node->inputs[2], positions);

    int axis = leat_int_setting(node, "interleaved") ? 4 : 3;
    leat_value *sizes[5];
    for (int each = 0; each < 3; each++)
        sizes[each] = leat_emit_size(editor, x, each);
    sizes[3] = sizes[4] = leat_emit_size(editor, cosines, -1);
    sizes[axis] = leat_emit_int(editor, 2);

    leat_value *pairs = leat_emit_shaped(editor, x, sizes, LEAT_COUNT_OF(sizes));
    return leat_emit_shaped_like(editor, rotate_pairs(editor, pairs, axis, cosines, sines), x);
}

static leat_value *expand_rotary(leat_editor *editor, const leat_node *node) {
    leat_value *given = node->inputs[0], *y;
    leat_value *x = leat_emit_split_heads(editor, given, leat_int_setting(node, "num_heads"));
    int64_t turned = leat_int_setting(node, "rotary_embedding_dim");
    if (turned == 0 || leat_dim_is(leat_type_of(x)->dims[3], turned)) {
        y = rotate(editor, node, x);
    } else {
        leat_value *edge = leat_emit_int(editor, turned);
        y = rotate(editor, node, leat_emit_slice(editor, x, -1, leat_emit_int(editor, 0), edge));
        y = LEAT_ALONG(editor, "Concat", -1, y, leat_emit_slice(editor, x, -1, edge, NULL));
    }
    return given->type.rank == 3 ? leat_emit_joined_heads(editor, y) : y;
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

static leat_value *expand_causal_conv(leat_editor *editor, const leat_node *node) {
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
    {"CausalConvWithState", .expand = expand_causal_conv},
    {"GroupedMatMul", .expand = expand_grouped},
    {0},
};
