/* The double's devices, contexts and memory. */
#include "tests/cuda_double/double.h"

#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    DEVICE_COUNT = 2,
    DEVICE_BYTES = 64 << 20,
    MOST_RANGES = 4096
};

struct CUctx_st {
    size_t used_bytes;
    _Atomic unsigned fault;
};

/* An allocation; or a registration, which has no context. */
typedef struct range {
    CUcontext context;
    uintptr_t start;
    size_t size_bytes;
} range;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct CUctx_st contexts[DEVICE_COUNT];
static range ranges[MOST_RANGES];
static size_t range_count;
static _Atomic size_t wait_count;
static _Thread_local CUcontext current;
static pid_t initialised_process;

int double_release = 13, double_capability = 90;
_Thread_local bool is_in_callback;

/* ---- Devices ---- */

unsigned cuInit(unsigned flags) {
    initialised_process = getpid();
    return flags == 0 ? CUDA_SUCCESS : INVALID_VALUE;
}

unsigned cuDriverGetVersion(int *version) {
    *version = 1000 * double_release + 20;
    return CUDA_SUCCESS;
}

unsigned cuGetErrorName(unsigned code, const char **name) {
    *name = code == CUDA_ERROR_OUT_OF_MEMORY ? "CUDA_ERROR_OUT_OF_MEMORY" : "CUDA_ERROR";
    return CUDA_SUCCESS;
}

unsigned cuDeviceGetCount(int *count) {
    *count = DEVICE_COUNT;
    return CUDA_SUCCESS;
}

unsigned cuDeviceGet(CUdevice *device, int index) {
    *device = index;
    return index < DEVICE_COUNT ? CUDA_SUCCESS : INVALID_VALUE;
}

unsigned cuDeviceGetName(char *name, int capacity, CUdevice device) {
    snprintf(name, (size_t)capacity, "Double %d", device);
    return CUDA_SUCCESS;
}

unsigned cuDeviceGetAttribute(int *value, unsigned attribute, CUdevice device) {
    (void)device;
    *value = attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ? double_capability / 10
                                                                       : double_capability % 10;
    return CUDA_SUCCESS;
}

unsigned cuDeviceTotalMem_v2(size_t *size_bytes, CUdevice device) {
    (void)device;
    *size_bytes = DEVICE_BYTES;
    return CUDA_SUCCESS;
}

/* ---- Contexts. The stack is one deep, so a push that is never popped shows. ---- */

CUcontext current_context(void) {
    return current;
}

_Atomic unsigned *fault_of(CUcontext context) {
    return &context->fault;
}

unsigned cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
    *context = &contexts[device];
    return CUDA_SUCCESS;
}

/* All work starts here. Leat does not look at every result, so these mistakes end the test. */
unsigned cuCtxPushCurrent_v2(CUcontext context) {
    if (is_in_callback || getpid() != initialised_process)
        abort();
    if (current || !context)
        return INVALID_CONTEXT;
    current = context;
    return CUDA_SUCCESS;
}

unsigned cuCtxPopCurrent_v2(CUcontext *context) {
    *context = current;
    current = NULL;
    return *context ? CUDA_SUCCESS : INVALID_CONTEXT;
}

/* ---- Memory ---- */

/* Under the mutex. */
static range *find_overlap(CUcontext context, uintptr_t start, size_t size_bytes) {
    for (range *each = ranges; each < ranges + range_count; each++)
        if (each->context == context && each->start < start + size_bytes &&
            start < each->start + each->size_bytes)
            return each;
    return NULL;
}

static unsigned add_range(range added) {
    count_wait();
    pthread_mutex_lock(&mutex);
    unsigned code = CUDA_SUCCESS;
    if (find_overlap(added.context, added.start, added.size_bytes))
        code = ALREADY_REGISTERED;
    else if (range_count == MOST_RANGES ||
             (added.context && added.context->used_bytes + added.size_bytes > DEVICE_BYTES))
        code = CUDA_ERROR_OUT_OF_MEMORY;
    else
        ranges[range_count++] = added;

    if (code == CUDA_SUCCESS && added.context)
        added.context->used_bytes += added.size_bytes;
    pthread_mutex_unlock(&mutex);
    return code;
}

/* Leat does not look at what freeing gives, so a mistake in it has to end the test. */
static unsigned remove_range(CUcontext context, uintptr_t start) {
    count_wait();
    pthread_mutex_lock(&mutex);
    range *found = find_overlap(context, start, 1);
    if (!current || !found || found->start != start)
        abort();
    if (context)
        context->used_bytes -= found->size_bytes;
    *found = ranges[--range_count];
    pthread_mutex_unlock(&mutex);
    return CUDA_SUCCESS;
}

bool is_device_memory(CUdeviceptr start, size_t size_bytes) {
    pthread_mutex_lock(&mutex);
    const range *found = current ? find_overlap(current, start, 1) : NULL;
    bool is_within = found && start + size_bytes <= found->start + found->size_bytes;
    pthread_mutex_unlock(&mutex);
    return is_within;
}

void count_wait(void) {
    wait_count++;
}

bool admit_copy(const void *start, size_t size_bytes) {
    uintptr_t first = (uintptr_t)start;
    pthread_mutex_lock(&mutex);
    const range *found = find_overlap(NULL, first, size_bytes);
    bool is_so =
        !found || (found->start <= first && first + size_bytes <= found->start + found->size_bytes);
    pthread_mutex_unlock(&mutex);
    if (!found)
        count_wait();
    return is_so;
}

unsigned cuMemAlloc_v2(CUdeviceptr *pointer, size_t size_bytes) {
    if (!current || size_bytes == 0)
        return current ? INVALID_VALUE : INVALID_CONTEXT;
    if (current->fault)
        return current->fault;
    void *memory = size_bytes <= DEVICE_BYTES ? malloc(size_bytes) : NULL;
    if (!memory)
        return CUDA_ERROR_OUT_OF_MEMORY;

    *pointer = (uintptr_t)memset(memory, 0xff, size_bytes); /* NaNs */
    unsigned code = add_range((range){current, *pointer, size_bytes});
    if (code != CUDA_SUCCESS)
        free(memory);
    return code; /* NOLINT(clang-analyzer-unix.Malloc): it is kept as a number */
}

unsigned cuMemFree_v2(CUdeviceptr pointer) {
    remove_range(current, pointer);
    free(address_of(pointer));
    return CUDA_SUCCESS;
}

static bool is_writable(const void *address) {
    FILE *maps = fopen("/proc/self/maps", "r");
    bool is_so = false;
    for (char line[4096], *at; maps && fgets(line, sizeof line, maps);) {
        uintptr_t begin = strtoul(line, &at, 16), end = strtoul(at + 1, &at, 16);
        is_so |= begin <= (uintptr_t)address && (uintptr_t)address < end && at[2] == 'w';
    }
    return maps && fclose(maps) == 0 && is_so;
}

unsigned cuMemHostRegister_v2(void *start, size_t size_bytes, unsigned flags) {
    unsigned needed = is_writable(start) ? 0 : CU_MEMHOSTREGISTER_READ_ONLY;
    if (!current || size_bytes == 0 || flags != (needed | CU_MEMHOSTREGISTER_PORTABLE))
        return current ? INVALID_VALUE : INVALID_CONTEXT;
    return current->fault ? current->fault : add_range((range){NULL, (uintptr_t)start, size_bytes});
}

unsigned cuMemHostUnregister(void *start) {
    return remove_range(NULL, (uintptr_t)start);
}

/* The double's own, for tests to find. */
LEAT_API size_t double_registered_bytes(void);
LEAT_API size_t double_wait_count(void);

size_t double_wait_count(void) {
    return wait_count;
}

size_t double_registered_bytes(void) {
    size_t total = 0;
    pthread_mutex_lock(&mutex);
    for (size_t i = 0; i < range_count; i++)
        total += ranges[i].context ? 0 : ranges[i].size_bytes;
    pthread_mutex_unlock(&mutex);
    return total;
}
