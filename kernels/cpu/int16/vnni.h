/* What kernels.h asks of a set, for AVX-512 VNNI. */
#ifndef LEAT_KERNELS_CPU_INT16_VNNI_H
#define LEAT_KERNELS_CPU_INT16_VNNI_H

#include "kernels/cpu/vector_avx512.h"

/* Given the intrinsic, gcc 12 copies the sums between registers at every step. */
INLINE vec vec_dot(vec a, vec b, vec sums) {
    __asm__ volatile("vpdpwssd %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
    return sums;
}

INLINE vec side_by_side(vec first, vec second) {
    __m512i by_quarter = _mm512_packs_epi32(_mm512_cvtps_epi32(first), _mm512_cvtps_epi32(second));
    return (vec)_mm512_permutexvar_epi64(_mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7), by_quarter);
}

#endif
