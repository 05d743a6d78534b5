/* Graphs that are partly on a device. */
#include "tests/graph/builder.h"
#include "tests/support/devices.h"
#include "tests/support/faults.h"
#include "tests/support/folder.h"

#include <pthread.h>
#include <string.h>

static const char *const names[] = {"A", "B", "C", "D"};
static const float elements[][4] = {
    {0.1f, 2, -3, 4e7f}, {0.7f, 1e-3f, 3, 1}, {0.3f, 5, 6, 4e7f}, {9, 0.2f, -0.1f, 8}};

/* Simplex is (A + B) - C, with the sum on `first`. Duplex then adds D, on `last`. */
static leat_graph *build_plex(leat_device *first, leat_device *last) {
    leat_graph *graph;
    leat_value_id in[4];
    assert_ok(leat_graph_create(NULL, &graph, &test_error));
    for (size_t i = 0; i < (last ? 4 : 3); i++)
        in[i] = leat_graph_add_input(graph, names[i], LEAT_FLOAT32, 1, (int64_t[]){4}, NULL);

    leat_value_id y = leat_graph_add_node(graph, "sum", "Add", IDS(in[0], in[1]), NULL);
    y = leat_graph_add_node(graph, "difference", "Sub", IDS(y, in[2]), NULL);
    leat_graph_place(graph, "sum", leat_device_name(first));
    if (last) {
        y = leat_graph_add_node(graph, "total", "Add", IDS(y, in[3]), NULL);
        leat_graph_place(graph, "total", leat_device_name(last));
    }
    leat_graph_add_output(graph, y);
    return graph;
}

static leat_status run_plex(leat_model *model, leat_trace *trace, leat_error *error) {
    size_t count = leat_model_input_count(model);
    leat_tensor tensors[4], *y;
    leat_named_tensor inputs[4];
    for (size_t i = 0; i < count; i++) {
        tensors[i] = (leat_tensor){{(void *)elements[i], 4, LEAT_FLOAT32, 1, {4}}, .references = 1};
        inputs[i] = (leat_named_tensor){names[i], &tensors[i]};
    }
    leat_model_run_options options = {.size = sizeof options, .trace = trace};
    LEAT_TRY(leat_model_run(model, inputs, count, &y, &options, error));

    float expected[4];
    for (size_t i = 0; i < 4; i++)
        expected[i] =
            elements[0][i] + elements[1][i] - elements[2][i] + (count > 3 ? elements[3][i] : 0);
    bool is_right = memcmp(leat_tensor_data(y), (void *)expected, sizeof expected) == 0;
    leat_tensor_release(y);
    return is_right ? LEAT_OK : LEAT_FAIL(error, LEAT_MALFORMED, "the result is wrong");
}

/* Each is in the trace three times: its call, and the two ends of its wait. */
static void assert_runs_with_copies(leat_model *model, size_t copy_count) {
    leat_trace *trace;
    char *text;
    assert_ok(leat_trace_create(leat_model_pool(model), NULL, &trace, &test_error));
    assert_ok(run_plex(model, trace, &test_error));
    assert_ok(leat_trace_json(trace, &text, &test_error));

    size_t count = 0;
    for (const char *at = text; (at = strstr(at, "\"name\":\"copy ")); at++)
        count++;
    assert_int_equal(count, 3 * copy_count);
    leat_string_free(text);
    leat_trace_destroy(trace);
}

static void simplex_has_one_copy_and_duplex_two(void **state) {
    leat_device *device;
    (void)state;
    FOR_EACH_DEVICE(device) {
        for (size_t copy_count = 1; copy_count <= 2; copy_count++) {
            leat_model *model =
                build_model(build_plex(device, copy_count > 1 ? device : NULL), copy_count);
            assert_runs_with_copies(model, copy_count);
            assert_ok(leat_model_pack(model, "plex.leat", &test_error));
            leat_model_destroy(model);

            assert_ok(leat_model_load("plex.leat", NULL, &model, &test_error));
            assert_runs_with_copies(model, copy_count);
            leat_model_destroy(model);
        }
    }
}

static void one_graph_runs_on_two_devices(void **state) {
    leat_device *device;
    (void)state;
    FOR_EACH_DEVICE(device) {
        leat_graph *graph = build_plex(test_device(0), device);
        leat_graph_place(graph, "difference", leat_device_name(device));
        leat_model *model = build_model(graph, 2);
        assert_runs_with_copies(model, device == test_device(0) ? 0 : 2);
        leat_model_destroy(model);
    }
}

static void a_call_that_fails_fails_its_run_alone(void **state) {
    leat_device *device;
    (void)state;
    FOR_EACH_DEVICE(device) {
        leat_model *model = build_model(build_plex(device, device), 2);
        size_t failure_count = 0;
        for (size_t turn = 0;; turn++) {
            leat_model_trim(model);
            assert_ok(leat_device_empty_cache(device, &test_error));
            devices_fail(turn / 2, turn % 2);
            leat_status status = run_plex(model, NULL, &test_error);
            if (devices_stop() <= turn / 2)
                break;

            assert_fails(status, LEAT_FAILED, leat_device_name(device));
            assert_int_equal(test_figure(device, LEAT_DEVICE_ALLOCATED_BYTES), 0);
            assert_ok(run_plex(model, NULL, &test_error));
            failure_count++;
        }
        assert_true(failure_count >= 2 * 16);
        leat_model_destroy(model);
    }
}

static leat_status compile_and_run(void *graph, leat_error *error) {
    leat_model *model;
    leat_model_options options = {.size = sizeof options, .threads = 1};
    LEAT_TRY(leat_model_create(graph, &options, &model, error));
    leat_status status = run_plex(model, NULL, error);
    leat_model_destroy(model);
    return status;
}

static void any_allocation_may_fail(void **state) {
    leat_device *device = test_device(0);
    leat_graph *graph = build_plex(device, device);
    (void)state;
    assert_ok(leat_graph_seal(graph, &test_error));
    assert_ok(compile_and_run(graph, &test_error));
    faults_sweep(compile_and_run, graph);
    assert_int_equal(test_figure(device, LEAT_DEVICE_ALLOCATED_BYTES), 0);
    leat_graph_destroy(graph);
}

static void *run_often(void *model) {
    for (int round = 0; round < 50; round++)
        if (run_plex(model, NULL, NULL) != LEAT_OK)
            return NULL;
    return model;
}

static void threads_share_a_model(void **state) {
    leat_device *device;
    (void)state;
    FOR_EACH_DEVICE(device) {
        pthread_t threads[4];
        leat_model *model = build_model(build_plex(device, device), 2);
        for (size_t i = 0; i < LEAT_COUNT_OF(threads); i++)
            assert_int_equal(pthread_create(&threads[i], NULL, run_often, model), 0);
        for (size_t i = 0; i < LEAT_COUNT_OF(threads); i++) {
            void *result;
            pthread_join(threads[i], &result);
            assert_ptr_equal(result, model);
        }
        leat_model_destroy(model);
    }
}

static void a_model_takes_no_tensor_that_is_on_a_device(void **state) {
    leat_device *device = test_device(0);
    leat_model *model = build_model(build_plex(device, NULL), 1);
    leat_tensor *remote, *y;
    (void)state;
    assert_ok(leat_tensor_create_on(device, LEAT_FLOAT32, 1, (int64_t[]){4}, &remote, &test_error));
    assert_fails(leat_model_run(model, &(leat_named_tensor){"A", remote}, 1, &y, NULL, &test_error),
                 LEAT_INVALID_ARGUMENT, "input \"A\" is on an accelerator");
    leat_model_run_options options = {.size = sizeof options, .into = &remote};
    assert_fails(leat_model_run(model, NULL, 0, &y, &options, &test_error), LEAT_INVALID_ARGUMENT,
                 "accelerator");

    leat_graph *graph = build_plex(device, NULL);
    leat_graph_bind_weight(graph, "A", remote);
    assert_fails(leat_graph_seal(graph, &test_error), LEAT_INVALID_ARGUMENT, "accelerator");
    leat_graph_destroy(graph);
    leat_tensor_release(remote);
    leat_model_destroy(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        folder_test(simplex_has_one_copy_and_duplex_two),
        cmocka_unit_test(one_graph_runs_on_two_devices),
        cmocka_unit_test(a_call_that_fails_fails_its_run_alone),
        cmocka_unit_test(any_allocation_may_fail),
        cmocka_unit_test(threads_share_a_model),
        cmocka_unit_test(a_model_takes_no_tensor_that_is_on_a_device),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
