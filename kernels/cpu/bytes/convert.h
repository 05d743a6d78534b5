/* Between floats and bytes, and the element-wise kernels that go both ways. */
#ifndef LEAT_KERNELS_CPU_BYTES_CONVERT_H
#define LEAT_KERNELS_CPU_BYTES_CONVERT_H

#include "kernels/cpu/bytes/lanes.h"
#include "kernels/cpu/functions.h"

#include <math.h>

/* The bounds of x / scale, and the zero that is added once that has been rounded. */
typedef struct rounding {
    float low, high;
    uint32_t zero;
} rounding;

/* For floats that are first clamped to `low` and `high`. */
INLINE rounding rounding_of(leat_terms terms, float low, float high) {
    float least = -terms.zero, most = UINT8_MAX - terms.zero;
    return (rounding){fminf(fmaxf(low / terms.scale, least), most),
                      fmaxf(fminf(high / terms.scale, most), least), (uint32_t)terms.zero};
}

/* Adding ROUNDER leaves the nearest whole number in the low bits, with ties to even. */
INLINE words rounded(rounding how, vec scaled) {
    return (words)(vec_clamp(scaled, how.low, how.high) + ROUNDER) + how.zero;
}

INLINE vec load_dequantized(leat_terms terms, const uint8_t *x, size_t count) {
    return (to_floats(load_bytes(x, count)) - terms.zero) * terms.scale;
}

static void quantize(leat_terms terms, const float *x, uint8_t *y, size_t count) {
    const rounding how = {-terms.zero, UINT8_MAX - terms.zero, (uint32_t)terms.zero};
    FOR_EACH_VECTOR(i, lanes, count,
                    store_bytes(y + i, rounded(how, vec_load(x + i, lanes) / terms.scale), lanes));
}

static void dequantize(leat_terms terms, const uint8_t *x, float *y, size_t count) {
    FOR_EACH_VECTOR(i, lanes, count,
                    vec_store(y + i, load_dequantized(terms, x + i, lanes), lanes));
}

static leat_range find_range(const float *x, size_t count) {
    vec least = vec_splat(0), most = least;
    words strange = {0};
    FOR_EACH_VECTOR(i, lanes, count, {
        vec value = vec_load(x + i, lanes);
        least = vec_min(value, least);
        most = vec_max(value, most);
        strange |= (words)(value != value); /* NOLINT(misc-redundant-expression) */
    });
    if (vec_sum_of_lanes(to_floats(strange)) != 0)
        return (leat_range){NAN, NAN};
    return (leat_range){-vec_max_of_lanes(-least), vec_max_of_lanes(most)};
}

static void add(const leat_byte_sum *sum, const uint8_t *a, const uint8_t *b, uint8_t *y,
                size_t count) {
    const rounding how = rounding_of(sum->y, sum->low, sum->high);
    const float a_ratio = sum->a.scale / sum->y.scale, b_ratio = sum->b.scale / sum->y.scale;
    const float a_zero = sum->a.zero, b_zero = sum->b.zero;
    FOR_EACH_VECTOR(i, lanes, count, {
        vec left = load_dequantized((leat_terms){a_ratio, a_zero}, a + i, lanes);
        vec right = to_floats(load_bytes(b + i, lanes)) - b_zero;
        store_bytes(y + i, rounded(how, vec_fma(right, vec_splat(b_ratio), left)), lanes);
    });
}

#endif
