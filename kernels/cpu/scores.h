/* The steps of attention's softmax. Its rows are short, so each step takes several together. */
#ifndef LEAT_KERNELS_CPU_SCORES_H
#define LEAT_KERNELS_CPU_SCORES_H

#include "kernels/cpu/across.h"
#include "kernels/cpu/rows.h"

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
INLINE vec exp_vectors(float *x, float shift, size_t vectors, size_t lanes) {
    vec powers[POWERS], sums = vec_splat(0);
    FOR_EACH_OF (v, vectors)
        powers[v] = vec_first(vec_load(x + v * LANES, lanes) - shift, lanes, vec_splat(0)) * LOG2_E;
    exp2_each(powers, vectors);
    FOR_EACH_OF (v, vectors) {
        vec_store(x + v * LANES, powers[v], lanes);
        sums = v == 0 ? vec_first(powers[v], lanes, sums) : sums + powers[v];
    }
    return sums;
}

INLINE vec exp_row(float *x, float shift, size_t count) {
    vec sums = vec_splat(0);
    for (; count >= POWERS * LANES; count -= POWERS * LANES, x += POWERS * LANES)
        sums += exp_vectors(x, shift, POWERS, LANES);
    if (count >= POWERS / 2 * LANES) {
        sums += exp_vectors(x, shift, POWERS / 2, LANES);
        count -= POWERS / 2 * LANES;
        x += POWERS / 2 * LANES;
    }
    FOR_EACH_VECTOR(i, lanes, count, sums += exp_vectors(x + i, shift, 1, lanes));
    return sums;
}

static void exp_scores(const leat_scores *given) {
    const leat_scores s = *given;
    for (size_t first = 0; first < s.rows; first += LANES) {
        size_t count = leat_min_size(LANES, s.rows - first);
        vec sums[LANES];
        ROLLED
        for (size_t r = first; r < first + count; r++)
            sums[r - first] = exp_row(s.x + r * s.stride, s.per_row[r], s.count);
        store_folded(FOLD_SUM, sums, count, s.per_row + first);
    }

    for (size_t r = 0; s.count > SUM_BLOCK && r < s.rows; r++)
        s.per_row[r] = sum(s.x + r * s.stride, s.count);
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

#endif
