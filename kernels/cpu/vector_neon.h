/* vector.h for 64-bit Arm. */
#ifndef LEAT_KERNELS_CPU_VECTOR_NEON_H
#define LEAT_KERNELS_CPU_VECTOR_NEON_H

#include "kernels/cpu/inline.h"

#include <arm_neon.h>
#include <stddef.h>

typedef float32x4_t vec;

enum {
    LANES = 4,
    TILE_VECTORS = 4
};

INLINE vec vec_splat(float x) {
    return vdupq_n_f32(x);
}

INLINE vec vec_load(const float *x, size_t count) {
    if (count == LANES)
        return vld1q_f32(x);
    return (vec){x[0], count > 1 ? x[1] : 0, count > 2 ? x[2] : 0, 0};
}

INLINE void vec_store(float *y, vec value, size_t count) {
    if (count == LANES) {
        vst1q_f32(y, value);
        return;
    }
    if (count > 1)
        vst1_f32(y, vget_low_f32(value));
    if (count != 2)
        y[count - 1] = count == 1 ? value[0] : value[2];
}

INLINE vec vec_first(vec value, size_t count, vec rest) {
    uint32x4_t kept = vcltq_u32((uint32x4_t){0, 1, 2, 3}, vdupq_n_u32((uint32_t)count));
    return count == LANES ? value : vbslq_f32(kept, value, rest);
}

INLINE vec vec_fma(vec a, vec b, vec c) {
    return vfmaq_f32(c, a, b);
}

INLINE vec vec_min(vec bound, vec x) {
    return vminq_f32(bound, x);
}

INLINE vec vec_max(vec bound, vec x) {
    return vmaxq_f32(bound, x);
}

INLINE vec vec_round(vec x) {
    return vrndnq_f32(x);
}

INLINE vec vec_abs(vec x) {
    return vabsq_f32(x);
}

INLINE vec vec_copy_sign(vec magnitude, vec sign) {
    return vbslq_f32(vreinterpretq_u32_f32(vec_splat(-0.0F)), sign, magnitude);
}

INLINE vec vec_if_less(vec a, vec b, vec then, vec otherwise) {
    return vbslq_f32(vcltq_f32(a, b), then, otherwise);
}

INLINE vec vec_if_nan(vec x, vec then, vec otherwise) {
    return vbslq_f32(vceqq_f32(x, x), otherwise, then);
}

INLINE vec power_of_two(int32x4_t n) {
    return vreinterpretq_f32_s32(vshlq_n_s32(vaddq_s32(n, vdupq_n_s32(127)), 23));
}

/* In two halves, since 2^n may be beyond a float's range. */
INLINE vec vec_scale(vec x, vec n) {
    int32x4_t whole = vcvtq_s32_f32(n);
    int32x4_t half = vshrq_n_s32(whole, 1);
    return x * power_of_two(half) * power_of_two(vsubq_s32(whole, half));
}

INLINE vec vec_evens(vec a, vec b) {
    return vuzp1q_f32(a, b);
}

INLINE vec vec_odds(vec a, vec b) {
    return vuzp2q_f32(a, b);
}

INLINE vec vec_low_nibbles(vec bits) {
    return vcvtq_f32_s32((int32x4_t)bits & 0xf);
}

INLINE vec vec_by_low_nibbles(const float *table, vec bits) {
    uint32x4_t first_bytes = ((uint32x4_t)bits & 0xf) * 0x04040404;
    return (vec)vqtbl4q_u8(vld1q_u8_x4((const uint8_t *)table),
                           (uint8x16_t)(first_bytes + 0x03020100));
}

INLINE float vec_sum_of_lanes(vec x) {
    return vaddvq_f32(x);
}

INLINE float vec_max_of_lanes(vec x) {
    return vmaxvq_f32(x);
}

#endif
