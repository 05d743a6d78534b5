#include "tests/support/faults.h"
#include "tests/support/folder.h"
#include "tests/support/test.h"

#include <leat/job.h>

#include <unistd.h>

/* y = Neg(x), for a float32 x of shape [n]. The escapes are octal. */
static const char onnx[] = "\10\7"                                   /* IR version 7 */
                           ":$"                                      /* the graph */
                           "\n\13\n\1x\22\1y\"\3Neg"                 /* its node */
                           "Z\20\n\1x\22\13\n\t\10\1\22\5\n\3\22\1n" /* its input */
                           "b\3\n\1y"                                /* its output */
                           "B\2\20\15";                              /* opset 13 */

static const char *const input_arguments[] = {"x=in.jsonl"};

static const leat_job_options negate_options = {
    .size = sizeof negate_options,
    .inputs = input_arguments,
    .input_count = 1,
    .output = "out.npy",
};

/* Writes the model and its input, and loads the model. */
static leat_model *prepare(void) {
    folder_write(".", "in.jsonl", "1\n-2\n3\n");

    leat_model_options options = {.size = sizeof options, .threads = 1};
    leat_model *model;
    folder_write_bytes("model.onnx", onnx, sizeof onnx - 1);
    assert_ok(leat_model_load("model.onnx", &options, &model, &test_error));
    return model;
}

static void runs_from_file_to_file(void **state) {
    (void)state;
    leat_model *model = prepare();
    leat_job_summary summary = {.size = sizeof summary};
    assert_ok(leat_job_run(model, &negate_options, &summary, &test_error));
    assert_int_equal(summary.record_count, 3);

    const float expected[] = {-1, 2, -3};
    leat_bundle *written;
    assert_ok(leat_job_read_inputs(model, &negate_options.output, 1, &written, &test_error));
    assert_memory_equal(leat_tensor_data(leat_bundle_find(written, "x")), expected,
                        sizeof expected);
    leat_bundle_destroy(written);
    leat_model_destroy(model);
}

static void respects_the_sizes_of_its_structs(void **state) {
    (void)state;
    leat_model *model = prepare();
    leat_job_summary summary = {.size = 0, .read_seconds = -1};
    assert_fails(leat_job_run(model, NULL, NULL, &test_error), LEAT_INVALID_ARGUMENT, "its output");
    assert_fails(leat_job_run(model, &negate_options, &summary, &test_error), LEAT_INVALID_ARGUMENT,
                 "sizeof(leat_job_summary)");

    summary.size = offsetof(leat_job_summary, read_seconds);
    assert_ok(leat_job_run(model, &negate_options, &summary, NULL));
    assert_int_equal(summary.record_count, 3);
    assert_true(summary.read_seconds == -1);
    leat_model_destroy(model);
}

static leat_status run_and_remove_output(void *model, leat_error *error) {
    leat_status status = leat_job_run(model, &negate_options, NULL, error);
    assert_int_equal(unlink(negate_options.output) == 0, status == LEAT_OK);
    assert_int_equal(folder_entry_count(), 2);
    return status;
}

static void a_failed_allocation_leaves_no_file(void **state) {
    (void)state;
    leat_model *model = prepare();
    faults_sweep(run_and_remove_output, model);
    leat_model_destroy(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        folder_test(runs_from_file_to_file),
        folder_test(respects_the_sizes_of_its_structs),
        folder_test(a_failed_allocation_leaves_no_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
