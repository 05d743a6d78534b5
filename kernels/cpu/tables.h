/* One table per instruction set. Only those of the target's architecture are defined. */
#ifndef LEAT_KERNELS_CPU_TABLES_H
#define LEAT_KERNELS_CPU_TABLES_H

#include "kernels/cpu/bytes.h"

extern const leat_cpu leat_cpu_avx512;
extern const leat_cpu leat_cpu_avx2;
extern const leat_cpu leat_cpu_neon;
extern const leat_cpu leat_cpu_portable;

extern const leat_byte_kernels leat_bytes_avx512;
extern const leat_byte_kernels leat_bytes_avx2;
extern const leat_byte_kernels leat_bytes_neon;
extern const leat_byte_kernels leat_bytes_portable;

extern const leat_product_kernels leat_int16_avx512_crossed;
extern const leat_product_kernels leat_int16_avx512;
extern const leat_product_kernels leat_int16_avx2;
extern const leat_product_kernels leat_int16_portable;

extern const leat_product_kernels leat_bf16_avx512;
extern const leat_product_kernels leat_bf16_portable;

#endif
