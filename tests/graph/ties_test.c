/* What inputs that break a tie cost in memory. Their results are tested from Python. */
#include "tests/graph/builder.h"
#include "tests/support/faults.h"

enum {
    WIDTH = 64
};

/* (a + b) times a weight. */
static leat_model *build_sum(void) {
    leat_graph *graph = build_graph();
    leat_value *a = build_input(graph, "a", DIMS(BATCH, LENGTH, WIDTH));
    leat_value *b = build_input(graph, "b", DIMS(BATCH, LENGTH, WIDTH));
    leat_value *sum = build_node(graph, "Add", LEAT_VALUES(a, b));
    leat_value *weight = build_weight(graph, DIMS(WIDTH, WIDTH));
    build_output(graph, build_node(graph, "MatMul", LEAT_VALUES(sum, weight)));
    return build_model(graph, 1);
}

static leat_status run_lengths(leat_model *model, int64_t a_length, int64_t b_length) {
    leat_named_tensor inputs[] = {{"a", random_tensor(1, DIMS(2, a_length, WIDTH))},
                                  {"b", random_tensor(2, DIMS(2, b_length, WIDTH))}};
    leat_tensor *y;
    leat_status status = leat_model_run(model, inputs, 2, &y, NULL, &test_error);
    leat_tensor_release(y);
    leat_tensor_release(inputs[0].tensor);
    leat_tensor_release(inputs[1].tensor);
    return status;
}

static void a_broken_name_is_compiled_for_once(void **state) {
    (void)state;
    leat_model *model = build_sum();
    size_t one_copy = leat_model_memory(model, LEAT_MODEL_WEIGHT_BYTES);
    for (int64_t length = 1; length < 20; length++) {
        assert_ok(run_lengths(model, length, 1));
        assert_ok(run_lengths(model, 1, length));
        assert_ok(run_lengths(model, length, length));
    }
    assert_int_equal(leat_model_memory(model, LEAT_MODEL_WEIGHT_BYTES), 2 * one_copy);
    leat_model_destroy(model);
}

static void a_mistake_compiles_nothing(void **state) {
    (void)state;
    leat_model *model = build_sum();
    size_t one_copy = leat_model_memory(model, LEAT_MODEL_WEIGHT_BYTES);
    assert_int_equal(run_lengths(model, 5, 3), LEAT_INVALID_ARGUMENT);
    assert_int_equal(leat_model_memory(model, LEAT_MODEL_WEIGHT_BYTES), one_copy);
    leat_model_destroy(model);
}

typedef struct attempt {
    leat_graph *graph;
    leat_named_tensor inputs[2];
} attempt;

static leat_status load_and_run(void *context, leat_error *error) {
    const attempt *given = context;
    leat_model *model;
    leat_tensor *y = NULL;
    leat_model_options options = {sizeof options, .threads = 1};
    leat_status status = leat_model_create(given->graph, &options, &model, error);
    if (status == LEAT_OK)
        status = leat_model_run(model, given->inputs, 2, &y, NULL, error);
    leat_model_destroy(model);
    leat_tensor_release(y);
    return status;
}

/* The output is large enough for its memory to be kept. */
static void any_allocation_may_fail(void **state) {
    (void)state;
    leat_model *model = build_sum();
    attempt given = {
        model->recipe.source,
        {{"a", random_tensor(1, DIMS(2, 100, WIDTH))}, {"b", random_tensor(2, DIMS(2, 1, WIDTH))}}};
    faults_sweep(load_and_run, &given);
    leat_tensor_release(given.inputs[0].tensor);
    leat_tensor_release(given.inputs[1].tensor);
    leat_model_destroy(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_broken_name_is_compiled_for_once),
        cmocka_unit_test(a_mistake_compiles_nothing),
        cmocka_unit_test(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
