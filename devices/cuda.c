/* The CUDA back end, through the driver API. It shares each device's primary context with whatever
 * else uses CUDA, and leaves the calling thread's current context as it was. */
#include "base/alloc.h"
#include "base/error.h"
#include "base/sizes.h"
#include "devices/backend.h"
#include "devices/cuda_api.h"
#include "devices/driver.h"
#include "devices/nvrtc.h"

enum {
    LEAT_CUDA_CONSTANTS(LEAT_DRIVER_CONSTANT)
};

enum {
    VERSIONS_PER_RELEASE = 1000
};

typedef struct cuda_device {
    CUcontext context;
    leat_cuda_target target;
} cuda_device;

/* Written by `start`, and a device by `open`. */
static struct { LEAT_CUDA_FUNCTIONS(LEAT_DRIVER_MEMBER) } cu;

static cuda_device devices[LEAT_MOST_DEVICES];

/* A kernel's fault is sticky: every later call gives it again. */
static const char *consequence_of(unsigned code) {
    bool is_sticky = code == CUDA_ERROR_ILLEGAL_ADDRESS || code == CUDA_ERROR_LAUNCH_TIMEOUT ||
                     code == CUDA_ERROR_ASSERT ||
                     (code >= CUDA_ERROR_HARDWARE_STACK_ERROR && code <= CUDA_ERROR_LAUNCH_FAILED);
    return is_sticky ? "; after a kernel's fault, CUDA needs a new process" : "";
}

static leat_status check(unsigned code, const char *call, leat_error *error) {
    if (code == CUDA_SUCCESS)
        return LEAT_OK;
    const char *name = NULL;
    cu.cuGetErrorName(code, &name);
    return LEAT_FAIL(error, code == CUDA_ERROR_OUT_OF_MEMORY ? LEAT_OUT_OF_MEMORY : LEAT_FAILED,
                     "%s failed (%s)%s", call, name ? name : "an unknown error",
                     consequence_of(code));
}

static leat_status leave_context(leat_status status) {
    CUcontext left;
    cu.cuCtxPopCurrent_v2(&left);
    return status;
}

#define CALL(error, function, ...) check(cu.function(__VA_ARGS__), #function, error)

/* The same with the device's context current. */
#define CALL_ON(device, error, ...)                                                                \
    (CALL(error, cuCtxPushCurrent_v2, ((const cuda_device *)(device))->context) == LEAT_OK         \
         ? leave_context(CALL(error, __VA_ARGS__))                                                 \
         : LEAT_FAILED)

static CUdeviceptr pointer_to(leat_address address) {
    return (uintptr_t)address.memory + address.offset;
}

/* ---- Devices ---- */

static leat_status start(size_t *device_count, leat_error *error) {
    static const char *const files[] = {"libcuda.so.1", NULL};
    static const char *const names[] = {LEAT_CUDA_FUNCTIONS(LEAT_DRIVER_NAME) NULL};
    int count;
    LEAT_TRY(leat_driver_load(files, names, &cu, error));
    LEAT_TRY(CALL(error, cuInit, 0));
    LEAT_TRY(CALL(error, cuDeviceGetCount, &count));

    *device_count = leat_min_size((size_t)count, LEAT_MOST_DEVICES);
    return count ? LEAT_OK : LEAT_FAIL(error, LEAT_UNSUPPORTED, "the driver offers no device");
}

static leat_status open_device(size_t index, leat_device_facts *facts, leat_error *error) {
    CUdevice id;
    int major, minor, version;
    *facts = (leat_device_facts){.context = &devices[index]};
    LEAT_TRY(CALL(error, cuDeviceGet, &id, (int)index));
    LEAT_TRY(CALL(error, cuDeviceGetName, facts->description.chars,
                  (int)sizeof facts->description.chars, id));
    LEAT_TRY(CALL(error, cuDeviceTotalMem_v2, &facts->total_bytes, id));
    LEAT_TRY(CALL(error, cuDeviceGetAttribute, &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
                  id));
    LEAT_TRY(CALL(error, cuDeviceGetAttribute, &minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
                  id));

    LEAT_TRY(CALL(error, cuDriverGetVersion, &version));
    devices[index].target = (leat_cuda_target){10 * major + minor, version / VERSIONS_PER_RELEASE};
    return CALL(error, cuDevicePrimaryCtxRetain, &devices[index].context, id);
}

/* ---- Memory ---- */

static leat_status allocate(void *device, size_t size_bytes, void **memory, leat_error *error) {
    CUdeviceptr pointer = 0;
    LEAT_TRY(CALL_ON(device, error, cuMemAlloc_v2, &pointer, size_bytes));
    *memory = (void *)(uintptr_t)pointer; /* NOLINT(performance-no-int-to-ptr): it is a handle */
    return LEAT_OK;
}

static void deallocate(void *device, void *memory) {
    (void)CALL_ON(device, NULL, cuMemFree_v2, (uintptr_t)memory);
}

static leat_status register_range(void *device, void *first, size_t size_bytes, unsigned flags,
                                  leat_error *error) {
    return CALL_ON(device, error, cuMemHostRegister_v2, first, size_bytes,
                   flags | CU_MEMHOSTREGISTER_PORTABLE);
}

/* Memory that cannot be written, such as a mapped file, is refused unless it is said to be so. */
static leat_status pin(void *device, void *first, size_t size_bytes, leat_error *error) {
    leat_status status = register_range(device, first, size_bytes, 0, error);
    if (status == LEAT_FAILED &&
        register_range(device, first, size_bytes, CU_MEMHOSTREGISTER_READ_ONLY, NULL) == LEAT_OK)
        return LEAT_OK;
    return status;
}

static void unpin(void *device, void *first, size_t size_bytes) {
    (void)size_bytes;
    (void)CALL_ON(device, NULL, cuMemHostUnregister, first);
}

/* ---- Kernels ---- */

/* The driver may put off loading until now, so this can fail in the ways that loading does. */
static leat_status find_entry(void *device, CUmodule module, void **kernel, leat_error *error) {
    LEAT_TRY(CALL(error, cuCtxPushCurrent_v2, ((const cuda_device *)device)->context));
    CUfunction function = NULL;
    unsigned code = cu.cuModuleGetFunction(&function, module, LEAT_KERNEL_ENTRY);
    *kernel = function;
    return leave_context(code == CUDA_ERROR_NOT_FOUND
                             ? LEAT_FAIL(error, LEAT_MALFORMED, "the source has no LEAT_KERNEL")
                             : check(code, "cuModuleGetFunction", error));
}

static leat_status load_kernel(void *device, const char *image, void **kernel, leat_error *error) {
    CUmodule module = NULL;
    LEAT_TRY(CALL_ON(device, error, cuModuleLoadData, &module, image));
    leat_status status = find_entry(device, module, kernel, error);
    if (status != LEAT_OK)
        (void)CALL_ON(device, NULL, cuModuleUnload, module);
    return status;
}

static leat_status compile(void *device, const char *source, void **kernel, leat_error *error) {
    char *image;
    LEAT_TRY(leat_nvrtc_compile(source, ((const cuda_device *)device)->target, &image, error));
    leat_status status = load_kernel(device, image, kernel, error);
    leat_free(image);
    return status;
}

static leat_status launch(void *device, void *queue, void *kernel, const leat_launch *work,
                          leat_error *error) {
    void *parameters[LEAT_KERNEL_OPERANDS + 1];
    for (size_t i = 0; i < LEAT_KERNEL_OPERANDS; i++)
        parameters[i] = (void *)&work->memories[i];
    parameters[LEAT_KERNEL_OPERANDS] = (void *)&work->arguments;

    return CALL_ON(device, error, cuLaunchKernel, kernel, (unsigned)work->group_count, 1, 1,
                   LEAT_GROUP_SIZE, 1, 1, 0, queue, parameters, NULL);
}

/* ---- Queues ---- */

static leat_status create_queue(void *device, void **queue, leat_error *error) {
    CUstream stream = NULL;
    LEAT_TRY(CALL_ON(device, error, cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING));
    *queue = stream;
    return LEAT_OK;
}

static void destroy_queue(void *device, void *queue) {
    (void)CALL_ON(device, NULL, cuStreamDestroy_v2, queue);
}

static leat_status upload(void *device, void *queue, leat_address to, const void *from,
                          size_t size_bytes, leat_error *error) {
    return CALL_ON(device, error, cuMemcpyHtoDAsync_v2, pointer_to(to), from, size_bytes, queue);
}

static leat_status download(void *device, void *queue, void *to, leat_address from,
                            size_t size_bytes, leat_error *error) {
    return CALL_ON(device, error, cuMemcpyDtoHAsync_v2, to, pointer_to(from), size_bytes, queue);
}

/* It may call no function of CUDA's, so the error has only its number. */
static void tell(CUstream stream, unsigned code, void *notice) {
    (void)stream;
    leat_phrase failure = {0};
    if (code != CUDA_SUCCESS)
        leat_phrase_append(&failure, "the work was aborted (CUDA error %u)%s", code,
                           consequence_of(code));
    ((leat_notice *)notice)->function(notice, code == CUDA_SUCCESS ? NULL : failure.chars);
}

/* Not cuLaunchHostFunc, which is never called after an error, so that the run would never end. */
static leat_status notify(void *device, void *queue, leat_notice *notice, leat_error *error) {
    return CALL_ON(device, error, cuStreamAddCallback, queue, tell, notice, 0);
}

static leat_status finish(void *device, void *queue, leat_error *error) {
    return CALL_ON(device, error, cuStreamSynchronize, queue);
}

const leat_backend leat_cuda_backend = {
    .name = "cuda",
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
    .pin = pin,
    .unpin = unpin,
    .waits_unless_pinned = true,
};
