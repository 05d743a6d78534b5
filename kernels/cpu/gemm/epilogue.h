/* The start and the end of a tile whose results are float32. */
#ifndef LEAT_KERNELS_CPU_GEMM_EPILOGUE_H
#define LEAT_KERNELS_CPU_GEMM_EPILOGUE_H

#include "kernels/cpu/activation.h"
#include "kernels/cpu/gemm/tile.h"

/* Rows of floats that a tile's sums are added to. */
typedef struct float_rows {
    const float *first;
    size_t stride;
} float_rows;

INLINE float_rows start_of(const panel *p, size_t row) {
    static const float no_bias[TILE_COLUMNS];
    const leat_gemm_block *block = p->block;
    if (block->resume)
        return (float_rows){corner_of_c(p, row), block->c_stride};
    return (float_rows){block->bias ? block->bias + p->column : no_bias, 0};
}

INLINE vec load_from(float_rows from, tile_shape shape, size_t r, size_t v) {
    return vec_load(from.first + r * from.stride + v * LANES, lanes_of(shape, v));
}

INLINE void store_tile(const tile *t, tile_shape shape, float *c, size_t stride) {
    FOR_EACH_SUM (r, v, shape)
        vec_store(c + r * stride + v * LANES, t->sums[r][v], lanes_of(shape, v));
}

INLINE void finish_tile(tile *t, tile_shape shape, const panel *p, size_t row) {
    const leat_gemm_block *block = p->block;
    const leat_activation activation = block->activation;
    const size_t stride = block->c_stride;
    float *c = corner_of_c(p, row);

    if (block->residual) {
        float_rows residual = {block->residual + row * stride + p->column, stride};
        FOR_EACH_SUM (r, v, shape)
            t->sums[r][v] += load_from(residual, shape, r, v);
    }
    if (activation.kind == LEAT_CLAMP) {
        FOR_EACH_SUM (r, v, shape)
            t->sums[r][v] = vec_clamp(t->sums[r][v], activation.alpha, activation.beta);
    }

    store_tile(t, shape, c, stride);
    activate_stored(activation, c, shape.rows, p->columns, stride);
}

#endif
