/* What the products by blocks share: reading a panel, and the walk of the tiles down it. The
 * includer defines `multiply_block_tile`. */
#ifndef LEAT_KERNELS_CPU_GEMM_BLOCK_TILE_H
#define LEAT_KERNELS_CPU_GEMM_BLOCK_TILE_H

#include "kernels/cpu/activation.h"
#include "kernels/cpu/blocks.h"
#include "kernels/cpu/words.h"

enum {
    BLOCK_VECTORS = LEAT_BLOCK_PANEL_VECTORS,
    BLOCK_COLUMNS = BLOCK_VECTORS * LANES,
    WORD_ROW_BYTES = BLOCK_COLUMNS * LEAT_WORD_BYTES,

    /* Its sums take half of the registers. */
    BLOCK_TILE_ROWS = TILE_VECTORS,

    /* How far ahead weights are fetched. Lower, and a lone row waits for memory; higher, and more
     * is fetched for nothing after a panel. */
    BLOCK_FETCH_BYTES = 4096
};

typedef struct block_tile {
    vec sums[BLOCK_TILE_ROWS][BLOCK_VECTORS];
} block_tile;

/* Both are constants wherever it is used. */
typedef struct block_shape {
    size_t rows, bits;
} block_shape;

#define FOR_EACH_BLOCK_VECTOR(v) UNROLLED for (size_t v = 0; (v) < BLOCK_VECTORS; (v)++)
#define FOR_EACH_BLOCK_ROW(r, shape) UNROLLED for (size_t r = 0; (r) < (shape).rows; (r)++)

/* ---- Reading ---- */

INLINE const char *run_at(const leat_block_layout *layout, const void *packed, size_t run) {
    return (const char *)packed + BLOCK_COLUMNS * (sizeof(float) + run * leat_run_bytes(layout));
}

INLINE const char *words_of(const leat_block_layout *layout, const char *run) {
    return run + BLOCK_COLUMNS * (sizeof(float) + layout->zero_bytes);
}

/* Of a row of biases, scales or words. */
INLINE vec vector_at(const void *row, size_t v) {
    return vec_load((const float *)row + v * LANES, LANES);
}

INLINE float middle_of(size_t bits) {
    return (float)(1U << (bits - 1));
}

INLINE vec zeros_of(const leat_block_layout *layout, const char *run, size_t v) {
    const char *zeros = run + BLOCK_COLUMNS * sizeof(float);
    if (layout->zero_bytes == 0)
        return vec_splat(middle_of(layout->bits));
    if (layout->zero_bytes == 1)
        return to_floats((words)vector_at(zeros, 0) >> (v * CHAR_BIT) & UINT8_MAX);
    return vector_at(zeros, v);
}

INLINE void fetch_after(const char *row) {
    UNROLLED
    for (size_t offset = 0; offset < WORD_ROW_BYTES; offset += LEAT_CACHE_LINE)
        prefetch_to_l1((uintptr_t)row + BLOCK_FETCH_BYTES + offset);
}

/* ---- Tiles ---- */

/* Adds the products of the rows from `a` on. */
INLINE void multiply_block_tile(block_tile *t, block_shape shape, const leat_block_product *product,
                                const float *a);

NOT_INLINE void finish_block_tile(const block_tile *t, const leat_block_product *product,
                                  size_t row, size_t rows) {
    const leat_activation activation = product->activation;
    const size_t stride = product->c_stride, columns = product->columns;
    for (size_t r = 0, at = row * stride; r < rows; r++, at += stride) {
        FOR_EACH_VECTOR(i, lanes, columns, {
            vec y = t->sums[r][i / LANES];
            if (product->residual)
                y += vec_load(product->residual + at + i, lanes);
            if (activation.kind == LEAT_CLAMP)
                y = vec_clamp(y, activation.alpha, activation.beta);
            vec_store(product->c + at + i, y, lanes);
        });
    }
    activate_stored(activation, product->c + row * stride, rows, columns, stride);
}

/* The sums are copied, so that those in the loops have no address. */
INLINE void sum_block_tile(block_tile *sums, block_shape shape, const leat_block_product *product,
                           size_t row) {
    block_tile t;
    FOR_EACH_BLOCK_ROW (r, shape)
        FOR_EACH_BLOCK_VECTOR (v)
            t.sums[r][v] = vector_at(product->panel, v);

    multiply_block_tile(&t, shape, product, product->a + row * product->a_stride);
    FOR_EACH_BLOCK_ROW (r, shape)
        FOR_EACH_BLOCK_VECTOR (v)
            sums->sums[r][v] = t.sums[r][v];
}

INLINE void multiply_blocks_of(size_t bits, const leat_block_product *product) {
    for (size_t row = 0; row < product->rows; row += BLOCK_TILE_ROWS) {
        const size_t rows = leat_min_size(BLOCK_TILE_ROWS, product->rows - row);
        block_tile sums;
        UNROLLED
        for (size_t height = 1; height <= BLOCK_TILE_ROWS; height++)
            if (rows == height)
                sum_block_tile(&sums, (block_shape){height, bits}, product, row);
        finish_block_tile(&sums, product, row, rows);
    }
}

static void multiply_blocks(const leat_block_product *product) {
    if (product->layout->bits == 4)
        multiply_blocks_of(4, product);
    else if (product->layout->bits == 2)
        multiply_blocks_of(2, product);
    else
        multiply_blocks_of(CHAR_BIT, product);
}

#endif
