/* How a library that TVM compiled, up to its version 0.19, calls and is called. */
#ifndef LEAT_KERNELS_TVM_ABI_H
#define LEAT_KERNELS_TVM_ABI_H

#include <leat/tensor.h>

enum {
    LEAT_TVM_CPU = 1, /* device types */
    LEAT_TVM_CUDA = 2,
    LEAT_TVM_OPENCL = 4,

    LEAT_TVM_NULL = 4, /* kinds of argument */
    LEAT_TVM_TENSOR = 7,

    LEAT_TVM_ALIGNMENT = 128 /* which functions assume, and do not check */
};

typedef struct leat_tvm_dtype {
    uint8_t code, bits;
    uint16_t lanes;
} leat_tvm_dtype;

typedef struct leat_tvm_tensor {
    void *data;
    int32_t device_type, device_id, rank;
    leat_tvm_dtype dtype;
    const int64_t *dims, *strides;
    uint64_t byte_offset;
} leat_tvm_tensor;

typedef union leat_tvm_value {
    int64_t integer;
    void *pointer;
} leat_tvm_value;

/* These two give 0 for success. */
typedef int32_t leat_tvm_function(leat_tvm_value *arguments, int32_t *kinds, int32_t count,
                                  leat_tvm_value *result, int32_t *result_kind, void *resource);

typedef struct leat_tvm_team {
    void *barrier;
    int32_t task_count;
} leat_tvm_team;

typedef int leat_tvm_lambda(int task, leat_tvm_team *team, void *closure);

/* TVM's bool is an unsigned integer of one bit, in a byte. */
static inline leat_tvm_dtype leat_tvm_dtype_of(leat_dtype dtype) {
    leat_dtypes only = LEAT_ONLY(dtype);
    uint8_t code = only & LEAT_SIGNED ? 0 : dtype == LEAT_BFLOAT16 ? 4 : only & LEAT_FLOATS ? 2 : 1;
    return (leat_tvm_dtype){code, dtype == LEAT_BOOL ? 1 : (uint8_t)(8 * leat_dtype_size(dtype)),
                            1};
}

#endif
