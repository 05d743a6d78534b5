/* The kernels for bytes on any processor. They emulate AVX-512's dot product. */
#include "kernels/cpu/vector_portable.h"

#include "kernels/cpu/bytes/lanes.h"
#include "kernels/cpu/functions.h"

enum {
    A_OFFSET = 0
};

typedef int16_t signed_halves __attribute__((vector_size(sizeof(vec))));

INLINE words widen_bytes(const uint8_t *x) {
    return (words){x[0], x[1], x[2], x[3]};
}

INLINE halves load_halves(const uint8_t *x) {
    return (halves){x[0], x[1], x[2], x[3], x[4], x[5], x[6], x[7]};
}

/* Adding ROUNDER leaves the nearest whole number in the low bits. */
INLINE void round_vectors(uint8_t *y, const vec *x, size_t vectors, rounding how) {
    for (size_t v = 0; v < vectors; v++) {
        words whole = (words)(vec_clamp(x[v], how.low, how.high) + ROUNDER) + how.zero;
        for (size_t i = 0; i < LANES; i++)
            y[v * LANES + i] = (uint8_t)whole[i];
    }
}

INLINE words sum_of_halves(signed_halves x) {
    return (words)(((signed_words)((words)x << 16) >> 16) + ((signed_words)x >> 16));
}

/* One product fits 16 bits, though a sum of two may not. */
INLINE vec vec_dot(vec a, vec b, vec sums) {
    signed_halves low =
        (signed_halves)((halves)a & UINT8_MAX) * ((signed_halves)((halves)b << 8) >> 8);
    signed_halves high = (signed_halves)((halves)a >> 8) * ((signed_halves)b >> 8);
    return (vec)((words)sums + sum_of_halves(low) + sum_of_halves(high));
}

#include "kernels/cpu/bytes/dots.h"
#include "kernels/cpu/bytes/unmasked.h"

#include "kernels/cpu/bytes/kernels.h"

const leat_byte_kernels leat_bytes_portable = BYTE_KERNEL_TABLE("portable", slide);
