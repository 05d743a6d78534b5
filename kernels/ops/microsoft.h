/* The inputs and outputs of ONNX Runtime's own operators, where they are many. */
#ifndef LEAT_KERNELS_OPS_MICROSOFT_H
#define LEAT_KERNELS_OPS_MICROSOFT_H

#include "kernels/ops/composite.h"

#define LEAT_MICROSOFT_DOMAIN "com.microsoft"

/* Attention, which projects its input to queries, keys and values. Its cache has both of those. */
enum leat_projecting_input {
    LEAT_PROJECTING_X,
    LEAT_PROJECTING_WEIGHTS,
    LEAT_PROJECTING_BIAS,
    LEAT_PROJECTING_MASK,
    LEAT_PROJECTING_PAST,
    LEAT_PROJECTING_SCORE_BIAS,
    LEAT_PROJECTING_INPUT_COUNT
};

/* MultiHeadAttention, after its queries, keys and values. */
enum leat_multi_head_input {
    LEAT_MULTI_HEAD_BIAS = 3,
    LEAT_MULTI_HEAD_MASK,
    LEAT_MULTI_HEAD_SCORE_BIAS,
    LEAT_MULTI_HEAD_PAST_KEYS,
    LEAT_MULTI_HEAD_PAST_VALUES,
    LEAT_MULTI_HEAD_INPUT_COUNT
};

enum leat_embed_input {
    LEAT_EMBED_WORDS,
    LEAT_EMBED_SEGMENTS,
    LEAT_EMBED_WORD_TABLE,
    LEAT_EMBED_POSITION_TABLE,
    LEAT_EMBED_SEGMENT_TABLE,
    LEAT_EMBED_SCALE,
    LEAT_EMBED_BIAS,
    LEAT_EMBED_MASK,
    LEAT_EMBED_POSITIONS,
    LEAT_EMBED_INPUT_COUNT
};

enum leat_skip_norm_output {
    LEAT_SKIP_MEAN = 1,
    LEAT_SKIP_INVERSE_DEVIATION,
    LEAT_SKIP_SUM,
    LEAT_SKIP_OUTPUT_COUNT
};

/* How FusedMatMul transposes that operand, which has this rank, before multiplying. */
void leat_fused_matmul_perm(const void *params, size_t input, int rank,
                            int64_t perm[LEAT_MAX_RANK]);

#endif
