/* Which devices there are, what they are called, and which is the current one. */
#include "base/error.h"
#include "base/sizes.h"
#include "devices/device.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_INDEX_DIGITS = 9
};

typedef struct family {
    const leat_backend *backend;
    void (*start)(void);
    pthread_once_t once;

    /* Written once, by `start`. */
    leat_device devices[LEAT_MOST_DEVICES];
    size_t count;
    leat_error absence; /* if there are none, why */
} family;

static void start_host(void), start_cuda(void), start_opencl(void);

static family host = {.backend = &leat_host_backend, start_host, PTHREAD_ONCE_INIT};
static family cuda = {.backend = &leat_cuda_backend, start_cuda, PTHREAD_ONCE_INIT};
static family opencl = {.backend = &leat_opencl_backend, start_opencl, PTHREAD_ONCE_INIT};

static family *const accelerators[] = {&cuda, &opencl};

static _Atomic(leat_device *) chosen; /* release and acquire; NULL until the user sets it */

/* ---- Back ends ---- */

static void start(family *all) {
    if (all->backend->start(&all->count, &all->absence) != LEAT_OK)
        all->count = 0;

    for (size_t i = 0; i < all->count; i++) {
        leat_device *device = &all->devices[i];
        device->backend = all->backend;
        device->fork_generation = leat_fork_generation();
        snprintf(device->name, sizeof device->name, "%s:%zu", all->backend->name, i);
        leat_lock_init(&device->lock);
    }
}

static void start_host(void) {
    start(&host);
    snprintf(host.devices->name, sizeof host.devices->name, "%s", host.backend->name);
    host.devices->is_open = host.backend->open(0, &host.devices->facts, NULL) == LEAT_OK;
}

static void start_cuda(void) {
    start(&cuda);
}

static void start_opencl(void) {
    start(&opencl);
}

static family *started(family *all) {
    pthread_once(&all->once, all->start);
    return all;
}

/* NULL if no accelerator's back end has that name. */
static family *family_named(const char *name, size_t length) {
    for (size_t i = 0; i < LEAT_COUNT_OF(accelerators); i++) {
        const char *own = accelerators[i]->backend->name;
        if (strlen(own) == length && memcmp(own, name, length) == 0)
            return started(accelerators[i]);
    }
    return NULL;
}

/* NULL if there is no accelerator. */
static family *current_family(void) {
    const leat_device *device = atomic_load_explicit(&chosen, memory_order_acquire);
    for (size_t i = 0; i < LEAT_COUNT_OF(accelerators); i++)
        if (device ? accelerators[i]->backend == device->backend : started(accelerators[i])->count)
            return accelerators[i];
    return NULL;
}

const char *leat_backend_name(size_t index) {
    return index < LEAT_COUNT_OF(accelerators) ? accelerators[index]->backend->name : NULL;
}

size_t leat_device_count(const char *backend) {
    const family *all = backend ? family_named(backend, strlen(backend)) : current_family();
    return all ? all->count : 0;
}

bool leat_names_backend_of(const char *name, const leat_device *device) {
    return strcmp(name, device->backend->name) == 0;
}

/* ---- Devices ---- */

leat_device *leat_host_device(void) {
    return started(&host)->devices;
}

/* Only on demand, since a context takes some of the device's memory. */
static leat_status open_device(leat_device *device, size_t index, leat_error *error) {
    leat_lock_acquire(&device->lock);
    leat_status status = device->is_open ? LEAT_OK : leat_device_admit(device, error);
    if (!device->is_open && status == LEAT_OK)
        status =
            leat_device_blame(device, device->backend->open(index, &device->facts, error), error);
    device->is_open = status == LEAT_OK;
    leat_lock_release(&device->lock);
    return status;
}

static leat_status take(family *all, int64_t index, leat_device **device, leat_error *error) {
    const char *name = all->backend->name;
    if (all->count == 0)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "the %s back end is absent: %s", name,
                         all->absence.message);
    if (index < 0 || (size_t)index >= all->count)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "device index %" PRId64 " is %s; %s has %zu device%s, counted from 0",
                         index, index < 0 ? "negative" : "past the count", name, all->count,
                         all->count == 1 ? "" : "s");

    LEAT_TRY(open_device(&all->devices[index], (size_t)index, error));
    *device = &all->devices[index];
    return LEAT_OK;
}

static leat_status take_default(family *all, leat_device **device, leat_error *error) {
    const leat_device *current = atomic_load_explicit(&chosen, memory_order_acquire);
    bool is_own = current && current->backend == all->backend;
    return take(all, is_own ? current - all->devices : 0, device, error);
}

static leat_status refuse_for_lack(leat_error *error) {
    return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                     "this machine has no accelerator (cuda: %s; opencl: %s)", cuda.absence.message,
                     opencl.absence.message);
}

static bool is_index(const char *text) {
    size_t digit_count = strspn(text, "0123456789");
    return digit_count > 0 && digit_count <= MOST_INDEX_DIGITS && !text[digit_count];
}

leat_status leat_device_find(const char *name, leat_device **device, leat_error *error) {
    *device = NULL;
    if (!name) {
        family *all = current_family();
        return all ? take_default(all, device, error) : refuse_for_lack(error);
    }
    if (leat_names_backend_of(name, leat_host_device())) {
        *device = leat_host_device();
        return LEAT_OK;
    }

    size_t length = strcspn(name, ":");
    family *all = !name[length] || is_index(name + length + 1) ? family_named(name, length) : NULL;
    if (!all)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "\"%s\" names no device; expected \"cpu\", \"opencl:N\" or \"cuda:N\"",
                         name);
    return name[length] ? take(all, strtol(name + length + 1, NULL, 10), device, error)
                        : take_default(all, device, error);
}

leat_status leat_device_at(int64_t index, leat_device **device, leat_error *error) {
    *device = NULL;
    family *all = current_family();
    return all ? take(all, index, device, error) : refuse_for_lack(error);
}

leat_status leat_device_set_current(leat_device *device, leat_error *error) {
    LEAT_TRY(leat_expect_accelerator(device, error));
    atomic_store_explicit(&chosen, device, memory_order_release);
    return LEAT_OK;
}
