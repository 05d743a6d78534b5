/* Compiling CUDA source at run time. */
#ifndef LEAT_DEVICES_NVRTC_H
#define LEAT_DEVICES_NVRTC_H

#include <leat/status.h>

typedef struct leat_cuda_target {
    int capability;     /* such as 90 */
    int driver_release; /* its major version, such as 13; the first call's chooses the compiler */
} leat_cuda_target;

/* An image for cuModuleLoadData, to be freed with leat_free. It is machine code, which any driver
 * of the compiler's major release loads; or PTX, for a device that is newer than the compiler. Any
 * thread may call this. */
leat_status leat_nvrtc_compile(const char *source, leat_cuda_target target, char **image,
                               leat_error *error);

#endif
