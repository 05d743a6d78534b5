/* What ONNX's Attention has beyond the kernel. Caches are concatenated, and whatever hides a key
 * goes into one mask; only for float64, or for scores as an output, is all of it spelt out. */
#include "graph/passes/expand/attention.h"

#include "kernels/ops/attention/axes.h"

#include <math.h>

/* ---- Operands ---- */

static leat_value *swap_heads_and_length(leat_editor *editor, leat_value *x) {
    return leat_emit_transpose(editor, x, (int64_t[]){BATCH, LENGTH, HEADS, DEPTH}, RANK);
}

leat_value *leat_emit_split_heads(leat_editor *editor, leat_value *x, int64_t head_count) {
    if (leat_type_of(x)->rank == RANK)
        return x;

    leat_value *batch = leat_emit_size(editor, x, 0), *length = leat_emit_size(editor, x, 1);
    leat_value *heads = leat_emit_int(editor, head_count);
    leat_value *depth = LEAT_APPLY(editor, "Div", leat_emit_size(editor, x, 2), heads);
    return swap_heads_and_length(
        editor, leat_emit_shaped(editor, x, LEAT_VALUES(batch, length, heads, depth)));
}

leat_value *leat_emit_joined_heads(leat_editor *editor, leat_value *x) {
    leat_value *sizes[RANK];
    for (int axis = 0; axis < RANK; axis++)
        sizes[axis] = leat_emit_size(editor, x, axis);
    leat_value *width = LEAT_APPLY(editor, "Mul", sizes[HEADS], sizes[DEPTH]);
    return leat_emit_shaped(editor, swap_heads_and_length(editor, x),
                            LEAT_VALUES(sizes[BATCH], sizes[LENGTH], width));
}

leat_value *leat_emit_head_columns(leat_editor *editor, leat_value *x, int64_t total, int64_t first,
                                   int64_t count) {
    leat_value *depth =
        LEAT_APPLY(editor, "Div", leat_emit_size(editor, x, -1), leat_emit_int(editor, total));
    return leat_emit_slice(editor, x, -1,
                           LEAT_APPLY(editor, "Mul", depth, leat_emit_int(editor, first)),
                           LEAT_APPLY(editor, "Mul", depth, leat_emit_int(editor, first + count)));
}

void leat_attend_to_past(leat_editor *editor, leat_attention_parts *parts, leat_value *past_keys,
                         leat_value *past_values) {
    if (past_keys) {
        parts->k = LEAT_ALONG(editor, "Concat", LENGTH, past_keys, parts->k);
        parts->offset = leat_emit_size(editor, past_keys, LENGTH);
    }
    if (past_values)
        parts->v = LEAT_ALONG(editor, "Concat", LENGTH, past_values, parts->v);
}

/* ---- Masks ---- */

static bool selects(const leat_value *mask) {
    return leat_type_of(mask)->dtype == LEAT_BOOL;
}

static leat_value *positions_of(leat_editor *editor, leat_value *x) {
    return leat_emit_positions(editor, leat_emit_size(editor, x, LENGTH));
}

leat_value *leat_emit_keys_within(leat_editor *editor, leat_value *k, leat_value *bounds) {
    return LEAT_APPLY(editor, "KeysSeen", bounds, leat_emit_size(editor, k, BATCH),
                      leat_emit_size(editor, k, LENGTH));
}

leat_value *leat_emit_keys_ahead(leat_editor *editor, const leat_attention_parts *parts) {
    leat_value *queries = leat_emit_column(editor, positions_of(editor, parts->q), 1);
    queries = leat_emit_add(editor, queries, parts->offset);
    return LEAT_APPLY(editor, "Sub", positions_of(editor, parts->k), queries);
}

/* `x` is scores, a mask of either kind, or NULL for a mask that hides nothing. */
static leat_value *keep_only(leat_editor *editor, leat_value *x, leat_value *seen) {
    if (!x)
        return seen;
    if (selects(x))
        return LEAT_APPLY(editor, "And", x, seen);
    return LEAT_APPLY(editor, "Where", seen, x, leat_emit_number(editor, x, -INFINITY));
}

static void apply_windows(leat_editor *editor, leat_attention_parts *parts) {
    if (parts->left_window < 0 && parts->right_window < 0)
        return;

    leat_value *ahead = leat_emit_keys_ahead(editor, parts);
    if (parts->left_window >= 0)
        parts->mask = keep_only(editor, parts->mask,
                                LEAT_APPLY(editor, "GreaterOrEqual", ahead,
                                           leat_emit_int(editor, -parts->left_window)));
    if (parts->right_window >= 0)
        parts->mask = keep_only(
            editor, parts->mask,
            LEAT_APPLY(editor, "LessOrEqual", ahead, leat_emit_int(editor, parts->right_window)));
}

/* The keys that a mask lacks are hidden. */
static leat_value *padded_mask(leat_editor *editor, leat_value *mask, leat_value *k) {
    const leat_type *type = leat_type_of(mask);
    if (type->rank == 0 ||
        leat_dim_equal(type->dims[type->rank - 1], leat_type_of(k)->dims[LENGTH]))
        return mask;

    leat_value *zero = leat_emit_int(editor, 0), *keys = leat_emit_size(editor, k, LENGTH);
    leat_value *lacking = LEAT_APPLY(editor, "Sub", keys, leat_emit_size(editor, mask, -1));
    leat_value *pads =
        LEAT_ALONG(editor, "Concat", 0, zero, LEAT_APPLY(editor, "Max", lacking, zero));
    leat_value *fill = leat_emit_number(editor, mask, selects(mask) ? 0 : -INFINITY);
    return LEAT_APPLY(editor, "Pad", mask, pads, fill, leat_emit_int(editor, -1));
}

/* ---- Step by step ---- */

/* a times b, where each head of b serves a group of a's. Those are stacked; b is not copied. */
static leat_value *grouped_product(leat_editor *editor, leat_value *a, leat_value *b) {
    if (leat_dim_equal(leat_type_of(a)->dims[HEADS], leat_type_of(b)->dims[HEADS]))
        return LEAT_APPLY(editor, "MatMul", a, b);

    leat_value *sizes[RANK];
    for (int axis = 0; axis < RANK; axis++)
        sizes[axis] = leat_emit_size(editor, a, axis);
    leat_value *groups = leat_emit_size(editor, b, HEADS);
    leat_value *rows =
        LEAT_APPLY(editor, "Mul", LEAT_APPLY(editor, "Div", sizes[HEADS], groups), sizes[LENGTH]);
    a = leat_emit_shaped(editor, a, LEAT_VALUES(sizes[BATCH], groups, rows, sizes[DEPTH]));

    sizes[DEPTH] = leat_emit_size(editor, b, DEPTH);
    return leat_emit_shaped(editor, LEAT_APPLY(editor, "MatMul", a, b), sizes, RANK);
}

static leat_value *scaled_scores(leat_editor *editor, const leat_attention_parts *parts) {
    leat_value *turned =
        leat_emit_transpose(editor, parts->k, (int64_t[]){BATCH, HEADS, DEPTH, LENGTH}, RANK);
    leat_value *scores = grouped_product(editor, parts->q, turned);
    if (parts->params.has_scale)
        return LEAT_APPLY(editor, "Mul", scores,
                          leat_emit_number(editor, scores, parts->params.scale));

    leat_value *depth = leat_emit_size(editor, parts->q, DEPTH);
    depth = leat_emit_cast(editor, depth, leat_type_of(scores)->dtype);
    return LEAT_APPLY(editor, "Div", scores, LEAT_APPLY(editor, "Sqrt", depth));
}

static leat_value *capped(leat_editor *editor, leat_value *scores, float softcap) {
    if (!(softcap > 0))
        return scores;
    leat_value *cap = leat_emit_number(editor, scores, softcap);
    scores = LEAT_APPLY(editor, "Tanh", LEAT_APPLY(editor, "Div", scores, cap));
    return LEAT_APPLY(editor, "Mul", scores, cap);
}

/* A query that sees no key has weights of zero. */
static leat_value *weights_of(leat_editor *editor, leat_value *scores, leat_dtype precision) {
    leat_value *weights = precision ? leat_emit_cast(editor, scores, precision) : scores;
    weights = LEAT_APPLY(editor, "Softmax", weights);
    weights = leat_emit_cast(editor, weights, leat_type_of(scores)->dtype);

    leat_value *largest = LEAT_APPLY(editor, "ReduceMax", scores, leat_emit_int(editor, -1));
    leat_value *is_blind =
        LEAT_APPLY(editor, "Equal", largest, leat_emit_number(editor, scores, -INFINITY));
    return LEAT_APPLY(editor, "Where", is_blind, leat_emit_number(editor, scores, 0), weights);
}

static leat_value *spell_out(leat_editor *editor, leat_attention_parts *parts) {
    leat_value **stages = parts->scores, *scores = scaled_scores(editor, parts);
    stages[LEAT_SCALED_SCORES] = scores;
    stages[LEAT_CAPPED_SCORES] = scores = capped(editor, scores, parts->params.softcap);
    stages[LEAT_MASKED_SCORES] = scores = selects(parts->mask)
                                              ? keep_only(editor, scores, parts->mask)
                                              : leat_emit_add(editor, scores, parts->mask);
    stages[LEAT_SOFTMAX_SCORES] = scores = weights_of(editor, scores, parts->softmax_dtype);
    return grouped_product(editor, scores, parts->v);
}

leat_value *leat_emit_attention(leat_editor *editor, leat_attention_parts *parts) {
    leat_attention_params *params = &parts->params;
    bool is_spelt_out = parts->gives_scores || leat_type_of(parts->q)->dtype != LEAT_FLOAT32 ||
                        (parts->softmax_dtype && parts->softmax_dtype != LEAT_FLOAT32);
    if (params->is_causal && (is_spelt_out || parts->offset)) {
        params->is_causal = false;
        parts->right_window = 0;
    }
    apply_windows(editor, parts);
    if (is_spelt_out)
        return spell_out(editor, parts);

    params->guard = LEAT_ZERO_IF_ALL_MASKED;
    params->fill = -INFINITY;
    params->broadcasts_keys = !parts->mask_ends_keys;
    return leat_emit_with(editor, "Attention",
                          LEAT_VALUES(parts->q, parts->k, parts->v, parts->mask), params);
}

/* ---- ONNX's operator ---- */

static bool is_beyond_kernel(const leat_node *node) {
    for (size_t i = 0; i < node->input_count; i++) {
        leat_dtype dtype = leat_type_of(node->inputs[i])->dtype;
        if (dtype != LEAT_DTYPE_UNKNOWN && dtype != LEAT_FLOAT32 && dtype != LEAT_BOOL)
            return true;
    }
    return node->input_count > LEAT_PAST_KEYS || node->output_count > 1 ||
           leat_node_int(node, "softmax_precision", LEAT_FLOAT32) != LEAT_FLOAT32 ||
           leat_node_int(node, "left_window_size", -1) >= 0 ||
           leat_node_int(node, "right_window_size", -1) >= 0;
}

static void apply_masks(leat_editor *editor, const leat_node *node, leat_attention_parts *parts) {
    leat_value *mask = leat_node_input(node, LEAT_FIRST_MASK);
    if (!selects(mask))
        mask = leat_emit_cast(editor, mask, leat_type_of(parts->q)->dtype);
    parts->mask = parts->params.broadcasts_keys ? mask : padded_mask(editor, mask, parts->k);

    /* The queries are then the last of each record's keys. */
    leat_value *counts = leat_node_input(node, LEAT_KEY_COUNTS);
    if (!counts)
        return;
    parts->mask = keep_only(editor, parts->mask, leat_emit_keys_within(editor, parts->k, counts));
    parts->offset = LEAT_APPLY(editor, "Sub", leat_emit_column(editor, counts, RANK - 1),
                               leat_emit_size(editor, parts->q, LENGTH));
}

static leat_value *expand_attention(leat_editor *editor, const leat_node *node) {
    leat_dtype precision = (leat_dtype)leat_node_int(node, "softmax_precision", 0);
    leat_attention_parts parts = {
        .params = *(const leat_attention_params *)node->params,
        .left_window = leat_node_int(node, "left_window_size", -1),
        .right_window = leat_node_int(node, "right_window_size", -1),
        /* As in the other norms, sums are never taken in less than float32. */
        .softmax_dtype = leat_dtype_in(precision, LEAT_HALVES) ? LEAT_FLOAT32 : precision,
        .gives_scores = leat_is_wanted(editor, LEAT_ATTENTION_SCORES),
    };
    leat_value **operands[] = {&parts.q, &parts.k, &parts.v};
    for (size_t i = 0; i < LEAT_FIRST_MASK; i++)
        *operands[i] = leat_emit_split_heads(editor, node->inputs[i], parts.params.heads[i].count);

    leat_attend_to_past(editor, &parts, leat_node_input(node, LEAT_PAST_KEYS),
                        leat_node_input(node, LEAT_PAST_VALUES));
    leat_give(editor, LEAT_PRESENT_KEYS, parts.k);
    leat_give(editor, LEAT_PRESENT_VALUES, parts.v);
    parts.v = leat_emit_cast(editor, parts.v, leat_type_of(parts.q)->dtype);
    apply_masks(editor, node, &parts);

    leat_value *y = leat_emit_attention(editor, &parts);
    leat_give(editor, LEAT_ATTENTION_SCORES,
              parts.scores[leat_node_int(node, "qk_matmul_output_mode", 0)]);
    return node->inputs[LEAT_ATTENTION_Q]->type.rank == RANK ? y
                                                             : leat_emit_joined_heads(editor, y);
}

const leat_expansion leat_attention_expansions[] = {
    {"Attention", .expand = expand_attention, .is_needed = is_beyond_kernel},
    {0},
};

const leat_expansion leat_preview_expansions[] = {
    {"FlexAttention", .expand = expand_attention},
    {0},
};
