/* What the expansions of attention share. Operands are [batch, heads, length, depth]. */
#ifndef LEAT_GRAPH_PASSES_EXPAND_ATTENTION_H
#define LEAT_GRAPH_PASSES_EXPAND_ATTENTION_H

#include "graph/passes/expand/expand.h"
#include "kernels/ops/attention/attention.h"

typedef struct leat_attention_parts {
    leat_value *q, *k, *v;
    leat_value *mask;    /* or NULL; it selects scores, or is added to them */
    bool mask_ends_keys; /* those that it lacks are hidden, and cost nothing; only in float32 */
    leat_attention_params params;

    /* The position of the first query among the keys, as it broadcasts to the scores; or NULL. */
    leat_value *offset;
    int64_t left_window, right_window; /* the keys seen on each side of a query; -1 for all */

    leat_dtype softmax_dtype; /* or unknown, for the operands' own */
    bool gives_scores;
    leat_value *scores[LEAT_SCORE_STAGE_COUNT]; /* filled in, if it does */
} leat_attention_parts;

/* From [batch, length, width], unless it has four axes already; and back. */
leat_value *leat_emit_split_heads(leat_editor *editor, leat_value *x, int64_t head_count);
leat_value *leat_emit_joined_heads(leat_editor *editor, leat_value *x);

/* Of [batch, length, width] with `total` heads side by side, the columns of `count` from `first`.
 */
leat_value *leat_emit_head_columns(leat_editor *editor, leat_value *x, int64_t total, int64_t first,
                                   int64_t count);

/* Puts the caches before the keys and values. Either may be NULL. */
void leat_attend_to_past(leat_editor *editor, leat_attention_parts *parts, leat_value *past_keys,
                         leat_value *past_values);

/* Bools, as [batch, 1, 1, keys], from a vector of bounds as KeysSeen takes it. */
leat_value *leat_emit_keys_within(leat_editor *editor, leat_value *k, leat_value *bounds);

/* How far each key is ahead of each query, as it broadcasts to the scores. */
leat_value *leat_emit_keys_ahead(leat_editor *editor, const leat_attention_parts *parts);

leat_value *leat_emit_attention(leat_editor *editor, leat_attention_parts *parts);

/* CausalConvWithState, which stands in for attention in some decoders. */
leat_value *leat_expand_causal_conv(leat_editor *editor, const leat_node *node);

/* The rest of ONNX Runtime's Attention, given the product of its input and its weights. The last
 * three may be NULL. */
leat_value *leat_attend_to_projection(leat_editor *editor, const leat_node *node, leat_value *all,
                                      leat_value *mask, leat_value *past, leat_value *score_bias);

#endif
