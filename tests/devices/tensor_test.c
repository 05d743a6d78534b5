#include "devices/tensor.h"

#include "base/sizes.h"
#include "tests/support/faults.h"
#include "tests/support/test.h"

static leat_status create_and_check(void *context, leat_error *error) {
    (void)context;
    const int64_t dims[] = {2, 3, 5};
    leat_tensor *tensor;
    leat_status status = leat_tensor_create(LEAT_INT16, 3, dims, &tensor, error);
    if (status != LEAT_OK) {
        assert_null(tensor);
        return status;
    }

    assert_int_equal(leat_tensor_dtype(tensor), LEAT_INT16);
    assert_int_equal(leat_tensor_rank(tensor), 3);
    assert_memory_equal(leat_tensor_dims(tensor), dims, sizeof dims);
    assert_int_equal(leat_tensor_element_count(tensor), 30);
    assert_int_equal(leat_tensor_size_bytes(tensor), 60);
    assert_int_equal((uintptr_t)leat_tensor_data(tensor) % LEAT_CACHE_LINE, 0);
    leat_tensor_release(tensor);
    return LEAT_OK;
}

static void a_tensor_is_made_whole_or_not_at_all(void **state) {
    (void)state;
    faults_sweep(create_and_check, NULL);
}

static void a_scalar_has_one_element_and_an_empty_tensor_an_address(void **state) {
    (void)state;
    leat_tensor *tensor;
    assert_ok(leat_tensor_create(LEAT_BOOL, 0, NULL, &tensor, &test_error));
    assert_int_equal(leat_tensor_element_count(tensor), 1);
    leat_tensor_release(tensor);

    assert_ok(
        leat_tensor_wrap(LEAT_INT64, 2, (int64_t[]){4, 0}, NULL, NULL, NULL, &tensor, &test_error));
    assert_int_equal(leat_tensor_element_count(tensor), 0);
    assert_non_null(leat_tensor_data(tensor));
    leat_tensor_release(tensor);
}

static leat_status describe(leat_dtype dtype, int rank, const int64_t *dims) {
    leat_array array;
    return leat_array_init(&array, dtype, rank, dims, &test_error);
}

static void bad_shapes_are_refused(void **state) {
    (void)state;
    assert_fails(describe((leat_dtype)14, 0, NULL), LEAT_UNSUPPORTED, "element type 14");
    assert_fails(describe(LEAT_INT8, 9, NULL), LEAT_UNSUPPORTED, "rank 9 is outside 0..8");
    assert_fails(describe(LEAT_INT8, 2, (int64_t[]){2, -3}), LEAT_INVALID_ARGUMENT,
                 "shape [2, -3] has a negative dimension");
    assert_fails(describe(LEAT_INT8, 3, (int64_t[]){0, INT64_C(1) << 32, INT64_C(1) << 32}),
                 LEAT_UNSUPPORTED, "past the limit");
}

static void count_release(void *context) {
    ++*(int *)context;
}

static void wrapped_memory_is_released_with_the_last_reference(void **state) {
    (void)state;
    float data[2];
    int release_count = 0;
    leat_tensor *tensor;
    assert_fails(leat_tensor_wrap(LEAT_FLOAT32, 0, NULL, (char *)data + 1, count_release,
                                  &release_count, &tensor, &test_error),
                 LEAT_INVALID_ARGUMENT, "aligned to 4 bytes");
    assert_ok(leat_tensor_wrap(LEAT_FLOAT32, 0, NULL, data, count_release, &release_count, &tensor,
                               &test_error));
    assert_ptr_equal(leat_tensor_data(tensor), data);

    leat_tensor_release(leat_tensor_retain(tensor));
    assert_int_equal(release_count, 0);
    leat_tensor_release(tensor);
    assert_int_equal(release_count, 1);
    leat_tensor_release(leat_tensor_retain(NULL));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_tensor_is_made_whole_or_not_at_all),
        cmocka_unit_test(a_scalar_has_one_element_and_an_empty_tensor_an_address),
        cmocka_unit_test(bad_shapes_are_refused),
        cmocka_unit_test(wrapped_memory_is_released_with_the_last_reference),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
