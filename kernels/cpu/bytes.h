/* The microkernels for 8-bit integers, one table per instruction set. Sums of products are exact,
 * as far as an int32 holds them; beyond that they wrap. What cpu.h promises holds here too. */
#ifndef LEAT_KERNELS_CPU_BYTES_H
#define LEAT_KERNELS_CPU_BYTES_H

#include "kernels/cpu/cpu.h"

#include <leat/tensor.h>

enum {
    LEAT_STEP_BYTES = 4,       /* of a product's depth, which go through the multipliers together */
    LEAT_MOST_BYTE_ROWS = 192, /* in one block of a product */
};

/* A byte q stands for (q - zero) * scale. The zero is a whole number from 0 to 255. */
typedef struct leat_terms {
    float scale, zero;
} leat_terms;

/* What becomes of sums: int32s stay as they are. Otherwise each gives activation(sum * x's scale *
 * its column's scale + bias + residual), as a float32 or as a byte. */
typedef struct leat_byte_output {
    leat_dtype dtype;
    void *data;
    size_t stride; /* in elements */

    const float *scales, *biases; /* per column, padded to whole panels */
    const float *residual;        /* laid out like the data, which it may be; or NULL */
    leat_activation activation;
    leat_terms terms; /* of bytes */
} leat_byte_output;

/* Rows of unsigned bytes, less their zeros, times columns of signed ones, less theirs. */
typedef struct leat_byte_block {
    size_t rows, columns, depth;

    const uint8_t *a; /* each row is read to the end of its last step */
    size_t a_stride;
    const leat_terms *a_terms;
    size_t a_terms_stride; /* 0 if all rows have the same */

    const void *b; /* panels from `pack`, end to end */

    /* Per column, padded to whole panels. */
    const int32_t *b_zeros;  /* or NULL */
    const int32_t *b_totals; /* the sums along the depth, of each weight less its zero */

    leat_byte_output output;
} leat_byte_block;

/* As a leat_window_run, whose output is elsewhere. */
typedef struct leat_byte_windows {
    size_t pixels, channels, taps;
    const uint8_t *input;
    const size_t *input_offsets;
    size_t input_stride;
} leat_byte_windows;

typedef struct leat_byte_filter {
    const int32_t *weights;       /* less their zeros */
    const size_t *weight_offsets; /* of each tap's weights, one per channel */
    leat_terms input_terms;
} leat_byte_filter;

/* y = clamp(a + b, low, high), all as bytes. */
typedef struct leat_byte_sum {
    leat_terms a, b, y;
    float low, high;
} leat_byte_sum;

/* It takes in 0. Both ends are NaN if any element is. */
typedef struct leat_range {
    float least, most;
} leat_range;

typedef struct leat_byte_kernels {
    const char *name;
    size_t tile_rows, panel_columns;
    int most_weight; /* for those who quantise floats: larger weights are slower to multiply */

    /* `plain` has for each step, and in that for each of the panel's columns, that step's weights.
     * The size is a multiple of a cache line, and not all of it need be written. */
    size_t (*panel_bytes)(size_t steps);
    void (*pack)(const int8_t *plain, size_t steps, void *panel);
    void (*multiply)(const leat_byte_block *block);

    void (*depthwise)(const leat_byte_windows *windows, const leat_byte_filter *filter,
                      const leat_byte_output *output);
    void (*max_pool)(const leat_byte_windows *windows, uint8_t *y);
    void (*add)(const leat_byte_sum *sum, const uint8_t *a, const uint8_t *b, uint8_t *y,
                size_t count);

    /* These two round as ONNX's operators do. */
    void (*quantize)(leat_terms terms, const float *x, uint8_t *y, size_t count);
    void (*dequantize)(leat_terms terms, const uint8_t *x, float *y, size_t count);
    leat_range (*find_range)(const float *x, size_t count);

    /* Whether `multiply` would stay within its operands, given a panel that came from a file. */
    bool (*is_sound)(const void *panel, size_t steps);
} leat_byte_kernels;

#endif
