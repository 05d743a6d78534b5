/* leat_whole_kernels, by the sums of one of plain.h and crossed.h. */
#ifndef LEAT_KERNELS_CPU_INT16_WHOLE_H
#define LEAT_KERNELS_CPU_INT16_WHOLE_H

#include "kernels/cpu/gemm/halves.h"
#include "kernels/cpu/int16/stretch.h"

static void end_whole_rows(const leat_plain_rows *rows) {
    end_rows(rows, rows->depth / WORD_HALVES);
}

static void end_whole_panel(float *y, size_t depth) {
    end_columns(y, depth / WORD_HALVES);
}

INLINE void multiply_whole_tile(panel *p, size_t row, size_t rows) {
    const tile_shape shape = {rows, TILE_VECTORS, LANES};
    stretch part = {.b = p->b, .count = p->block->depth - TAIL_WORDS, .row = row};
    find_runs(p, shape, row, 0, part.a);

    tile t;
    sum_stretch(&t, shape, p, &part);
    store_tile(&t, shape, corner_of_c(p, row), p->block->c_stride);
}

static void multiply_whole(const leat_gemm_block *given) {
    leat_gemm_block block = *given; /* which no store can then be taken to change */
    block.a_runs = NULL;
    block.residual = NULL;
    panel p = panel_at(&block, 0, TILE_HEIGHT);

    size_t row = 0;
    for (; row + TILE_HEIGHT <= block.rows; row += TILE_HEIGHT)
        multiply_whole_tile(&p, row, TILE_HEIGHT);
    UNROLLED
    for (size_t rows = TILE_HEIGHT - 1; rows > 0; rows--)
        if (block.rows - row == rows)
            multiply_whole_tile(&p, row, rows);
}

#endif
