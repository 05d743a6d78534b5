/* What a product asks of a set's multipliers: see dots.h and pairs.h, one of which answers. */
#ifndef LEAT_KERNELS_CPU_BYTES_TILE_H
#define LEAT_KERNELS_CPU_BYTES_TILE_H

#include "kernels/cpu/bytes/lanes.h"

enum {
    PANEL_STEP_BYTES = TILE_COLUMNS * LEAT_STEP_BYTES
};

typedef struct byte_tile {
    const uint8_t *a;
    size_t a_stride, steps;
    const void *b;
    size_t vectors; /* those of the panel that have columns */

    /* How far the next panel has been fetched, and the bytes to go on by for each step. */
    uintptr_t next_b;
    size_t next_b_step;

    words (*sums)[TILE_VECTORS]; /* receives them, row by row */
} byte_tile;

#define FOR_EACH_WORDS(r, rows, v, vectors)                                                        \
    UNROLLED for (size_t r = 0; (r) < (rows); (r)++)                                               \
        UNROLLED for (size_t v = 0; (v) < (vectors); (v)++)

#endif
