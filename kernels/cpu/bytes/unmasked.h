/* lanes.h for a set that moves only whole vectors of bytes, with its `widen_bytes(x)` and
 * `narrow_words(y, value)`, which keeps their low bytes. */
#ifndef LEAT_KERNELS_CPU_BYTES_UNMASKED_H
#define LEAT_KERNELS_CPU_BYTES_UNMASKED_H

#include "kernels/cpu/bytes/lanes.h"
#include "kernels/cpu/functions.h"

INLINE words load_bytes(const uint8_t *x, size_t count) {
    if (count == LANES)
        return widen_bytes(x);
    uint8_t whole[LANES] = {0};
    memcpy(whole, x, count);
    return widen_bytes(whole);
}

INLINE void store_bytes(uint8_t *y, words value, size_t count) {
    uint8_t whole[LANES];
    narrow_words(count == LANES ? y : whole, value);
    if (count < LANES)
        memcpy(y, whole, count);
}

/* Adding ROUNDER leaves the nearest whole number in the low bits. */
INLINE void store_rounded(uint8_t *y, const vec *x, size_t vectors, size_t count, rounding how) {
    FOR_EACH_OF (v, vectors)
        store_bytes(y + v * LANES, (words)(vec_clamp(x[v], how.low, how.high) + ROUNDER) + how.zero,
                    v + 1 < vectors ? LANES : count - v * LANES);
}

#endif
