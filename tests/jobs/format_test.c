/* Damage and failed allocations. Agreement with NumPy is for tests/python/test_files.py. */
#include "jobs/format.h"

#include "base/sizes.h"
#include "tests/support/faults.h"
#include "tests/support/folder.h"
#include "tests/support/test.h"

#include <unistd.h>

enum {
    FILE_CAPACITY = 1024
};

static const char *const paths[] = {"a.npy", "a.npz"};
static const int64_t dims[] = {2, 3};
static int16_t elements[] = {1, -2, 3, -4, 5, -6};

static leat_status write_sample(const char *path, leat_dtype dtype) {
    leat_tensor *tensor = NULL;
    leat_bundle *bundle;
    leat_status status = leat_bundle_create(&bundle, &test_error);
    if (status == LEAT_OK)
        status = leat_tensor_wrap(dtype, 2, dims, elements, NULL, NULL, &tensor, &test_error);
    if (status == LEAT_OK)
        status = leat_bundle_add(bundle, "x", tensor, &test_error);
    if (status == LEAT_OK)
        status = leat_write_tensors(path, bundle, &test_error);

    leat_tensor_release(tensor);
    leat_bundle_destroy(bundle);
    return status;
}

static const char *pick_any(void *context, const char *name, size_t array_count) {
    (void)context, (void)name, (void)array_count;
    return "picked";
}

/* A success must give the sample's elements. */
static leat_status read_sample(const char *path) {
    leat_bundle *bundle;
    leat_status status = leat_bundle_create(&bundle, &test_error);
    if (status == LEAT_OK)
        status = leat_read_tensors(path, &(leat_picker){pick_any, NULL}, bundle, &test_error);

    if (status == LEAT_OK) {
        const leat_tensor *tensor = leat_bundle_find(bundle, "picked");
        assert_int_equal(leat_tensor_dtype(tensor), LEAT_INT16);
        assert_int_equal(leat_tensor_size_bytes(tensor), sizeof elements);
        assert_memory_equal(leat_tensor_dims(tensor), dims, sizeof dims);
        assert_memory_equal(leat_tensor_data(tensor), elements, sizeof elements);
    }
    leat_bundle_destroy(bundle);
    return status;
}

static size_t sample_bytes(const char *path, uint8_t bytes[FILE_CAPACITY]) {
    assert_ok(write_sample(path, LEAT_INT16));
    assert_ok(read_sample(path));
    return folder_read_bytes(path, bytes, FILE_CAPACITY);
}

/* Each is a new file, since some file systems flush one that is overwritten. */
static leat_status read_damaged(const uint8_t *bytes, size_t size_bytes) {
    folder_write_bytes("damaged", bytes, size_bytes);
    leat_status status = read_sample("damaged");
    assert_int_equal(unlink("damaged"), 0);
    return status;
}

static void every_truncation_is_refused(void **state) {
    (void)state;
    for (size_t i = 0; i < LEAT_COUNT_OF(paths); i++) {
        uint8_t bytes[FILE_CAPACITY];
        for (size_t size_bytes = sample_bytes(paths[i], bytes); size_bytes-- > 0;)
            assert_fails(read_damaged(bytes, size_bytes), LEAT_MALFORMED, "read \"damaged\"");
    }
}

static void no_flipped_bit_of_an_archive_gives_other_numbers(void **state) {
    (void)state;
    uint8_t bytes[FILE_CAPACITY];
    size_t size_bytes = sample_bytes("a.npz", bytes);

    for (size_t bit = 0; bit < size_bytes * CHAR_BIT; bit++) {
        bytes[bit / CHAR_BIT] ^= 1U << bit % CHAR_BIT;
        leat_status status = read_damaged(bytes, size_bytes);
        bytes[bit / CHAR_BIT] ^= 1U << bit % CHAR_BIT;
        assert_true(status == LEAT_OK || status == LEAT_MALFORMED || status == LEAT_UNSUPPORTED);
    }
}

static void an_unfit_output_makes_no_file(void **state) {
    (void)state;
    assert_fails(write_sample("a.csv", LEAT_INT16), LEAT_INVALID_ARGUMENT, "expected .npy or .npz");
    assert_fails(write_sample("a.npz", LEAT_BFLOAT16), LEAT_UNSUPPORTED, "have no bfloat16");
    assert_int_equal(folder_entry_count(), 0);
}

static leat_status write_and_read(void *path, leat_error *error) {
    (void)error; /* it is test_error */
    leat_status status = write_sample(path, LEAT_INT16);
    return status == LEAT_OK ? read_sample(path) : status;
}

static void any_allocation_may_fail(void **state) {
    (void)state;
    for (size_t i = 0; i < LEAT_COUNT_OF(paths); i++)
        faults_sweep(write_and_read, (void *)paths[i]);
    assert_int_equal(folder_entry_count(), LEAT_COUNT_OF(paths));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        folder_test(every_truncation_is_refused),
        folder_test(no_flipped_bit_of_an_archive_gives_other_numbers),
        folder_test(an_unfit_output_makes_no_file),
        folder_test(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
