/* vector.h for AVX2 with FMA. */
#ifndef LEAT_KERNELS_CPU_VECTOR_AVX2_H
#define LEAT_KERNELS_CPU_VECTOR_AVX2_H

#include "kernels/cpu/inline.h"

#include <immintrin.h>
#include <stddef.h>

/* Not __m256, which may alias anything, and so makes gcc store accumulators at every step. */
typedef float vec __attribute__((vector_size(32)));

enum {
    LANES = 8,
    TILE_VECTORS = 2
};

INLINE __m256i first_lanes(size_t count) {
    return _mm256_cmpgt_epi32(_mm256_set1_epi32((int)count),
                              _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}

INLINE vec vec_splat(float x) {
    return _mm256_set1_ps(x);
}

INLINE vec vec_load(const float *x, size_t count) {
    return count == LANES ? _mm256_loadu_ps(x) : _mm256_maskload_ps(x, first_lanes(count));
}

INLINE void vec_store(float *y, vec value, size_t count) {
    if (count == LANES)
        _mm256_storeu_ps(y, value);
    else
        _mm256_maskstore_ps(y, first_lanes(count), value);
}

INLINE vec vec_first(vec value, size_t count, vec rest) {
    if (count == LANES)
        return value;
    return _mm256_blendv_ps(rest, value, (vec)first_lanes(count));
}

INLINE vec vec_fma(vec a, vec b, vec c) {
    return _mm256_fmadd_ps(a, b, c);
}

INLINE vec vec_min(vec bound, vec x) {
    return _mm256_min_ps(bound, x);
}

INLINE vec vec_max(vec bound, vec x) {
    return _mm256_max_ps(bound, x);
}

INLINE vec vec_round(vec x) {
    return _mm256_round_ps(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
}

INLINE vec vec_abs(vec x) {
    return _mm256_andnot_ps(vec_splat(-0.0F), x);
}

INLINE vec vec_copy_sign(vec magnitude, vec sign) {
    return _mm256_or_ps(vec_abs(magnitude), _mm256_and_ps(vec_splat(-0.0F), sign));
}

INLINE vec vec_if_less(vec a, vec b, vec then, vec otherwise) {
    return _mm256_blendv_ps(otherwise, then, _mm256_cmp_ps(a, b, _CMP_LT_OQ));
}

INLINE vec vec_if_nan(vec x, vec then, vec otherwise) {
    return _mm256_blendv_ps(otherwise, then, _mm256_cmp_ps(x, x, _CMP_UNORD_Q));
}

INLINE vec power_of_two(__m256i n) {
    return (vec)_mm256_slli_epi32(_mm256_add_epi32(n, _mm256_set1_epi32(127)), 23);
}

/* In two halves, since 2^n may be beyond a float's range. */
INLINE vec vec_scale(vec x, vec n) {
    __m256i whole = _mm256_cvtps_epi32(n);
    __m256i half = _mm256_srai_epi32(whole, 1);
    return x * power_of_two(half) * power_of_two(_mm256_sub_epi32(whole, half));
}

/* After an instruction that has worked on each half of two vectors by itself. */
INLINE vec in_order(vec by_half) {
    return (vec)_mm256_permute4x64_pd((__m256d)by_half, _MM_SHUFFLE(3, 1, 2, 0));
}

INLINE vec vec_evens(vec a, vec b) {
    return in_order(_mm256_shuffle_ps(a, b, _MM_SHUFFLE(2, 0, 2, 0)));
}

INLINE vec vec_odds(vec a, vec b) {
    return in_order(_mm256_shuffle_ps(a, b, _MM_SHUFFLE(3, 1, 3, 1)));
}

INLINE vec vec_low_nibbles(vec bits) {
    return _mm256_cvtepi32_ps(_mm256_and_si256((__m256i)bits, _mm256_set1_epi32(0xf)));
}

INLINE vec vec_by_low_nibbles(const float *table, vec bits) {
    vec low = _mm256_permutevar8x32_ps(_mm256_loadu_ps(table), (__m256i)bits);
    vec high = _mm256_permutevar8x32_ps(_mm256_loadu_ps(table + LANES), (__m256i)bits);
    return _mm256_blendv_ps(low, high, (vec)_mm256_slli_epi32((__m256i)bits, 28));
}

INLINE float vec_sum_of_lanes(vec x) {
    __m128 four = _mm256_castps256_ps128(x) + _mm256_extractf128_ps(x, 1);
    __m128 two = four + _mm_movehl_ps(four, four);
    return two[0] + two[1];
}

INLINE float vec_max_of_lanes(vec x) {
    __m128 four = _mm_max_ps(_mm256_castps256_ps128(x), _mm256_extractf128_ps(x, 1));
    __m128 two = _mm_max_ps(four, _mm_movehl_ps(four, four));
    return _mm_max_ss(two, _mm_movehdup_ps(two))[0];
}

#endif
