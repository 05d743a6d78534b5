/* ONNX Runtime's Attention and MultiHeadAttention. */
#include "graph/passes/expand/attention.h"

#include "kernels/ops/microsoft/microsoft.h"

#include <float.h>

static leat_value *keys_seen(leat_editor *editor, leat_value *mask, leat_value *k) {
    if (mask->type.rank == 1)
        return leat_emit_keys_within(editor, k, mask);

    leat_value *seen = LEAT_APPLY(editor, "Greater", mask, leat_emit_number(editor, mask, 0));
    size_t added = mask->type.rank == 2 ? 2 : 1;
    return LEAT_APPLY(editor, "Unsqueeze", seen, leat_emit_ints(editor, (int64_t[]){1, 2}, added));
}

/* A hidden key's score is lowered by a finite number, so a record with no key still has weights. A
 * key that is still to come is lowered by the largest float. That is as good as hiding it, unless
 * the mask or the bias can lower all the others as far. */
static leat_value *attend(leat_editor *editor, const leat_node *node, leat_attention_parts *parts,
                          leat_value *mask, leat_value *score_bias) {
    float filter = leat_float_setting(node, "mask_filter_value");
    leat_value *none = leat_emit_number(editor, parts->q, 0);
    if (mask)
        mask = LEAT_APPLY(editor, "Where", keys_seen(editor, mask, parts->k), none,
                          leat_emit_number(editor, parts->q, filter));

    parts->params.is_causal = leat_int_setting(node, "unidirectional") == 1;
    if (parts->params.is_causal && (score_bias || (mask && filter <= -FLT_MAX))) {
        leat_value *has_come = LEAT_APPLY(
            editor, "LessOrEqual", leat_emit_keys_ahead(editor, parts), leat_emit_int(editor, 0));
        mask = LEAT_APPLY(editor, "Where", has_come, mask ? mask : none,
                          leat_emit_number(editor, parts->q, -FLT_MAX));
        parts->params.is_causal = false;
    }

    parts->mask = mask ? leat_emit_add(editor, mask, score_bias) : score_bias;
    parts->left_window = parts->right_window = -1;
    parts->params.scale = leat_float_setting(node, "scale");
    parts->params.has_scale = parts->params.scale != 0;
    return leat_emit_joined_heads(editor, leat_emit_attention(editor, parts));
}

/* The next `width` columns, from `*start`, which moves past them. */
static leat_value *take_columns(leat_editor *editor, leat_value *x, leat_value **start,
                                leat_value *width) {
    leat_value *first = *start;
    *start = LEAT_APPLY(editor, "Add", first, width);
    return leat_emit_slice(editor, x, -1, first, *start);
}

static void split_projection(leat_editor *editor, const leat_node *node, leat_value *all,
                             leat_attention_parts *parts) {
    all = leat_emit_add(editor, all, leat_node_input(node, LEAT_PROJECTING_BIAS));

    leat_ints widths = leat_composite_setting(node->params, "qkv_hidden_sizes")->ints;
    leat_value **operands[] = {&parts->q, &parts->k, &parts->v}, *start = leat_emit_int(editor, 0);
    leat_value *columns = leat_emit_size(editor, all, -1);
    leat_value *third = LEAT_APPLY(editor, "Div", columns, leat_emit_int(editor, 3));
    for (size_t i = 0; i < LEAT_COUNT_OF(operands); i++) {
        leat_value *width = widths.count ? leat_emit_int(editor, widths.items[i]) : third;
        *operands[i] = leat_emit_split_heads(editor, take_columns(editor, all, &start, width),
                                             leat_int_setting(node, "num_heads"));
    }
}

leat_value *leat_attend_to_projection(leat_editor *editor, const leat_node *node, leat_value *all,
                                      leat_value *mask, leat_value *past, leat_value *score_bias) {
    leat_attention_parts parts = {0};
    split_projection(editor, node, all, &parts);

    leat_value *first = leat_emit_int(editor, 0);
    if (past) {
        leat_value *keys = LEAT_APPLY(editor, "Gather", past, leat_emit_number(editor, first, 0));
        leat_value *values = LEAT_APPLY(editor, "Gather", past, leat_emit_number(editor, first, 1));
        leat_attend_to_past(editor, &parts, keys, values);
    }
    if (leat_is_wanted(editor, 1)) {
        leat_value *keys = LEAT_APPLY(editor, "Unsqueeze", parts.k, first);
        leat_value *values = LEAT_APPLY(editor, "Unsqueeze", parts.v, first);
        leat_give(editor, 1, LEAT_ALONG(editor, "Concat", 0, keys, values));
    }
    return attend(editor, node, &parts, mask, score_bias);
}

static leat_value *expand_projecting(leat_editor *editor, const leat_node *node) {
    return leat_attend_to_projection(
        editor, node, leat_emit(editor, "MatMul", node->inputs, 2, LEAT_NO_ATTRIBUTES),
        leat_node_input(node, LEAT_PROJECTING_MASK), leat_node_input(node, LEAT_PROJECTING_PAST),
        leat_node_input(node, LEAT_PROJECTING_SCORE_BIAS));
}

/* To add to each query's position. The last query sees all keys, also where they outnumber the
 * queries: a decoder's single query comes after them. */
static leat_value *last_query_lead(leat_editor *editor, const leat_attention_parts *parts) {
    leat_value *length = leat_emit_size(editor, parts->q, -2);
    leat_value *last = LEAT_APPLY(editor, "Sub", length, leat_emit_int(editor, 1));
    leat_value *is_last = LEAT_APPLY(editor, "Equal", leat_emit_positions(editor, length), last);
    return LEAT_APPLY(editor, "Where", leat_emit_column(editor, is_last, 1),
                      leat_emit_size(editor, parts->k, -2), leat_emit_int(editor, 0));
}

/* Keys and values that come as heads are a cache, and have had their bias. */
static leat_value *expand_multi_head(leat_editor *editor, const leat_node *node) {
    leat_attention_parts parts = {0};
    leat_value **operands[] = {&parts.q, &parts.k, &parts.v}, *start = leat_emit_int(editor, 0);
    leat_value *bias = leat_node_input(node, LEAT_MULTI_HEAD_BIAS);
    for (size_t i = 0; i < LEAT_COUNT_OF(operands); i++) {
        leat_value *x = node->inputs[i];
        if (bias && x->type.rank == 3)
            x = LEAT_APPLY(editor, "Add", x,
                           take_columns(editor, bias, &start, leat_emit_size(editor, x, -1)));
        *operands[i] = leat_emit_split_heads(editor, x, leat_int_setting(node, "num_heads"));
    }

    bool has_key_per_query =
        leat_dim_equal(leat_type_of(parts.q)->dims[2], leat_type_of(parts.k)->dims[2]);
    leat_attend_to_past(editor, &parts, leat_node_input(node, LEAT_MULTI_HEAD_PAST_KEYS),
                        leat_node_input(node, LEAT_MULTI_HEAD_PAST_VALUES));
    if (leat_int_setting(node, "unidirectional") == 1 && !has_key_per_query)
        parts.offset = leat_emit_add(editor, last_query_lead(editor, &parts), parts.offset);

    leat_give(editor, LEAT_PRESENT_KEYS, parts.k);
    leat_give(editor, LEAT_PRESENT_VALUES, parts.v);
    return attend(editor, node, &parts, leat_node_input(node, LEAT_MULTI_HEAD_MASK),
                  leat_node_input(node, LEAT_MULTI_HEAD_SCORE_BIAS));
}

const leat_expansion leat_microsoft_attention_expansions[] = {
    {"Attention", .expand = expand_projecting},
    {"MultiHeadAttention", .expand = expand_multi_head},
    {0},
};
