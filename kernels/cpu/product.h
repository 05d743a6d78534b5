/* One descriptor is all there is to a matrix product at one precision on one instruction set.
 * Products, convolutions and attention are written against it, and know no precision.
 *
 * Operands are made of 32-bit *words*. A word holds as many elements of the depth as go through a
 * multiplier together, the earliest in its low bits. */
#ifndef LEAT_KERNELS_CPU_PRODUCT_H
#define LEAT_KERNELS_CPU_PRODUCT_H

#include "base/sizes.h"
#include "kernels/cpu/cpu.h"
#include "kernels/cpu/features.h"

enum {
    LEAT_WORD_BYTES = 4,
    LEAT_WIDEST_PANEL = 64,     /* in columns, on any instruction set */
    LEAT_MOST_BLOCK_ROWS = 192, /* of a product of bytes; a multiple of the highest tiles' */

    /* A depth is packed or prepared in *stretches* of so many elements, each without regard to the
     * others. In int16 a stretch has a scale of its own; a longer one would have a larger error. */
    LEAT_STRETCH_DEPTH = 256
};

/* One block of C = activation(bias + A B + residual), summed from the bias along the depth.
 *
 * A row of A is `taps` runs of `depth` words. For a matrix there is one run, `row * a_stride` words
 * after `a`. For a convolution each is `a_offset` words after a_runs[row * a_stride + tap], so
 * nothing is copied.
 *
 * B is packed in panels. A deep product is cut into blocks between stretches, each of which resumes
 * from the sums in C; that gives the same bytes as one block. */
typedef struct leat_gemm_block {
    size_t rows, columns, taps, depth;

    const void *a;
    const void *const *a_runs; /* or NULL */
    size_t a_stride, a_offset;

    const float *b;
    size_t panel_stride; /* words from one panel to the next */
    const float *next_b; /* the panel that the caller needs next, to fetch meanwhile; or NULL */

    float *c;
    size_t c_stride;

    bool resume;           /* start from C, not from the bias */
    const float *bias;     /* per column, padded to whole panels; NULL for zeros */
    const float *residual; /* laid out like C, but apart from it; or NULL */
    leat_activation activation;

    const struct leat_byte_product *bytes; /* for bytes, in the place of C and all after it */

    void *scratch; /* the kernels' `scratch_bytes`, from the start of a cache line */
} leat_gemm_block;

/* Rows of floats, and the rows of words that they become. */
typedef struct leat_plain_rows {
    size_t count, depth;
    const float *x;
    size_t x_stride;
    float *y;
    size_t y_stride;
} leat_plain_rows;

/* The product of int16s that are whole numbers already. They need no scales, so any depth is one
 * stretch, of which the first two write the tail. An element of A and one of B must add up to an
 * int16. The third takes a matrix and one whole panel, and gives int32s, which may have wrapped. */
typedef struct leat_whole_kernels {
    void (*end_rows)(const leat_plain_rows *rows);
    void (*end_panel)(float *panel, size_t depth);
    void (*multiply)(const leat_gemm_block *block);
} leat_whole_kernels;

struct leat_product_kernels {
    const char *precision, *set; /* names, which together tell it from every other */

    size_t tile_rows, panel_columns; /* the register tile */
    size_t word_elements;
    size_t tail_words;  /* that follow each stretch, in A and in B: its scale, for one */
    bool needs_one_run; /* a convolution must copy its windows */

    /* A *step* is the words of the depth that one instruction takes. A sum is cut between steps
     * only. If a panel interleaves them, runs that are packed apart can be joined only at whole
     * steps. */
    size_t step_words;
    bool interleaves_steps;

    /* It has an instruction for matrices, and so outruns Winograd's convolution and int16. */
    bool multiplies_matrices;
    int most_weight; /* for those who quantise floats to bytes: larger ones are slower to multiply
                      */

    size_t scratch_bytes; /* whole cache lines, for a thread's calls of `multiply` */

    /* A product that is shallower, or has fewer columns, is no faster than in float32; nor is
     * attention with fewer keys. */
    size_t least_depth, least_columns, least_keys;

    /* A panel has a row of `panel_columns` words for each word of the depth, unless it has
     * `panel_words`. Such a one may hold offsets, which `is_sound` checks if it came from a file.
     */
    size_t (*panel_words)(size_t depth_words);
    bool (*is_sound)(const void *panel, size_t depth_words);

    /* Makes a panel of `count` columns, and zeros after them, from `depth` rows of floats. Bytes
     * come as rows of words already, a whole panel wide. Each run is packed by itself. */
    void (*pack)(const float *x, size_t x_stride, size_t count, size_t depth, float *panel);

    /* Makes rows of A. Float32 needs none, and bytes are quantised by leat_byte_kernels. */
    void (*prepare)(const leat_plain_rows *rows);

    void (*multiply)(const leat_gemm_block *block);
    leat_whole_kernels whole; /* of int16 alone */

    /* Optional: what a thread does before a series of calls of `multiply`, and after it. */
    void (*enter)(void);
    void (*leave)(void);

    /* Or NULL. These need AMX's registers, and those take their place if Linux refuses that. */
    const leat_product_kernels *fallback;

    /* Multiply-adds on registers alone, to measure the peak; returns the operations done. */
    double (*peak)(size_t rounds);
};

/* The kernels to use in the place of those that were selected, which may be NULL. Call it only once
 * it is certain that they will multiply: see leat_ask_for_amx. Any thread may. */
static inline const leat_product_kernels *leat_claim_kernels(const leat_product_kernels *kernels) {
    return kernels && kernels->fallback && !leat_ask_for_amx() ? kernels->fallback : kernels;
}

/* The words that hold a depth of so many elements. */
static inline size_t leat_depth_words(const leat_product_kernels *kernels, size_t depth) {
    return leat_divide_up(depth, kernels->word_elements) +
           leat_divide_up(depth, LEAT_STRETCH_DEPTH) * kernels->tail_words;
}

static inline size_t leat_panel_words(const leat_product_kernels *kernels, size_t depth_words) {
    return kernels->panel_words ? kernels->panel_words(depth_words)
                                : leat_saturating_mul(depth_words, kernels->panel_columns);
}

/* The kernels have the start of a thread's scratch, and their caller the rest. `scratch` may be
 * NULL if neither needs any. */
static inline void *leat_scratch_after(const leat_product_kernels *kernels, void *scratch) {
    return kernels->scratch_bytes > 0 ? (char *)scratch + kernels->scratch_bytes : scratch;
}

static inline void leat_enter_products(const leat_product_kernels *kernels) {
    if (kernels->enter)
        kernels->enter();
}

static inline void leat_leave_products(const leat_product_kernels *kernels) {
    if (kernels->leave)
        kernels->leave();
}

#endif
