/* DLPack's binary interface, version 1: what a consumer of host tensors needs of it. */
#ifndef LEAT_PYTHON_DLPACK_H
#define LEAT_PYTHON_DLPACK_H

#include <stdint.h>

enum {
    DLPACK_MAJOR_VERSION = 1
};

/* The devices whose memory the CPU reads. */
enum {
    DLPACK_CPU = 1,
    DLPACK_CUDA_HOST = 3,
    DLPACK_ROCM_HOST = 11,
};

enum {
    DLPACK_INT = 0,
    DLPACK_UINT = 1,
    DLPACK_FLOAT = 2,
    DLPACK_BFLOAT = 4,
    DLPACK_BOOL = 6,
};

enum {
    DLPACK_IS_COPIED = 2 /* a flag: the memory is not the producer's own tensor's */
};

typedef struct dlpack_tensor {
    void *data;
    int32_t device_type;
    int32_t device_index;
    int32_t rank;
    uint8_t type_code;
    uint8_t type_bits;
    uint16_t type_lanes;
    int64_t *shape;
    int64_t *strides; /* in elements; NULL for row-major */
    uint64_t offset_bytes;
} dlpack_tensor;

/* In a capsule named "dltensor". */
typedef struct dlpack_legacy {
    dlpack_tensor tensor;
    void *context;
    void (*destroy)(struct dlpack_legacy *self);
} dlpack_legacy;

/* In a capsule named "dltensor_versioned". Another major version may move `flags` and `tensor`. */
typedef struct dlpack_versioned {
    uint32_t major_version;
    uint32_t minor_version;
    void *context;
    void (*destroy)(struct dlpack_versioned *self);
    uint64_t flags;
    dlpack_tensor tensor;
} dlpack_versioned;

#endif
