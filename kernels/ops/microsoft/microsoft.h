/* The inputs and outputs of ONNX Runtime's own operators, where they are many. */
#ifndef LEAT_KERNELS_OPS_MICROSOFT_MICROSOFT_H
#define LEAT_KERNELS_OPS_MICROSOFT_MICROSOFT_H

#include "kernels/ops/composite/composite.h"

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

/* DynamicQuantizeMatMul, after its A. */
enum leat_dynamic_matmul_input {
    LEAT_DYNAMIC_B = 1,
    LEAT_DYNAMIC_B_SCALE,
    LEAT_DYNAMIC_B_ZERO,
    LEAT_DYNAMIC_BIAS
};

/* MatMulIntegerToFloat. */
enum leat_to_float_input {
    LEAT_TO_FLOAT_A,
    LEAT_TO_FLOAT_B,
    LEAT_TO_FLOAT_A_SCALE,
    LEAT_TO_FLOAT_B_SCALE,
    LEAT_TO_FLOAT_A_ZERO,
    LEAT_TO_FLOAT_B_ZERO,
    LEAT_TO_FLOAT_BIAS
};

/* QAttention, after the first three of Attention. */
enum leat_qattention_input {
    LEAT_QATTENTION_X_SCALE = LEAT_PROJECTING_BIAS + 1,
    LEAT_QATTENTION_WEIGHT_SCALE,
    LEAT_QATTENTION_MASK,
    LEAT_QATTENTION_X_ZERO,
    LEAT_QATTENTION_WEIGHT_ZERO,
    LEAT_QATTENTION_PAST
};

/* QEmbedLayerNormalization has its tables, scale and bias as bytes. After its mask come a scale
 * for each of those, and then a zero for each. */
enum {
    LEAT_QEMBED_TABLE_COUNT = LEAT_EMBED_MASK - LEAT_EMBED_WORD_TABLE,
    LEAT_QEMBED_SCALES = LEAT_EMBED_MASK + 1,
    LEAT_QEMBED_ZEROS = LEAT_QEMBED_SCALES + LEAT_QEMBED_TABLE_COUNT,
    LEAT_QEMBED_INPUT_COUNT = LEAT_QEMBED_ZEROS + LEAT_QEMBED_TABLE_COUNT
};

/* QGemm, after two operands of three inputs each. */
enum leat_qgemm_input {
    LEAT_QGEMM_C = 6,
    LEAT_QGEMM_Y_SCALE,
    LEAT_QGEMM_Y_ZERO
};

#define LEAT_MICROSOFT(...) .domain = LEAT_MICROSOFT_DOMAIN, LEAT_COMPOSITE(__VA_ARGS__)

#define LEAT_TRANSPOSES LEAT_INT_SETTING("transA", 0), LEAT_INT_SETTING("transB", 0)
#define LEAT_HEAD_SETTINGS                                                                         \
    LEAT_INT_SETTING("num_heads", 0), LEAT_INT_SETTING("unidirectional", 0),                       \
        LEAT_FLOAT_SETTING("scale", 0), LEAT_FLOAT_SETTING("mask_filter_value", -10000)
#define LEAT_PROJECTING_SETTINGS                                                                   \
    LEAT_HEAD_SETTINGS, LEAT_INTS_SETTING("qkv_hidden_sizes"), LEAT_INT_SETTING("do_rotary", 0),   \
        LEAT_INT_SETTING("rotary_embedding_dim", 0),                                               \
        LEAT_INT_SETTING("past_present_share_buffer", 0)

/* The shape rules of EmbedLayerNormalization and of Attention. */
leat_status leat_shape_embed(leat_inference *node);
leat_status leat_shape_projecting(leat_inference *node);

/* How FusedMatMul transposes that operand, which has this rank, before multiplying. */
void leat_fused_matmul_perm(const void *params, size_t input, int rank,
                            int64_t perm[LEAT_MAX_RANK]);

#endif
