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

/* Fetches a tile's C and residual, one vector at a time. */
typedef struct tile_fetch {
    uintptr_t c, to_residual;
    size_t to_next_row;
} tile_fetch;

INLINE tile_fetch fetch_of(const panel *p, tile_shape shape, size_t row) {
    const leat_gemm_block *block = p->block;
    return (tile_fetch){(uintptr_t)corner_of_c(p, row),
                        block->residual ? (uintptr_t)block->residual - (uintptr_t)block->c : 0,
                        block->c_stride * sizeof(float) - (shape.vectors - 1) * sizeof(vec)};
}

INLINE void fetch_vector(tile_fetch *fetch, tile_shape shape, size_t index) {
    prefetch_to_l1(fetch->c);
    prefetch_to_l1(fetch->c + fetch->to_residual);
    fetch->c += (index + 1) % shape.vectors ? sizeof(vec) : fetch->to_next_row;
}

/* The first steps each fetch a vector. Returns their count, which is at most `depth`. */
INLINE size_t add_first_steps(tile *t, tile_shape shape, const panel *p, size_t row,
                              const char *const *a, size_t depth) {
    size_t count = shape.rows * shape.vectors;
    if (depth < count)
        return 0;

    tile_fetch fetch = fetch_of(p, shape, row);
    ROLLED
    for (size_t k = 0; k < count; k++) {
        fetch_vector(&fetch, shape, k);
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
