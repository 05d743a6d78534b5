/* The product of bytes. Each panel of B stays in the cache while the rows of A pass it, and the
 * next is fetched meanwhile. One of dots.h and pairs.h is included before this. */
#ifndef LEAT_KERNELS_CPU_BYTES_PRODUCT_H
#define LEAT_KERNELS_CPU_BYTES_PRODUCT_H

#include "kernels/cpu/bytes/finish.h"
#include "kernels/cpu/bytes/tile.h"

enum {
    FASTEST_FETCH_BYTES = 32 /* for each step, as in gemm.h */
};

_Static_assert(STRIP_ROWS % BYTE_TILE_ROWS == 0, "a strip is of whole tiles");

NOT_INLINE void sum_tile(byte_tile *t, size_t rows) {
    UNROLLED
    for (size_t height = BYTE_TILE_ROWS; height > 0; height--)
        if (rows == height)
            sum_rows(t, height);
}

static uint32_t total_of(const uint8_t *a, size_t depth) {
    uint32_t total = 0;
#pragma omp simd reduction(+ : total)
    for (size_t k = 0; k < depth; k++)
        total += a[k];
    return total - (uint32_t)depth * A_OFFSET;
}

static void find_row_terms(const leat_byte_block *block, row_terms *terms) {
    for (size_t r = 0; r < block->rows; r++) {
        leat_terms given = block->a_terms[r * block->a_terms_stride];
        terms[r] = (row_terms){
            .zero = (uint32_t)given.zero - A_OFFSET,
            .total = block->b_zeros ? total_of(block->a + r * block->a_stride, block->depth) : 0,
            .scale = given.scale,
        };
    }
}

INLINE void sum_strip(const leat_byte_block *block, byte_tile *t, strip *s) {
    for (size_t r = 0; r < s->rows; r += BYTE_TILE_ROWS) {
        size_t rows = leat_min_size(BYTE_TILE_ROWS, s->rows - r);
        t->a = block->a + (s->row + r) * block->a_stride;
        t->sums = s->sums + r;
        sum_tile(t, rows);
    }
}

static void multiply(const leat_byte_block *block) {
    if (block->rows == 0)
        return;
    row_terms terms[LEAT_MOST_BYTE_ROWS];
    find_row_terms(block, terms);

    /* Paced so that the next panel has arrived a little before this one's last tile ends. */
    size_t pace = PANEL_STEP_BYTES / leat_divide_up(block->rows, BYTE_TILE_ROWS) + 1;
    byte_tile t = {.a_stride = block->a_stride,
                   .steps = leat_divide_up(block->depth, LEAT_STEP_BYTES),
                   .b = block->b,
                   .next_b_step = leat_min_size(pace, FASTEST_FETCH_BYTES)};
    const size_t b_stride = panel_bytes(t.steps);

    strip s;
    s.ends = bounds_of(&block->output);
    for (s.column = 0; s.column < block->columns; s.column += TILE_COLUMNS) {
        s.columns = leat_min_size(TILE_COLUMNS, block->columns - s.column);
        s.zeros = block->b_zeros ? block->b_zeros + s.column : NULL;
        s.totals = block->b_totals + s.column;
        t.vectors = leat_divide_up(s.columns, LANES);
        t.next_b = (uintptr_t)t.b + b_stride;

        for (s.row = 0; s.row < block->rows; s.row += STRIP_ROWS) {
            s.rows = leat_min_size(STRIP_ROWS, block->rows - s.row);
            s.terms = terms + s.row;
            sum_strip(block, &t, &s);
            finish_strip(&s, &block->output);
        }
        t.b = (const char *)t.b + b_stride;
    }
}

#endif
