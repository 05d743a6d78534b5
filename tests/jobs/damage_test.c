/* Damaged input files. Agreement with NumPy and others is for the Python tests. */
#include "base/sizes.h"
#include "tests/jobs/negation.h"
#include "tests/support/faults.h"
#include "tests/support/folder.h"
#include "tests/support/test.h"

#include <leat/job.h>

#include <limits.h>
#include <string.h>
#include <unistd.h>

enum {
    FILE_CAPACITY = 1024
};

static const char *const tensor_paths[] = {"a.npy", "a.npz", "a.safetensors"};
static const char *const compressed_paths[] = {"a.csv.gz", "a.csv.zst"};
static const float elements[] = {1, -2, 3, -4, 5, -6};

static leat_status negate(leat_model *model, const char *input, const char *output) {
    leat_job_options options = {sizeof options, &input, 1, .output = output};
    return leat_job_run(model, &options, NULL, &test_error);
}

static size_t write_sample(leat_model *model, const char *path, uint8_t bytes[FILE_CAPACITY]) {
    folder_write(".", "in.jsonl", "-1\n2\n-3\n4\n-5\n6\n");
    assert_ok(negate(model, "in.jsonl", path));
    return folder_read_bytes(path, bytes, FILE_CAPACITY);
}

/* A success must give the sample's elements. */
static leat_status read_whole(leat_model *model, const char *input) {
    leat_bundle *bundle;
    leat_status status = leat_job_read_inputs(model, &input, 1, &bundle, &test_error);
    if (status == LEAT_OK) {
        const leat_tensor *tensor = leat_bundle_find(bundle, "x");
        assert_int_equal(leat_tensor_size_bytes(tensor), sizeof elements);
        assert_memory_equal(leat_tensor_data(tensor), elements, sizeof elements);
    }
    leat_bundle_destroy(bundle);
    return status;
}

/* Likewise. */
static leat_status read_streamed(leat_model *model, const char *input) {
    static const char expected[] = "y\n-1.0\n2.0\n-3.0\n4.0\n-5.0\n6.0\n";
    leat_status status = negate(model, input, "out.csv");
    if (status == LEAT_OK) {
        char text[FILE_CAPACITY];
        assert_int_equal(folder_read_bytes("out.csv", text, sizeof text), sizeof expected - 1);
        assert_memory_equal(text, expected, sizeof expected - 1);
    }
    assert_int_equal(unlink("out.csv") == 0, status == LEAT_OK);
    return status;
}

typedef leat_status reader_fn(leat_model *model, const char *input);

/* Each is a new file, since some file systems flush one that is overwritten. */
static leat_status read_damaged(reader_fn *reader, leat_model *model, const char *path,
                                const uint8_t *bytes, size_t size_bytes) {
    leat_phrase input = {0};
    leat_phrase_append(&input, "x=%s", path);
    assert_int_equal(unlink(path), 0);
    folder_write_bytes(path, bytes, size_bytes);
    return reader(model, input.chars);
}

static void truncate_to_each_size(reader_fn *reader, leat_model *model, const char *path) {
    uint8_t bytes[FILE_CAPACITY];
    size_t size_bytes = write_sample(model, path, bytes);
    assert_ok(read_damaged(reader, model, path, bytes, size_bytes));
    while (size_bytes-- > 0)
        assert_fails(read_damaged(reader, model, path, bytes, size_bytes), LEAT_MALFORMED, path);
}

static void every_truncation_is_refused(void **state) {
    (void)state;
    leat_model *model = negation_load();
    for (size_t i = 0; i < LEAT_COUNT_OF(tensor_paths); i++) {
        truncate_to_each_size(read_whole, model, tensor_paths[i]);
        truncate_to_each_size(read_streamed, model, tensor_paths[i]);
    }
    for (size_t i = 0; i < LEAT_COUNT_OF(compressed_paths); i++)
        truncate_to_each_size(read_streamed, model, compressed_paths[i]);
    leat_model_destroy(model);
}

/* The readers check what a success gives. */
static void flip_each_bit(reader_fn *reader, leat_model *model, const char *path, size_t step) {
    uint8_t bytes[FILE_CAPACITY];
    size_t size_bytes = write_sample(model, path, bytes), refused_count = 0;
    for (size_t bit = 0; bit < size_bytes * CHAR_BIT; bit += step) {
        bytes[bit / CHAR_BIT] ^= 1U << bit % CHAR_BIT;
        refused_count += read_damaged(reader, model, path, bytes, size_bytes) != LEAT_OK;
        bytes[bit / CHAR_BIT] ^= 1U << bit % CHAR_BIT;
    }
    assert_true(refused_count > 0);
}

static void no_flipped_bit_of_an_archive_gives_other_numbers(void **state) {
    (void)state;
    leat_model *model = negation_load();
    flip_each_bit(read_whole, model, "a.npz", 1);
    flip_each_bit(read_streamed, model, "a.npz", CHAR_BIT + 1);
    for (size_t i = 0; i < LEAT_COUNT_OF(compressed_paths); i++)
        flip_each_bit(read_streamed, model, compressed_paths[i], 1);
    leat_model_destroy(model);
}

static void an_archive_of_an_unknown_kind_is_not_called_damaged(void **state) {
    (void)state;
    enum {
        FLAGS_OFFSET = 8,
        METHOD_OFFSET = 10,
        IS_ENCRYPTED = 1,
        SHRINKING = 1
    };
    leat_model *model = negation_load();
    uint8_t bytes[FILE_CAPACITY];
    size_t size_bytes = write_sample(model, "a.npz", bytes);
    uint8_t *entry = memmem(bytes, size_bytes, "PK\1\2", 4);

    entry[METHOD_OFFSET] = SHRINKING;
    assert_fails(read_damaged(read_whole, model, "a.npz", bytes, size_bytes), LEAT_UNSUPPORTED,
                 "method");
    entry[METHOD_OFFSET] = 0;
    entry[FLAGS_OFFSET] |= IS_ENCRYPTED;
    assert_fails(read_damaged(read_whole, model, "a.npz", bytes, size_bytes), LEAT_UNSUPPORTED,
                 "password");
    leat_model_destroy(model);
}

typedef struct attempt {
    leat_model *model;
    leat_phrase input;
} attempt;

static leat_status read_once(void *context, leat_error *error) {
    const attempt *reading = context;
    (void)error; /* it is test_error */
    return read_whole(reading->model, reading->input.chars);
}

static void any_allocation_may_fail(void **state) {
    (void)state;
    leat_model *model = negation_load();
    for (size_t i = 0; i < LEAT_COUNT_OF(tensor_paths); i++) {
        uint8_t bytes[FILE_CAPACITY];
        attempt reading = {.model = model};
        write_sample(model, tensor_paths[i], bytes);
        leat_phrase_append(&reading.input, "x=%s", tensor_paths[i]);
        faults_sweep(read_once, &reading);
    }
    leat_model_destroy(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        folder_test(every_truncation_is_refused),
        folder_test(no_flipped_bit_of_an_archive_gives_other_numbers),
        folder_test(an_archive_of_an_unknown_kind_is_not_called_damaged),
        folder_test(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
