/* The part of CUDA's driver and of NVRTC that Leat calls. It is declared here so that building
 * needs no toolkit; a test compiles it against the real headers. */
#ifndef LEAT_DEVICES_CUDA_API_H
#define LEAT_DEVICES_CUDA_API_H

#include <stddef.h>

typedef int CUdevice;
typedef unsigned long long CUdeviceptr;
typedef struct CUctx_st *CUcontext;
typedef struct CUmod_st *CUmodule;
typedef struct CUfunc_st *CUfunction;
typedef struct CUstream_st *CUstream;
typedef struct _nvrtcProgram *nvrtcProgram;

/* Where the headers have an enum, which is compatible with it, these have `unsigned`. */
// clang-format off
#define LEAT_CUDA_CONSTANTS(X)                                                                     \
    X(CUDA_SUCCESS, 0)                                                                             \
    X(CUDA_ERROR_OUT_OF_MEMORY, 2)                                                                 \
    X(CUDA_ERROR_NOT_FOUND, 500)                                                                   \
    X(CUDA_ERROR_ILLEGAL_ADDRESS, 700)                                                             \
    X(CUDA_ERROR_LAUNCH_TIMEOUT, 702)                                                              \
    X(CUDA_ERROR_ASSERT, 710)                                                                      \
    X(CUDA_ERROR_HARDWARE_STACK_ERROR, 714)                                                        \
    X(CUDA_ERROR_LAUNCH_FAILED, 719)                                                               \
    X(CU_STREAM_NON_BLOCKING, 1)                                                                   \
    X(CU_MEMHOSTREGISTER_PORTABLE, 1)                                                              \
    X(CU_MEMHOSTREGISTER_READ_ONLY, 8)                                                             \
    X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75)                                            \
    X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76)                                            \
    X(NVRTC_SUCCESS, 0)                                                                            \
    X(NVRTC_ERROR_OUT_OF_MEMORY, 1)                                                                \
    X(NVRTC_ERROR_COMPILATION, 6)

#define LEAT_CUDA_FUNCTIONS(X)                                                                     \
    X(unsigned, cuInit, (unsigned))                                                                \
    X(unsigned, cuDriverGetVersion, (int *))                                                       \
    X(unsigned, cuGetErrorName, (unsigned, const char **))                                         \
    X(unsigned, cuDeviceGetCount, (int *))                                                         \
    X(unsigned, cuDeviceGet, (CUdevice *, int))                                                    \
    X(unsigned, cuDeviceGetName, (char *, int, CUdevice))                                          \
    X(unsigned, cuDeviceGetAttribute, (int *, unsigned, CUdevice))                                 \
    X(unsigned, cuDeviceTotalMem_v2, (size_t *, CUdevice))                                         \
    X(unsigned, cuDevicePrimaryCtxRetain, (CUcontext *, CUdevice))                                 \
    X(unsigned, cuCtxPushCurrent_v2, (CUcontext))                                                  \
    X(unsigned, cuCtxPopCurrent_v2, (CUcontext *))                                                 \
    X(unsigned, cuMemAlloc_v2, (CUdeviceptr *, size_t))                                            \
    X(unsigned, cuMemFree_v2, (CUdeviceptr))                                                       \
    X(unsigned, cuMemHostRegister_v2, (void *, size_t, unsigned))                                  \
    X(unsigned, cuMemHostUnregister, (void *))                                                     \
    X(unsigned, cuMemcpyHtoDAsync_v2, (CUdeviceptr, const void *, size_t, CUstream))               \
    X(unsigned, cuMemcpyDtoHAsync_v2, (void *, CUdeviceptr, size_t, CUstream))                     \
    X(unsigned, cuModuleLoadData, (CUmodule *, const void *))                                      \
    X(unsigned, cuModuleUnload, (CUmodule))                                                        \
    X(unsigned, cuModuleGetFunction, (CUfunction *, CUmodule, const char *))                       \
    X(unsigned, cuLaunchKernel, (CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned,     \
        unsigned, unsigned, CUstream, void **, void **))                                           \
    X(unsigned, cuStreamCreate, (CUstream *, unsigned))                                            \
    X(unsigned, cuStreamDestroy_v2, (CUstream))                                                    \
    X(unsigned, cuStreamAddCallback, (CUstream, void (*)(CUstream, unsigned, void *), void *,      \
        unsigned))                                                                                 \
    X(unsigned, cuStreamSynchronize, (CUstream))

#define LEAT_NVRTC_FUNCTIONS(X)                                                                    \
    X(const char *, nvrtcGetErrorString, (unsigned))                                               \
    X(unsigned, nvrtcVersion, (int *, int *))                                                      \
    X(unsigned, nvrtcGetNumSupportedArchs, (int *))                                                \
    X(unsigned, nvrtcGetSupportedArchs, (int *))                                                   \
    X(unsigned, nvrtcCreateProgram, (nvrtcProgram *, const char *, const char *, int,              \
        const char *const *, const char *const *))                                                 \
    X(unsigned, nvrtcDestroyProgram, (nvrtcProgram *))                                             \
    X(unsigned, nvrtcCompileProgram, (nvrtcProgram, int, const char *const *))                     \
    X(unsigned, nvrtcGetProgramLogSize, (nvrtcProgram, size_t *))                                  \
    X(unsigned, nvrtcGetProgramLog, (nvrtcProgram, char *))                                        \
    X(unsigned, nvrtcGetPTXSize, (nvrtcProgram, size_t *))                                         \
    X(unsigned, nvrtcGetPTX, (nvrtcProgram, char *))                                               \
    X(unsigned, nvrtcGetCUBINSize, (nvrtcProgram, size_t *))                                       \
    X(unsigned, nvrtcGetCUBIN, (nvrtcProgram, char *))
// clang-format on

#endif
