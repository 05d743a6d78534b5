/* What a kernel is launched with. Every kernel has the same parameters: the memory of each operand,
 * and these arguments, which kernels/gpu/prelude.cl declares too. */
#ifndef LEAT_DEVICES_LAUNCH_H
#define LEAT_DEVICES_LAUNCH_H

#include <leat/tensor.h>

#define LEAT_KERNEL_ENTRY "leat_kernel"

enum {
    LEAT_GROUP_SIZE = 64, /* work items; a kernel that a device allows fewer is refused */

    /* The operands are the inputs, the outputs, and then a leat_fault. */
    LEAT_KERNEL_INPUTS = 8,
    LEAT_KERNEL_OUTPUTS = 4,
    LEAT_KERNEL_FAULT = LEAT_KERNEL_INPUTS + LEAT_KERNEL_OUTPUTS,
    LEAT_KERNEL_OPERANDS,

    LEAT_KERNEL_INTS = 16,
    LEAT_KERNEL_REALS = 2,
};

/* One that is left out has a count of 0. */
typedef struct leat_kernel_operand {
    int64_t offset_bytes;
    int32_t count, rank;
    int32_t dims[LEAT_MAX_RANK]; /* the last axis is last, and ones come before the first */
} leat_kernel_operand;

typedef struct leat_kernel_arguments {
    leat_kernel_operand operands[LEAT_KERNEL_OPERANDS];
    int32_t ints[LEAT_KERNEL_INTS];
    float reals[LEAT_KERNEL_REALS];
} leat_kernel_arguments;

/* An index that a kernel found outside an axis of that size. */
typedef struct leat_fault {
    int64_t has_happened, index, size;
} leat_fault;

typedef struct leat_launch {
    void *memories[LEAT_KERNEL_OPERANDS]; /* NULL for an operand that is left out or empty */
    leat_kernel_arguments arguments;
    size_t group_count; /* not 0 */
} leat_launch;

#endif
