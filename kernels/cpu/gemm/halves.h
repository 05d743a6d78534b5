/* From floats to words that hold two 16-bit halves. A precision defines how a float is rounded, in
 * two functions that each make a vector of words from two of floats:
 *
 *   side_by_side(first, second)  the halves in the order of all the floats
 *   interleaved(low, high)       each word from one lane of both */
#ifndef LEAT_KERNELS_CPU_GEMM_HALVES_H
#define LEAT_KERNELS_CPU_GEMM_HALVES_H

#include "kernels/cpu/vector.h"

enum {
    WORD_HALVES = 2,
    VECTOR_HALVES = WORD_HALVES * LANES
};

/* These two fill up the last word of an odd depth with a zero. */
INLINE void halve_row(const float *x, size_t depth, float factor, float *y) {
    ROLLED
    for (; depth >= VECTOR_HALVES; depth -= VECTOR_HALVES, x += VECTOR_HALVES, y += LANES) {
        vec first = vec_load(x, LANES), second = vec_load(x + LANES, LANES);
        vec_store(y, side_by_side(first * factor, second * factor), LANES);
    }

    if (depth > 0) {
        vec first = vec_load(x, leat_min_size(depth, LANES));
        vec second = depth > LANES ? vec_load(x + LANES, depth - LANES) : vec_splat(0);
        vec_store(y, side_by_side(first * factor, second * factor),
                  leat_divide_up(depth, WORD_HALVES));
    }
}

/* One vector of a panel's columns, of which x has `lanes`. */
INLINE void halve_columns(const float *x, size_t x_stride, size_t lanes, size_t depth, vec factors,
                          float *y) {
    for (size_t k = 0; k < depth; k += WORD_HALVES, y += TILE_COLUMNS) {
        vec low = vec_load(x + k * x_stride, lanes);
        vec high = k + 1 < depth ? vec_load(x + (k + 1) * x_stride, lanes) : vec_splat(0);
        vec_store(y, interleaved(low * factors, high * factors), LANES);
    }
}

/* The vectors of a panel's rows that come after its `count` columns. */
INLINE void clear_columns(size_t count, size_t depth_words, float *y) {
    for (size_t column = leat_round_up(count, LANES); column < TILE_COLUMNS; column += LANES)
        for (size_t k = 0; k < depth_words; k++)
            vec_store(y + k * TILE_COLUMNS + column, vec_splat(0), LANES);
}

#endif
