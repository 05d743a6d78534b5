/* Attention: softmax(Q K' * scale + bias) V for each head, of float32. ONNX's operator and Leat's
 * FusedAttention, which a pass makes, differ only in how they come by these params. */
#ifndef LEAT_KERNELS_OPS_ATTENTION_ATTENTION_H
#define LEAT_KERNELS_OPS_ATTENTION_ATTENTION_H

#include "kernels/cpu/product.h"
#include "kernels/op.h"

#define LEAT_PREVIEW_DOMAIN "ai.onnx.preview"

/* The last two may be left out, and broadcast to [batch, heads, queries, keys]. Of those, a float32
 * one is a bias, and a bool one selects scores. */
enum leat_attention_input {
    LEAT_ATTENTION_Q,
    LEAT_ATTENTION_K,
    LEAT_ATTENTION_V,
    LEAT_FIRST_MASK,
    LEAT_SECOND_MASK,
    LEAT_ATTENTION_INPUT_COUNT
};

/* ONNX's operator has these after its one mask. The kernel knows nothing of them, of windows, or of
 * types but float32: a node that asks for such things is expanded, like a composite one. */
enum leat_onnx_attention_input {
    LEAT_PAST_KEYS = LEAT_SECOND_MASK,
    LEAT_PAST_VALUES,
    LEAT_KEY_COUNTS,
    LEAT_ONNX_ATTENTION_INPUT_COUNT
};

enum leat_attention_output {
    LEAT_PRESENT_KEYS = 1,
    LEAT_PRESENT_VALUES,
    LEAT_ATTENTION_SCORES,
    LEAT_ATTENTION_OUTPUT_COUNT
};

/* Where that last output is taken. */
enum leat_score_stage {
    LEAT_SCALED_SCORES,
    LEAT_CAPPED_SCORES,
    LEAT_MASKED_SCORES,
    LEAT_SOFTMAX_SCORES,
    LEAT_SCORE_STAGE_COUNT
};

/* An operand is [batch, heads, length, depth], and then this is zeroed; or it is [batch, length,
 * width], and its heads lie side by side from column `offset` on. */
typedef struct leat_heads {
    int64_t count, offset;
    int64_t depth; /* 0 if they fill the width */
} leat_heads;

/* What a row of weights is when the softmax has no answer. */
typedef enum leat_row_guard {
    LEAT_KEEP_NAN,
    LEAT_ZERO_FOR_NAN,
    LEAT_ZERO_IF_ALL_MASKED,
} leat_row_guard;

typedef struct leat_attention_params {
    leat_heads heads[LEAT_FIRST_MASK];
    bool has_scale; /* otherwise it is 1 / sqrt(depth) */
    float scale;
    float softcap; /* or 0 */
    bool is_causal;
    leat_row_guard guard;

    /* A score that is not selected becomes `fill`. */
    float fill;
    bool fills_where_true, fills_before_bias;

    bool is_fused; /* the output is [batch, queries, heads, depth]; otherwise it is like the queries
                    */
    bool broadcasts_keys; /* a mask may have one key for all; otherwise it hides those it lacks */

    const leat_product_kernels
        *lowered; /* for its two products; or NULL. It is for a pass to set */
} leat_attention_params;

/* For a shape rule: that input's last axis is so many heads side by side, each of `*depth`. */
leat_status leat_expect_heads(leat_inference *node, size_t input, int64_t count, leat_dim *depth);

/* The steps of leat_op that compute. */
void leat_attention_choose(const leat_call *call, leat_choice *choice);
size_t leat_attention_tiles(const leat_call *call, int phase);
leat_status leat_attention_run(const leat_call *call, const leat_work *work);

#endif
