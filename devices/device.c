#include "devices/device.h"

#include "base/alloc.h"
#include "base/error.h"

#include <string.h>

static _Atomic(leat_device_hook *) current_hook;

void leat_set_device_hook(leat_device_hook *hook) {
    atomic_store_explicit(&current_hook, hook, memory_order_release);
}

const char *leat_device_name(const leat_device *device) {
    return device->name;
}

const char *leat_device_description(const leat_device *device) {
    return device->facts.description.chars;
}

leat_status leat_expect_accelerator(const leat_device *device, leat_error *error) {
    if (device && leat_is_accelerator(device))
        return LEAT_OK;
    return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                     "the device is %s; expected an accelerator, such as \"opencl:0\"",
                     device ? "\"cpu\"" : "NULL");
}

leat_status leat_device_admit(const leat_device *device, leat_error *error) {
    leat_device_hook *hook = atomic_load_explicit(&current_hook, memory_order_acquire);
    if (!leat_device_is_usable(device))
        return LEAT_FAIL(error, LEAT_UNSUPPORTED,
                         "%s: its driver does not survive a fork; fork before using any device",
                         device->name);
    if (hook && !hook())
        return LEAT_FAIL(error, LEAT_FAILED, "%s: the call was made to fail", device->name);
    return LEAT_OK;
}

leat_status leat_device_blame(const leat_device *device, leat_status status, leat_error *error) {
    if (status != LEAT_OK)
        leat_error_prefix(error, "%s", device->name);
    return status;
}

/* ---- Kernels ---- */

static void *find_kernel(leat_device *device, const char *source) {
    leat_lock_acquire(&device->lock);
    void *kernel = leat_table_find(&device->kernels, source, strlen(source));
    leat_lock_release(&device->lock);
    return kernel;
}

/* No lock is held while compiling, so two threads may both do it; later ones get the first's. */
static leat_status keep_kernel(leat_device *device, const char *source, void *kernel,
                               leat_error *error) {
    char *key = leat_copy_string(source);
    leat_lock_acquire(&device->lock);
    bool is_known = leat_table_find(&device->kernels, source, strlen(source)) != NULL;
    bool is_kept = key && !is_known && leat_table_put(&device->kernels, key, strlen(key), kernel);
    leat_lock_release(&device->lock);

    if (!is_kept)
        leat_free(key);
    return is_kept || is_known ? LEAT_OK : leat_out_of_memory(error);
}

leat_status leat_device_compile(leat_device *device, const char *source, void **kernel,
                                leat_error *error) {
    *kernel = find_kernel(device, source);
    if (*kernel)
        return LEAT_OK;

    LEAT_TRY(leat_device_admit(device, error));
    LEAT_TRY(leat_device_blame(
        device, device->backend->compile(device->facts.context, source, kernel, error), error));
    return keep_kernel(device, source, *kernel, error);
}
