#include "tests/support/devices.h"

#include "devices/device.h"
#include "tests/support/test.h"

#include <stdatomic.h>
#include <stdlib.h>

leat_device *test_device(size_t index) {
    size_t rest = index;
    const char *backend;
    for (size_t i = 0; (backend = leat_backend_name(i)); rest -= leat_device_count(backend), i++) {
        if (rest >= leat_device_count(backend))
            continue;
        leat_device *device;
        leat_phrase name = {0};
        leat_phrase_append(&name, "%s:%zu", backend, rest);
        assert_ok(leat_device_find(name.chars, &device, &test_error));
        return device;
    }

    if (index == 0 && getenv("CI"))
        fail_msg("there is no accelerator");
    if (index == 0)
        skip();
    return NULL;
}

size_t test_figure(leat_device *device, leat_device_figure figure) {
    size_t bytes = 0;
    assert_ok(leat_device_memory(device, figure, &bytes, &test_error));
    return bytes;
}

static atomic_size_t call_count;
static size_t first_failure, last_failure;

static bool admit(void) {
    size_t index = atomic_fetch_add(&call_count, 1);
    return index < first_failure || index > last_failure;
}

void devices_fail(size_t index, bool for_good) {
    call_count = 0;
    first_failure = index;
    last_failure = for_good ? SIZE_MAX : index;
    leat_set_device_hook(admit);
}

size_t devices_stop(void) {
    leat_set_device_hook(NULL);
    return call_count;
}
