/* Devices from the inside. */
#ifndef LEAT_DEVICES_DEVICE_H
#define LEAT_DEVICES_DEVICE_H

#include "base/lock.h"
#include "base/table.h"
#include "devices/allocator.h"
#include "devices/backend.h"

#include <leat/device.h>

enum {
    LEAT_DEVICE_NAME_BYTES = 32
};

struct leat_device {
    const leat_backend *backend;
    char name[LEAT_DEVICE_NAME_BYTES];
    unsigned fork_generation; /* in which its driver was loaded */

    leat_lock lock; /* for all that follows */
    bool is_open;
    leat_device_facts facts; /* which never change once it is open */
    leat_allocator allocator;
    leat_table kernels; /* by source */
};

leat_device *leat_host_device(void);

static inline bool leat_is_accelerator(const leat_device *device) {
    return device->backend != &leat_host_backend;
}

leat_status leat_expect_accelerator(const leat_device *device, leat_error *error);

/* Whether `name` is that of the device's back end, with no index. */
bool leat_names_backend_of(const char *name, const leat_device *device);

/* False in the child of a fork, where a driver's threads and handles are gone. */
static inline bool leat_device_is_usable(const leat_device *device) {
    return !leat_is_accelerator(device) || device->fork_generation == leat_fork_generation();
}

/* Comes before each call of a back end that can fail. */
leat_status leat_device_admit(const leat_device *device, leat_error *error);

/* Puts the device's name before the message of a failure, and returns `status`. */
leat_status leat_device_blame(const leat_device *device, leat_status status, leat_error *error);

/* The kernel lasts as long as the process, and is compiled only once. */
leat_status leat_device_compile(leat_device *device, const char *source, void **kernel,
                                leat_error *error);

/* For tests: asked in leat_device_admit, and false fails the call. NULL removes the hook. */
typedef bool leat_device_hook(void);
void leat_set_device_hook(leat_device_hook *hook);

#endif
