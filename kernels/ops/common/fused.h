/* Leat's own operators, which passes put in the place of ONNX's. They are float32 unless it
 * is said otherwise; those for bytes are in integer/integer.h. */
#ifndef LEAT_KERNELS_OPS_COMMON_FUSED_H
#define LEAT_KERNELS_OPS_COMMON_FUSED_H

#include "kernels/cpu/bytes.h"

/* Dense and ChannelsLastConv compute activation(product(x, weights) * scale + bias + residual).
 * Weights, scale and bias are packed; scale and bias are vectors with an element for each output
 * channel; the residual has the output's shape. All but the first two may be left out. */
enum leat_product_input {
    LEAT_PRODUCT_X,
    LEAT_PRODUCT_WEIGHTS,
    LEAT_PRODUCT_BIAS,
    LEAT_PRODUCT_SCALE,
    LEAT_PRODUCT_RESIDUAL,
    LEAT_PRODUCT_INPUT_COUNT,
};

/* The params of both start with this, which `configure` leaves zeroed for a pass to set. */
typedef struct leat_epilogue {
    leat_activation activation;

    /* Or NULL. With the first, x is the words of a Narrow, and the weights are packed to suit. With
     * the second the result is, as if a Narrow followed; there is then one group, and no residual.
     */
    const leat_product_kernels *lowered, *narrows;

    /* Of a product of bytes: see leat_byte_output. The sum is for a residual of bytes. */
    leat_dtype result;
    leat_quantization result_quantization;
    leat_byte_sum sum;
} leat_epilogue;

/* Narrow: float32 to int32 words, as rows of A for a product at a lower precision. Its last axis
 * has `depth` floats for each group.
 *
 * NarrowedNorm: LayerNormalization or RMSNormalization over the last axis, whose scale and bias are
 * vectors. Output 1 is a Narrow of output 0. */
typedef struct leat_narrowing {
    const leat_product_kernels *kernels;
    size_t groups, depth;
} leat_narrowing;

#define LEAT_USUAL_EPSILON 1e-5F /* of a norm that names none */

typedef struct leat_narrowed_norm {
    leat_narrowing narrowing;
    float epsilon;
    bool is_rms;
} leat_narrowed_norm;

/* Dense: x is [..., K], of rank 1 or more, and the weights are [K, N], or [N, K] with the attribute
 * transB.
 *
 * ChannelsLastConv: the attributes and weights of Conv, with x and the output as [N, spatial...,
 * C], for one to three spatial axes.
 *
 * ChannelsLastMaxPool (without indices), ChannelsLastAveragePool, ChannelsLastGlobalAveragePool and
 * ChannelsLastGlobalMaxPool: likewise, with the attributes of the newest opset. */
enum {
    LEAT_MAX_TUNED_SPATIAL_AXES = 3
};

/* JoinedDense: several Dense of one x, with their results side by side. After x, each has its
 * weights, bias and scale. All are laid out alike, and have columns that fill whole panels. */
enum {
    LEAT_JOINED_PART_INPUTS = 3,
    LEAT_MOST_JOINED_PARTS = 8
};

/* ExpandedDepthwise: a depthwise ChannelsLastConv, without a residual, of a pointwise one whose
 * result is never stored whole. It has the inputs of the first, and then these of the second. */
enum {
    LEAT_EXPANSION_WEIGHTS = LEAT_PRODUCT_INPUT_COUNT,
    LEAT_EXPANSION_BIAS,
    LEAT_EXPANSION_SCALE,
    LEAT_EXPANSION_INPUT_COUNT
};

/* OverlapAdd: a depthwise ConvTranspose in channels last, with the inputs and epilogue of
 * ChannelsLastConv. With `has_patches` in its params, each tap has channels of its own in x, which
 * come as [group][tap][channel]: after a pointwise convolution, that makes any ConvTranspose. */

/* Chain: element-wise steps, each on the result of the last, which start from input 0. Every other
 * input has the shape of the output's last axes, or one element. */
enum {
    LEAT_MOST_LINKS = 8
};

typedef struct leat_link {
    size_t operand; /* an input; 0 for an activation */
    leat_arithmetic operation;
    bool is_reversed; /* the operand comes first */
    leat_activation activation;
} leat_link;

typedef struct leat_chain {
    leat_link links[LEAT_MOST_LINKS];
    size_t count;
} leat_chain;

#endif
