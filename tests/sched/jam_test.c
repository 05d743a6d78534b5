/* Waits in a pool that can get no thread for the work that would end them. */
#include "sched/pool/pool_state.h"
#include "tests/sched/fixtures.h"

#include <string.h>

enum {
    WAITER_COUNT = 1000,
    SHORT_PATIENCE_NS = 100000000
};

/* A run that is pending until the last of the queued tasks finishes it. */
typedef struct jam {
    leat_pool *pool, *other_pool;
    leat_taskgraph *graph, *stoppable, *counter;
    leat_completion *completion;
    leat_run *awaited;
    pthread_t guest;
    atomic_size_t is_pending, given_up_count, call_count;
} jam;

static leat_status stay_pending(leat_task *task, void *context, leat_completion *completion) {
    jam *own = context;
    (void)task;
    own->completion = completion;
    own->is_pending = true;
    return LEAT_OK;
}

static void give_up(void *completion) {
    leat_completion_finish(completion, LEAT_OK, NULL);
}

static leat_status stay_until_told(leat_task *task, void *context, leat_completion *completion) {
    (void)task, (void)context;
    leat_completion_on_stop(completion, give_up, completion);
    return LEAT_OK;
}

static leat_status end_the_jam(leat_task *task, void *context) {
    (void)task;
    leat_completion_finish(((jam *)context)->completion, LEAT_OK, NULL);
    return LEAT_OK;
}

/* ---- The ways to wait. Each notes that it was told why. ---- */

static void note_end(void *context, leat_status status, const char *message) {
    ((jam *)context)->given_up_count +=
        status == LEAT_FAILED && strstr(message, "no other can be had");
}

static leat_status note(jam *own, leat_status status) {
    note_end(own, status, test_error.message);
    return LEAT_OK;
}

static leat_status for_the_handle(leat_task *task, void *context) {
    jam *own = context;
    (void)task;
    return note(own, leat_run_wait(own->awaited, &test_error));
}

static leat_status for_a_blocking_run(leat_task *task, void *context) {
    jam *own = context;
    return note(own, run_with(own->stoppable, leat_task_pool(task), NULL));
}

static leat_status for_a_run_in_another_pool(leat_task *task, void *context) {
    jam *own = context;
    (void)task;
    return note(own, run_with(own->stoppable, own->other_pool, NULL));
}

static leat_status start_and_destroy(jam *own, const leat_taskgraph *graph, leat_run *leader) {
    leat_dependencies dependencies = {sizeof dependencies, &leader, .after_count = 1};
    leat_run_options options = {sizeof options, &own->call_count, .on_end = note_end,
                                .on_end_context = own};
    leat_run *run;
    LEAT_TRY(leat_taskgraph_start_after(graph, own->pool, &dependencies, &options, &run, NULL));
    leat_run_destroy(run);
    return LEAT_OK;
}

static leat_status to_destroy_a_pending_run(leat_task *task, void *context) {
    jam *own = context;
    (void)task;
    return start_and_destroy(own, own->stoppable, NULL);
}

static leat_status to_destroy_a_follower(leat_task *task, void *context) {
    jam *own = context;
    leat_run *leader;
    LEAT_TRY(leat_taskgraph_start(own->stoppable, leat_task_pool(task), NULL, &leader, NULL));
    leat_status status = start_and_destroy(own, own->counter, leader);
    leat_run_release(leader);
    return status;
}

static leat_task_fn *const ways[] = {for_the_handle, for_a_blocking_run, for_a_run_in_another_pool,
                                     to_destroy_a_pending_run, to_destroy_a_follower};

/* ---- Tests ---- */

static void *join_pool(void *pool) {
    leat_pool_join_shift(pool, 0, NULL);
    return NULL;
}

static void begin_jam(jam *own, bool is_hosted) {
    own->pool = make_pool_as((leat_pool_options){.threads = 1, .hosted = is_hosted});
    own->other_pool = make_pool(1);
    own->graph = make_async_graph(stay_pending, own);
    own->stoppable = make_async_graph(stay_until_told, own);
    own->counter = make_flat_graph(1, count_call, NULL);
    own->pool->patience_ns = SHORT_PATIENCE_NS;
    if (is_hosted)
        assert_int_equal(pthread_create(&own->guest, NULL, join_pool, own->pool), 0);
    own->awaited = start_as(own->graph, own->pool, (leat_run_options){0});
    assert_true(await_count(&own->is_pending, 1));
}

static void end_jam(jam *own, bool is_hosted) {
    assert_ok(finish(own->awaited));
    leat_pool_end_shift(own->pool);
    if (is_hosted)
        pthread_join(own->guest, NULL);
    leat_pool_destroy(own->pool);
    leat_pool_destroy(own->other_pool);
    leat_taskgraph_destroy(own->counter);
    leat_taskgraph_destroy(own->stoppable);
    leat_taskgraph_destroy(own->graph);
}

/* What would end the waits is queued behind all of them. */
static leat_status run_waiters(jam *own, leat_task_fn *way) {
    leat_run *last;
    for (size_t i = 0; i < WAITER_COUNT; i++)
        LEAT_TRY(leat_pool_submit(own->pool, "waiter", way, own, NULL, NULL, &test_error));
    LEAT_TRY(leat_pool_submit(own->pool, NULL, end_the_jam, own, NULL, &last, &test_error));

    leat_status status = leat_run_wait_for(last, 60, &test_error);
    leat_run_release(last);
    return status;
}

static void try_every_way(bool is_hosted) {
    for (size_t i = 0; i < LEAT_COUNT_OF(ways); i++) {
        jam own = {0};
        begin_jam(&own, is_hosted);
        refuse_threads(true);
        leat_status status = run_waiters(&own, ways[i]);
        refuse_threads(false);
        assert_ok(status);

        /* The one who destroys a run gets no result, so the pool's wait tells of it. */
        bool destroys = ways[i] == to_destroy_a_pending_run || ways[i] == to_destroy_a_follower;
        assert_fails(leat_pool_wait(own.pool, NULL, &test_error), destroys ? LEAT_FAILED : LEAT_OK,
                     destroys ? "no other can be had" : "");
        assert_int_equal(own.given_up_count, WAITER_COUNT);
        assert_int_equal(own.call_count, 0);
        end_jam(&own, is_hosted);
    }
}

static void every_kind_of_wait_fails_if_the_system_refuses_a_thread(void **state) {
    (void)state;
    try_every_way(false);
}

static void every_kind_of_wait_fails_if_no_more_threads_join_a_hosted_pool(void **state) {
    (void)state;
    try_every_way(true);
}

static void *finish_late(void *context) {
    jam *own = context;
    await_count(&own->is_pending, 1);
    sleep_us(3 * SHORT_PATIENCE_NS / 1000);
    end_the_jam(NULL, own);
    return NULL;
}

static leat_status start_and_wait(leat_task *task, void *graph) {
    leat_run *run;
    static size_t delay_us = 1000;
    leat_run_options options = {.size = sizeof options, .argument = &delay_us};
    LEAT_TRY(leat_taskgraph_start(graph, leat_task_pool(task), &options, &run, NULL));
    return finish(run);
}

static leat_status wait_with_nothing_queued(leat_task *task, void *context) {
    return start_and_wait(task, ((jam *)context)->graph);
}

/* Halting that run would not end the wait any sooner. */
static leat_status wait_for_work_that_cannot_be_told(leat_task *task, void *context) {
    jam *own = context;
    LEAT_TRY(leat_pool_submit(leat_task_pool(task), NULL, do_nothing, NULL, NULL, NULL, NULL));
    return run_with(own->graph, leat_task_pool(task), NULL);
}

static void a_slow_callback_fails_no_wait_whose_failure_would_free_nothing(void **state) {
    (void)state;
    leat_task_fn *const waits[] = {wait_with_nothing_queued, wait_for_work_that_cannot_be_told};
    for (size_t i = 0; i < LEAT_COUNT_OF(waits); i++) {
        jam own = {0};
        own.graph = make_async_graph(stay_pending, &own);
        leat_pool *pool = make_pool_as((leat_pool_options){.threads = 1, .hosted = true});
        pool->patience_ns = SHORT_PATIENCE_NS;

        pthread_t thread;
        assert_int_equal(pthread_create(&thread, NULL, finish_late, &own), 0);
        assert_ok(leat_pool_submit(pool, NULL, waits[i], &own, NULL, NULL, &test_error));
        assert_ok(leat_pool_wait(pool, NULL, &test_error));
        pthread_join(thread, NULL);
        leat_pool_destroy(pool);
        leat_taskgraph_destroy(own.graph);
    }
}

static void one_wait_that_gives_up_does_not_fail_the_quick_ones_behind_it(void **state) {
    (void)state;
    jam own = {0};
    begin_jam(&own, true);
    own.pool->patience_ns = LEAT_START_RETRY_NS;
    leat_taskgraph *quick = make_launch(own.other_pool);

    leat_run *last;
    assert_ok(leat_pool_submit(own.pool, NULL, for_the_handle, &own, NULL, NULL, &test_error));
    for (size_t i = 0; i < 50; i++)
        assert_ok(leat_pool_submit(own.pool, NULL, start_and_wait, quick, NULL, NULL, &test_error));
    assert_ok(leat_pool_submit(own.pool, NULL, end_the_jam, &own, NULL, &last, &test_error));
    assert_ok(leat_run_wait_for(last, 60, &test_error));
    leat_run_destroy(last);

    assert_ok(leat_pool_wait(own.pool, NULL, &test_error));
    assert_int_equal(own.given_up_count, 1);
    end_jam(&own, true);
    leat_taskgraph_destroy(quick);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_of_wait_fails_if_the_system_refuses_a_thread),
        cmocka_unit_test(every_kind_of_wait_fails_if_no_more_threads_join_a_hosted_pool),
        cmocka_unit_test(a_slow_callback_fails_no_wait_whose_failure_would_free_nothing),
        cmocka_unit_test(one_wait_that_gives_up_does_not_fail_the_quick_ones_behind_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
