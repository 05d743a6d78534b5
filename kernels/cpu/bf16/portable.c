/* AVX-512's bfloat16 instructions, emulated, so that any machine can test what is built on them. */
#include "kernels/cpu/vector_portable.h"

#include <float.h>
#include <math.h>

enum {
    HALF_BITS = 16,
    QUIET_BIT = 0x40
};

INLINE vec low_halves(vec words) {
    return (vec)((vec_bits)words << HALF_BITS);
}

INLINE vec high_halves(vec words) {
    return (vec)((vec_bits)words >> HALF_BITS << HALF_BITS);
}

/* Each product is exact in float32. The instruction adds the later one first. */
INLINE vec vec_dot(vec a, vec b, vec sums) {
    return sums + high_halves(a) * high_halves(b) + low_halves(a) * low_halves(b);
}

static uint32_t narrowed(float x) {
    uint32_t bits;
    x = fabsf(x) < FLT_MIN ? copysignf(0, x) : x;
    memcpy(&bits, &x, sizeof bits);
    if (isnan(x))
        return bits >> HALF_BITS | QUIET_BIT;
    return (bits + INT16_MAX + (bits >> HALF_BITS & 1)) >> HALF_BITS;
}

INLINE vec interleaved(vec low, vec high) {
    vec_bits words;
    for (size_t i = 0; i < LANES; i++)
        words[i] = narrowed(low[i]) | narrowed(high[i]) << HALF_BITS;
    return (vec)words;
}

INLINE vec side_by_side(vec first, vec second) {
    return interleaved(vec_evens(first, second), vec_odds(first, second));
}

#include "kernels/cpu/bf16/kernels.h"

const leat_product_kernels leat_bf16_portable = BF16_KERNELS("portable");
