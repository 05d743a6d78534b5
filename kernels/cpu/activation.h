/* Activations, for the kernels that apply one to what they have computed. */
#ifndef LEAT_KERNELS_CPU_ACTIVATION_H
#define LEAT_KERNELS_CPU_ACTIVATION_H

#include "kernels/cpu/functions.h"

#include <math.h>

/* The activation if it is a clamp, and otherwise one to the infinities. */
INLINE leat_activation clamp_of(leat_activation activation) {
    return activation.kind == LEAT_CLAMP ? activation
                                         : (leat_activation){LEAT_CLAMP, -INFINITY, INFINITY};
}

INLINE vec hard_sigmoid(vec x, float alpha, float beta) {
    return vec_clamp(x * alpha + beta, 0, 1);
}

INLINE vec activated(leat_activation_kind kind, float alpha, float beta, vec x) {
    switch (kind) {
    case LEAT_IDENTITY:
        break;
    case LEAT_CLAMP:
        return vec_clamp(x, alpha, beta);
    case LEAT_LEAKY_RELU:
        return vec_if_less(x, vec_splat(0), x * alpha, x);
    case LEAT_HARD_SIGMOID:
        return hard_sigmoid(x, alpha, beta);
    case LEAT_HARD_SWISH:
        return x * hard_sigmoid(x, alpha, beta);
    case LEAT_SIGMOID:
        return vec_sigmoid(x);
    case LEAT_SWISH:
        return x * vec_sigmoid(x * alpha);
    case LEAT_TANH:
        return vec_tanh(x);
    case LEAT_GELU:
        return vec_gelu(x);
    case LEAT_GELU_TANH:
        return vec_gelu_tanh(x);
    case LEAT_EXP:
        return vec_exp(x);
    case LEAT_ERF:
        return vec_erf(x);
    case LEAT_SELU:
        return vec_if_less(x, vec_splat(0), vec_expm1(vec_min(vec_splat(0), x)) * alpha, x) * beta;
    case LEAT_SOFTPLUS:
        return vec_softplus(x);
    }
    return x;
}

/* Rows of x, and the rows of y that they map to; both are `stride` apart. */
typedef struct patch {
    const float *x;
    float *y;
    size_t rows, columns, stride;
} patch;

INLINE void activate_as(leat_activation_kind kind, leat_activation activation, patch area) {
    const float alpha = activation.alpha, beta = activation.beta;
    for (size_t row = 0; row < area.rows; row++) {
        const float *x = area.x + row * area.stride;
        float *y = area.y + row * area.stride;
        FOR_EACH_VECTOR(
            i, lanes, area.columns,
            vec_store(y + i, activated(kind, alpha, beta, vec_load(x + i, lanes)), lanes));
    }
}

/* `rows` and `vectors` are constants, and only a lone vector has fewer than all lanes. */
INLINE void gelu_down(const float *x, float *y, size_t stride, size_t rows, size_t vectors,
                      size_t lanes) {
    vec values[BUNCH];
    FOR_EACH_OF (i, rows * vectors)
        values[i] = vec_load(x + i / vectors * stride + i % vectors * LANES, lanes);
    gelu_each(values, rows * vectors);
    FOR_EACH_OF (i, rows * vectors)
        vec_store(y + i / vectors * stride + i % vectors * LANES, values[i], lanes);
}

INLINE void gelu_bunches(patch *area, size_t rows) {
    const size_t vectors = rows * 2 <= BUNCH ? 2 : 1, width = vectors * LANES;
    for (; area->rows >= rows; area->rows -= rows) {
        size_t done = 0;
        for (; done + width <= area->columns; done += width)
            gelu_down(area->x + done, area->y + done, area->stride, rows, vectors, LANES);
        for (; done < area->columns; done += LANES)
            gelu_down(area->x + done, area->y + done, area->stride, rows, 1,
                      leat_min_size(LANES, area->columns - done));
        area->x += rows * area->stride;
        area->y += rows * area->stride;
    }
}

/* Nearly every tile of a product has one of these heights. */
NOT_INLINE void activate_gelu(const float *x, float *y, size_t rows, size_t columns,
                              size_t stride) {
    patch area = {x, y, rows, columns, stride};
    gelu_bunches(&area, TILE_ROWS);
    gelu_bunches(&area, TILE_ROWS - 1);
    gelu_bunches(&area, TILE_ROWS - 2);
    activate_as(LEAT_GELU, (leat_activation){0}, area);
}

/* A loop for each kind. */
NOT_INLINE void activate_patch(leat_activation activation, const patch *area) {
    switch (activation.kind) {
    case LEAT_IDENTITY:
        activate_as(LEAT_IDENTITY, activation, *area);
        break;
    case LEAT_CLAMP:
        activate_as(LEAT_CLAMP, activation, *area);
        break;
    case LEAT_LEAKY_RELU:
        activate_as(LEAT_LEAKY_RELU, activation, *area);
        break;
    case LEAT_HARD_SIGMOID:
        activate_as(LEAT_HARD_SIGMOID, activation, *area);
        break;
    case LEAT_HARD_SWISH:
        activate_as(LEAT_HARD_SWISH, activation, *area);
        break;
    case LEAT_SIGMOID:
        activate_as(LEAT_SIGMOID, activation, *area);
        break;
    case LEAT_SWISH:
        activate_as(LEAT_SWISH, activation, *area);
        break;
    case LEAT_TANH:
        activate_as(LEAT_TANH, activation, *area);
        break;
    case LEAT_GELU:
        activate_gelu(area->x, area->y, area->rows, area->columns, area->stride);
        break;
    case LEAT_GELU_TANH:
        activate_as(LEAT_GELU_TANH, activation, *area);
        break;
    case LEAT_EXP:
        activate_as(LEAT_EXP, activation, *area);
        break;
    case LEAT_ERF:
        activate_as(LEAT_ERF, activation, *area);
        break;
    case LEAT_SELU:
        activate_as(LEAT_SELU, activation, *area);
        break;
    case LEAT_SOFTPLUS:
        activate_as(LEAT_SOFTPLUS, activation, *area);
        break;
    }
}

/* For Exp, Sigmoid and Softplus after a product that flushes denormals. They make such numbers of
 * ordinary sums, and a logarithm or a division may follow. */
NOT_INLINE void activate_unflushed(leat_activation activation, const patch *area) {
    bool flushed = leat_flush_denormals(false);
    activate_patch(activation, area);
    leat_flush_denormals(flushed);
}

/* A fused activation has two steps, so that no kernel needs a copy of every function: a clamp is
 * applied in registers, and anything else to the stored results while they are in the L1 cache. */
INLINE void activate_stored(leat_activation activation, float *y, size_t rows, size_t columns,
                            size_t stride) {
    if (activation.kind == LEAT_IDENTITY || activation.kind == LEAT_CLAMP)
        return;

    const patch area = {y, y, rows, columns, stride};
    if (activation.kind == LEAT_GELU)
        activate_gelu(y, y, rows, columns, stride);
    else if (activation.kind == LEAT_EXP || activation.kind == LEAT_SIGMOID ||
             activation.kind == LEAT_SOFTPLUS)
        activate_unflushed(activation, &area);
    else
        activate_patch(activation, &area);
}

#endif
