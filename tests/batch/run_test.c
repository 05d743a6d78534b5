#include "tests/graph/builder.h"
#include "tests/support/faults.h"

#include <string.h>

/* Shapes that run as one loop, as one task graph, and as slices. */
static const int64_t shapes[][3] = {
    {1, 4, ENCODER_WIDTH}, {1, 300, ENCODER_WIDTH}, {11, 90, ENCODER_WIDTH}};

enum {
    SHAPE_COUNT = LEAT_COUNT_OF(shapes),
    CALLER_COUNT = 6
};

/* Inputs, and the outputs that one worker gives for them. */
typedef struct cases {
    bool late;
    leat_model *model;
    leat_named_tensor inputs[SHAPE_COUNT];
    leat_tensor *outputs[SHAPE_COUNT][2];
} cases;

static void cases_init(cases *c, bool late) {
    *c = (cases){.late = late, .model = build_model(build_encoder(late), 3)};
    leat_model *plain = build_model(build_encoder(late), 1);
    for (size_t i = 0; i < SHAPE_COUNT; i++) {
        c->inputs[i] = (leat_named_tensor){"x", random_tensor(i, shapes[i], 3)};
        assert_ok(leat_model_run(plain, &c->inputs[i], 1, c->outputs[i], NULL, &test_error));
    }
    leat_model_destroy(plain);
}

static void cases_deinit(cases *c) {
    for (size_t i = 0; i < SHAPE_COUNT; i++) {
        leat_tensor_release(c->inputs[i].tensor);
        leat_tensor_release(c->outputs[i][0]);
        leat_tensor_release(c->outputs[i][1]);
    }
    leat_model_destroy(c->model);
}

/* LEAT_FAILED for a wrong result. */
static leat_status run_case(const cases *c, leat_model *model, size_t index, leat_error *error) {
    leat_tensor *outputs[2];
    leat_status status = leat_model_run(model, &c->inputs[index], 1, outputs, NULL, error);
    for (size_t i = 0; status == LEAT_OK && i < leat_model_output_count(model); i++) {
        const leat_tensor *expected = c->outputs[index][i];
        const leat_array *actual = &outputs[i]->array;
        if (!expected || actual->count != expected->array.count ||
            memcmp(actual->data, expected->array.data, leat_array_bytes(actual)) != 0)
            status = LEAT_FAILED;
        leat_tensor_release(outputs[i]);
    }
    return status;
}

static void *call_repeatedly(void *context) {
    const cases *c = context;
    for (size_t i = 0; i < 4 * SHAPE_COUNT; i++)
        if (run_case(c, c->model, i % SHAPE_COUNT, NULL) != LEAT_OK)
            return NULL;
    return context;
}

static void many_threads_run_one_model(void **state) {
    (void)state;
    for (int late = 0; late < 2; late++) {
        cases c;
        cases_init(&c, late);
        pthread_t callers[CALLER_COUNT];
        for (size_t i = 0; i < CALLER_COUNT; i++)
            assert_int_equal(pthread_create(&callers[i], NULL, call_repeatedly, &c), 0);
        for (size_t i = 0; i < CALLER_COUNT; i++) {
            void *succeeded;
            pthread_join(callers[i], &succeeded);
            assert_non_null(succeeded);
        }
        cases_deinit(&c);
    }
}

static void a_warm_run_allocates_only_its_output(void **state) {
    (void)state;
    cases c;
    cases_init(&c, false);
    leat_model *model = build_model(build_encoder(false), 1);

    faults_count();
    leat_tensor_release(random_tensor(0, DIMS(1)));
    size_t per_tensor = faults_stop();

    for (size_t i = 0; i < SHAPE_COUNT; i++) {
        assert_ok(run_case(&c, model, i, &test_error));
        faults_count();
        assert_ok(run_case(&c, model, i, &test_error));
        assert_in_range(faults_stop(), 1, per_tensor); /* a large one has the last one's memory */
    }
    leat_model_destroy(model);
    cases_deinit(&c);
}

static leat_status compile_and_run(void *context, leat_error *error) {
    const cases *c = context;
    leat_model *model;
    leat_model_options options = {.size = sizeof options, .pool = c->model->pool};
    LEAT_TRY(leat_model_create(leat_model_graph(c->model), &options, &model, error));

    char *report = NULL;
    leat_status status = leat_model_report(model, c->inputs, 1, LEAT_REPORT_TEXT, &report, error);
    for (size_t i = 0; status == LEAT_OK && i < SHAPE_COUNT; i++)
        status = run_case(c, model, i, error);
    leat_string_free(report);
    leat_model_destroy(model);
    return status;
}

static void running_out_of_memory_is_a_clean_error(void **state) {
    (void)state;
    for (int late = 0; late < 2; late++) {
        cases c;
        cases_init(&c, late);
        faults_sweep(compile_and_run, &c);
        cases_deinit(&c);
    }
}

static void a_model_works_after_a_run_ran_out_of_memory(void **state) {
    (void)state;
    cases c;
    cases_init(&c, true);
    size_t failure_count = 0;
    for (size_t index = 0; index < 60; index++) {
        faults_fail(index / SHAPE_COUNT, true);
        failure_count += run_case(&c, c.model, index % SHAPE_COUNT, NULL) == LEAT_OUT_OF_MEMORY;
        faults_stop();
        assert_ok(run_case(&c, c.model, index % SHAPE_COUNT, &test_error));
    }
    assert_true(failure_count > 10);
    cases_deinit(&c);
}

static void wrong_arguments_are_named(void **state) {
    (void)state;
    cases c;
    cases_init(&c, false);
    leat_tensor *y, *x = c.inputs[0].tensor;
    leat_named_tensor twice[] = {{"x", x}, {"x", x}}, empty = {"x", NULL};

    assert_fails(leat_model_run(c.model, twice, 2, &y, NULL, &test_error), LEAT_INVALID_ARGUMENT,
                 "input \"x\" is given twice");
    assert_fails(leat_model_run(c.model, &empty, 1, &y, NULL, &test_error), LEAT_INVALID_ARGUMENT,
                 "input 0 has no tensor");
    assert_fails(leat_model_run(c.model, NULL, 0, &y, NULL, &test_error), LEAT_INVALID_ARGUMENT,
                 "input \"x\" is missing; expected float32 [batch, length, 24]");
    assert_null(y);
    cases_deinit(&c);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(many_threads_run_one_model),
        cmocka_unit_test(a_warm_run_allocates_only_its_output),
        cmocka_unit_test(running_out_of_memory_is_a_clean_error),
        cmocka_unit_test(a_model_works_after_a_run_ran_out_of_memory),
        cmocka_unit_test(wrong_arguments_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
