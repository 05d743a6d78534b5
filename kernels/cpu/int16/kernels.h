/* The product of 16-bit integers. The sums of a stretch are exact. They are then scaled, and added
 * to the floats in C. A set defines `vec_dot`, on int32 sums, and `side_by_side` for halves.h. */
#ifndef LEAT_KERNELS_CPU_INT16_KERNELS_H
#define LEAT_KERNELS_CPU_INT16_KERNELS_H

#include "kernels/cpu/gemm/epilogue.h"
#include "kernels/cpu/tables.h"
#include "kernels/cpu/words.h"

/* Adding ROUNDER leaves the nearest whole number in the low bits. */
INLINE vec interleaved(vec low, vec high) {
    return (vec)(((words)(low + ROUNDER) & UINT16_MAX) | (words)(high + ROUNDER) << 16);
}

#include "kernels/cpu/int16/scales.h"

enum {
    STRETCH_WORDS = LEAT_STRETCH_DEPTH / WORD_HALVES,

    /* Below these, scaling the sums or the rows costs as much as the integers save. */
    LEAST_DEPTH = 48,
    LEAST_COLUMNS = 48
};

/* The scales are the word `k`. Their own product could underflow where the result does not. */
INLINE void scale_sums(tile *t, tile_shape shape, const char *const *a, const float *b, size_t k,
                       addend so_far) {
    FOR_EACH_SUM (r, v, shape) {
        vec of_column = vec_load(b + k * TILE_COLUMNS + v * LANES, LANES);
        t->sums[r][v] = to_floats((words)t->sums[r][v]) * of_column * splat_word(a[r], k) +
                        load_addend(so_far, shape, r, v);
    }
}

INLINE void multiply_tile(panel *p, tile_shape shape, size_t row) {
    const leat_gemm_block *block = p->block;
    float *c = corner_of_c(p, row);
    addend so_far = start_of(p, row);
    const float *b = p->b;
    const char *a[TILE_ROWS];
    tile t;

    for (size_t tap = 0, k = 0;;) {
        size_t end = leat_min_size(k + STRETCH_WORDS, block->depth - 1);
        clear_tile(&t, shape);
        find_runs(p, shape, row, tap, a);
        if (tap == 0 && k == 0)
            k = add_first_steps(&t, shape, p, row, a, end);
        add_steps(&t, shape, p, a, b, k, end);
        scale_sums(&t, shape, a, b, end, so_far);

        k = end + 1 < block->depth ? end + 1 : 0;
        if (k == 0 && ++tap == block->taps)
            break;
        b += k == 0 ? block->depth * TILE_COLUMNS : 0;
        store_tile(&t, shape, c, block->c_stride);
        so_far = (addend){c, block->c_stride};
    }
    finish_tile(&t, shape, p, row);
}

#include "kernels/cpu/gemm/walk.h"

/* The depth is not 0. */
static void multiply(const leat_gemm_block *block) {
    for (size_t column = 0; block->rows > 0 && column < block->columns; column += TILE_COLUMNS) {
        panel p = panel_at(block, column, TILE_HEIGHT);
        multiply_panel(&p);
    }
}

static double peak(size_t rounds) {
    return peak_of(rounds, WORD_HALVES);
}

#define INT16_KERNELS(set_name)                                                                    \
    {                                                                                              \
        .name = "int16-" set_name, .tile_rows = TILE_HEIGHT, .panel_columns = TILE_COLUMNS,        \
        .word_elements = WORD_HALVES, .has_scales = true, .least_depth = LEAST_DEPTH,              \
        .least_columns = LEAST_COLUMNS, .pack = pack, .prepare = prepare, .multiply = multiply,    \
        .peak = peak,                                                                              \
    }

#endif
