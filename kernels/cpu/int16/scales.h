/* From floats to 16-bit integers. Each stretch of a row of A, or of a column of B, is scaled so
 * that its L2 norm is at most LARGEST_NORM once it is rounded. By Cauchy and Schwarz no sum of
 * products of two stretches can then leave 32 bits, whatever they hold.
 *
 * Every set adds the squares in the same order, and fuses no multiply-add, so all give the same
 * words. */
#ifndef LEAT_KERNELS_CPU_INT16_SCALES_H
#define LEAT_KERNELS_CPU_INT16_SCALES_H

#include "kernels/cpu/gemm/halves.h"

#include <float.h>
#include <math.h>

enum {
    /* Its square is below 2^31 by more than the rounding of two norms can add. */
    LARGEST_NORM = 46340,

    SUMMED_LANES = 16, /* a row's squares go to so many sums in turn */
    SUMMED_VECTORS = SUMMED_LANES / LANES,

    /* Stretches that are measured before any is rounded, so that none waits for its square root. */
    MEASURED_STRETCHES = 16
};

/* Past this size, or below its inverse, floats are multiplied by a *boost* before they are squared,
 * so that their sum neither overflows nor underflows. */
static const float ORDINARY_SIZE = 0x1p40F;
static const float BOOST = 0x1p80F;

typedef struct measures {
    float largest[MEASURED_STRETCHES], boosts[MEASURED_STRETCHES], squares[MEASURED_STRETCHES];
    float scales[MEASURED_STRETCHES], factors[MEASURED_STRETCHES]; /* each other's inverses */
} measures;

INLINE float boost_for(float largest) {
    return largest > ORDINARY_SIZE ? 1 / BOOST : largest < 1 / ORDINARY_SIZE ? BOOST : 1;
}

/* Rounding adds up to a half to each element. A scale is never a denormal, which would be flushed;
 * and it is NaN if the stretch has a NaN or an infinity. */
INLINE void find_scales(measures *m, size_t count, size_t depth) {
    const float norm = LARGEST_NORM - sqrtf((float)depth) / 2;
#pragma omp simd
    for (size_t i = 0; i < count; i++) {
        float for_sums = sqrtf(m->squares[i]) / (m->boosts[i] * norm);
        float for_elements = m->largest[i] * (1.0F / INT16_MAX);
        float scale = for_sums > for_elements ? for_sums : for_elements;
        m->scales[i] = (scale > FLT_MIN ? scale : FLT_MIN) + 0 * for_sums;
        m->factors[i] = 1 / m->scales[i];
    }
}

/* ---- Rows ---- */

INLINE void measure_vector(vec x, float boost, vec *largest, vec *squares) {
    *largest = vec_max(vec_abs(x), *largest);
    *squares += (x * boost) * (x * boost);
}

INLINE void measure_row(const float *x, size_t depth, float boost, measures *m, size_t place) {
    vec largest[SUMMED_VECTORS] = {0}, squares[SUMMED_VECTORS] = {0};
    for (; depth >= SUMMED_LANES; depth -= SUMMED_LANES, x += SUMMED_LANES) {
        UNROLLED
        for (size_t v = 0; v < SUMMED_VECTORS; v++)
            measure_vector(vec_load(x + v * LANES, LANES), boost, &largest[v], &squares[v]);
    }
    UNROLLED
    for (size_t v = 0; v < SUMMED_VECTORS; v++)
        if (v * LANES < depth)
            measure_vector(vec_load(x + v * LANES, leat_min_size(depth - v * LANES, LANES)), boost,
                           &largest[v], &squares[v]);

    UNROLLED
    for (size_t half = SUMMED_VECTORS / 2; half > 0; half /= 2) {
        UNROLLED
        for (size_t v = 0; v < half; v++) {
            largest[v] = vec_max(largest[v], largest[v + half]);
            squares[v] += squares[v + half];
        }
    }
    m->largest[place] = vec_max_of_lanes(largest[0]);
    m->squares[place] = vec_sum_of_lanes(squares[0]);
    m->boosts[place] = boost;
}

/* A few rows of one stretch. */
INLINE void prepare_stretches(leat_plain_rows rows) {
    measures m;
    for (size_t r = 0; r < rows.count; r++)
        measure_row(rows.x + r * rows.x_stride, rows.depth, 1, &m, r);
    for (size_t r = 0; r < rows.count; r++)
        if (boost_for(m.largest[r]) != 1)
            measure_row(rows.x + r * rows.x_stride, rows.depth, boost_for(m.largest[r]), &m, r);

    find_scales(&m, rows.count, rows.depth);
    for (size_t r = 0; r < rows.count; r++, rows.y += rows.y_stride) {
        halve_row(rows.x + r * rows.x_stride, rows.depth, m.factors[r], rows.y);
        rows.y[leat_divide_up(rows.depth, WORD_HALVES)] = m.scales[r];
    }
}

static void prepare(const leat_plain_rows *rows) {
    for (size_t r = 0; r < rows->count; r += MEASURED_STRETCHES) {
        leat_plain_rows some = *rows;
        some.count = leat_min_size(MEASURED_STRETCHES, rows->count - r);
        some.y += r * rows->y_stride;
        for (size_t k = 0; k < rows->depth; k += LEAT_STRETCH_DEPTH) {
            some.depth = leat_min_size(LEAT_STRETCH_DEPTH, rows->depth - k);
            some.x = rows->x + r * rows->x_stride + k;
            prepare_stretches(some);
            some.y += leat_divide_up(some.depth, WORD_HALVES) + 1;
        }
    }
}

/* ---- Columns ---- */

INLINE void measure_columns(const float *x, size_t x_stride, size_t lanes, size_t depth, vec boosts,
                            measures *m) {
    vec largest = vec_splat(0), squares = vec_splat(0);
    for (size_t k = 0; k < depth; k++) {
        vec row = vec_load(x + k * x_stride, lanes);
        largest = vec_max(vec_abs(row), largest);
        squares += (row * boosts) * (row * boosts);
    }
    vec_store(m->largest, largest, LANES);
    vec_store(m->squares, squares, LANES);
    vec_store(m->boosts, boosts, LANES);
}

/* One vector of columns of one stretch. */
INLINE void pack_stretches(const float *x, size_t x_stride, size_t lanes, size_t depth, float *y) {
    measures m;
    measure_columns(x, x_stride, lanes, depth, vec_splat(1), &m);

    int odd_count = 0;
#pragma omp simd reduction(+ : odd_count)
    for (size_t i = 0; i < LANES; i++) {
        m.boosts[i] = boost_for(m.largest[i]);
        odd_count += m.boosts[i] != 1;
    }
    if (odd_count > 0)
        measure_columns(x, x_stride, lanes, depth, vec_load(m.boosts, LANES), &m);

    find_scales(&m, LANES, depth);
    halve_columns(x, x_stride, lanes, depth, vec_load(m.factors, LANES), y);
    vec_store(y + leat_divide_up(depth, WORD_HALVES) * TILE_COLUMNS, vec_load(m.scales, LANES),
              LANES);
}

static void pack(const float *x, size_t x_stride, size_t count, size_t depth, float *y) {
    for (size_t k = 0; k < depth; k += LEAT_STRETCH_DEPTH) {
        size_t length = leat_min_size(LEAT_STRETCH_DEPTH, depth - k);
        size_t stretch_words = leat_divide_up(length, WORD_HALVES) + 1;
        FOR_EACH_VECTOR(i, lanes, count,
                        pack_stretches(x + k * x_stride + i, x_stride, lanes, length, y + i));
        clear_columns(count, stretch_words, y);
        y += stretch_words * TILE_COLUMNS;
    }
}

#endif
