/* A position in a box, which moves in row-major order. */
#ifndef LEAT_KERNELS_OPS_COMMON_CURSOR_H
#define LEAT_KERNELS_OPS_COMMON_CURSOR_H

#include "kernels/op.h"

enum {
    LEAT_MAX_BOX_RANK = 2 * LEAT_MAX_RANK /* Tile makes two axes of each */
};

typedef struct leat_cursor {
    int rank;
    size_t sizes[LEAT_MAX_BOX_RANK]; /* none is 0 */
    size_t at[LEAT_MAX_BOX_RANK];
} leat_cursor;

void leat_cursor_seek(leat_cursor *cursor, size_t index);

/* At element `index` of a box that has the first `rank` dimensions of `array`. */
leat_cursor leat_cursor_in(const leat_array *array, int rank, size_t index);

static inline void leat_cursor_advance(leat_cursor *cursor) {
    for (int axis = cursor->rank - 1; axis >= 0; axis--) {
        if (++cursor->at[axis] < cursor->sizes[axis])
            return;
        cursor->at[axis] = 0;
    }
}

#endif
