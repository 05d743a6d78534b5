/* The microkernels for weights of 2, 4 or 8 bits, which have a scale and a zero for each block of
 * a column. What cpu.h promises holds here too.
 *
 * The weights are packed in *panels* of columns. A panel has a bias for each column, and then a
 * *run* for each part of the depth in which no scale changes. A run has a scale for each column,
 * their zeros, and then rows of 32-bit words, in which each column has one word. */
#ifndef LEAT_KERNELS_CPU_BLOCKS_H
#define LEAT_KERNELS_CPU_BLOCKS_H

#include "kernels/cpu/product.h"

#include <limits.h>

enum {
    LEAT_BLOCK_PANEL_VECTORS = 4,

    /* A run's depth is a multiple of the first. Sums of the second's products of bytes are exact as
     * floats. */
    LEAT_SHALLOWEST_RUN = 16,
    LEAT_DEEPEST_RUN = 256
};

typedef struct leat_block_layout {
    size_t depth, run_depth, bits;

    /* The size of a zero. With 0 each is the middle of the range. With 1 they lie in a vector of
     * words, whose first bytes are for the panel's first vector. Otherwise they are floats. */
    size_t zero_bytes;

    /* Or NULL. For 4 bits, the float that each number stands for, before its scale. */
    const float *codebook;
} leat_block_layout;

static inline size_t leat_word_numbers(size_t bits) {
    return (size_t)LEAT_WORD_BYTES * CHAR_BIT / bits;
}

/* A word's first four numbers are in the low bits of its four bytes, the next four above them, and
 * so on. One shift and one mask thus make bytes of four neighbours. */
static inline unsigned leat_number_shift(size_t bits, size_t index) {
    return (unsigned)(index % LEAT_WORD_BYTES * CHAR_BIT + index / LEAT_WORD_BYTES * bits);
}

static inline size_t leat_run_count(const leat_block_layout *layout) {
    return leat_divide_up(layout->depth, layout->run_depth);
}

/* These two are for one column. */
static inline size_t leat_run_bytes(const leat_block_layout *layout) {
    return sizeof(float) + layout->zero_bytes + layout->run_depth * layout->bits / CHAR_BIT;
}

static inline size_t leat_block_column_bytes(const leat_block_layout *layout) {
    return sizeof(float) + leat_run_count(layout) * leat_run_bytes(layout);
}

/* A quantised row has signed bytes for whole runs, then each run's scale, and then the sum of what
 * each run's bytes stand for. */
static inline size_t leat_quantized_row_words(const leat_block_layout *layout) {
    return leat_run_count(layout) * (layout->run_depth / LEAT_WORD_BYTES + 2);
}

/* One panel's columns of C = activation(bias + A B + residual). */
typedef struct leat_block_product {
    const leat_block_layout *layout;
    const void *panel;
    size_t rows, columns;

    const float *a; /* rows of floats, or quantised ones */
    size_t a_stride;

    float *c;
    size_t c_stride;
    const float *residual; /* laid out like C, but apart from it; or NULL */
    leat_activation activation;
} leat_block_product;

/* For rows of floats. */
struct leat_float_block_kernels {
    size_t panel_columns, tile_rows;

    /* It unpacks in registers, anew for each tile, and knows no codebook. */
    void (*multiply)(const leat_block_product *product);

    /* Makes float32 panels, end to end, of `count` runs from `first` on. Their product has the
     * bytes that `multiply` gives. */
    void (*unpack)(const leat_block_layout *layout, const void *panel, size_t first, size_t count,
                   float *panels);
};

/* For quantised rows. A run's sums are exact, and are then scaled and added as floats. */
struct leat_byte_block_kernels {
    size_t panel_columns, tile_rows;
    void (*multiply)(const leat_block_product *product);

    /* One row. The largest size in each run becomes 127. A NaN or an infinity makes its scale NaN.
     */
    void (*quantize)(const leat_block_layout *layout, const float *x, float *row);
};

#endif
