/* stretch.h, with a multiplication for each word. */
#ifndef LEAT_KERNELS_CPU_INT16_PLAIN_H
#define LEAT_KERNELS_CPU_INT16_PLAIN_H

#include "kernels/cpu/int16/stretch.h"

enum {
    TILE_HEIGHT = TILE_ROWS,
    TAIL_WORDS = 1
};

INLINE void end_rows(const leat_plain_rows *rows, size_t count) {
    (void)rows, (void)count;
}

INLINE void end_columns(const float *y, size_t count) {
    (void)y, (void)count;
}

INLINE void sum_stretch(tile *t, tile_shape shape, panel *p, const stretch *part) {
    FOR_EACH_SUM (r, v, shape)
        t->sums[r][v] = vec_splat(0);
    size_t done =
        part->is_first ? add_first_steps(t, shape, p, part->row, part->a, part->count) : 0;
    add_steps(t, shape, p, part->a, part->b, done, part->count);
}

#endif
