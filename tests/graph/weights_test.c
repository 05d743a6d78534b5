/* An operator whose algorithm depends on the shape, with its weights in a file. */
#include "kernels/rules.h"
#include "tests/graph/builder.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    WEIGHT_COUNT = 4096 /* too many to be kept in memory */
};

static leat_status same_shape(leat_inference *node) {
    leat_output_like(node, 0);
    return LEAT_OK;
}

static void choose_by_length(const leat_call *call, leat_choice *choice) {
    choice->algorithm = (int)call->inputs[0]->count - 1;
}

static size_t one_float(const leat_call *call) {
    (void)call;
    return sizeof(float);
}

static void pack_one_weight(const leat_call *call, void *packed) {
    *(float *)packed = ((const float *)call->inputs[1]->data)[call->algorithm];
}

static leat_status write_packed(const leat_call *call, const leat_work *work) {
    (void)work;
    for (size_t i = 0; i < call->outputs[0]->count; i++)
        ((float *)call->outputs[0]->data)[i] = *(const float *)call->packed;
    return LEAT_OK;
}

/* For an input of n elements it gives weight n - 1. */
static const leat_op pick = {
    .name = "Pick",
    .min_inputs = 2,
    .max_inputs = 2,
    .packed_inputs = LEAT_INPUT(1),
    .shape = same_shape,
    .choose = choose_by_length,
    .packed_bytes = one_float,
    .pack = pack_one_weight,
    .run = write_packed,
};

static leat_model *model_over(const char *path) {
    leat_graph *graph = build_graph();
    leat_file *file;
    assert_ok(leat_file_open(path, &file, &test_error));
    assert_ok(leat_graph_adopt_file(graph, file, &test_error));

    leat_array shape;
    leat_value *inputs[] = {build_input(graph, "x", DIMS(LENGTH)), NULL};
    assert_ok(leat_array_init(&shape, LEAT_FLOAT32, 1, &(int64_t){WEIGHT_COUNT}, &test_error));
    assert_ok(leat_graph_insert_stored(graph, "w", &shape, file, 0, &inputs[1], &test_error));

    leat_node *node;
    leat_node_spec spec = {&pick, 1, "pick", inputs, 2, .output_count = 1};
    assert_ok(leat_graph_insert_node(graph, &spec, NULL, &node, &test_error));
    build_output(graph, node->outputs[0]);
    return build_model(graph, 1);
}

static leat_status run_pick(leat_model *model, int64_t length, float expected) {
    leat_tensor *y;
    leat_named_tensor x = {"x", random_tensor(0, DIMS(length))};
    leat_status status = leat_model_run(model, &x, 1, &y, NULL, &test_error);
    assert_true(status != LEAT_OK || *(float *)y->array.data == expected);
    leat_tensor_release(x.tensor);
    leat_tensor_release(y);
    return status;
}

static void originals_are_read_again_and_checked(void **state) {
    (void)state;
    static const float weights[WEIGHT_COUNT] = {10, 20, 30, 40};
    char path[] = "weights-XXXXXX";
    int descriptor = mkstemp(path);
    assert_int_equal(write(descriptor, weights, sizeof weights), sizeof weights);
    leat_model *model = model_over(path);
    unlink(path);

    assert_int_equal(program_of(model)->constant_bytes, 0);
    assert_ok(run_pick(model, 2, 20));

    assert_int_equal(pwrite(descriptor, "!", 1, 100), 1);
    assert_fails(run_pick(model, 3, 30), LEAT_IO_ERROR, "has been overwritten since it was loaded");
    assert_int_equal(ftruncate(descriptor, 0), 0);
    assert_fails(run_pick(model, 3, 30), LEAT_IO_ERROR, "has shrunk");

    assert_ok(run_pick(model, 1, 10));
    assert_ok(run_pick(model, 2, 20));
    close(descriptor);
    leat_model_destroy(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(originals_are_read_again_and_checked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
