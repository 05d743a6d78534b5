/* The bfloat16 kernels for AVX-512 BF16; cmake/Kernels.cmake gives this file its flags. */
#ifdef __x86_64__

#include "kernels/cpu/vector_avx512.h"

INLINE vec vec_dot(vec a, vec b, vec sums) {
    return _mm512_dpbf16_ps(sums, (__m512bh)a, (__m512bh)b);
}

#include "kernels/cpu/gemm.h"
#include "kernels/cpu/tables.h"

INLINE vec narrowed(vec low, vec high) {
    return (vec)_mm512_cvtne2ps_pbh(high, low);
}

static void narrow(const float *x, void *words, size_t count) {
    float *y = words;
    for (; count >= 2 * LANES; count -= 2 * LANES, x += 2 * LANES, y += LANES)
        vec_store(y, narrowed(vec_load(x, LANES), vec_load(x + LANES, LANES)), LANES);

    if (count > 0) {
        vec high = count > LANES ? vec_load(x + LANES, count - LANES) : vec_splat(0);
        vec_store(y, narrowed(vec_load(x, leat_min_size(count, LANES)), high), (count + 1) / 2);
    }
}

const leat_bf16_kernels leat_bf16_avx512 = {gemm, narrow, peak};

#endif
