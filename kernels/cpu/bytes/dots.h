/* A tile's sums, for a set whose `vec_dot` adds a word's four products to each lane exactly. It has
 * also defined A_OFFSET, which that takes from each byte of `a`. */
#ifndef LEAT_KERNELS_CPU_BYTES_DOTS_H
#define LEAT_KERNELS_CPU_BYTES_DOTS_H

#include "kernels/cpu/bytes/fields.h"
#include "kernels/cpu/gemm/steps.h"

enum {
    TILE_HEIGHT = TILE_ROWS,
    MOST_WEIGHT = INT8_MAX
};

static void pack(const float *x, size_t x_stride, size_t count, size_t depth, float *packed) {
    (void)x_stride, (void)count;
    memcpy(packed, x, leat_round_up(depth, LEAT_WORD_BYTES) * TILE_COLUMNS);
}

INLINE void add_products(tile *t, tile_shape shape, panel *p, size_t row) {
    const size_t depth = p->block->depth;
    for (size_t tap = 0; tap < p->block->taps; tap++) {
        const float *b = p->b + tap * depth * TILE_COLUMNS;
        const char *a[TILE_ROWS];
        find_runs(p, shape, row, tap, a);

        size_t k = tap == 0 && p->block->c ? add_first_steps(t, shape, p, row, a, depth) : 0;
        add_steps(t, shape, p, a, b, k, depth);
    }
}

/* For bytes/blocks.h. */
INLINE vec add_word(vec sums, words weights, const char *a, size_t bits) {
    UNROLLED
    for (size_t i = 0; i < CHAR_BIT / bits; i++)
        sums = vec_dot((vec)field_of(weights, bits, i), splat_word(a, i), sums);
    return sums;
}

static double peak(size_t rounds) {
    return peak_of(rounds, LEAT_WORD_BYTES);
}

#define PANEL_TRAITS .pack = pack, .peak = peak

#endif
