/* The kernels for bytes on AVX2; cmake/Kernels.cmake gives this file its flags. */
#ifdef __x86_64__

#include "kernels/cpu/vector_avx2.h"

#include "kernels/cpu/bytes/lanes.h"

INLINE words widen_bytes(const uint8_t *x) {
    return (words)_mm256_cvtepu8_epi32(_mm_loadl_epi64((const void *)x));
}

INLINE void narrow_words(uint8_t *y, words value) {
    const __m256i low_bytes = _mm256_set1_epi32(0x0c080400);
    __m256i both = _mm256_shuffle_epi8((__m256i)value, low_bytes);
    _mm_storel_epi64((void *)y, _mm_unpacklo_epi32(_mm256_castsi256_si128(both),
                                                   _mm256_extracti128_si256(both, 1)));
}

#include "kernels/cpu/bytes/pairs.h"
#include "kernels/cpu/bytes/unmasked.h"

#include "kernels/cpu/bytes/kernels.h"

const leat_byte_kernels leat_bytes_avx2 = BYTE_KERNEL_TABLE("avx2", slide);

#endif
