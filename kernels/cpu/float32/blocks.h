/* Rows of floats times blocks. Each weight becomes a float, and is summed as in float32. */
#ifndef LEAT_KERNELS_CPU_FLOAT32_BLOCKS_H
#define LEAT_KERNELS_CPU_FLOAT32_BLOCKS_H

#include "kernels/cpu/gemm/block_tile.h"

/* A number q stands for q * scale + offset. */
typedef struct run_terms {
    vec scales[BLOCK_VECTORS], offsets[BLOCK_VECTORS];
} run_terms;

INLINE void read_terms(run_terms *terms, const leat_block_layout *layout, const char *run) {
    FOR_EACH_BLOCK_VECTOR (v) {
        terms->scales[v] = vector_at(run, v);
        terms->offsets[v] = -zeros_of(layout, run, v) * terms->scales[v];
    }
}

INLINE words numbers_at(const char *row, size_t v, size_t bits, size_t index) {
    return (words)vector_at(row, v) >> leat_number_shift(bits, index) & ((1U << bits) - 1);
}

INLINE vec weights_at(const run_terms *terms, const char *row, size_t v, size_t bits,
                      size_t index) {
    vec numbers =
        bits == 4
            ? vec_low_nibbles((vec)((words)vector_at(row, v) >> leat_number_shift(bits, index)))
            : to_floats(numbers_at(row, v, bits, index));
    return vec_fma(numbers, terms->scales[v], terms->offsets[v]);
}

/* ---- In registers ---- */

INLINE void add_number(block_tile *t, block_shape shape, const run_terms *terms, const char *row,
                       size_t index, const float *a, size_t a_stride) {
    FOR_EACH_BLOCK_VECTOR (v) {
        vec weights = weights_at(terms, row, v, shape.bits, index);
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
        read_terms(&terms, &layout, row);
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

INLINE vec looked_up(const float *codebook, words numbers) {
    vec found = {0};
    UNROLLED
    for (size_t lane = 0; lane < LANES; lane++)
        found[lane] = codebook[numbers[lane]];
    return found;
}

INLINE void unpack_run(const leat_block_layout *layout, const float *codebook, size_t bits,
                       const char *run, float *panels, size_t panel_stride) {
    const size_t step = leat_word_numbers(bits), depth = layout->run_depth;
    run_terms terms;
    read_terms(&terms, layout, run);

    const char *row = words_of(layout, run);
    for (size_t k = 0; k < depth; k += step, row += WORD_ROW_BYTES) {
        fetch_after(row);
        ROLLED
        for (size_t i = 0; i < step; i++, panels += TILE_COLUMNS) {
            FOR_EACH_BLOCK_VECTOR (v) {
                vec weights =
                    codebook ? looked_up(codebook, numbers_at(row, v, bits, i)) * terms.scales[v]
                             : weights_at(&terms, row, v, bits, i);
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
            unpack_run(layout, layout->codebook, layout->bits, run, to, count * run_floats);
        else if (layout->bits == 4)
            unpack_run(layout, NULL, 4, run, to, count * run_floats);
        else
            unpack_run(layout, NULL, layout->bits, run, to, count * run_floats);
    }
}

static const struct leat_float_block_kernels float_block_kernels = {BLOCK_COLUMNS, BLOCK_TILE_ROWS,
                                                                    multiply_blocks, unpack_blocks};

#endif
