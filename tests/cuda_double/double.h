/* A double of CUDA's driver, with two small devices. It holds its caller to the driver's rules: a
 * current context, memory that is the device's own, registrations that neither overlap nor are
 * crossed by a copy, code that suits the driver and the device, no call from a callback or after a
 * fork, and no work after a kernel's fault. */
#ifndef LEAT_TESTS_CUDA_DOUBLE_DOUBLE_H
#define LEAT_TESTS_CUDA_DOUBLE_DOUBLE_H

#include "devices/cuda_api.h"
#include "devices/driver.h"

#include <stdbool.h>

#define DECLARE(result, name, parameters) LEAT_API result name parameters;
LEAT_CUDA_FUNCTIONS(DECLARE)

enum {
    LEAT_CUDA_CONSTANTS(LEAT_DRIVER_CONSTANT) INVALID_VALUE = 1,
    INVALID_IMAGE = 200,
    INVALID_CONTEXT = 201,
    NO_BINARY_FOR_GPU = 209,
    ALREADY_REGISTERED = 712,
};

/* What the double of NVRTC makes. */
typedef struct double_image {
    char path[sizeof "/tmp/leat-kernel-XXXXXX"]; /* of a library for the CPU */
    int release, architecture;
    bool is_ptx;
} double_image;

/* A test may set these two before the driver starts. */
LEAT_API extern int double_release, double_capability;

/* The calling thread's, or NULL. */
CUcontext current_context(void);

/* The error that a kernel's fault has left in a context for good, or CUDA_SUCCESS. */
_Atomic unsigned *fault_of(CUcontext context);

extern _Thread_local bool is_in_callback;

/* Whether the bytes lie within one allocation of the current context. */
bool is_device_memory(CUdeviceptr start, size_t size_bytes);

/* Whether host memory lies within one registration, or touches none; then it counts a wait. */
bool admit_copy(const void *start, size_t size_bytes);

/* For a call in which the real driver holds its caller until the device has caught up. */
void count_wait(void);

static inline void *address_of(CUdeviceptr pointer) {
    return (void *)pointer; /* NOLINT(performance-no-int-to-ptr): the device is the heap */
}

#endif
