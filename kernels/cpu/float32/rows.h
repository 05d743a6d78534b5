/* Sums, softmax and layer normalisation of one row. */
#ifndef LEAT_KERNELS_CPU_FLOAT32_ROWS_H
#define LEAT_KERNELS_CPU_FLOAT32_ROWS_H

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

INLINE float sum_of(const float *x, size_t count) {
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

static float sum(const float *x, size_t count) {
    return sum_of(x, count);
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
typedef struct moments {
    float estimate, correction, inverse;
} moments;

INLINE void refine_moments(moments *m, const float *x, size_t length, double share, float epsilon) {
    spread total = spread_around(m->estimate, x, length);
    double offset = total.sum * share;
    double variance = total.sum_of_squares * share - offset * offset;
    m->correction = (float)offset;
    m->inverse = 1 / sqrtf((variance < 0 ? 0 : (float)variance) + epsilon);
}

INLINE void standardize(const leat_norm_rows *rows, size_t row, moments m) {
    const float *x = rows->x + row * rows->length;
    float *y = rows->y + row * rows->length;
    FOR_EACH_VECTOR(i, lanes, rows->length, {
        vec normal = (vec_load(x + i, lanes) - m.estimate - m.correction) * m.inverse;
        vec shift = rows->bias ? vec_load(rows->bias + i, lanes) : vec_splat(0);
        vec_store(y + i, vec_fma(normal, vec_load(rows->scale + i, lanes), shift), lanes);
    });
}

enum {
    NORMED_ROWS = 4 /* that take each step in turn, so that none waits for its own sums */
};

static void layer_norm(const leat_norm_rows *given, float (*found)[2]) {
    const leat_norm_rows rows = *given;
    const double share = 1 / (double)rows.length;
    for (size_t first = 0; first < rows.count; first += NORMED_ROWS) {
        const size_t count = leat_min_size(NORMED_ROWS, rows.count - first);
        const float *x = rows.x + first * rows.length;
        moments m[NORMED_ROWS];
        ROLLED
        for (size_t r = 0; r < count; r++)
            m[r].estimate = sum_of(x + r * rows.length, rows.length) * (float)share;
        ROLLED
        for (size_t r = 0; r < count; r++)
            refine_moments(&m[r], x + r * rows.length, rows.length, share, rows.epsilon);
        ROLLED
        for (size_t r = 0; r < count; r++)
            standardize(&rows, first + r, m[r]);

        for (size_t r = 0; found && r < count; r++) {
            found[first + r][0] = m[r].estimate + (isfinite(m[r].correction) ? m[r].correction : 0);
            found[first + r][1] = m[r].inverse;
        }
    }
}

static void rms_norm(const leat_norm_rows *given) {
    const leat_norm_rows rows = *given;
    for (size_t at = 0; at < rows.count * rows.length; at += rows.length) {
        float squares = (float)spread_around(0, rows.x + at, rows.length).sum_of_squares;
        float inverse = 1 / sqrtf(squares / (float)rows.length + rows.epsilon);
        FOR_EACH_VECTOR(i, lanes, rows.length, {
            vec normal = vec_load(rows.x + at + i, lanes) * inverse;
            vec_store(rows.y + at + i, normal * vec_load(rows.scale + i, lanes), lanes);
        });
    }
}

#endif
