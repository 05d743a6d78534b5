/* Leat's own operators, which passes put in the place of ONNX's. All are float32. */
#ifndef LEAT_KERNELS_OPS_FUSED_H
#define LEAT_KERNELS_OPS_FUSED_H

#include "kernels/cpu/cpu.h"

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
} leat_epilogue;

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

#endif
