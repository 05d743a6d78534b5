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

/* ---- Outside work that ends only when it is told to stop ---- */

typedef struct request {
    leat_completion *completion;
    atomic_size_t is_sent, stop_count, end_count;
} request;

static void give_up(void *context) {
    request *own = context;
    own->stop_count += leat_completion_should_stop(own->completion);
    leat_completion_finish(own->completion, LEAT_OK, NULL);
}

static leat_status send_request(leat_task *task, void *context, leat_completion *completion) {
    request *own = context;
    (void)task;
    own->completion = completion;
    leat_completion_on_stop(completion, give_up, own);
    own->is_sent = true;
    return LEAT_OK;
}

static leat_status fail_once_sent(leat_task *task, void *context) {
    (void)task;
    return await_count(&((request *)context)->is_sent, 1) ? LEAT_IO_ERROR : LEAT_FAILED;
}

static void note_end(void *context, leat_status status, const char *message) {
    (void)status, (void)message;
    ((request *)context)->end_count++;
}

static leat_taskgraph *make_request(request *own, leat_task_fn *beside) {
    leat_taskgraph *graph = make_graph();
    leat_taskgraph_add_async(graph, "request", send_request, own);
    leat_taskgraph_add(graph, "beside", beside, own);
    assert_ok(leat_taskgraph_seal(graph, &test_error));
    return graph;
}

static void a_pending_task_is_told_of_a_failure_a_deadline_and_a_cancel(void **state) {
    (void)state;
    request own = {0};
    leat_pool *pool = make_pool(2);
    leat_taskgraph *failing = make_request(&own, fail_once_sent),
                   *graph = make_request(&own, do_nothing);
    assert_fails(run_with(failing, pool, NULL), LEAT_IO_ERROR, "beside");
    assert_int_equal(own.stop_count, 1);

    own.is_sent = false;
    assert_fails(run_as(graph, pool, (leat_run_options){.timeout_seconds = 0.05}), LEAT_TIMED_OUT,
                 "");
    size_t stop_count = 1 + own.is_sent;
    assert_int_equal(own.stop_count, stop_count);

    /* Nobody waits for this one, and the pool is asleep when the token is cancelled. */
    leat_cancel_token *token;
    assert_ok(leat_cancel_token_create(&token, &test_error));
    own.is_sent = false;
    leat_run *run = start_as(
        graph, pool,
        (leat_run_options){.cancel_token = token, .on_end = note_end, .on_end_context = &own});
    assert_true(await_count(&own.is_sent, 1));
    await_rest(pool);
    assert_false(leat_completion_should_stop(own.completion));
    leat_cancel_token_cancel(token);
    assert_true(await_count(&own.end_count, 1));
    assert_fails(finish(run), LEAT_CANCELLED, "");
    assert_int_equal(own.stop_count, stop_count + 1);

    own.is_sent = false;
    run = start_as(graph, pool, (leat_run_options){0});
    assert_true(await_count(&own.is_sent, 1));
    leat_completion_finish(own.completion, LEAT_OK, NULL);
    assert_ok(finish(run));
    assert_int_equal(own.stop_count, stop_count + 1);

    leat_cancel_token_destroy(token);
    leat_taskgraph_destroy(graph);
    leat_taskgraph_destroy(failing);
    leat_pool_destroy(pool);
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

/* ---- Loops ---- */

/* The context is the number of laps; each has two calls. */
static leat_status has_laps_left(leat_task *task, void *context, size_t lap_count, bool *goes_on) {
    *goes_on = lap_count < *(size_t *)context;
    return *(atomic_size_t *)leat_task_argument(task) == 2 * lap_count ? LEAT_OK : LEAT_MALFORMED;
}

static leat_taskgraph *make_loop(const leat_taskgraph *body, size_t *lap_count) {
    leat_taskgraph *graph = make_graph();
    leat_task_id loop = leat_taskgraph_add_loop(graph, "loop", body, has_laps_left, lap_count);
    leat_taskgraph_precede(graph, loop, leat_taskgraph_add(graph, "after", count_call, NULL));
    assert_ok(leat_taskgraph_seal(graph, &test_error));
    return graph;
}

static void a_loop_repeats_its_body_while_the_condition_says_so(void **state) {
    (void)state;
    static const size_t lap_counts[] = {0, 1, 20000};
    size_t lap_count;
    leat_taskgraph *body = make_flat_graph(2, count_call, NULL),
                   *graph = make_loop(body, &lap_count);
    for (size_t i = 0; i < 2 * LEAT_COUNT_OF(lap_counts); i++) {
        atomic_size_t call_count = 0;
        leat_pool *pool = make_pool(1 + i % 2);
        lap_count = lap_counts[i / 2];
        assert_ok(run_with(graph, pool, &call_count));
        assert_int_equal(call_count, 2 * lap_count + 1);
        leat_pool_destroy(pool);
    }
    leat_taskgraph_destroy(graph);
    leat_taskgraph_destroy(body);
}

static void an_endless_loop_ends_with_a_failure_or_a_deadline(void **state) {
    (void)state;
    size_t lap_count = SIZE_MAX;
    leat_pool *pool = make_pool(2);
    for (int fails = 0; fails < 2; fails++) {
        atomic_size_t call_count = 0;
        leat_taskgraph *body = make_flat_graph(2, fails ? fail_on_the_tenth : count_call, NULL);
        leat_taskgraph *graph = make_loop(body, &lap_count);
        leat_run_options options = {
            .argument = &call_count, .keep_going = true, .timeout_seconds = fails ? 0 : 0.005};
        assert_fails(run_as(graph, pool, options), fails ? LEAT_FAILED : LEAT_TIMED_OUT,
                     fails ? "task \"loop\": task \"each\": the tenth" : "deadline");
        assert_true(!fails || call_count == 10);
        leat_taskgraph_destroy(graph);
        leat_taskgraph_destroy(body);
    }
    leat_pool_destroy(pool);
}

static leat_status hold_until_told(leat_task *task, void *context) {
    (void)task;
    return await_count(&((request *)context)->stop_count, 1) ? LEAT_OK : LEAT_FAILED;
}

static void an_idle_worker_tells_it_while_the_other_is_busy_and_nobody_waits(void **state) {
    (void)state;
    request own = {0};
    leat_run *run, *busy;
    leat_pool *pool = make_pool(2);
    leat_taskgraph *graph = make_async_graph(send_request, &own);
    run = start_as(graph, pool, (leat_run_options){0});
    assert_true(await_count(&own.is_sent, 1));
    await_rest(pool);

    assert_ok(leat_pool_submit(pool, NULL, hold_until_told, &own, NULL, &busy, &test_error));
    leat_run_cancel(run);
    assert_true(await_count(&own.stop_count, 1));
    assert_ok(finish(busy));
    assert_fails(finish(run), LEAT_CANCELLED, "");
    leat_taskgraph_destroy(graph);
    leat_pool_destroy(pool);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_worker_goes_on_while_a_task_is_pending_and_starts_no_thread),
        cmocka_unit_test(it_may_end_or_fail_before_its_function_returns),
        cmocka_unit_test(a_cancelled_run_ends_only_after_its_callbacks),
        cmocka_unit_test(a_pending_task_is_told_of_a_failure_a_deadline_and_a_cancel),
        cmocka_unit_test(a_graph_may_be_several_tasks_of_another),
        cmocka_unit_test(a_graph_cannot_be_a_task_of_itself),
        cmocka_unit_test(a_loop_repeats_its_body_while_the_condition_says_so),
        cmocka_unit_test(an_endless_loop_ends_with_a_failure_or_a_deadline),
        cmocka_unit_test(an_idle_worker_tells_it_while_the_other_is_busy_and_nobody_waits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
