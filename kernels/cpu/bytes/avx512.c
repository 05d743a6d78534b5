/* The kernels for bytes on AVX-512 VNNI; cmake/Kernels.cmake gives this file its flags. */
#ifdef __x86_64__

#include "kernels/cpu/vector_avx512.h"

#include "kernels/cpu/bytes/lanes.h"

enum {
    A_OFFSET = 0
};

INLINE words widen_bytes(const uint8_t *x) {
    return (words)_mm512_cvtepu8_epi32(_mm_loadu_si128((const void *)x));
}

INLINE void narrow_words(uint8_t *y, words value) {
    _mm_storeu_si128((void *)y, _mm512_cvtepi32_epi8((__m512i)value));
}

INLINE words words_dot(words a, words b, words sums) {
    return (words)_mm512_dpbusd_epi32((__m512i)sums, (__m512i)a, (__m512i)b);
}

#include "kernels/cpu/bytes/dots.h"

#include "kernels/cpu/bytes/kernels.h"

const leat_byte_kernels leat_bytes_avx512 = BYTE_KERNEL_TABLE("avx512");

#endif
