/* Between floats and bytes, and the element-wise kernels that go both ways. */
#ifndef LEAT_KERNELS_CPU_BYTES_CONVERT_H
#define LEAT_KERNELS_CPU_BYTES_CONVERT_H

#include "kernels/cpu/bytes/lanes.h"
#include "kernels/cpu/functions.h"

#include <math.h>

/* The bounds of x / scale, and what takes the bits of that plus ROUNDER to a byte. */
typedef struct rounding {
    float low, high;
    uint32_t offset;
} rounding;

INLINE rounding rounding_within(float low, float high, float zero) {
    return (rounding){low, high, (uint32_t)zero - ((words)vec_splat(ROUNDER))[0]};
}

INLINE float clamped(float x, float low, float high) {
    return x > high ? high : x > low ? x : low;
}

/* For floats that are first clamped to `low` and `high`. */
INLINE rounding rounding_of(leat_terms terms, float low, float high) {
    float least = -terms.zero, most = UINT8_MAX - terms.zero;
    return rounding_within(clamped(low / terms.scale, least, most),
                           clamped(high / terms.scale, least, most), terms.zero);
}

/* Adding ROUNDER leaves the nearest whole number in the low bits, with ties to even. */
INLINE vec plus_rounder(rounding how, vec scaled) {
    return vec_clamp(scaled, how.low, how.high) + ROUNDER;
}

INLINE words rounded(rounding how, vec scaled) {
    return (words)plus_rounder(how, scaled) + how.offset;
}

INLINE vec load_dequantized(leat_terms terms, const uint8_t *x, size_t count) {
    return (to_floats(load_bytes(x, count)) - terms.zero) * terms.scale;
}

static void quantize(leat_terms terms, const float *x, uint8_t *y, size_t count) {
    const rounding how = rounding_within(-terms.zero, UINT8_MAX - terms.zero, terms.zero);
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

/* A leat_byte_sum, in units of its result's scale. */
typedef struct adder {
    float a_ratio, b_ratio, b_zero;
    rounding how;
} adder;

INLINE adder adder_of(const leat_byte_sum *sum) {
    return (adder){sum->a.scale / sum->y.scale, sum->b.scale / sum->y.scale, sum->b.zero,
                   rounding_of(sum->y, sum->low, sum->high)};
}

/* `a` is less its zero. */
INLINE words added(const adder *by, vec a, const uint8_t *b, size_t lanes) {
    vec right = to_floats(load_bytes(b, lanes)) - by->b_zero;
    return rounded(by->how, vec_fma(right, vec_splat(by->b_ratio), a * by->a_ratio));
}

static void add(const leat_byte_sum *sum, const uint8_t *a, const uint8_t *b, uint8_t *y,
                size_t count) {
    const adder by = adder_of(sum);
    const float a_zero = sum->a.zero;
    FOR_EACH_VECTOR(i, lanes, count, {
        vec left = to_floats(load_bytes(a + i, lanes)) - a_zero;
        store_bytes(y + i, added(&by, left, b + i, lanes), lanes);
    });
}

#endif
