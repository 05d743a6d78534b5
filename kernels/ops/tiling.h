/* How a product is cut into tiles, each a band of rows by one panel of columns. */
#ifndef LEAT_KERNELS_OPS_TILING_H
#define LEAT_KERNELS_OPS_TILING_H

#include "kernels/op.h"

/* The shape of B. Each group multiplies its own `depth` elements of every tap, which lie side by
 * side in A, into its own `columns` of C. There is at least one tap. */
typedef struct leat_product_size {
    size_t groups, columns, taps, depth;
    size_t bf16_depth; /* or 0. With it, the elements are words that hold so many bfloat16s */
} leat_product_size;

/* Panels are numbered across the groups. */
typedef struct leat_tiling {
    size_t rows, band_rows, bands, panels;
    bool by_band; /* tiles are numbered band by band, not panel by panel */
} leat_tiling;

/* For a microkernel with a register tile of that size. C is not empty. */
leat_tiling leat_tile_product(size_t rows, leat_product_size size, size_t tile_rows,
                              size_t tile_columns);

/* Takes a rectangle of C from the front of a range of tiles; false if none is left. A range has at
 * most three: the end of a line, whole lines, and a start. */
bool leat_take_rectangle(const leat_tiling *grid, leat_span *tiles, leat_span *rows,
                         leat_span *panels);

static inline size_t leat_span_length(leat_span span) {
    return span.end - span.begin;
}

/* The first `step` items of [begin, end), or all of them. */
static inline leat_span leat_span_from(size_t begin, size_t step, size_t end) {
    return (leat_span){begin, leat_min_size(begin + step, end)};
}

/* The step that cuts `total` into as few pieces as `most` does, but nearly equal ones. */
static inline size_t leat_even_step(size_t total, size_t most) {
    return total <= most ? total : leat_divide_up(total, leat_divide_up(total, most));
}

#endif
