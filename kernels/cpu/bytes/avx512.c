/* The kernels for bytes on AVX-512 VNNI; cmake/Kernels.cmake gives this file its flags. */
#ifdef __x86_64__

#include "kernels/cpu/vector_avx512.h"

#include "kernels/cpu/bytes/lanes.h"

enum {
    A_OFFSET = 0
};

INLINE words load_bytes(const uint8_t *x, size_t count) {
    return (words)_mm512_cvtepu8_epi32(is_whole(count)
                                           ? _mm_loadu_si128((const void *)x)
                                           : _mm_maskz_loadu_epi8(first_lanes(count), x));
}

INLINE void store_bytes(uint8_t *y, words value, size_t count) {
    __m128i bytes = _mm512_cvtepi32_epi8((__m512i)value);
    if (is_whole(count))
        _mm_storeu_si128((void *)y, bytes);
    else
        _mm_mask_storeu_epi8(y, first_lanes(count), bytes);
}

INLINE __m512i packed_halves(const words *values, size_t vectors) {
    return _mm512_packus_epi32((__m512i)values[0], (__m512i)values[vectors > 1]);
}

/* Packing works within each quarter of a vector, so the words are put in order afterwards. */
INLINE void store_byte_row(uint8_t *y, const words *values, size_t vectors, size_t count) {
    if (vectors == 1) {
        store_bytes(y, values[0], count);
        return;
    }

    const __m512i order = _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
    __m512i low = packed_halves(values, vectors);
    __m512i high = vectors > 2 ? packed_halves(values + 2, vectors - 2) : low;
    __m512i bytes = _mm512_permutexvar_epi32(order, _mm512_packus_epi16(low, high));
    if (__builtin_constant_p(count) && count == TILE_COLUMNS)
        _mm512_storeu_si512(y, bytes);
    else
        _mm512_mask_storeu_epi8(y, UINT64_MAX >> (TILE_COLUMNS - count), bytes);
}

/* Given the intrinsic, gcc 12 copies the sums between registers at every step. */
INLINE vec vec_dot(vec a, vec b, vec sums) {
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
    return sums;
}

#include "kernels/cpu/bytes/dots.h"

#include "kernels/cpu/bytes/kernels.h"

const leat_byte_kernels leat_bytes_avx512 = BYTE_KERNEL_TABLE("avx512");

#endif
