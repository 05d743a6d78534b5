/* The bfloat16 kernels for AVX-512 BF16; cmake/Kernels.cmake gives this file its flags. */
#ifdef __x86_64__

#include "kernels/cpu/vector_avx512.h"

INLINE vec vec_dot(vec a, vec b, vec sums) {
    return _mm512_dpbf16_ps(sums, (__m512bh)a, (__m512bh)b);
}

INLINE vec side_by_side(vec first, vec second) {
    return (vec)_mm512_cvtne2ps_pbh(second, first);
}

INLINE vec interleaved(vec low, vec high) {
    const __m512i order =
        _mm512_set_epi16(31, 15, 30, 14, 29, 13, 28, 12, 27, 11, 26, 10, 25, 9, 24, 8, 23, 7, 22, 6,
                         21, 5, 20, 4, 19, 3, 18, 2, 17, 1, 16, 0);
    return (vec)_mm512_permutexvar_epi16(order, (__m512i)side_by_side(low, high));
}

#include "kernels/cpu/bf16/kernels.h"

const leat_product_kernels leat_bf16_avx512 = BF16_KERNELS("avx512");

#endif
