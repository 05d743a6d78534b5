/* The two passes of planning, as a user's operator sees them. */
#include "tests/graph/builder.h"

#include <string.h>

enum {
    MOST_CALLS = 16
};

static struct {
    size_t wanted_bytes;
    size_t count;
    bool was_sizing[MOST_CALLS];
    size_t limits[MOST_CALLS];
} calls;

static leat_status record_call(leat_inference *node) {
    assert_true(calls.count < MOST_CALLS);
    calls.was_sizing[calls.count] = node->is_sizing;
    calls.limits[calls.count++] = leat_workspace_limit(node, calls.wanted_bytes);
    leat_output_like(node, 0);
    return LEAT_OK;
}

static int keep_axis(const leat_inference *node, size_t input, int axis) {
    (void)node, (void)input;
    return axis;
}

static void choose_what_fits(const leat_call *call, leat_choice *choice) {
    choice->algorithm = call->workspace_limit < calls.wanted_bytes;
    choice->workspace_bytes = leat_min_size(calls.wanted_bytes, call->workspace_limit);
}

/* The result is the algorithm. */
static leat_status use_workspace(const leat_call *call, const leat_work *work) {
    (void)work;
    memset(call->workspace, 0, call->algorithm == 0 ? calls.wanted_bytes : 0);
    for (size_t i = 0; i < call->outputs[0]->count; i++)
        ((float *)call->outputs[0]->data)[i] = (float)call->algorithm;
    return LEAT_OK;
}

static const leat_op hungry = {
    .name = "Hungry",
    .min_inputs = 1,
    .max_inputs = 1,
    .facts = LEAT_OP_PURE | LEAT_OP_USES_WORKSPACE_LIMIT,
    .shape = record_call,
    .records = keep_axis,
    .choose = choose_what_fits,
    .run = use_workspace,
};

/* ---- Counting calls ---- */

static leat_model *compile_for(leat_graph *graph, leat_value_id output, leat_memory_mode mode) {
    leat_model_options options = {.outputs = &output, .output_count = 1, .memory_mode = mode};
    return build_model_with(leat_graph_retain(graph), options);
}

static void count_calls(leat_memory_mode of_graph, leat_memory_mode of_models, size_t sizing_count,
                        size_t last_count) {
    calls.count = 0;
    calls.wanted_bytes = 123;
    leat_tensor *input = filled_tensor(1, DIMS(23));
    leat_graph *graph = build_graph_with(&hungry, of_graph);
    leat_value_id x = leat_graph_add_input(graph, "x", LEAT_FLOAT32, 1, (int64_t[]){23}, NULL);
    leat_value_id y = leat_graph_add_node(graph, "y", "Hungry", IDS(x), NULL);
    leat_value_id other = leat_graph_add_node(graph, "other", "Neg", IDS(x), NULL);
    assert_int_equal(calls.count, 1);

    leat_model *without = compile_for(graph, other, of_models);
    leat_tensor_release(run_once(without, input));
    assert_int_equal(calls.count, 1);
    leat_model *with = compile_for(graph, y, of_models);
    assert_int_equal(calls.count, 1);

    for (int run = 0; run < 2; run++) {
        leat_tensor_release(run_once(with, input));
        assert_int_equal(calls.count, last_count);
    }
    for (size_t i = 0; i < calls.count; i++) {
        assert_int_equal(calls.was_sizing[i], i < sizing_count);
        if (i >= sizing_count)
            assert_in_range(calls.limits[i], 1, 123);
    }

    leat_model_destroy(with);
    leat_model_destroy(without);
    leat_graph_destroy(graph);
    leat_tensor_release(input);
}

static void a_rule_is_called_when_added_and_in_each_pass(void **state) {
    (void)state;
    count_calls(LEAT_MEMORY_DEFAULT, LEAT_MEMORY_DEFAULT, 2, 3);
}

static void so_it_is_with_dynamic_allocation(void **state) {
    (void)state;
    count_calls(LEAT_MEMORY_DEFAULT, LEAT_MEMORY_DYNAMIC, 2, 3);
    count_calls(LEAT_MEMORY_DYNAMIC, LEAT_MEMORY_DEFAULT, 2, 3);
}

static void without_reuse_there_is_no_sizing_pass(void **state) {
    (void)state;
    count_calls(LEAT_MEMORY_NO_REUSE, LEAT_MEMORY_DEFAULT, 0, 2);
}

/* ---- Under a budget ---- */

enum {
    RECORD_BYTES = 1 << 16
};

/* -Hungry(x), whose inner value takes RECORD_BYTES for each record. */
static float algorithm_under(size_t budget_bytes, int64_t record_count) {
    calls.count = 0;
    calls.wanted_bytes = (size_t)4 * RECORD_BYTES;
    leat_graph *graph = build_graph_with(&hungry, LEAT_MEMORY_DEFAULT);
    leat_value *x = build_input(graph, "x", DIMS(BATCH, RECORD_BYTES / sizeof(float)));
    leat_value_id inner =
        leat_graph_add_node(graph, "inner", "Hungry", IDS((leat_value_id)x->id), NULL);
    leat_graph_add_output(graph, leat_graph_add_node(graph, "y", "Neg", IDS(inner), NULL));
    leat_model *model =
        build_model_with(graph, (leat_model_options){.threads = 2, .memory_bytes = budget_bytes});

    leat_tensor *input = filled_tensor(1, DIMS(record_count, RECORD_BYTES / sizeof(float)));
    leat_tensor *y = run_once(model, input);
    float algorithm = -first_element(y);
    leat_tensor_release(y);
    leat_tensor_release(input);
    leat_model_destroy(model);
    return algorithm;
}

static void the_limit_is_the_budget_less_one_records_values(void **state) {
    (void)state;
    for (int64_t record_count = 1; record_count <= 9; record_count += 8) {
        assert_true(algorithm_under((size_t)5 * RECORD_BYTES, record_count) == 0);
        assert_true(algorithm_under((size_t)5 * RECORD_BYTES - 1, record_count) == 1);
    }
}

/* ---- Refusals ---- */

static int stray_algorithm;

static void choose_astray(const leat_call *call, leat_choice *choice) {
    (void)call;
    choice->algorithm = stray_algorithm;
}

static void an_algorithm_out_of_range_is_refused(void **state) {
    (void)state;
    leat_op astray = hungry;
    astray.choose = choose_astray;
    calls.count = 0;
    leat_graph *graph = build_graph_with(&astray, LEAT_MEMORY_DEFAULT);
    leat_value_id x = build_input(graph, "x", DIMS(BATCH, 4))->id;
    leat_graph_add_output(graph, leat_graph_add_node(graph, "y", "Hungry", IDS(x), NULL));
    leat_model *model = build_model(graph, 1);

    const int strays[] = {-1, LEAT_MAX_ALGORITHMS};
    leat_named_tensor input = {"x", filled_tensor(1, DIMS(1, 4))};
    for (size_t i = 0; i < LEAT_COUNT_OF(strays); i++) {
        leat_tensor *y;
        stray_algorithm = strays[i];
        assert_fails(leat_model_run(model, &input, 1, &y, NULL, &test_error), LEAT_UNSUPPORTED,
                     "it chose algorithm");
    }
    leat_tensor_release(input.tensor);
    leat_model_destroy(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_rule_is_called_when_added_and_in_each_pass),
        cmocka_unit_test(so_it_is_with_dynamic_allocation),
        cmocka_unit_test(without_reuse_there_is_no_sizing_pass),
        cmocka_unit_test(the_limit_is_the_budget_less_one_records_values),
        cmocka_unit_test(an_algorithm_out_of_range_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
