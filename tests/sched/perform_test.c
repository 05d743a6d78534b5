#include "sched/graph/tally.h"
#include "sched/tuning.h"
#include "tests/sched/fixtures.h"
#include "tests/support/faults.h"

enum {
    SCRATCH_BYTES = 10000
};

/* A graph's first run is slow under a sanitizer or on a busy machine, so its past is made up. */
static void pretend_tiny(const leat_taskgraph *graph) {
    graph->tallies->pace = (leat_pace){.streak = LEAT_TINY_STREAK};
}

/* Gives `graph` a tally to reuse, without starting a thread. */
static void run_once_alone(const leat_taskgraph *graph, void *argument) {
    leat_pool *pool = make_pool(1);
    assert_ok(run_with(graph, pool, argument));
    leat_pool_destroy(pool);
}

/* The argument is a meeting, or NULL for a tiny run. */
static leat_status meet_if_asked(leat_task *task, void *context) {
    (void)context;
    return leat_task_argument(task) ? meet(task, leat_task_argument(task)) : LEAT_OK;
}

static leat_status dawdle_if_asked(leat_task *task, void *context) {
    (void)context;
    if (leat_task_argument(task))
        sleep_us(2 * LEAT_TINY_RUN_NS / 1000);
    return LEAT_OK;
}

static void a_graph_that_has_grown_calls_for_help(void **state) {
    (void)state;
    leat_taskgraph *graph = make_graph();
    leat_task_id first = leat_taskgraph_add(graph, "first", dawdle_if_asked, NULL);
    leat_taskgraph_precede(graph, first, leat_taskgraph_add(graph, "after", meet_if_asked, NULL));
    leat_taskgraph_add(graph, "beside", meet_if_asked, NULL);
    assert_ok(leat_taskgraph_seal(graph, &test_error));
    run_once_alone(graph, NULL);
    pretend_tiny(graph);

    leat_pool *pool = make_pool(2);
    meeting place = {.expected_count = 2};
    assert_ok(run_with(graph, pool, &place));
    assert_int_equal(place.arrived_count, 2);
    assert_true(graph->tallies->pace.streak < 0);
    leat_pool_destroy(pool);
    leat_taskgraph_destroy(graph);
}

/* The context counts the calls. */
static leat_status count_attendees(leat_task *task, void *context, size_t *tile_count) {
    const meeting *place = leat_task_argument(task);
    *tile_count = place ? place->expected_count : 2;
    ++*(size_t *)context;
    return LEAT_OK;
}

static leat_status attend(leat_task *task, void *context, size_t begin, size_t end) {
    (void)begin, (void)end;
    return meet_if_asked(task, context);
}

static void a_tiny_range_stays_on_its_caller_until_it_has_more_tiles(void **state) {
    (void)state;
    size_t count_calls = 0;
    leat_pool *pool = make_pool(3);
    leat_taskgraph *graph = make_range_graph(count_attendees, attend, &count_calls);
    run_once_alone(graph, NULL);

    pretend_tiny(graph);
    assert_ok(run_with(graph, pool, NULL));
    assert_int_equal(started_thread_count(pool), 0);

    pretend_tiny(graph);
    assert_ok(run_with(graph, pool, &(meeting){.expected_count = 3}));
    assert_int_equal(count_calls, 3);
    leat_pool_destroy(pool);
    leat_taskgraph_destroy(graph);
}

static void an_option_keeps_a_tiny_graph_shared(void **state) {
    (void)state;
    meeting place = {.expected_count = 2};
    leat_pool *pool = make_pool(2);
    leat_taskgraph *graph = make_flat_graph(2, meet, &place);
    pretend_tiny(graph);
    assert_ok(run_as(graph, pool, (leat_run_options){.always_shared = true}));
    leat_pool_destroy(pool);
    leat_taskgraph_destroy(graph);
}

/* A run that ends only when a task of another finishes its asynchronous task. */
typedef struct promise {
    leat_run *run;
    leat_completion *completion;
    atomic_size_t is_made;
    atomic_size_t call_count;
} promise;

static leat_status make_promise(leat_task *task, void *context, leat_completion *completion) {
    promise *self = context;
    (void)task;
    self->completion = completion;
    self->is_made = true;
    return LEAT_OK;
}

static leat_status await_promise(leat_task *task, void *context) {
    count_call(task, NULL);
    return leat_run_wait(((promise *)context)->run, NULL);
}

static leat_status keep_promise(leat_task *task, void *context) {
    leat_completion_finish(((promise *)context)->completion, LEAT_OK, NULL);
    return count_call(task, NULL);
}

static void a_task_may_wait_for_what_a_later_one_does_though_they_go_in_order(void **state) {
    (void)state;
    promise deal;
    leat_taskgraph *pending = make_async_graph(make_promise, &deal), *graph = make_graph();

    leat_task_id first = leat_taskgraph_add(graph, "first", count_call, NULL);
    leat_task_id last = leat_taskgraph_add(graph, "last", count_call, NULL);
    for (int i = 0; i < 2; i++) {
        leat_task_id middle =
            leat_taskgraph_add(graph, NULL, i ? keep_promise : await_promise, &deal);
        leat_taskgraph_precede(graph, first, middle);
        leat_taskgraph_precede(graph, middle, last);
    }
    assert_ok(leat_taskgraph_seal(graph, &test_error));

    for (size_t round = 0; round < 6; round++) {
        leat_pool *pool = make_pool(1 + round % 3);
        deal = (promise){0};
        deal.run = start_as(pending, pool, (leat_run_options){0});
        assert_true(await_count(&deal.is_made, 1));

        pretend_tiny(graph);
        assert_ok(run_with(graph, pool, &deal.call_count));
        assert_int_equal(deal.call_count, 4);
        assert_ok(finish(deal.run));
        leat_pool_destroy(pool);
    }
    leat_taskgraph_destroy(graph);
    leat_taskgraph_destroy(pending);
}

static void an_empty_task_is_found_to_be_tiny(void **state) {
    (void)state;
    leat_pool *pool = make_pool(2);
    leat_taskgraph *graph = make_flat_graph(1, do_nothing, NULL);
    bool is_tiny = false;
    for (int tries = 0; tries < 100000 && !is_tiny; tries++) {
        assert_ok(run_with(graph, pool, NULL));
        is_tiny = graph->tallies->pace.streak >= LEAT_TINY_STREAK;
    }
    assert_true(is_tiny);
    leat_pool_destroy(pool);
    leat_taskgraph_destroy(graph);
}

static leat_status use_scratch(leat_task *task, void *context) {
    if (!leat_task_scratch(task, SCRATCH_BYTES))
        return LEAT_OUT_OF_MEMORY;
    return meet_if_asked(task, context);
}

static void a_warm_run_calls_no_allocator(void **state) {
    (void)state;
    for (size_t threads = 1; threads <= 4; threads += 3) {
        leat_pool *pool = make_pool(threads);
        leat_taskgraph *graph = make_flat_graph(3 * LEAT_DEQUE_CAPACITY, use_scratch, NULL);
        meeting on_every_seat = {.expected_count = threads};
        assert_ok(run_with(graph, pool, &on_every_seat));

        faults_count();
        for (int i = 0; i < 20; i++)
            assert_ok(run_with(graph, pool, NULL));
        assert_int_equal(faults_stop(), 0);
        leat_taskgraph_destroy(graph);
        leat_pool_destroy(pool);
    }
}

static leat_status spawn_twice(leat_task *task, void *context) {
    leat_task_spawn(task, "child", use_scratch, context);
    leat_task_spawn(task, "child", use_scratch, context);
    return leat_task_await_children(task);
}

static leat_status pass_three(leat_task *task, void *context, size_t index, size_t slot) {
    (void)slot;
    return index < 3 ? spawn_twice(task, context) : LEAT_END;
}

static leat_status describe(const leat_taskgraph *graph, const leat_trace *trace,
                            leat_error *error) {
    char *text;
    LEAT_TRY(leat_taskgraph_dot(graph, &text, error));
    leat_string_free(text);
    LEAT_TRY(leat_trace_json(trace, &text, error));
    leat_string_free(text);
    return LEAT_OK;
}

/* One of everything. */
typedef struct kit {
    leat_pool *pool;
    leat_taskgraph *graph, *stream;
    leat_trace *trace;
    leat_cancel_token *token;
    leat_run *run;
} kit;

static leat_status build_and_run(kit *made, const leat_pool_options *options, leat_error *error) {
    LEAT_TRY(leat_pool_create(options, &made->pool, error));
    LEAT_TRY(leat_trace_create(made->pool, NULL, &made->trace, error));
    LEAT_TRY(leat_cancel_token_create(&made->token, error));
    LEAT_TRY(leat_taskgraph_create_stream(2, &made->stream, error));
    leat_taskgraph_add_stage(made->stream, "source", LEAT_STAGE_SERIAL, pass_three, NULL);
    LEAT_TRY(leat_taskgraph_seal(made->stream, error));

    LEAT_TRY(leat_taskgraph_create(&made->graph, error));
    leat_taskgraph *graph = made->graph;
    static size_t count_calls;
    leat_task_id last =
        leat_taskgraph_add_range(graph, "last", count_attendees, attend, &count_calls);
    for (int i = 0; i < 20; i++)
        leat_taskgraph_precede(graph, leat_taskgraph_add(graph, "step", use_scratch, NULL), last);
    leat_taskgraph_writes(graph, last, made);
    leat_taskgraph_reads(graph, leat_taskgraph_add_graph(graph, "inner", made->stream), made);
    LEAT_TRY(leat_taskgraph_seal(graph, error));

    leat_run_options run_options = {
        .size = sizeof run_options, .trace = made->trace, .cancel_token = made->token};
    LEAT_TRY(leat_taskgraph_run(graph, made->pool, NULL, error));
    LEAT_TRY(leat_taskgraph_start(graph, made->pool, &run_options, &made->run, error));
    LEAT_TRY(leat_run_wait(made->run, error));
    return describe(graph, made->trace, error);
}

static leat_status attempt_everything(void *context, leat_error *error) {
    kit made = {0};
    leat_status status = build_and_run(&made, context, error);
    leat_run_destroy(made.run);
    leat_taskgraph_destroy(made.graph);
    leat_taskgraph_destroy(made.stream);
    leat_cancel_token_destroy(made.token);
    leat_trace_destroy(made.trace);
    leat_pool_destroy(made.pool);
    return status;
}

static void any_allocation_may_fail(void **state) {
    (void)state;
    faults_sweep(attempt_everything, NULL);
    faults_sweep(attempt_everything,
                 &(leat_pool_options){.size = sizeof(leat_pool_options), .topology = "pu:3"});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_graph_that_has_grown_calls_for_help),
        cmocka_unit_test(a_tiny_range_stays_on_its_caller_until_it_has_more_tiles),
        cmocka_unit_test(an_option_keeps_a_tiny_graph_shared),
        cmocka_unit_test(a_task_may_wait_for_what_a_later_one_does_though_they_go_in_order),
        cmocka_unit_test(an_empty_task_is_found_to_be_tiny),
        cmocka_unit_test(a_warm_run_calls_no_allocator),
        cmocka_unit_test(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
