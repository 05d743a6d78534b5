/* A double of CUDA's driver, with two small devices. It holds its caller to the driver's rules: a
 * current context, memory that is the device's own, and registrations that neither overlap nor are
 * crossed by a copy. */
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
    NOT_FOUND = 500,
    ALREADY_REGISTERED = 712,
    NOT_REGISTERED = 713,
    LAUNCH_FAILED = 719,
};

/* The calling thread's, or NULL. */
CUcontext current_context(void);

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
