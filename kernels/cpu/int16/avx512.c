/* The product of int16 on AVX-512 VNNI; cmake/Kernels.cmake gives this file its flags. */
#ifdef __x86_64__

#include "kernels/cpu/int16/vnni.h"

#include "kernels/cpu/int16/plain.h"

#include "kernels/cpu/int16/kernels.h"

const leat_product_kernels leat_int16_avx512 = INT16_KERNELS("avx512");

#endif
