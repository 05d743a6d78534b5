/* How a product is cut into tiles, each a band of rows by one panel of columns. */
#ifndef LEAT_KERNELS_OPS_COMMON_TILING_H
#define LEAT_KERNELS_OPS_COMMON_TILING_H

#include "kernels/cpu/product.h"
#include "kernels/op.h"

/* The shape of B. Each group multiplies its own `depth` elements of every tap, which lie side by
 * side in A, into its own `columns` of C. There is at least one tap. */
typedef struct leat_product_size {
    size_t groups, columns, taps, depth;

    /* NULL for float32. With these kernels `depth` counts words, which hold so many elements. */
    const leat_product_kernels *lowered;
    size_t element_depth;
} leat_product_size;

/* For kernels that may be NULL. */
static inline leat_product_size leat_lowered_size(leat_product_size size,
                                                  const leat_product_kernels *kernels) {
    size.lowered = kernels;
    size.element_depth = size.depth;
    size.depth = kernels ? leat_depth_words(kernels, size.depth) : size.depth;
    return size;
}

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
