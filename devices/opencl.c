/* The OpenCL back end. Its devices are those of every platform: GPUs, then others, then CPUs. */
#include "base/alloc.h"
#include "base/error.h"
#include "base/lock.h"
#include "base/sizes.h"
#include "devices/backend.h"
#include "devices/driver.h"
#include "devices/opencl_api.h"

#include <string.h>

enum {
    LEAT_OPENCL_CONSTANTS(LEAT_DRIVER_CONSTANT)
};

enum {
    MOST_PLATFORMS = 16,
    LONGEST_VERSION = 1024
};

typedef struct opencl_device {
    cl_platform_id platform;
    cl_device_id id;
    cl_context context;
    leat_lock launching; /* a kernel's arguments are its own state, from setting to enqueueing */
} opencl_device;

/* These are written by `start`, and a device's context by `open`. */
static struct { LEAT_OPENCL_FUNCTIONS(LEAT_DRIVER_MEMBER) } cl;

static opencl_device devices[LEAT_MOST_DEVICES];

static leat_status check(int32_t code, const char *call, leat_error *error) {
    if (code == CL_SUCCESS)
        return LEAT_OK;
    bool is_short = code == CL_MEM_OBJECT_ALLOCATION_FAILURE || code == CL_OUT_OF_RESOURCES ||
                    code == CL_OUT_OF_HOST_MEMORY || code == CL_INVALID_BUFFER_SIZE;
    return LEAT_FAIL(error, is_short ? LEAT_OUT_OF_MEMORY : LEAT_FAILED, "%s %s (OpenCL error %d)",
                     call, is_short ? "ran out of memory" : "failed", (int)code);
}

#define CALL(error, function, ...) check(cl.function(__VA_ARGS__), #function, error)

/* ---- Devices ---- */

static bool says_yes(cl_device_id id, uint32_t question) {
    uint32_t answer = 0;
    return cl.clGetDeviceInfo(id, question, sizeof answer, &answer, NULL) == CL_SUCCESS && answer;
}

/* The loader has every function, but calls a null pointer for one that an older driver lacks. */
static bool is_recent(cl_device_id id) {
    char version[LONGEST_VERSION];
    if (cl.clGetDeviceInfo(id, CL_DEVICE_VERSION, sizeof version, version, NULL) != CL_SUCCESS)
        return false;
    return strncmp(version, "OpenCL 1.0", strlen("OpenCL 1.0")) != 0 &&
           strncmp(version, "OpenCL 1.1", strlen("OpenCL 1.1")) != 0;
}

/* A device may be of several types, and so be found again. */
static bool is_wanted(cl_device_id id, size_t known_count) {
    for (size_t i = 0; i < known_count; i++)
        if (devices[i].id == id)
            return false;
    return is_recent(id) && says_yes(id, CL_DEVICE_AVAILABLE) &&
           says_yes(id, CL_DEVICE_COMPILER_AVAILABLE);
}

static void add_devices(cl_platform_id platform, uint64_t type, size_t *count) {
    cl_device_id ids[LEAT_MOST_DEVICES];
    uint32_t found = 0;
    if (cl.clGetDeviceIDs(platform, type, LEAT_MOST_DEVICES, ids, &found) != CL_SUCCESS)
        return;
    for (size_t i = 0; i < leat_min_size(found, LEAT_MOST_DEVICES); i++) {
        if (*count == LEAT_MOST_DEVICES || !is_wanted(ids[i], *count))
            continue;
        devices[*count] = (opencl_device){platform, .id = ids[i]};
        leat_lock_init(&devices[(*count)++].launching);
    }
}

static leat_status start(size_t *device_count, leat_error *error) {
    static const char *const files[] = {"libOpenCL.so.1", "libOpenCL.so", NULL};
    static const char *const names[] = {LEAT_OPENCL_FUNCTIONS(LEAT_DRIVER_NAME) NULL};
    static const uint64_t types[] = {CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_ACCELERATOR,
                                     CL_DEVICE_TYPE_CPU};
    LEAT_TRY(leat_driver_load(files, names, &cl, error));

    cl_platform_id platforms[MOST_PLATFORMS];
    uint32_t platform_count = 0;
    if (cl.clGetPlatformIDs(MOST_PLATFORMS, platforms, &platform_count) != CL_SUCCESS)
        platform_count = 0;

    *device_count = 0;
    for (size_t type = 0; type < LEAT_COUNT_OF(types); type++)
        for (size_t i = 0; i < leat_min_size(platform_count, MOST_PLATFORMS); i++)
            add_devices(platforms[i], types[type], device_count);
    if (*device_count > 0)
        return LEAT_OK;
    return LEAT_FAIL(error, LEAT_UNSUPPORTED,
                     "no OpenCL driver offers a device of version 1.2 or later, with a compiler");
}

static leat_status open_device(size_t index, leat_device_facts *facts, leat_error *error) {
    opencl_device *device = &devices[index];
    uint64_t total_bytes, largest_bytes;
    *facts = (leat_device_facts){.context = device};
    LEAT_TRY(CALL(error, clGetDeviceInfo, device->id, CL_DEVICE_NAME,
                  sizeof facts->description.chars, facts->description.chars, NULL));
    LEAT_TRY(CALL(error, clGetDeviceInfo, device->id, CL_DEVICE_GLOBAL_MEM_SIZE, sizeof total_bytes,
                  &total_bytes, NULL));
    LEAT_TRY(CALL(error, clGetDeviceInfo, device->id, CL_DEVICE_MAX_MEM_ALLOC_SIZE,
                  sizeof largest_bytes, &largest_bytes, NULL));
    facts->total_bytes = (size_t)total_bytes;
    facts->largest_block_bytes = (size_t)largest_bytes;

    int32_t code;
    const intptr_t properties[] = {CL_CONTEXT_PLATFORM, (intptr_t)device->platform, 0};
    device->context = cl.clCreateContext(properties, 1, &device->id, NULL, NULL, &code);
    return check(code, "clCreateContext", error);
}

/* ---- Memory ---- */

static leat_status allocate(void *context, size_t size_bytes, void **memory, leat_error *error) {
    const opencl_device *device = context;
    int32_t code;
    *memory = cl.clCreateBuffer(device->context, CL_MEM_READ_WRITE, size_bytes, NULL, &code);
    return check(code, "clCreateBuffer", error);
}

static void deallocate(void *context, void *memory) {
    (void)context;
    cl.clReleaseMemObject(memory);
}

/* ---- Kernels ---- */

static leat_status refuse_source(const opencl_device *device, cl_program program,
                                 leat_error *error) {
    size_t size_bytes = 0;
    cl.clGetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size_bytes);
    char *log = leat_alloc(size_bytes + 1, 1);
    if (!log)
        return leat_out_of_memory(error);

    cl.clGetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, size_bytes, log, NULL);
    leat_error_set(error, LEAT_MALFORMED, "the kernel does not compile: %s", log);
    leat_free(log);
    return LEAT_MALFORMED;
}

/* OpenCL promises only one work item in a group, and a kernel may get fewer than its device. */
static leat_status check_group_size(const opencl_device *device, cl_kernel kernel,
                                    leat_error *error) {
    size_t most;
    LEAT_TRY(CALL(error, clGetKernelWorkGroupInfo, kernel, device->id, CL_KERNEL_WORK_GROUP_SIZE,
                  sizeof most, &most, NULL));
    if (most >= LEAT_GROUP_SIZE)
        return LEAT_OK;
    return LEAT_FAIL(error, LEAT_UNSUPPORTED,
                     "the device runs the kernel in groups of %zu work items at most; expected %d",
                     most, LEAT_GROUP_SIZE);
}

static leat_status build(const opencl_device *device, cl_program program, void **kernel,
                         leat_error *error) {
    int32_t code = cl.clBuildProgram(program, 1, &device->id, "-w", NULL, NULL);
    if (code == CL_BUILD_PROGRAM_FAILURE)
        return refuse_source(device, program, error);
    LEAT_TRY(check(code, "clBuildProgram", error));

    *kernel = cl.clCreateKernel(program, LEAT_KERNEL_ENTRY, &code);
    LEAT_TRY(check(code, "finding LEAT_KERNEL in the source", error));

    leat_status status = check_group_size(device, *kernel, error);
    if (status != LEAT_OK)
        cl.clReleaseKernel(*kernel);
    return status;
}

static leat_status compile(void *context, const char *source, void **kernel, leat_error *error) {
    const opencl_device *device = context;
    int32_t code;
    cl_program program = cl.clCreateProgramWithSource(device->context, 1, &source, NULL, &code);
    LEAT_TRY(check(code, "clCreateProgramWithSource", error));

    leat_status status = build(device, program, kernel, error);
    cl.clReleaseProgram(program); /* its kernel keeps it */
    return status;
}

static leat_status enqueue(void *queue, void *kernel, const leat_launch *work, leat_error *error) {
    for (uint32_t i = 0; i < LEAT_KERNEL_OPERANDS; i++)
        LEAT_TRY(CALL(error, clSetKernelArg, kernel, i, sizeof(cl_mem), &work->memories[i]));
    LEAT_TRY(CALL(error, clSetKernelArg, kernel, LEAT_KERNEL_OPERANDS, sizeof work->arguments,
                  &work->arguments));

    size_t group_size = LEAT_GROUP_SIZE, item_count = work->group_count * group_size;
    return CALL(error, clEnqueueNDRangeKernel, queue, kernel, 1, NULL, &item_count, &group_size, 0,
                NULL, NULL);
}

static leat_status launch(void *context, void *queue, void *kernel, const leat_launch *work,
                          leat_error *error) {
    opencl_device *device = context;
    leat_lock_acquire(&device->launching);
    leat_status status = enqueue(queue, kernel, work, error);
    leat_lock_release(&device->launching);
    return status;
}

/* ---- Queues ---- */

static leat_status create_queue(void *context, void **queue, leat_error *error) {
    const opencl_device *device = context;
    int32_t code;
    *queue = cl.clCreateCommandQueue(device->context, device->id, 0, &code);
    return check(code, "clCreateCommandQueue", error);
}

static void destroy_queue(void *context, void *queue) {
    (void)context;
    cl.clReleaseCommandQueue(queue);
}

static leat_status upload(void *context, void *queue, leat_address to, const void *from,
                          size_t size_bytes, leat_error *error) {
    (void)context;
    return CALL(error, clEnqueueWriteBuffer, queue, to.memory, false, to.offset, size_bytes, from,
                0, NULL, NULL);
}

static leat_status download(void *context, void *queue, void *to, leat_address from,
                            size_t size_bytes, leat_error *error) {
    (void)context;
    return CALL(error, clEnqueueReadBuffer, queue, from.memory, false, from.offset, size_bytes, to,
                0, NULL, NULL);
}

static void tell(cl_event event, int32_t code, void *notice) {
    (void)event;
    leat_phrase failure = {0};
    if (code != CL_COMPLETE)
        leat_phrase_append(&failure, "the work was aborted (OpenCL error %d)", (int)code);
    ((leat_notice *)notice)->function(notice, code == CL_COMPLETE ? NULL : failure.chars);
}

static leat_status notify(void *context, void *queue, leat_notice *notice, leat_error *error) {
    (void)context;
    cl_event marker;
    LEAT_TRY(CALL(error, clEnqueueMarkerWithWaitList, queue, 0, NULL, &marker));

    leat_status status = CALL(error, clFlush, queue);
    if (status == LEAT_OK)
        status = CALL(error, clSetEventCallback, marker, CL_COMPLETE, tell, notice);
    cl.clReleaseEvent(marker);
    return status;
}

static leat_status finish(void *context, void *queue, leat_error *error) {
    (void)context;
    return CALL(error, clFinish, queue);
}

const leat_backend leat_opencl_backend = {
    .name = "opencl",
    .start = start,
    .open = open_device,
    .allocate = allocate,
    .deallocate = deallocate,
    .compile = compile,
    .launch = launch,
    .create_queue = create_queue,
    .destroy_queue = destroy_queue,
    .upload = upload,
    .download = download,
    .notify = notify,
    .finish = finish,
};
