/* A tile's sums, for a set that adds a step's four products to each lane exactly. It has defined
 * `words_dot(a, b, sums)`, and A_OFFSET, which that takes from each byte of `a`. */
#ifndef LEAT_KERNELS_CPU_BYTES_DOTS_H
#define LEAT_KERNELS_CPU_BYTES_DOTS_H

#include "kernels/cpu/bytes/tile.h"

enum {
    BYTE_TILE_ROWS = TILE_ROWS,
    MOST_WEIGHT = INT8_MAX
};

static size_t panel_bytes(size_t steps) {
    return leat_round_up(leat_saturating_mul(steps, PANEL_STEP_BYTES), LEAT_CACHE_LINE);
}

static void pack(const int8_t *plain, size_t steps, void *panel) {
    memcpy(panel, plain, steps * PANEL_STEP_BYTES);
}

static bool is_sound(const void *panel, size_t steps) {
    (void)panel, (void)steps;
    return true; /* it holds only weights */
}

INLINE void sum_vectors(byte_tile *t, size_t rows, size_t vectors) {
    const uint8_t *a = t->a;
    const uint32_t *b = t->b;
    uintptr_t next_b = t->next_b;
    words sums[BYTE_TILE_ROWS][TILE_VECTORS];
    FOR_EACH_WORDS (r, rows, v, vectors)
        sums[r][v] = (words){0};

    UNROLLED_TWICE
    for (size_t step = 0; step < t->steps; step++, a += LEAT_STEP_BYTES, b += TILE_COLUMNS) {
        FOR_EACH_WORDS (r, rows, v, vectors)
            sums[r][v] = words_dot(splat_word(a + r * t->a_stride),
                                   load_words(b + v * LANES, LANES), sums[r][v]);
        prefetch_to_l2(next_b);
        next_b += t->next_b_step;
    }

    t->next_b = next_b;
    FOR_EACH_WORDS (r, rows, v, vectors)
        t->sums[r][v] = sums[r][v];
}

INLINE void sum_rows(byte_tile *t, size_t rows) {
    if (t->vectors > TILE_VECTORS / 2)
        sum_vectors(t, rows, TILE_VECTORS);
    else
        sum_vectors(t, rows, TILE_VECTORS / 2);
}

#endif
