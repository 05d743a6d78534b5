/* The kernels for 64-bit Arm. */
#ifdef __aarch64__

#include "kernels/cpu/vector_neon.h"

#include "kernels/cpu/float32/kernels.h"

const leat_cpu leat_cpu_neon = KERNEL_TABLE("neon");

#endif
