#include "tests/reliability/fault_kinds.h"

#include "base/alloc.h"
#include "base/region.h"
#include "tests/support/devices.h"
#include "tests/support/faults.h"

#include <cJSON.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* A function, and the one that the linker calls in its place. */
#define WRAPPED(function) __typeof__(function) __real_##function, __wrap_##function

WRAPPED(leat_region_alloc);
WRAPPED(leat_region_copy);
WRAPPED(leat_region_string);
WRAPPED(mmap);
WRAPPED(pthread_create);
WRAPPED(open);
WRAPPED(mkdir);
WRAPPED(pwrite);
WRAPPED(ftruncate);
WRAPPED(fsync);
WRAPPED(fdatasync);
WRAPPED(rename);

/* ---- Allocations ---- */

static void *allocate_as_malloc(size_t size_bytes) {
    void *memory = leat_alloc(size_bytes, 1);
    if (!memory)
        errno = ENOMEM;
    return memory;
}

__attribute__((constructor)) static void count_json_allocations(void) {
    cJSON_InitHooks(&(cJSON_Hooks){allocate_as_malloc, leat_free});
}

/* Counts as an allocation. */
static bool is_granted(void) {
    void *memory = allocate_as_malloc(1);
    bool granted = memory != NULL;
    leat_free(memory);
    return granted;
}

void *__wrap_mmap(void *address, size_t size_bytes, int protection, int flags, int descriptor,
                  off_t offset) {
    return is_granted() ? __real_mmap(address, size_bytes, protection, flags, descriptor, offset)
                        : MAP_FAILED;
}

/* A region seldom needs a new block, but in a larger model any one call may be the one that does.
 */
void *__wrap_leat_region_alloc(leat_region *region, size_t count, size_t item_bytes) {
    return is_granted() ? __real_leat_region_alloc(region, count, item_bytes) : NULL;
}

void *__wrap_leat_region_copy(leat_region *region, const void *items, size_t count,
                              size_t item_bytes) {
    return is_granted() ? __real_leat_region_copy(region, items, count, item_bytes) : NULL;
}

char *__wrap_leat_region_string(leat_region *region, const char *text, size_t length) {
    return is_granted() ? __real_leat_region_string(region, text, length) : NULL;
}

const fault_kind allocation_faults = {"allocation", faults_fail, faults_stop, LEAT_OUT_OF_MEMORY,
                                      "memory"};

/* ---- Counting calls ---- */

typedef struct gate {
    atomic_size_t call_count;
    atomic_size_t first_refused, refused_end;
} gate;

static void gate_fail(gate *calls, size_t index, bool for_good) {
    calls->call_count = 0;
    calls->first_refused = index;
    calls->refused_end = for_good ? SIZE_MAX : index + 1;
}

static size_t gate_stop(gate *calls) {
    calls->refused_end = 0;
    return calls->call_count;
}

static bool gate_refuses(gate *calls) {
    size_t index = calls->call_count++;
    return index >= calls->first_refused && index < calls->refused_end;
}

/* ---- Thread starts ---- */

static gate starts;

static void fail_start(size_t index, bool for_good) {
    gate_fail(&starts, index, for_good);
}

static size_t stop_failing_starts(void) {
    return gate_stop(&starts);
}

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                          void *(*function)(void *), void *context) {
    return gate_refuses(&starts) ? EAGAIN
                                 : __real_pthread_create(thread, attributes, function, context);
}

const fault_kind thread_faults = {"thread start", fail_start, stop_failing_starts, LEAT_FAILED,
                                  "thread"};

/* ---- Device calls ---- */

const fault_kind device_faults = {"device call", devices_fail, devices_stop, LEAT_FAILED, "cuda:0"};

/* ---- Writes ---- */

static gate writes;

static void fail_write(size_t index, bool for_good) {
    gate_fail(&writes, index, for_good);
}

static size_t stop_failing_writes(void) {
    return gate_stop(&writes);
}

static bool disk_is_full(void) {
    if (!gate_refuses(&writes))
        return false;
    errno = ENOSPC;
    return true;
}

int __wrap_open(const char *path, int flags, ...) {
    if (!(flags & O_CREAT))
        return __real_open(path, flags);

    va_list rest;
    va_start(rest, flags);
    mode_t mode = va_arg(rest, mode_t);
    va_end(rest);
    return disk_is_full() ? -1 : __real_open(path, flags, mode);
}

int __wrap_mkdir(const char *path, mode_t mode) {
    return disk_is_full() ? -1 : __real_mkdir(path, mode);
}

/* One that fails has written a part. */
ssize_t __wrap_pwrite(int descriptor, const void *bytes, size_t size_bytes, off_t offset) {
    if (!disk_is_full())
        return __real_pwrite(descriptor, bytes, size_bytes, offset);
    __real_pwrite(descriptor, bytes, size_bytes / 2, offset);
    errno = ENOSPC;
    return -1;
}

int __wrap_ftruncate(int descriptor, off_t length) {
    return disk_is_full() ? -1 : __real_ftruncate(descriptor, length);
}

/* No test loses power, so these two need not wait for the disk. */
int __wrap_fsync(int descriptor) {
    (void)descriptor;
    return disk_is_full() ? -1 : 0;
}

int __wrap_fdatasync(int descriptor) {
    return __wrap_fsync(descriptor);
}

int __wrap_rename(const char *from, const char *to) {
    return disk_is_full() ? -1 : __real_rename(from, to);
}

const fault_kind write_faults = {"write", fail_write, stop_failing_writes, LEAT_IO_ERROR,
                                 "No space left"};
