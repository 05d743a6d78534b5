/* From floats to 16-bit integers. Each stretch of a row of A, or of a column of B, is scaled so
 * that its L2 norm is at most LARGEST_NORM once it is rounded. By Cauchy and Schwarz no sum of
 * products of two stretches can then leave 32 bits, whatever they hold.
 *
 * Every set adds the squares in the same order, and fuses no multiply-add, so all give the same
 * words. */
#ifndef LEAT_KERNELS_CPU_INT16_SCALES_H
#define LEAT_KERNELS_CPU_INT16_SCALES_H

#include "kernels/cpu/across.h"
#include "kernels/cpu/gemm/halves.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum {
    /* Its square is below 2^31 by more than the rounding of two norms can add. */
    LARGEST_NORM = 46340,

    /* Of an element, so that crossed.h can add one of each. Activations have more outliers than
     * weights, and this share gives text encoders their least error. */
    LARGEST_OF_A = INT16_MAX * 5 / 8,
    LARGEST_OF_B = INT16_MAX - LARGEST_OF_A,

    SUMMED_LANES = 16, /* a row's squares go to so many sums in turn */
    SUMMED_VECTORS = SUMMED_LANES / LANES,

    /* Rows that are measured before any is rounded, so that none waits for its square root: as
     * many as stay in the L1 cache, in whole sets whose lanes are folded together. */
    FOLDED_ROWS = 16,
    MEASURED_STRETCHES = 3 * FOLDED_ROWS,

    MOST_MEASURES = LEAT_WIDEST_PANEL /* of those rows, or of a panel's columns */
};

/* Where the largest square is past this, or below its inverse, floats are multiplied by a *boost*
 * and squared again, so that their sum neither overflows nor underflows. */
static const float ORDINARY_SQUARE = 0x1p80F;
static const float BOOST = 0x1p80F;

/* Of some stretches. The first two are of their floats' squares, once those are boosted. */
typedef struct measures {
    float largest[MOST_MEASURES], sums[MOST_MEASURES], boosts[MOST_MEASURES];
    float scales[MOST_MEASURES], factors[MOST_MEASURES]; /* each other's inverses */
} measures;

INLINE void add_squares(vec x, vec *largest, vec *sums) {
    *largest = vec_max(x * x, *largest);
    *sums += x * x;
}

/* Gives whether any stretch needs one. */
INLINE bool find_boosts(measures *m, size_t count) {
    int boosted_count = 0;
#pragma omp simd reduction(+ : boosted_count)
    for (size_t i = 0; i < count; i++) {
        float of_small = m->largest[i] < 1 / ORDINARY_SQUARE ? BOOST : 1;
        m->boosts[i] = m->largest[i] > ORDINARY_SQUARE ? 1 / BOOST : of_small;
        boosted_count += m->boosts[i] != 1;
    }
    return boosted_count > 0;
}

/* Rounding adds up to a half to each element. A scale is never a denormal, which would be flushed;
 * and it is NaN if the stretch has a NaN or an infinity. */
INLINE void find_scales(measures *m, size_t count, size_t depth, float largest) {
    const float norm = LARGEST_NORM - sqrtf((float)depth) / 2;
    const float per_sum = 1 / (norm * norm), per_largest = 1 / (largest * largest);
#pragma omp simd
    for (size_t i = 0; i < count; i++) {
        float for_sums = m->sums[i] * per_sum, for_elements = m->largest[i] * per_largest;
        float scale = sqrtf(for_sums > for_elements ? for_sums : for_elements) / m->boosts[i];
        m->scales[i] = (scale > FLT_MIN ? scale : FLT_MIN) + 0 * for_sums;
        m->factors[i] = 1 / m->scales[i];
    }
}

/* ---- Rows ---- */

/* Each of `largest` and `sums` receives SUMMED_VECTORS vectors. */
INLINE void measure_row(const float *x, size_t depth, float boost, vec *largest, vec *sums) {
    vec most[SUMMED_VECTORS] = {0}, total[SUMMED_VECTORS] = {0};
    UNROLLED_TWICE
    for (; depth >= SUMMED_LANES; depth -= SUMMED_LANES, x += SUMMED_LANES) {
        UNROLLED
        for (size_t v = 0; v < SUMMED_VECTORS; v++)
            add_squares(vec_load(x + v * LANES, LANES) * boost, &most[v], &total[v]);
    }

    UNROLLED
    for (size_t v = 0; v < SUMMED_VECTORS; v++) {
        if (v * LANES < depth)
            add_squares(vec_load(x + v * LANES, leat_min_size(depth - v * LANES, LANES)) * boost,
                        &most[v], &total[v]);
        largest[v] = most[v];
        sums[v] = total[v];
    }
}

INLINE void measure_set(const leat_plain_rows *rows, size_t first, bool are_boosted, measures *m) {
    enum {
        VECTORS = FOLDED_ROWS * SUMMED_VECTORS
    };
    vec largest[VECTORS], sums[VECTORS];
    const size_t end = leat_min_size(first + FOLDED_ROWS, rows->count);
    size_t i = 0;
    ROLLED
    for (size_t r = first; r < end; r++, i += SUMMED_VECTORS)
        measure_row(rows->x + r * rows->x_stride, rows->depth, are_boosted ? m->boosts[r] : 1,
                    largest + i, sums + i);
    for (; i < VECTORS; i++)
        largest[i] = sums[i] = vec_splat(1);

    fold_rows(FOLD_LARGEST, largest, VECTORS, SUMMED_LANES);
    fold_rows(FOLD_SUM, sums, VECTORS, SUMMED_LANES);
    memcpy(m->largest + first, largest, FOLDED_ROWS * sizeof(float));
    memcpy(m->sums + first, sums, FOLDED_ROWS * sizeof(float));
}

INLINE void measure_rows(const leat_plain_rows *rows, bool are_boosted, measures *m) {
    ROLLED
    for (size_t first = 0; first < rows->count; first += FOLDED_ROWS)
        measure_set(rows, first, are_boosted, m);
}

NOT_INLINE void measure_boosted_rows(leat_plain_rows rows, measures *m) {
    measure_rows(&rows, true, m);
}

/* A few rows of one stretch. */
INLINE void prepare_stretches(leat_plain_rows rows) {
    const size_t measured_count = leat_divide_up(rows.count, FOLDED_ROWS) * FOLDED_ROWS;
    measures m;
    measure_rows(&rows, false, &m);
    if (find_boosts(&m, measured_count))
        measure_boosted_rows(rows, &m);
    find_scales(&m, measured_count, rows.depth, LARGEST_OF_A);

    const size_t count = leat_divide_up(rows.depth, WORD_HALVES);
    ROLLED
    for (size_t r = 0; r < rows.count; r++) {
        halve_row(rows.x + r * rows.x_stride, rows.depth, m.factors[r], rows.y + r * rows.y_stride);
        rows.y[r * rows.y_stride + count] = m.scales[r];
    }
    end_rows(&rows, count);
}

static void prepare(const leat_plain_rows *rows) {
    const size_t step =
        rows->depth <= MEASURED_FLOATS / MEASURED_STRETCHES ? MEASURED_STRETCHES : FOLDED_ROWS;
    for (size_t r = 0; r < rows->count; r += step) {
        leat_plain_rows some = *rows;
        some.count = leat_min_size(step, rows->count - r);
        some.y += r * rows->y_stride;
        for (size_t k = 0; k < rows->depth; k += LEAT_STRETCH_DEPTH) {
            some.depth = leat_min_size(LEAT_STRETCH_DEPTH, rows->depth - k);
            some.x = rows->x + r * rows->x_stride + k;
            prepare_stretches(some);
            some.y += leat_divide_up(some.depth, WORD_HALVES) + TAIL_WORDS;
        }
    }
}

/* ---- Columns ---- */

/* One vector of columns. Even rows and odd ones are summed apart, so that neither waits. */
INLINE void measure_columns(const float *x, size_t x_stride, size_t lanes, size_t depth, vec boosts,
                            measures *m, size_t column) {
    vec largest[2] = {0}, sums[2] = {0};
    x += column;
    for (size_t k = 0; k < depth; k += 2) {
        add_squares(vec_load(x + k * x_stride, lanes) * boosts, &largest[0], &sums[0]);
        if (k + 1 < depth)
            add_squares(vec_load(x + (k + 1) * x_stride, lanes) * boosts, &largest[1], &sums[1]);
    }
    vec most = vec_first(vec_max(largest[0], largest[1]), lanes, vec_splat(1));
    vec_store(m->largest + column, most, LANES);
    vec_store(m->sums + column, sums[0] + sums[1], LANES);
}

static void pack_stretch(const float *x, size_t x_stride, size_t count, size_t depth, float *y) {
    const size_t padded = leat_round_up(count, LANES),
                 word_count = leat_divide_up(depth, WORD_HALVES);
    measures m;
    FOR_EACH_VECTOR(i, lanes, count,
                    measure_columns(x, x_stride, lanes, depth, vec_splat(1), &m, i));
    if (find_boosts(&m, padded))
        FOR_EACH_VECTOR(
            i, lanes, count,
            measure_columns(x, x_stride, lanes, depth, vec_load(m.boosts + i, LANES), &m, i));
    find_scales(&m, padded, depth, LARGEST_OF_B);

    FOR_EACH_VECTOR(
        i, lanes, count,
        halve_columns(x + i, x_stride, lanes, depth, vec_load(m.factors + i, LANES), y + i));
    memcpy(y + word_count * TILE_COLUMNS, m.scales, padded * sizeof(float));
    clear_columns(count, word_count + 1, y);
    end_columns(y, word_count);
}

static void pack(const float *x, size_t x_stride, size_t count, size_t depth, float *y) {
    for (size_t k = 0; k < depth; k += LEAT_STRETCH_DEPTH) {
        size_t length = leat_min_size(LEAT_STRETCH_DEPTH, depth - k);
        pack_stretch(x + k * x_stride, x_stride, count, length, y);
        y += (leat_divide_up(length, WORD_HALVES) + TAIL_WORDS) * TILE_COLUMNS;
    }
}

#endif
