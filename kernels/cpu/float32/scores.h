/* The steps of attention's softmax. Its rows are short, so each step takes several together. */
#ifndef LEAT_KERNELS_CPU_FLOAT32_SCORES_H
#define LEAT_KERNELS_CPU_FLOAT32_SCORES_H

#include "kernels/cpu/across.h"
#include "kernels/cpu/float32/rows.h"

#include <float.h>

INLINE vec scale_row(float *x, float scale, const float *bias, size_t count) {
    vec most = vec_splat(-INFINITY);
    FOR_EACH_VECTOR(i, lanes, count, {
        vec score = vec_load(x + i, lanes) * scale;
        score = bias ? score + vec_load(bias + i, lanes) : score;
        vec_store(x + i, score, lanes);
        most = vec_max(vec_first(score, lanes, most), most);
    });
    return most;
}

static void scale_scores(const leat_scores *given, float scale, const float *bias,
                         size_t bias_stride) {
    const leat_scores s = *given;
    for (size_t first = 0; first < s.rows; first += LANES) {
        size_t count = leat_min_size(LANES, s.rows - first);
        vec most[LANES];
        ROLLED
        for (size_t r = first; r < first + count; r++)
            most[r - first] =
                scale_row(s.x + r * s.stride, scale, bias ? bias + r * bias_stride : NULL, s.count);
        store_folded(FOLD_LARGEST, most, count, s.per_row + first);
    }
}

enum {
    POWERS = 2 * TILE_VECTORS /* vectors of a row that go through the exponential together */
};

/* `vectors` is a constant, and only a lone one has fewer than all lanes. Gives their sum. */
INLINE vec exp_vectors(float *x, float shift, const float *factors, size_t at, size_t vectors,
                       size_t lanes) {
    vec powers[POWERS], sums = vec_splat(0);
    FOR_EACH_OF (v, vectors)
        powers[v] =
            vec_first(vec_load(x + at + v * LANES, lanes) - shift, lanes, vec_splat(0)) * LOG2_E;
    exp2_each(powers, vectors);
    FOR_EACH_OF (v, vectors) {
        size_t i = at + v * LANES;
        vec_store(x + i, factors ? powers[v] * vec_load(factors + i, lanes) : powers[v], lanes);
        sums = v == 0 ? vec_first(powers[v], lanes, sums) : sums + powers[v];
    }
    return sums;
}

INLINE vec exp_block(float *x, float shift, const float *factors, size_t at, size_t end) {
    vec sums = vec_splat(0);
    for (; at + POWERS * LANES <= end; at += POWERS * LANES)
        sums += exp_vectors(x, shift, factors, at, POWERS, LANES);
    if (at + POWERS / 2 * LANES <= end) {
        sums += exp_vectors(x, shift, factors, at, POWERS / 2, LANES);
        at += POWERS / 2 * LANES;
    }
    FOR_EACH_VECTOR(i, lanes, end - at, sums += exp_vectors(x, shift, factors, at + i, 1, lanes));
    return sums;
}

/* Blocks are summed apart, so that the error grows slowly with the row. */
INLINE vec exp_row(float *x, float shift, const float *factors, size_t count) {
    vec sums = vec_splat(0);
    for (size_t at = 0; at < count; at += SUM_BLOCK)
        sums += exp_block(x, shift, factors, at, leat_min_size(at + SUM_BLOCK, count));
    return sums;
}

INLINE void exp_rows(leat_scores s, const float *factors) {
    for (size_t first = 0; first < s.rows; first += LANES) {
        size_t count = leat_min_size(LANES, s.rows - first);
        vec sums[LANES];
        ROLLED
        for (size_t r = first; r < first + count; r++)
            sums[r - first] = exp_row(s.x + r * s.stride, s.per_row[r], factors, s.count);
        store_folded(FOLD_SUM, sums, count, s.per_row + first);
    }
}

static void exp_scores(const leat_scores *scores, const float *factors) {
    if (factors)
        exp_rows(*scores, factors);
    else
        exp_rows(*scores, NULL);
}

static void scale_rows(const leat_scores *given) {
    const leat_scores s = *given;
    for (size_t r = 0; r < s.rows; r++) {
        const float factor = s.per_row[r];
        float *x = s.x + r * s.stride;
        FOR_EACH_VECTOR(i, lanes, s.count,
                        vec_store(x + i, vec_load(x + i, lanes) * factor, lanes));
    }
}

/* Both it and its inverse are normal floats. */
INLINE vec power_of_two_below(vec size) {
    const words exponent_bits = (words)vec_splat(INFINITY);
    return vec_clamp((vec)((words)size & exponent_bits), FLT_MIN, 1 / FLT_MIN);
}

static void level_rows(const leat_scores *given, float *y) {
    const leat_scores s = *given;
    for (size_t first = 0; first < s.rows; first += LANES) {
        const size_t count = leat_min_size(LANES, s.rows - first);
        const float *x = s.x + first * s.stride;
        vec most[LANES];
        ROLLED
        for (size_t r = 0; r < count; r++) {
            vec own = vec_splat(0);
            FOR_EACH_VECTOR(i, lanes, s.count,
                            own = vec_max(vec_abs(vec_load(x + r * s.stride + i, lanes)), own));
            most[r] = own;
        }

        float inverses[LANES];
        store_folded(FOLD_LARGEST, most, count, inverses);
        vec sizes = power_of_two_below(vec_load(inverses, count));
        vec_store(s.per_row + first, sizes, count);
        vec_store(inverses, 1 / sizes, LANES);

        ROLLED
        for (size_t r = 0; r < count; r++, x += s.stride, y += s.count)
            FOR_EACH_VECTOR(i, lanes, s.count,
                            vec_store(y + i, vec_load(x + i, lanes) * inverses[r], lanes));
    }
}

#endif
