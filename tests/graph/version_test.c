#include "tests/graph/builder.h"
#include "tests/support/faults.h"

#include <pthread.h>
#include <sched.h>
#include <string.h>

enum {
    WIDTH = 16,
    ROW_COUNT = 3,
    READER_COUNT = 8,
    SWAP_COUNT = 1000
};

/* y = x w - b, where w is packed and -b is folded. */
static leat_model *build_layer(void) {
    leat_graph *graph = build_graph();
    leat_tensor *zeros[] = {filled_tensor(0, DIMS(WIDTH, WIDTH)), filled_tensor(0, DIMS(WIDTH))};
    leat_value_id x =
        leat_graph_add_input(graph, "x", LEAT_FLOAT32, 2, (int64_t[]){LEAT_FREE_DIM, WIDTH}, NULL);
    leat_value_id w = leat_graph_add_weight(graph, "w", zeros[0]);
    leat_value_id b = leat_graph_add_weight(graph, "b", zeros[1]);
    leat_value_id product = leat_graph_add_node(graph, "product", "MatMul", IDS(x, w), NULL);
    leat_value_id folded = leat_graph_add_node(graph, "folded", "Neg", IDS(b), NULL);
    leat_graph_add_output(graph,
                          leat_graph_add_node(graph, "y", "Add", IDS(product, folded), NULL));
    leat_tensor_release(zeros[0]);
    leat_tensor_release(zeros[1]);
    return build_model(graph, 2);
}

/* For an input of ones, each element of the result is then `number` * (WIDTH - 1). */
static leat_status set_both(leat_model *model, float number, leat_error *error) {
    float w[WIDTH * WIDTH];
    for (size_t i = 0; i < LEAT_COUNT_OF(w); i++)
        w[i] = number;

    leat_named_tensor both[] = {{"w", NULL}, {"b", NULL}};
    leat_status status = LEAT_OK;
    for (int i = 0; status == LEAT_OK && i < 2; i++) {
        status = leat_tensor_create(LEAT_FLOAT32, 2 - i, (int64_t[]){WIDTH, WIDTH}, &both[i].tensor,
                                    error);
        if (status == LEAT_OK)
            memcpy(both[i].tensor->array.data, w, leat_tensor_size_bytes(both[i].tensor));
    }
    if (status == LEAT_OK)
        status = leat_model_set_weights(model, both, 2, error);
    leat_tensor_release(both[0].tensor);
    leat_tensor_release(both[1].tensor);
    return status;
}

typedef struct race {
    leat_model *model;
    leat_named_tensor ones;
    atomic_bool is_over;
    atomic_size_t wrong_count;
    atomic_uint_least64_t newest_seen;
} race;

static void *run_until_over(void *context) {
    race *shared = context;
    uint64_t version = 0;
    leat_model_run_options options = {.size = sizeof options, .weight_version = &version};
    while (!shared->is_over) {
        leat_tensor *y;
        uint64_t before = version;
        bool is_right =
            leat_model_run(shared->model, &shared->ones, 1, &y, &options, NULL) == LEAT_OK &&
            version >= before;
        for (size_t i = 0; is_right && i < y->array.count; i++)
            is_right = ((float *)y->array.data)[i] == (float)version * (WIDTH - 1);
        leat_tensor_release(y);

        shared->wrong_count += !is_right;
        shared->newest_seen = version;
        sched_yield();
    }
    return NULL;
}

static void each_run_sees_one_version_whole(void **state) {
    (void)state;
    race shared = {
        build_layer(), {"x", filled_tensor(1, DIMS(ROW_COUNT, WIDTH))}, .is_over = false};
    pthread_t readers[READER_COUNT];
    for (size_t i = 0; i < READER_COUNT; i++)
        assert_int_equal(pthread_create(&readers[i], NULL, run_until_over, &shared), 0);

    for (uint64_t version = 1; version <= SWAP_COUNT; version++) {
        assert_ok(set_both(shared.model, (float)version, &test_error));
        while (version % 10 == 0 && shared.newest_seen < version && shared.wrong_count == 0)
            sched_yield(); /* so that runs and swaps really do overlap */
    }
    shared.is_over = true;
    for (size_t i = 0; i < READER_COUNT; i++)
        pthread_join(readers[i], NULL);

    assert_int_equal(shared.wrong_count, 0);
    assert_int_equal(leat_model_weight_version(shared.model), SWAP_COUNT);
    leat_tensor_release(shared.ones.tensor);
    leat_model_destroy(shared.model);
}

static float result_for_ones(leat_model *model) {
    leat_tensor *x = filled_tensor(1, DIMS(1, WIDTH)), *y = run_once(model, x);
    float result = first_element(y);
    leat_tensor_release(x);
    leat_tensor_release(y);
    return result;
}

static void weights_are_replaced_all_or_none_and_the_rest_are_kept(void **state) {
    (void)state;
    leat_model *model = build_layer();
    leat_tensor *row = filled_tensor(5, DIMS(WIDTH));
    assert_ok(set_both(model, 2, &test_error));

    leat_named_tensor misshapen[] = {{"b", row}, {"w", row}}, unknown[] = {{"b", row}, {"x", row}};
    assert_fails(leat_model_set_weights(model, misshapen, 2, &test_error), LEAT_INVALID_ARGUMENT,
                 "\"w\"");
    assert_fails(leat_model_set_weights(model, unknown, 2, &test_error), LEAT_INVALID_ARGUMENT,
                 "no weight \"x\"");
    assert_int_equal(leat_model_weight_version(model), 1);
    assert_true(result_for_ones(model) == 2 * WIDTH - 2);

    assert_ok(leat_model_set_weights(model, misshapen, 1, &test_error));
    assert_true(result_for_ones(model) == 2 * WIDTH - 5);
    leat_tensor_release(row);
    leat_model_destroy(model);
}

static void versions_count_from_zero_in_each_model_of_a_graph(void **state) {
    (void)state;
    leat_model *first = build_layer(), *second;
    assert_ok(set_both(first, 2, &test_error));
    assert_ok(leat_model_create(leat_model_graph(first), NULL, &second, &test_error));
    leat_model_destroy(first);

    assert_int_equal(leat_model_weight_version(second), 0);
    assert_true(result_for_ones(second) == 0);
    leat_model_destroy(second);
}

static leat_status swap_to_next(void *model, leat_error *error) {
    return set_both(model, (float)(leat_model_weight_version(model) + 1), error);
}

static void a_swap_that_runs_out_of_memory_changes_nothing(void **state) {
    (void)state;
    leat_model *model = build_layer();
    faults_sweep(swap_to_next, model);
    assert_true(result_for_ones(model) == (float)leat_model_weight_version(model) * (WIDTH - 1));
    leat_model_destroy(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_run_sees_one_version_whole),
        cmocka_unit_test(weights_are_replaced_all_or_none_and_the_rest_are_kept),
        cmocka_unit_test(versions_count_from_zero_in_each_model_of_a_graph),
        cmocka_unit_test(a_swap_that_runs_out_of_memory_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
