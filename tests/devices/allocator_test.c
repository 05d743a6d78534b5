#include "devices/device.h"
#include "tests/support/devices.h"
#include "tests/support/test.h"

#include <string.h>

enum {
    THREAD_COUNT = 4,
    ROUNDS = 2000
};

static leat_tensor *floats_on(leat_device *device, int64_t count) {
    leat_tensor *tensor;
    assert_ok(leat_tensor_create_on(device, LEAT_FLOAT32, 1, &count, &tensor, &test_error));
    return tensor;
}

static void assert_figures(leat_device *device, size_t allocated, size_t reserved,
                           size_t peak_allocated, size_t peak_reserved) {
    assert_int_equal(test_figure(device, LEAT_DEVICE_ALLOCATED_BYTES), allocated);
    assert_int_equal(test_figure(device, LEAT_DEVICE_RESERVED_BYTES), reserved);
    assert_int_equal(test_figure(device, LEAT_DEVICE_PEAK_ALLOCATED_BYTES), peak_allocated);
    assert_int_equal(test_figure(device, LEAT_DEVICE_PEAK_RESERVED_BYTES), peak_reserved);
}

static void start_afresh(leat_device *device) {
    assert_ok(leat_device_empty_cache(device, &test_error));
    assert_ok(leat_device_reset_peaks(device, &test_error));
    assert_figures(device, 0, 0, 0, 0);
}

static void the_figures_follow_tensors(void **state) {
    leat_device *device;
    (void)state;
    FOR_EACH_DEVICE(device) {
        start_afresh(device);
        leat_tensor *tensor = floats_on(device, 256);
        assert_figures(device, 1024, 1024, 1024, 1024);
        leat_tensor *one = floats_on(device, 1), *none = floats_on(device, 0);
        assert_figures(device, 1280, 1280, 1280, 1280);

        leat_tensor_release(tensor);
        leat_tensor_release(none);
        assert_figures(device, 256, 1280, 1280, 1280);
        assert_ok(leat_device_reset_peaks(device, &test_error));
        assert_figures(device, 256, 1280, 256, 1280);
        assert_ok(leat_device_empty_cache(device, &test_error));
        assert_figures(device, 256, 256, 256, 1280);
        leat_tensor_release(one);
        assert_figures(device, 0, 256, 256, 1280);
    }
}

static void a_cached_block_serves_a_size_that_is_not_far_smaller(void **state) {
    leat_device *device;
    (void)state;
    FOR_EACH_DEVICE(device) {
        start_afresh(device);
        leat_tensor_release(floats_on(device, 448));
        leat_tensor *near = floats_on(device, 256);
        assert_figures(device, 1024, 1792, 1792, 1792);

        leat_tensor_release(near);
        leat_tensor *far = floats_on(device, 64);
        assert_figures(device, 256, 2048, 1792, 2048);
        leat_tensor_release(far);
    }
}

/* It leaves one block, of as many bytes as all its rounds ask for at most. */
static void *churn(void *device) {
    uint64_t seed = (uintptr_t)&device;
    leat_block *block = NULL;
    for (size_t round = 0; round <= ROUNDS; round++) {
        leat_block_destroy(block);
        if (round % 100 == 0)
            leat_device_empty_cache(device, NULL);
        size_t size_bytes = round == ROUNDS ? 4096 : test_random_below(&seed, 4096);
        if (leat_block_create(device, size_bytes, &block, NULL) != LEAT_OK)
            break;
    }
    return block;
}

static void the_figures_are_exact_under_threads(void **state) {
    leat_device *device;
    (void)state;
    FOR_EACH_DEVICE(device) {
        pthread_t threads[THREAD_COUNT];
        void *blocks[THREAD_COUNT];
        start_afresh(device);
        for (size_t i = 0; i < THREAD_COUNT; i++)
            assert_int_equal(pthread_create(&threads[i], NULL, churn, device), 0);
        for (size_t i = 0; i < THREAD_COUNT; i++)
            pthread_join(threads[i], &blocks[i]);

        assert_ok(leat_device_empty_cache(device, &test_error));
        assert_int_equal(test_figure(device, LEAT_DEVICE_ALLOCATED_BYTES), THREAD_COUNT * 4096);
        assert_int_equal(test_figure(device, LEAT_DEVICE_PEAK_ALLOCATED_BYTES),
                         THREAD_COUNT * 4096);
        assert_int_equal(test_figure(device, LEAT_DEVICE_RESERVED_BYTES), THREAD_COUNT * 4096);
        for (size_t i = 0; i < THREAD_COUNT; i++)
            leat_block_destroy(blocks[i]);
    }
}

static void too_much_empties_the_cache_and_fails_with_the_figures(void **state) {
    leat_device *device;
    (void)state;
    FOR_EACH_DEVICE(device) {
        leat_block *block;
        start_afresh(device);
        leat_tensor *kept = floats_on(device, 256);
        leat_tensor_release(floats_on(device, 4096));

        assert_fails(leat_block_create(device, (size_t)1 << 45, &block, &test_error),
                     LEAT_OUT_OF_MEMORY,
                     "35184372088832 bytes more: 1024 are allocated and 1024 reserved");
        assert_null(block);
        leat_tensor_release(kept);
    }
}

/* Only the double is small enough to fill. */
static void what_the_cache_holds_is_there_to_be_had(void **state) {
    leat_device *device = test_device(0);
    size_t total_bytes = test_figure(device, LEAT_DEVICE_TOTAL_BYTES);
    (void)state;
    size_t unit = (total_bytes < (size_t)1 << 30 ? total_bytes : 1 << 20) / sizeof(float) / 8;

    start_afresh(device);
    leat_tensor_release(floats_on(device, (int64_t)(3 * unit)));
    leat_tensor *large = floats_on(device, (int64_t)(7 * unit));
    size_t reserved = test_figure(device, LEAT_DEVICE_RESERVED_BYTES) / sizeof(float) / unit;
    assert_int_equal(reserved, total_bytes < (size_t)1 << 30 ? 7 : 10);
    leat_tensor_release(large);
}

static void elements_survive_a_trip_through_every_device(void **state) {
    float before[] = {1, -2, 3.5f}, after[3] = {0};
    leat_tensor *last, *back;
    leat_device *device;
    (void)state;
    assert_ok(
        leat_tensor_wrap(LEAT_FLOAT32, 1, (int64_t[]){3}, before, NULL, NULL, &last, &test_error));
    assert_ok(
        leat_tensor_wrap(LEAT_FLOAT32, 1, (int64_t[]){3}, after, NULL, NULL, &back, &test_error));
    assert_ok(leat_tensor_copy(back, last, &test_error));
    assert_memory_equal(after, before, sizeof before);
    memset(after, 0, sizeof after);

    FOR_EACH_DEVICE(device) {
        for (int hop = 0; hop < 2; hop++) {
            leat_tensor *next = floats_on(device, 3);
            assert_ptr_equal(leat_tensor_device(next), device);
            assert_null(leat_tensor_data(next));
            assert_ok(leat_tensor_copy(next, last, &test_error));
            leat_tensor_release(last);
            last = next;
        }
    }
    assert_ok(leat_tensor_copy(back, last, &test_error));
    assert_memory_equal(after, before, sizeof before);

    leat_tensor *longer = floats_on(leat_host_device(), 4);
    assert_fails(leat_tensor_copy(longer, last, &test_error), LEAT_INVALID_ARGUMENT,
                 "[3] to float32 [4]");
    leat_tensor_release(longer);
    leat_tensor_release(last);
    leat_tensor_release(back);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_figures_follow_tensors),
        cmocka_unit_test(a_cached_block_serves_a_size_that_is_not_far_smaller),
        cmocka_unit_test(the_figures_are_exact_under_threads),
        cmocka_unit_test(too_much_empties_the_cache_and_fails_with_the_figures),
        cmocka_unit_test(what_the_cache_holds_is_there_to_be_had),
        cmocka_unit_test(elements_survive_a_trip_through_every_device),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
