/* The start and the end of a tile whose results are float32. */
#ifndef LEAT_KERNELS_CPU_GEMM_EPILOGUE_H
#define LEAT_KERNELS_CPU_GEMM_EPILOGUE_H

#include "kernels/cpu/activation.h"
#include "kernels/cpu/gemm/steps.h"

/* Rows of floats that a tile's sums are added to. */
typedef struct addend {
    const float *first;
    size_t stride;
} addend;

INLINE float *corner_of_c(const panel *p, size_t row) {
    return p->block->c + row * p->block->c_stride + p->column;
}

INLINE addend start_of(const panel *p, size_t row) {
    static const float no_bias[TILE_COLUMNS];
    const leat_gemm_block *block = p->block;
    if (block->resume)
        return (addend){corner_of_c(p, row), block->c_stride};
    return (addend){block->bias ? block->bias + p->column : no_bias, 0};
}

INLINE vec load_addend(addend from, tile_shape shape, size_t r, size_t v) {
    return vec_load(from.first + r * from.stride + v * LANES, lanes_of(shape, v));
}

/* The first steps each fetch one vector of the tile's C and residual. Returns their count, which is
 * at most `depth`. */
INLINE size_t add_first_steps(tile *t, tile_shape shape, const panel *p, size_t row,
                              const char *const *a, size_t depth) {
    const leat_gemm_block *block = p->block;
    size_t count = shape.rows * shape.vectors;
    if (depth < count)
        return 0;

    uintptr_t c = (uintptr_t)corner_of_c(p, row);
    uintptr_t to_residual = block->residual ? (uintptr_t)block->residual - (uintptr_t)block->c : 0;
    size_t to_next_row = block->c_stride * sizeof(float) - (shape.vectors - 1) * sizeof(vec);

    ROLLED
    for (size_t k = 0; k < count; k++) {
        prefetch_to_l1(c);
        prefetch_to_l1(c + to_residual);
        c += (k + 1) % shape.vectors ? sizeof(vec) : to_next_row;
        add_step(t, shape, a, p->b, k);
    }
    return count;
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
        addend residual = {block->residual + row * stride + p->column, stride};
        FOR_EACH_SUM (r, v, shape)
            t->sums[r][v] += load_addend(residual, shape, r, v);
    }
    if (activation.kind == LEAT_CLAMP) {
        FOR_EACH_SUM (r, v, shape)
            t->sums[r][v] = vec_clamp(t->sums[r][v], activation.alpha, activation.beta);
    }

    store_tile(t, shape, c, stride);
    activate_stored(activation, c, shape.rows, p->columns, stride);
}

#endif
