/* Filling the panels of a product's B. */
#ifndef LEAT_KERNELS_CPU_FLOAT32_PANELS_H
#define LEAT_KERNELS_CPU_FLOAT32_PANELS_H

#include "kernels/cpu/across.h"

#include <string.h>

/* Up to LANES rows of x, by up to LANES steps of the depth. */
INLINE void turn_square(const float *x, size_t x_stride, size_t rows, size_t steps, float *packed) {
    vec square[LANES];
    UNROLLED
    for (size_t i = 0; i < LANES; i++)
        square[i] = i < rows ? vec_load(x + i * x_stride, steps) : vec_splat(0);

    transpose(square);
    UNROLLED
    for (size_t k = 0; k < LANES; k++)
        if (k < steps)
            vec_store(packed + k * TILE_COLUMNS, square[k], LANES);
}

static void pack_columns(const float *x, size_t x_stride, size_t count, size_t depth,
                         float *packed) {
    if (count < TILE_COLUMNS)
        memset(packed, 0, depth * TILE_COLUMNS * sizeof *packed);
    FOR_EACH_VECTOR(column, rows, count,
                    FOR_EACH_VECTOR(k, steps, depth,
                                    turn_square(x + column * x_stride + k, x_stride, rows, steps,
                                                packed + k * TILE_COLUMNS + column)));
}

static void pack_rows(const float *x, size_t x_stride, size_t count, size_t depth, float *packed) {
    if (count < TILE_COLUMNS)
        memset(packed, 0, depth * TILE_COLUMNS * sizeof *packed);
    for (size_t k = 0; k < depth; k++, x += x_stride, packed += TILE_COLUMNS)
        FOR_EACH_VECTOR(i, lanes, count, vec_store(packed + i, vec_load(x + i, lanes), lanes));
}

#endif
