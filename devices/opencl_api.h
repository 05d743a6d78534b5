/* The part of OpenCL 1.2 that Leat calls. It is declared here so that building needs no SDK; a test
 * compiles it against the real header. */
#ifndef LEAT_DEVICES_OPENCL_API_H
#define LEAT_DEVICES_OPENCL_API_H

#include <stddef.h>
#include <stdint.h>

typedef struct _cl_platform_id *cl_platform_id;
typedef struct _cl_device_id *cl_device_id;
typedef struct _cl_context *cl_context;
typedef struct _cl_command_queue *cl_command_queue;
typedef struct _cl_mem *cl_mem;
typedef struct _cl_program *cl_program;
typedef struct _cl_kernel *cl_kernel;
typedef struct _cl_event *cl_event;

// clang-format off
#define LEAT_OPENCL_CONSTANTS(X)                                                                   \
    X(CL_SUCCESS, 0)                                                                               \
    X(CL_COMPLETE, 0)                                                                              \
    X(CL_MEM_OBJECT_ALLOCATION_FAILURE, -4)                                                        \
    X(CL_OUT_OF_RESOURCES, -5)                                                                     \
    X(CL_OUT_OF_HOST_MEMORY, -6)                                                                   \
    X(CL_BUILD_PROGRAM_FAILURE, -11)                                                               \
    X(CL_INVALID_BUFFER_SIZE, -61)                                                                 \
    X(CL_DEVICE_TYPE_CPU, 2)                                                                       \
    X(CL_DEVICE_TYPE_GPU, 4)                                                                       \
    X(CL_DEVICE_TYPE_ACCELERATOR, 8)                                                               \
    X(CL_DEVICE_MAX_MEM_ALLOC_SIZE, 0x1010)                                                        \
    X(CL_DEVICE_GLOBAL_MEM_SIZE, 0x101F)                                                           \
    X(CL_DEVICE_AVAILABLE, 0x1027)                                                                 \
    X(CL_DEVICE_COMPILER_AVAILABLE, 0x1028)                                                        \
    X(CL_DEVICE_NAME, 0x102B)                                                                      \
    X(CL_DEVICE_VERSION, 0x102F)                                                                   \
    X(CL_CONTEXT_PLATFORM, 0x1084)                                                                 \
    X(CL_PROGRAM_BUILD_LOG, 0x1183)                                                                \
    X(CL_KERNEL_WORK_GROUP_SIZE, 0x11B0)                                                           \
    X(CL_MEM_READ_WRITE, 1)

#define LEAT_OPENCL_FUNCTIONS(X)                                                                   \
    X(int32_t, clGetPlatformIDs, (uint32_t, cl_platform_id *, uint32_t *))                         \
    X(int32_t, clGetDeviceIDs, (cl_platform_id, uint64_t, uint32_t, cl_device_id *, uint32_t *))   \
    X(int32_t, clGetDeviceInfo, (cl_device_id, uint32_t, size_t, void *, size_t *))                \
    X(cl_context, clCreateContext, (const intptr_t *, uint32_t, const cl_device_id *,              \
        void (*)(const char *, const void *, size_t, void *), void *, int32_t *))                  \
    X(cl_mem, clCreateBuffer, (cl_context, uint64_t, size_t, void *, int32_t *))                   \
    X(int32_t, clReleaseMemObject, (cl_mem))                                                       \
    X(cl_program, clCreateProgramWithSource, (cl_context, uint32_t, const char **,                 \
        const size_t *, int32_t *))                                                                \
    X(int32_t, clBuildProgram, (cl_program, uint32_t, const cl_device_id *, const char *,          \
        void (*)(cl_program, void *), void *))                                                     \
    X(int32_t, clGetProgramBuildInfo, (cl_program, cl_device_id, uint32_t, size_t, void *,         \
        size_t *))                                                                                 \
    X(int32_t, clReleaseProgram, (cl_program))                                                     \
    X(cl_kernel, clCreateKernel, (cl_program, const char *, int32_t *))                            \
    X(int32_t, clGetKernelWorkGroupInfo, (cl_kernel, cl_device_id, uint32_t, size_t, void *,       \
        size_t *))                                                                                 \
    X(int32_t, clReleaseKernel, (cl_kernel))                                                       \
    X(int32_t, clSetKernelArg, (cl_kernel, uint32_t, size_t, const void *))                        \
    X(cl_command_queue, clCreateCommandQueue, (cl_context, cl_device_id, uint64_t, int32_t *))     \
    X(int32_t, clReleaseCommandQueue, (cl_command_queue))                                          \
    X(int32_t, clEnqueueWriteBuffer, (cl_command_queue, cl_mem, uint32_t, size_t, size_t,          \
        const void *, uint32_t, const cl_event *, cl_event *))                                     \
    X(int32_t, clEnqueueReadBuffer, (cl_command_queue, cl_mem, uint32_t, size_t, size_t, void *,   \
        uint32_t, const cl_event *, cl_event *))                                                   \
    X(int32_t, clEnqueueNDRangeKernel, (cl_command_queue, cl_kernel, uint32_t, const size_t *,     \
        const size_t *, const size_t *, uint32_t, const cl_event *, cl_event *))                   \
    X(int32_t, clEnqueueMarkerWithWaitList, (cl_command_queue, uint32_t, const cl_event *,         \
        cl_event *))                                                                               \
    X(int32_t, clSetEventCallback, (cl_event, int32_t, void (*)(cl_event, int32_t, void *),        \
        void *))                                                                                   \
    X(int32_t, clReleaseEvent, (cl_event))                                                         \
    X(int32_t, clFlush, (cl_command_queue))                                                        \
    X(int32_t, clFinish, (cl_command_queue))
// clang-format on

#endif
