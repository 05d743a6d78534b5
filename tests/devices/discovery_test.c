#include "devices/device.h"
#include "tests/support/devices.h"
#include "tests/support/test.h"

#include <string.h>

static void names_that_are_no_device(void **state) {
    static const char *const names[] = {
        "opencl1",  "opencl:", "opencl:-2", "opencl:0.5", "opencl:0 ",
        "OPENCL:0", "cpu:0",   "gpu",       "",           "cuda:99999999999999999999"};
    leat_device *device;
    (void)state;
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        assert_fails(leat_device_find(names[i], &device, &test_error), LEAT_INVALID_ARGUMENT,
                     "names no device");
        assert_null(device);
    }
}

static void each_back_end_has_devices_or_says_why_not(void **state) {
    const char *backend;
    (void)state;
    for (size_t i = 0; (backend = leat_backend_name(i)); i++) {
        leat_device *device;
        leat_phrase name = {0};
        leat_phrase_append(&name, "%s:%zu", backend, leat_device_count(backend));
        assert_fails(leat_device_find(name.chars, &device, &test_error), LEAT_INVALID_ARGUMENT,
                     leat_device_count(backend) ? "past the count" : "back end is absent");
    }
}

static void the_cpu_is_no_accelerator(void **state) {
    leat_device *cpu;
    size_t bytes;
    (void)state;
    assert_ok(leat_device_find("cpu", &cpu, &test_error));
    assert_string_equal(leat_device_name(cpu), "cpu");
    assert_fails(leat_device_memory(cpu, LEAT_DEVICE_ALLOCATED_BYTES, &bytes, &test_error),
                 LEAT_INVALID_ARGUMENT, "\"cpu\"");
    assert_fails(leat_device_set_current(cpu, &test_error), LEAT_INVALID_ARGUMENT, "accelerator");
    assert_fails(leat_device_empty_cache(NULL, &test_error), LEAT_INVALID_ARGUMENT, "NULL");
}

static void the_current_device_is_the_first_until_it_is_set(void **state) {
    leat_device *device, *found, *first = test_device(0);
    (void)state;
    assert_ok(leat_device_find(NULL, &found, &test_error));
    assert_ptr_equal(found, first);

    FOR_EACH_DEVICE(device) {
        assert_ok(leat_device_set_current(device, &test_error));
        assert_ok(leat_device_find(NULL, &found, &test_error));
        assert_ptr_equal(found, device);
        assert_ok(leat_device_find(device->backend->name, &found, &test_error));
        assert_ptr_equal(found, device);
        assert_ok(leat_device_at(strchr(device->name, ':')[1] - '0', &found, &test_error));
        assert_ptr_equal(found, device);

        size_t count = leat_device_count(NULL);
        assert_int_equal(count, leat_device_count(device->backend->name));
        assert_fails(leat_device_at((int64_t)count, &found, &test_error), LEAT_INVALID_ARGUMENT,
                     "past the count");
        assert_fails(leat_device_at(-2, &found, &test_error), LEAT_INVALID_ARGUMENT,
                     "-2 is negative");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_that_are_no_device),
        cmocka_unit_test(each_back_end_has_devices_or_says_why_not),
        cmocka_unit_test(the_cpu_is_no_accelerator),
        cmocka_unit_test(the_current_device_is_the_first_until_it_is_set),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
