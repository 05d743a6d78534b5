#include "tests/sched/fixtures.h"

typedef struct device {
    leat_pool *pool;
    leat_taskgraph *graph;
    leat_completion *completion;
    atomic_size_t is_launched;
    atomic_size_t call_count;
    leat_status launch_status, end_status;
    size_t delay_us;
    bool ends_at_once;
} device;

static leat_status launch(leat_task *task, void *context, leat_completion *completion) {
    device *self = context;
    (void)task;
    if (self->ends_at_once && self->launch_status == LEAT_OK)
        leat_completion_finish(completion, self->end_status, "it broke");
    self->completion = completion;
    self->is_launched = true;
    return self->launch_status;
}

/* "copy" comes before "after", and "beside" is free of both. */
static void make_device(device *made) {
    made->pool = make_pool(1);
    leat_taskgraph *graph = made->graph = make_graph();
    leat_task_id copy = leat_taskgraph_add_async(graph, "copy", launch, made);
    leat_taskgraph_precede(graph, copy, leat_taskgraph_add(graph, "after", count_call, NULL));
    leat_taskgraph_add(graph, "beside", count_call, NULL);
    assert_ok(leat_taskgraph_seal(graph, &test_error));
}

static leat_status run_or_finish(void *context, size_t role) {
    device *self = context;
    if (role == 0)
        return run_with(self->graph, self->pool, &self->call_count);

    bool has_overlapped = await_count(&self->is_launched, 1) && await_count(&self->call_count, 1);
    sleep_us(self->delay_us);
    has_overlapped &= self->call_count == 1;
    leat_completion_finish(self->completion, has_overlapped ? LEAT_OK : LEAT_FAILED, NULL);
    return LEAT_OK;
}

static void one_worker_goes_on_while_a_task_is_pending_and_starts_no_thread(void **state) {
    (void)state;
    device made = {0};
    make_device(&made);
    for (int i = 0; i < 200; i++) {
        made.is_launched = false;
        made.call_count = 0;
        made.delay_us = (size_t)i; /* across the moment at which the caller stops spinning */
        call_from_threads(2, run_or_finish, &made);
        assert_int_equal(made.call_count, 2);
    }
    assert_int_equal(started_thread_count(made.pool), 0);
    leat_taskgraph_destroy(made.graph);
    leat_pool_destroy(made.pool);
}

static void it_may_end_or_fail_before_its_function_returns(void **state) {
    (void)state;
    device made = {.ends_at_once = true};
    make_device(&made);
    leat_run_options options = {.argument = &made.call_count, .keep_going = true};

    assert_ok(run_as(made.graph, made.pool, options));
    assert_int_equal(made.call_count, 2);

    made.end_status = LEAT_IO_ERROR;
    assert_fails(run_as(made.graph, made.pool, options), LEAT_IO_ERROR, "task \"copy\": it broke");
    made.launch_status = LEAT_UNSUPPORTED;
    assert_fails(run_as(made.graph, made.pool, options), LEAT_UNSUPPORTED, "task \"copy\"");
    assert_int_equal(made.call_count, 2 + 1 + 1);
    leat_taskgraph_destroy(made.graph);
    leat_pool_destroy(made.pool);
}

static void a_cancelled_run_ends_only_after_its_callbacks(void **state) {
    (void)state;
    device made = {0};
    make_device(&made);
    leat_run *run =
        start_as(made.graph, made.pool, (leat_run_options){.argument = &made.call_count});
    assert_true(await_count(&made.is_launched, 1));

    assert_true(leat_run_cancel(run));
    assert_int_equal(leat_run_wait_for(run, 0.003, NULL), LEAT_PENDING);
    leat_completion_finish(made.completion, LEAT_OK, NULL);
    assert_fails(finish(run), LEAT_CANCELLED, "cancelled");
    leat_taskgraph_destroy(made.graph);
    leat_pool_destroy(made.pool);
}

/* ---- Inner graphs ---- */

static leat_status fail_on_the_tenth(leat_task *task, void *context) {
    (void)context;
    atomic_size_t *call_count = leat_task_argument(task);
    return ++*call_count == 10 ? leat_task_fail(task, LEAT_FAILED, "the tenth") : LEAT_OK;
}

static leat_taskgraph *make_twice(const leat_taskgraph *inner, const char *name) {
    leat_taskgraph *graph = make_graph();
    leat_taskgraph_add_graph(graph, name, inner);
    leat_taskgraph_add_graph(graph, name, inner);
    assert_ok(leat_taskgraph_seal(graph, &test_error));
    return graph;
}

static void a_graph_may_be_several_tasks_of_another(void **state) {
    (void)state;
    leat_taskgraph *inner = make_flat_graph(2, fail_on_the_tenth, NULL);
    leat_taskgraph *middle = make_twice(inner, "inner");
    leat_taskgraph *outer = make_twice(middle, "middle");

    for (size_t threads = 1; threads <= 3; threads += 2) {
        atomic_size_t call_count = 0;
        leat_pool *pool = make_pool(threads);
        assert_ok(run_with(outer, pool, &call_count));
        assert_int_equal(call_count, 8);
        assert_fails(run_with(outer, pool, &call_count), LEAT_FAILED,
                     "task \"middle\": task \"inner\": task \"each\": the tenth");
        leat_pool_destroy(pool);
    }
    leat_taskgraph_destroy(outer);
    leat_taskgraph_destroy(middle);
    leat_taskgraph_destroy(inner);
}

static void a_graph_cannot_be_a_task_of_itself(void **state) {
    (void)state;
    leat_taskgraph *graph = make_graph();
    assert_int_equal(leat_taskgraph_add_graph(graph, "me", graph), LEAT_NO_TASK);
    assert_fails(leat_taskgraph_seal(graph, &test_error), LEAT_INVALID_ARGUMENT,
                 "task \"me\": its graph is not sealed");
    leat_taskgraph_destroy(graph);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_worker_goes_on_while_a_task_is_pending_and_starts_no_thread),
        cmocka_unit_test(it_may_end_or_fail_before_its_function_returns),
        cmocka_unit_test(a_cancelled_run_ends_only_after_its_callbacks),
        cmocka_unit_test(a_graph_may_be_several_tasks_of_another),
        cmocka_unit_test(a_graph_cannot_be_a_task_of_itself),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
