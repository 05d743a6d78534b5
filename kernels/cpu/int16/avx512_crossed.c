/* The product of int16 on AVX-512 VNNI, for cores with four vector units of which two multiply;
 * cmake/Kernels.cmake gives this file its flags. */
#ifdef __x86_64__

#include "kernels/cpu/int16/vnni.h"

/* As one statement, so that its factors never take more than the two registers that are left. */
INLINE vec crossed_dot(vec a0, vec a1, vec b0, vec b1, vec sums) {
    vec left, right;
    __asm__ volatile("vpaddw %3, %6, %1\n\tvpaddw %4, %5, %2\n\tvpdpwssd %1, %2, %0"
                     : "+v"(sums), "=&v"(left), "=&v"(right)
                     : "v"(a0), "v"(a1), "v"(b0), "v"(b1));
    return sums;
}

#include "kernels/cpu/int16/crossed.h"

#include "kernels/cpu/int16/kernels.h"

const leat_product_kernels leat_int16_avx512_crossed = INT16_KERNELS("avx512-crossed");

#endif
