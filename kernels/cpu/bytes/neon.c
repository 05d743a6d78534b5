/* The kernels for bytes on 64-bit Arm with the dot product extension; cmake/Kernels.cmake gives
 * this file its flags. */
#ifdef __aarch64__

#include "kernels/cpu/vector_neon.h"

#include "kernels/cpu/bytes/lanes.h"

/* The instruction takes two signed operands. */
enum {
    A_OFFSET = 128
};

INLINE words widen_bytes(const uint8_t *x) {
    uint32_t word;
    memcpy(&word, x, sizeof word);
    return vmovl_u16(vget_low_u16(vmovl_u8((uint8x8_t)vdup_n_u32(word))));
}

INLINE halves load_halves(const uint8_t *x) {
    return vmovl_u8(vld1_u8(x));
}

INLINE void round_vectors(uint8_t *y, const vec *x, size_t vectors, rounding how) {
    for (size_t v = 0; v < vectors; v++) {
        int32x4_t whole = vcvtnq_s32_f32(vec_clamp(x[v], how.low, how.high)) + (int32_t)how.zero;
        uint8x8_t bytes = vqtbl1_u8((uint8x16_t)whole, (uint8x8_t){0, 4, 8, 12});
        memcpy(y + v * LANES, &bytes, LANES);
    }
}

INLINE vec vec_dot(vec a, vec b, vec sums) {
    return (vec)vdotq_s32((int32x4_t)sums, (int8x16_t)((uint8x16_t)a ^ A_OFFSET), (int8x16_t)b);
}

#include "kernels/cpu/bytes/dots.h"
#include "kernels/cpu/bytes/unmasked.h"

#include "kernels/cpu/bytes/kernels.h"

const leat_byte_kernels leat_bytes_neon = BYTE_KERNEL_TABLE("neon", slide);

#endif
