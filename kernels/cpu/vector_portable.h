/* vector.h for any processor: the compiler's generic vectors, and loops over their lanes. */
#ifndef LEAT_KERNELS_CPU_VECTOR_PORTABLE_H
#define LEAT_KERNELS_CPU_VECTOR_PORTABLE_H

#include "kernels/cpu/inline.h"

#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef float vec __attribute__((vector_size(16)));
typedef uint32_t vec_bits __attribute__((vector_size(16)));

enum {
    LANES = 4,
    TILE_VECTORS = 2
};

/* Bit by bit. A comparison gives all ones or all zeros in each lane. */
INLINE vec blend(vec_bits mask, vec then, vec otherwise) {
    return (vec)((mask & (vec_bits)then) | (~mask & (vec_bits)otherwise));
}

INLINE vec vec_splat(float x) {
    return (vec){x, x, x, x};
}

INLINE vec vec_load(const float *x, size_t count) {
    if (count < LANES)
        return (vec){x[0], count > 1 ? x[1] : 0, count > 2 ? x[2] : 0, 0};
    vec value;
    memcpy(&value, x, sizeof value);
    return value;
}

INLINE void vec_store(float *y, vec value, size_t count) {
    if (count == LANES) {
        memcpy(y, &value, sizeof value);
        return;
    }
    y[0] = value[0];
    if (count > 1)
        y[1] = value[1];
    if (count > 2)
        y[2] = value[2];
}

INLINE vec vec_first(vec value, size_t count, vec rest) {
    return blend((vec_bits)((vec_bits){0, 1, 2, 3} < (uint32_t)count), value, rest);
}

/* Rounded twice: without the instruction, fmaf is a slow call. */
INLINE vec vec_fma(vec a, vec b, vec c) {
    return a * b + c;
}

INLINE vec vec_min(vec bound, vec x) {
    float y[LANES];
#pragma omp simd
    for (int i = 0; i < LANES; i++)
        y[i] = bound[i] < x[i] ? bound[i] : x[i];
    return vec_load(y, LANES);
}

INLINE vec vec_max(vec bound, vec x) {
    float y[LANES];
#pragma omp simd
    for (int i = 0; i < LANES; i++)
        y[i] = bound[i] > x[i] ? bound[i] : x[i];
    return vec_load(y, LANES);
}

INLINE vec vec_copy_sign(vec magnitude, vec sign) {
    return blend((vec_bits)vec_splat(-0.0F), sign, magnitude);
}

INLINE vec vec_round(vec x) {
    return x + 0x1.8p23F - 0x1.8p23F;
}

INLINE vec vec_abs(vec x) {
    return vec_copy_sign(x, vec_splat(0));
}

INLINE vec vec_if_less(vec a, vec b, vec then, vec otherwise) {
    return blend((vec_bits)(a < b), then, otherwise);
}

INLINE vec vec_if_nan(vec x, vec then, vec otherwise) {
    return blend((vec_bits)(x != x), then, otherwise); /* NOLINT(misc-redundant-expression) */
}

/* In two halves, since 2^n may be beyond a float's range. Adding 2^23 leaves a whole number in the
 * low bits: here the sum of the halves' biased exponents. */
INLINE vec vec_scale(vec x, vec n) {
    vec_bits both = (vec_bits)(n + (0x1p23F + 2 * 127));
    vec_bits half = both >> 1;
    return x * (vec)(half << 23) * (vec)((both - half) << 23);
}

INLINE vec vec_evens(vec a, vec b) {
    return (vec){a[0], a[2], b[0], b[2]};
}

INLINE vec vec_odds(vec a, vec b) {
    return (vec){a[1], a[3], b[1], b[3]};
}

INLINE vec vec_low_nibbles(vec bits) {
    return __builtin_convertvector((vec_bits)bits & 0xf, vec);
}

INLINE vec vec_by_low_nibbles(const float *table, vec bits) {
    vec_bits places = (vec_bits)bits & 0xf;
    return (vec){table[places[0]], table[places[1]], table[places[2]], table[places[3]]};
}

INLINE float vec_sum_of_lanes(vec x) {
    return (x[0] + x[2]) + (x[1] + x[3]);
}

INLINE float vec_max_of_lanes(vec x) {
    vec two = vec_max(x, (vec){x[2], x[3], x[0], x[1]});
    return two[0] > two[1] ? two[0] : two[1];
}

#endif
