/* The product of words whose `vec_dot` sums in float32. */
#ifndef LEAT_KERNELS_CPU_GEMM_FLOATS_H
#define LEAT_KERNELS_CPU_GEMM_FLOATS_H

#include "kernels/cpu/gemm/epilogue.h"
#include "kernels/cpu/gemm/steps.h"

enum {
    TILE_HEIGHT = TILE_ROWS,
    LONE_ROW_PANELS = 4,
    LONE_ROW_COLUMNS = LONE_ROW_PANELS * TILE_COLUMNS
};

INLINE void multiply_tile(panel *p, tile_shape shape, size_t row) {
    const size_t depth = p->block->depth;
    const float_rows start = start_of(p, row);
    tile t;
    FOR_EACH_SUM (r, v, shape)
        t.sums[r][v] = load_from(start, shape, r, v);

    for (size_t tap = 0; tap < p->block->taps; tap++) {
        const char *a[TILE_ROWS];
        find_runs(p, shape, row, tap, a);
        size_t done = tap == 0 ? add_first_steps(&t, shape, p, row, a, depth) : 0;
        add_steps(&t, shape, p, a, p->b + tap * depth * TILE_COLUMNS, done, depth);
    }
    finish_tile(&t, shape, p, row);
}

#include "kernels/cpu/gemm/walk.h"

/* One row has too few sums in a panel to keep the multipliers busy, so it takes several at once. */
static void multiply_lone_row(const leat_gemm_block *block, size_t column) {
    const tile_shape shape = {LONE_ROW_PANELS, TILE_VECTORS, LANES}; /* a panel for each row */
    const float *b = block->b + column / TILE_COLUMNS * block->panel_stride;
    tile t;
    FOR_EACH_SUM (r, v, shape)
        t.sums[r][v] = vec_load(block->bias + column + r * TILE_COLUMNS + v * LANES, LANES);

    for (size_t k = 0; k < block->depth; k++, b += TILE_COLUMNS) {
        FOR_EACH_SUM (r, v, shape)
            t.sums[r][v] =
                vec_dot(splat_word(block->a, k),
                        vec_load(b + r * block->panel_stride + v * LANES, LANES), t.sums[r][v]);
    }

    leat_gemm_block stacked = *block;
    stacked.c_stride = TILE_COLUMNS;
    finish_tile(&t, shape, &(panel){&stacked, .column = column, .columns = TILE_COLUMNS}, 0);
}

static void multiply(const leat_gemm_block *block) {
    size_t column = 0;
    if (block->rows == 1 && block->bias && !block->a_runs && !block->resume)
        for (; column + LONE_ROW_COLUMNS <= block->columns; column += LONE_ROW_COLUMNS)
            multiply_lone_row(block, column);

    for (; block->rows > 0 && column < block->columns; column += TILE_COLUMNS) {
        panel p = panel_at(block, column, TILE_HEIGHT);
        multiply_panel(&p);
    }
}

#endif
