/* Compiling CUDA source at run time. */
#ifndef LEAT_DEVICES_NVRTC_H
#define LEAT_DEVICES_NVRTC_H

#include <leat/status.h>

/* Machine code for a compute capability such as 90, to be freed with leat_free. Unlike PTX, a
 * driver that is older than the compiler loads it. Any thread may call this. */
leat_status leat_nvrtc_compile(const char *source, int capability, char **image, leat_error *error);

#endif
