/* Filling the panels of a product's B. */
#ifndef LEAT_KERNELS_CPU_PANELS_H
#define LEAT_KERNELS_CPU_PANELS_H

#include "kernels/cpu/vector.h"

#include <string.h>

enum {
    QUAD = 4
};

typedef float quad __attribute__((vector_size(QUAD * sizeof(float))));

INLINE void turn_quads(const float *x, size_t x_stride, float *packed) {
    quad rows[QUAD];
    UNROLLED
    for (size_t i = 0; i < QUAD; i++)
        memcpy(&rows[i], x + i * x_stride, sizeof(quad));

    UNROLLED
    for (size_t half = 0; half < QUAD; half += 2) {
        quad top = {rows[0][half], rows[1][half], rows[0][half + 1], rows[1][half + 1]};
        quad bottom = {rows[2][half], rows[3][half], rows[2][half + 1], rows[3][half + 1]};
        quad first = {top[0], top[1], bottom[0], bottom[1]};
        quad second = {top[2], top[3], bottom[2], bottom[3]};
        memcpy(packed + half * TILE_COLUMNS, &first, sizeof first);
        memcpy(packed + (half + 1) * TILE_COLUMNS, &second, sizeof second);
    }
}

/* Four rows by four steps of the depth at a time, which every set can turn in its registers. */
static void pack_columns(const float *x, size_t x_stride, size_t count, size_t depth,
                         float *packed) {
    size_t turned_count = count / QUAD * QUAD, turned_depth = depth / QUAD * QUAD;
    if (count < TILE_COLUMNS)
        memset(packed, 0, depth * TILE_COLUMNS * sizeof *packed);

    for (size_t column = 0; column < turned_count; column += QUAD)
        for (size_t k = 0; k < turned_depth; k += QUAD)
            turn_quads(x + column * x_stride + k, x_stride, packed + k * TILE_COLUMNS + column);

    for (size_t column = 0; column < count; column++)
        for (size_t k = column < turned_count ? turned_depth : 0; k < depth; k++)
            packed[k * TILE_COLUMNS + column] = x[column * x_stride + k];
}

static void pack_rows(const float *x, size_t x_stride, size_t count, size_t depth, float *packed) {
    if (count < TILE_COLUMNS)
        memset(packed, 0, depth * TILE_COLUMNS * sizeof *packed);
    for (size_t k = 0; k < depth; k++, x += x_stride, packed += TILE_COLUMNS)
        FOR_EACH_VECTOR(i, lanes, count, vec_store(packed + i, vec_load(x + i, lanes), lanes));
}

#endif
