/* The walk of a product's tiles down one panel of B, which stays in the cache while the rows of A
 * pass it. TILE_HEIGHT and `multiply_tile(p, shape, row)` are defined before this is included. */
#ifndef LEAT_KERNELS_CPU_GEMM_WALK_H
#define LEAT_KERNELS_CPU_GEMM_WALK_H

#include "kernels/cpu/gemm/tile.h"

/* Tiles of one size, from the row `begin` up to `end`. It works on copies, since as far as the
 * compiler knows a vector store may change anything else. A *plain* tile is a whole panel wide, of
 * a matrix, and the first block of its sums. Most are, and a loop that knows so has little to do
 * between one and the next, which counts where the depth is small. */
INLINE void multiply_tiles(panel *given, size_t begin, size_t end, size_t rows, size_t vectors,
                           bool are_plain) {
    leat_gemm_block block = *given->block;
    panel p = *given;
    p.block = &block;
    if (are_plain) {
        block.a_runs = NULL;
        block.taps = 1;
        block.resume = false;
        p.columns = TILE_COLUMNS;
    }

    const tile_shape shape = {rows, vectors, p.columns - (vectors - 1) * LANES};
    for (size_t row = begin; row < end; row += rows)
        multiply_tile(&p, shape, row);
    given->next_b = p.next_b;
}

NOT_INLINE void multiply_plain_tiles(panel *p, size_t end) {
    multiply_tiles(p, 0, end, TILE_HEIGHT, TILE_VECTORS, true);
}

INLINE void multiply_rows(panel *p, size_t begin, size_t end, size_t rows) {
    UNROLLED
    for (size_t vectors = TILE_VECTORS; vectors > 0; vectors--)
        if (leat_divide_up(p->columns, LANES) == vectors)
            multiply_tiles(p, begin, end, rows, vectors, false);
}

NOT_INLINE void multiply_high_tiles(panel *p, size_t end) {
    multiply_rows(p, 0, end, TILE_HEIGHT);
}

NOT_INLINE void multiply_low_tile(panel *p, size_t row, size_t rows) {
    UNROLLED
    for (size_t height = TILE_HEIGHT - 1; height > 0; height--)
        if (rows == height)
            multiply_rows(p, row, row + height, height);
}

/* A tile of few rows waits for B, so the last two tiles share their rows evenly. */
INLINE void multiply_panel(panel *p) {
    const leat_gemm_block *block = p->block;
    size_t left = block->rows % TILE_HEIGHT;
    bool shares = block->rows > TILE_HEIGHT && left > 0 && left + 1 < TILE_HEIGHT;
    left += shares ? TILE_HEIGHT : 0;

    size_t row = block->rows - left;
    if (row > 0 && !block->a_runs && !block->resume && p->columns == TILE_COLUMNS)
        multiply_plain_tiles(p, row);
    else if (row > 0)
        multiply_high_tiles(p, row);

    size_t upper = shares ? left / 2 : 0;
    if (upper > 0)
        multiply_low_tile(p, row, upper);
    if (left > 0)
        multiply_low_tile(p, row + upper, left - upper);
}

#endif
