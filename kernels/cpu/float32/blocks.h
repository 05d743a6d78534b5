/* Rows of floats times blocks. Each weight becomes a float, and is summed as in float32. */
#ifndef LEAT_KERNELS_CPU_FLOAT32_BLOCKS_H
#define LEAT_KERNELS_CPU_FLOAT32_BLOCKS_H

#include "kernels/cpu/gemm/block_tile.h"

/* A number q stands for q * scale + offset; or, with a codebook, for its entry times the scale.
 */
typedef struct run_terms {
    vec scales[BLOCK_VECTORS], offsets[BLOCK_VECTORS];
    const float *codebook;
} run_terms;

INLINE void read_terms(run_terms *terms, const leat_block_layout *layout, const float *codebook,
                       const char *run) {
    terms->codebook = codebook;
    FOR_EACH_BLOCK_VECTOR (v) {
        terms->scales[v] = vector_at(run, v);
        terms->offsets[v] = -zeros_of(layout, run, v) * terms->scales[v];
    }
}

/* With the number of that index in each word's low bits. */
INLINE words shifted_words(const char *row, size_t v, size_t bits, size_t index) {
    return (words)vector_at(row, v) >> leat_number_shift(bits, index);
}

INLINE vec weights_of(const run_terms *terms, size_t v, size_t bits, words shifted) {
    if (terms->codebook)
        return vec_by_low_nibbles(terms->codebook, (vec)shifted) * terms->scales[v];
    vec numbers =
        bits == 4 ? vec_low_nibbles((vec)shifted) : to_floats(shifted & ((1U << bits) - 1));
    return vec_fma(numbers, terms->scales[v], terms->offsets[v]);
}

/* ---- In registers ---- */

INLINE void add_number(block_tile *t, block_shape shape, const run_terms *terms, const char *row,
                       size_t index, const float *a, size_t a_stride) {
    FOR_EACH_BLOCK_VECTOR (v) {
        vec weights = weights_of(terms, v, shape.bits, shifted_words(row, v, shape.bits, index));
        FOR_EACH_BLOCK_ROW (r, shape)
            t->sums[r][v] = vec_fma(vec_splat(a[r * a_stride + index]), weights, t->sums[r][v]);
    }
}

INLINE void multiply_block_tile(block_tile *t, block_shape shape, const leat_block_product *product,
                                const float *a) {
    const leat_block_layout layout = *product->layout;
    const size_t step = leat_word_numbers(shape.bits), a_stride = product->a_stride;
    const char *row = run_at(&layout, product->panel, 0);

    for (size_t k = 0; k < layout.depth;) {
        const size_t end = leat_min_size(k + layout.run_depth, layout.depth);
        run_terms terms;
        read_terms(&terms, &layout, NULL, row);
        fetch_after(row);

        for (row = words_of(&layout, row); k + step <= end; k += step, row += WORD_ROW_BYTES) {
            fetch_after(row);
            UNROLLED
            for (size_t i = 0; i < step; i++)
                add_number(t, shape, &terms, row, i, a + k, a_stride);
        }

        ROLLED
        for (size_t i = 0; k + i < end; i++)
            add_number(t, shape, &terms, row, i, a + k, a_stride);
        k = end;
    }
}

/* ---- Through memory ---- */

INLINE void unpack_run(const leat_block_layout *layout, const float *codebook, size_t bits,
                       const char *run, float *panels, size_t panel_stride) {
    const size_t step = leat_word_numbers(bits), depth = layout->run_depth;
    run_terms terms;
    read_terms(&terms, layout, codebook, run);

    const char *row = words_of(layout, run);
    for (size_t k = 0; k < depth; k += step, row += WORD_ROW_BYTES) {
        fetch_after(row);
        ROLLED
        for (size_t i = 0; i < step; i++, panels += TILE_COLUMNS) {
            FOR_EACH_BLOCK_VECTOR (v) {
                vec weights = weights_of(&terms, v, bits, shifted_words(row, v, bits, i));
                vec_store(panels + v / TILE_VECTORS * panel_stride + v % TILE_VECTORS * LANES,
                          weights, LANES);
            }
        }
    }
}

static void unpack_blocks(const leat_block_layout *layout, const void *packed, size_t first,
                          size_t count, float *panels) {
    const size_t run_floats = layout->run_depth * TILE_COLUMNS;
    for (size_t i = 0; i < count; i++) {
        const char *run = run_at(layout, packed, first + i);
        float *to = panels + i * run_floats;
        if (layout->codebook)
            unpack_run(layout, layout->codebook, 4, run, to, count * run_floats);
        else if (layout->bits == 4)
            unpack_run(layout, NULL, 4, run, to, count * run_floats);
        else
            unpack_run(layout, NULL, layout->bits, run, to, count * run_floats);
    }
}

static const struct leat_float_block_kernels float_block_kernels = {BLOCK_COLUMNS, BLOCK_TILE_ROWS,
                                                                    multiply_blocks, unpack_blocks};

#endif
