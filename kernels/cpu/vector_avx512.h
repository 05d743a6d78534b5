/* vector.h for AVX-512 F. */
#ifndef LEAT_KERNELS_CPU_VECTOR_AVX512_H
#define LEAT_KERNELS_CPU_VECTOR_AVX512_H

#include "kernels/cpu/inline.h"

#include <immintrin.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Not __m512, which may alias anything, and so makes gcc store accumulators at every step. */
typedef float vec __attribute__((vector_size(64)));

enum {
    LANES = 16,
    TILE_VECTORS = 4
};

INLINE __mmask16 first_lanes(size_t count) {
    return (__mmask16)((1U << count) - 1);
}

/* A mask is cheaper than a branch, so this asks only what the compiler knows. */
INLINE bool is_whole(size_t count) {
    return __builtin_constant_p(count) && count == LANES;
}

INLINE vec vec_splat(float x) {
    return _mm512_set1_ps(x);
}

INLINE vec vec_load(const float *x, size_t count) {
    return is_whole(count) ? _mm512_loadu_ps(x) : _mm512_maskz_loadu_ps(first_lanes(count), x);
}

INLINE void vec_store(float *y, vec value, size_t count) {
    if (is_whole(count))
        _mm512_storeu_ps(y, value);
    else
        _mm512_mask_storeu_ps(y, first_lanes(count), value);
}

INLINE vec vec_first(vec value, size_t count, vec rest) {
    return is_whole(count) ? value : (vec)_mm512_mask_blend_ps(first_lanes(count), rest, value);
}

INLINE vec vec_fma(vec a, vec b, vec c) {
    return _mm512_fmadd_ps(a, b, c);
}

INLINE vec vec_min(vec bound, vec x) {
    return _mm512_min_ps(bound, x);
}

INLINE vec vec_max(vec bound, vec x) {
    return _mm512_max_ps(bound, x);
}

INLINE vec vec_round(vec x) {
    return _mm512_roundscale_ps(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
}

INLINE vec vec_abs(vec x) {
    return _mm512_abs_ps(x);
}

INLINE vec vec_copy_sign(vec magnitude, vec sign) {
    enum {
        FIRST_PICKS_SECOND_OR_THIRD = 0xca
    };
    return (vec)_mm512_ternarylogic_epi32(_mm512_set1_epi32(INT32_MIN), (__m512i)sign,
                                          (__m512i)magnitude, FIRST_PICKS_SECOND_OR_THIRD);
}

INLINE vec vec_if_less(vec a, vec b, vec then, vec otherwise) {
    return _mm512_mask_blend_ps(_mm512_cmp_ps_mask(a, b, _CMP_LT_OQ), otherwise, then);
}

INLINE vec vec_if_nan(vec x, vec then, vec otherwise) {
    return _mm512_mask_blend_ps(_mm512_cmp_ps_mask(x, x, _CMP_UNORD_Q), otherwise, then);
}

INLINE vec vec_scale(vec x, vec n) {
    return _mm512_scalef_ps(x, n);
}

INLINE vec vec_evens(vec a, vec b) {
    return _mm512_permutex2var_ps(
        a, _mm512_setr_epi32(0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30), b);
}

INLINE vec vec_odds(vec a, vec b) {
    return _mm512_permutex2var_ps(
        a, _mm512_setr_epi32(1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29, 31), b);
}

INLINE vec vec_low_nibbles(vec bits) {
    return _mm512_permutexvar_ps((__m512i)bits,
                                 (vec){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15});
}

INLINE vec vec_by_low_nibbles(const float *table, vec bits) {
    return _mm512_permutexvar_ps((__m512i)bits, _mm512_loadu_ps(table));
}

INLINE float vec_sum_of_lanes(vec x) {
    return _mm512_reduce_add_ps(x);
}

INLINE float vec_max_of_lanes(vec x) {
    return _mm512_reduce_max_ps(x);
}

#endif
