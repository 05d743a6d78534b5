/* The ways in which a run does not succeed. */
#include "tests/sched/fixtures.h"

#include <signal.h>

/* A graph of two tasks in a row, of which the second counts its calls in the run's argument. */
static leat_taskgraph *make_pair(leat_task_fn *first, void *context) {
    leat_taskgraph *graph = make_graph();
    leat_task_id before = leat_taskgraph_add(graph, "first", first, context);
    leat_taskgraph_precede(graph, before, leat_taskgraph_add(graph, "second", count_call, NULL));
    assert_ok(leat_taskgraph_seal(graph, &test_error));
    return graph;
}

static void a_cancelled_run_skips_the_rest_and_never_succeeds(void **state) {
    (void)state;
    leat_pool *pool = make_pool(2);
    for (int has_rest = 0; has_rest < 2; has_rest++) {
        gate door = {0};
        atomic_size_t call_count = 0;
        leat_taskgraph *graph =
            has_rest ? make_pair(pass_gate, &door) : make_flat_graph(1, pass_gate, &door);
        leat_run *run = start_as(graph, pool, (leat_run_options){.argument = &call_count});

        assert_true(await_count(&door.arrived_count, 1));
        assert_true(leat_run_cancel(run));
        assert_int_equal(leat_run_poll(run, NULL), LEAT_PENDING);
        door.is_open = true;
        assert_fails(finish(run), LEAT_CANCELLED, "the run was cancelled");
        assert_int_equal(call_count, 0);

        run = start_as(graph, pool, (leat_run_options){.argument = &call_count});
        assert_ok(leat_run_wait(run, &test_error));
        assert_false(leat_run_cancel(run));
        assert_ok(finish(run));
        assert_int_equal(call_count, has_rest);
        leat_taskgraph_destroy(graph);
    }
    leat_pool_destroy(pool);
}

static leat_cancel_token *interrupted;

static void cancel_on_signal(int signal_number) {
    (void)signal_number;
    leat_cancel_token_cancel(interrupted); /* NOLINT(bugprone-signal-handler): it is one store */
}

static leat_status interrupt(leat_task *task, void *context) {
    (void)task, (void)context;
    return raise(SIGUSR1) == 0 ? LEAT_OK : LEAT_FAILED;
}

static void a_token_stops_a_blocking_run_and_all_later_ones(void **state) {
    (void)state;
    atomic_size_t call_count = 0;
    leat_pool *pool = make_pool(1);
    leat_taskgraph *last = make_flat_graph(1, interrupt, NULL);
    leat_taskgraph *later = make_flat_graph(3, count_call, NULL);
    assert_ok(leat_cancel_token_create(&interrupted, &test_error));
    leat_run_options options = {.argument = &call_count, .cancel_token = interrupted};
    signal(SIGUSR1, cancel_on_signal);

    assert_ok(run_as(later, pool, options));
    assert_fails(run_as(last, pool, options), LEAT_CANCELLED, "cancelled");
    assert_fails(run_as(later, pool, options), LEAT_CANCELLED, "cancelled");
    assert_int_equal(call_count, 3);

    leat_cancel_token_destroy(interrupted);
    leat_taskgraph_destroy(later);
    leat_taskgraph_destroy(last);
    leat_pool_destroy(pool);
}

static leat_status run_inner(leat_task *task, void *inner) {
    return run_with(inner, leat_task_pool(task), leat_task_argument(task));
}

static void a_deadline_stops_a_run_and_its_parts(void **state) {
    (void)state;
    atomic_size_t call_count = 0;
    leat_pool *pool = make_pool(2);
    leat_taskgraph *inner = make_pair(go_on_until_told, NULL);
    leat_taskgraph *outer = make_pair(run_inner, inner);
    leat_run_options options = {.argument = &call_count, .timeout_seconds = 0.003};

    assert_fails(run_as(inner, pool, options), LEAT_TIMED_OUT, "the run's deadline passed");
    assert_fails(run_as(outer, pool, options), LEAT_TIMED_OUT, "the run's deadline passed");
    assert_int_equal(call_count, 0);
    leat_taskgraph_destroy(outer);
    leat_taskgraph_destroy(inner);

    leat_taskgraph *quick = make_pair(do_nothing, NULL);
    options.timeout_seconds = 1e300;
    assert_ok(run_as(quick, pool, options));
    assert_int_equal(call_count, 1);
    leat_taskgraph_destroy(quick);
    leat_pool_destroy(pool);
}

static leat_status cancel_and_fail(leat_task *task, void *token) {
    (void)task;
    leat_cancel_token_cancel(token);
    return LEAT_IO_ERROR;
}

static void a_cancel_that_came_first_is_the_result_though_nobody_had_looked(void **state) {
    (void)state;
    leat_cancel_token *token;
    assert_ok(leat_cancel_token_create(&token, &test_error));
    leat_pool *pool = make_pool(1);
    leat_taskgraph *graph = make_flat_graph(1, cancel_and_fail, token);
    assert_fails(run_as(graph, pool, (leat_run_options){.cancel_token = token}), LEAT_CANCELLED,
                 "");
    leat_taskgraph_destroy(graph);
    leat_pool_destroy(pool);
    leat_cancel_token_destroy(token);
}

static leat_status give_status(leat_task *task, void *status) {
    (void)task;
    return *(leat_status *)status;
}

static void with_keep_going_only_dependants_are_skipped(void **state) {
    (void)state;
    leat_status result = LEAT_IO_ERROR;
    leat_taskgraph *graph = make_graph();
    leat_task_id bad = leat_taskgraph_add(graph, "bad", give_status, &result);
    leat_task_id good = leat_taskgraph_add(graph, "good", count_call, NULL);
    leat_task_id both = leat_taskgraph_add(graph, "both", count_call, NULL);
    leat_taskgraph_precede(graph, bad, both);
    leat_taskgraph_precede(graph, good, both);
    leat_taskgraph_precede(graph, both, leat_taskgraph_add(graph, "later", count_call, NULL));
    leat_taskgraph_precede(graph, good, leat_taskgraph_add(graph, "apart", count_call, NULL));
    assert_ok(leat_taskgraph_seal(graph, &test_error));

    for (size_t threads = 1; threads <= 3; threads += 2) {
        atomic_size_t call_count = 0;
        leat_pool *pool = make_pool(threads);
        leat_run_options options = {.argument = &call_count, .keep_going = true};
        result = LEAT_IO_ERROR;
        assert_fails(run_as(graph, pool, options), LEAT_IO_ERROR, "task \"bad\"");
        assert_int_equal(call_count, 2);

        result = LEAT_OK;
        assert_ok(run_as(graph, pool, options));
        assert_int_equal(call_count, 2 + 4);
        leat_pool_destroy(pool);
    }
    leat_taskgraph_destroy(graph);
}

static void a_task_cannot_make_its_run_seem_to_go_on(void **state) {
    (void)state;
    leat_status result = LEAT_PENDING;
    leat_pool *pool = make_pool(1);
    leat_taskgraph *graph = make_flat_graph(1, give_status, &result);
    assert_fails(finish(start_as(graph, pool, (leat_run_options){0})), LEAT_FAILED,
                 "still running");
    result = LEAT_END;
    assert_int_equal(leat_taskgraph_run(graph, pool, NULL, NULL), LEAT_FAILED);
    result = LEAT_FULL;
    assert_int_equal(leat_taskgraph_run(graph, pool, NULL, NULL), LEAT_FAILED);
    leat_taskgraph_destroy(graph);
    leat_pool_destroy(pool);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cancelled_run_skips_the_rest_and_never_succeeds),
        cmocka_unit_test(a_token_stops_a_blocking_run_and_all_later_ones),
        cmocka_unit_test(a_deadline_stops_a_run_and_its_parts),
        cmocka_unit_test(a_cancel_that_came_first_is_the_result_though_nobody_had_looked),
        cmocka_unit_test(with_keep_going_only_dependants_are_skipped),
        cmocka_unit_test(a_task_cannot_make_its_run_seem_to_go_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
