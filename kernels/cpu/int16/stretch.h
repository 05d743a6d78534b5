/* A stretch of a tile's sums. One of plain.h and crossed.h computes them, and defines:
 *
 *   TILE_HEIGHT
 *   TAIL_WORDS                      that follow a stretch, of which its scale is the first
 *   end_rows(rows, count)           these write the rest of them, after `count` words
 *   end_columns(y, count)           likewise, for a panel
 *   sum_stretch(t, shape, p, part) */
#ifndef LEAT_KERNELS_CPU_INT16_STRETCH_H
#define LEAT_KERNELS_CPU_INT16_STRETCH_H

#include "kernels/cpu/gemm/epilogue.h"
#include "kernels/cpu/gemm/steps.h"
#include "kernels/cpu/words.h"

typedef struct stretch {
    const char *a[TILE_ROWS];
    const float *b;
    size_t count; /* of words, before the tail */
    size_t row;
    bool is_first; /* of the tile's, so that C is fetched meanwhile */
} stretch;

#endif
