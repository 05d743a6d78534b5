/* Sums, softmax and layer normalisation of one row. */
#ifndef LEAT_KERNELS_CPU_ROWS_H
#define LEAT_KERNELS_CPU_ROWS_H

#include "kernels/cpu/functions.h"

#include <math.h>

enum {
    /* Floats that are summed in single precision before the total moves to a double, so that the
     * error does not grow with the row. */
    SUM_BLOCK = 64 * LANES
};

/* Two running values that take turns, so that each step need not wait for the last. */
typedef struct relay {
    vec ready, busy;
} relay;

INLINE relay relay_of(float start) {
    return (relay){vec_splat(start), vec_splat(start)};
}

/* `value` was made from `ready`. */
INLINE void pass_on(relay *r, vec value) {
    *r = (relay){r->busy, value};
}

static float sum(const float *x, size_t count) {
    double total = 0;
    for (size_t begin = 0; begin < count; begin += SUM_BLOCK) {
        size_t length = leat_min_size(SUM_BLOCK, count - begin);
        relay sums = relay_of(0);
        FOR_EACH_VECTOR(i, lanes, length,
                        pass_on(&sums, sums.ready + vec_load(x + begin + i, lanes)));
        total += vec_sum_of_lanes(sums.ready + sums.busy);
    }
    return (float)total;
}

INLINE float largest(const float *x, size_t count) {
    relay most = relay_of(-INFINITY);
    FOR_EACH_VECTOR(
        i, lanes, count,
        pass_on(&most, vec_max(most.ready, vec_first(vec_load(x + i, lanes), lanes, most.ready))));
    return vec_max_of_lanes(vec_max(most.ready, most.busy));
}

/* Stores e^(x - shift), and returns its sum, which is good enough for one block. */
INLINE float store_exps(const float *x, float shift, float *y, size_t count) {
    vec sums = vec_splat(0);
    FOR_EACH_VECTOR(i, lanes, count, {
        vec power = vec_bounded_exp(vec_first(vec_load(x + i, lanes) - shift, lanes, vec_splat(0)));
        vec_store(y + i, power, lanes);
        sums += vec_first(power, lanes, vec_splat(0));
    });
    return vec_sum_of_lanes(sums);
}

/* A row that holds a NaN or +inf, or nothing but -inf, has a NaN in its sum and so in every result.
 */
static void softmax(const float *x, float *y, size_t count) {
    float shift = largest(x, count);
    float total = store_exps(x, shift, y, count);
    float inverse = 1 / (count > SUM_BLOCK ? sum(y, count) : total);
    FOR_EACH_VECTOR(i, lanes, count, vec_store(y + i, vec_load(y + i, lanes) * inverse, lanes));
}

typedef struct spread {
    double sum, sum_of_squares;
} spread;

INLINE spread spread_around(float centre, const float *x, size_t count) {
    spread total = {0, 0};
    for (size_t begin = 0; begin < count; begin += SUM_BLOCK) {
        size_t length = leat_min_size(SUM_BLOCK, count - begin);
        relay sums = relay_of(0), squares = relay_of(0);
        FOR_EACH_VECTOR(i, lanes, length, {
            vec away = vec_first(vec_load(x + begin + i, lanes) - centre, lanes, vec_splat(0));
            pass_on(&sums, sums.ready + away);
            pass_on(&squares, vec_fma(away, away, squares.ready));
        });
        total.sum += vec_sum_of_lanes(sums.ready + sums.busy);
        total.sum_of_squares += vec_sum_of_lanes(squares.ready + squares.busy);
    }
    return total;
}

/* The mean is kept in two parts, an estimate and what the distances from that average to, so a
 * mean far larger than the deviation costs no digits. */
static void layer_norm(const float *x, const float *scale, const float *bias, float epsilon,
                       float *y, size_t count, float moments[2]) {
    double share = 1 / (double)count;
    float estimate = sum(x, count) * (float)share;

    spread total = spread_around(estimate, x, count);
    double offset = total.sum * share;
    double variance = total.sum_of_squares * share - offset * offset;
    float correction = (float)offset;
    float inverse = 1 / sqrtf((variance < 0 ? 0 : (float)variance) + epsilon);

    FOR_EACH_VECTOR(i, lanes, count, {
        vec normal = (vec_load(x + i, lanes) - estimate - correction) * inverse;
        vec shift = bias ? vec_load(bias + i, lanes) : vec_splat(0);
        vec_store(y + i, vec_fma(normal, vec_load(scale + i, lanes), shift), lanes);
    });

    moments[0] = isfinite(correction) ? estimate + correction : estimate;
    moments[1] = inverse;
}

static void rms_norm(const float *x, const float *scale, float epsilon, float *y, size_t count) {
    float mean_square = (float)spread_around(0, x, count).sum_of_squares / (float)count;
    float inverse = 1 / sqrtf(mean_square + epsilon);
    FOR_EACH_VECTOR(
        i, lanes, count,
        vec_store(y + i, vec_load(x + i, lanes) * inverse * vec_load(scale + i, lanes), lanes));
}

#endif
