/* Runs that must end although others never do, or although many wait at once. */
#include "sched/pool/pool_state.h"
#include "sched/run/run.h"
#include "tests/sched/fixtures.h"

static leat_status make_item(leat_task *task, void *item_count, size_t index, size_t slot) {
    (void)task, (void)index, (void)slot;
    ++*(atomic_size_t *)item_count;
    return LEAT_OK;
}

static leat_taskgraph *make_endless_stream(atomic_size_t *item_count) {
    leat_taskgraph *stream;
    assert_ok(leat_taskgraph_create_stream(2, &stream, &test_error));
    leat_taskgraph_add_stage(stream, "endless", LEAT_STAGE_SERIAL, make_item, item_count);
    assert_ok(leat_taskgraph_seal(stream, &test_error));
    return stream;
}

static void runs_that_are_waited_for_end_beside_an_endless_one(void **state) {
    (void)state;
    atomic_size_t item_count = 0;
    size_t delay_us = 2000;
    leat_pool *pool = make_pool(1), *device = make_pool(1);
    leat_taskgraph *stream = make_endless_stream(&item_count), *graph = make_launch(device);
    leat_run *endless = start_as(stream, pool, (leat_run_options){0});
    assert_true(await_count(&item_count, 1));

    leat_run_options options = {.argument = &delay_us};
    assert_ok(run_as(graph, pool, options));
    assert_ok(finish(start_as(graph, pool, options)));

    /* These get no turn, but they do end. */
    options.priority = LEAT_PRIORITY_LOW;
    leat_run *cancelled = start_as(graph, pool, options);
    leat_run_cancel(cancelled);
    assert_fails(finish(cancelled), LEAT_CANCELLED, "");
    options.timeout_seconds = 0.001;
    assert_fails(run_as(graph, pool, options), LEAT_TIMED_OUT, "");

    leat_run_cancel(endless);
    assert_fails(finish(endless), LEAT_CANCELLED, "");
    leat_taskgraph_destroy(graph);
    leat_taskgraph_destroy(stream);
    leat_pool_destroy(device);
    leat_pool_destroy(pool);
}

typedef struct loan {
    leat_pool *pool;
    leat_taskgraph *stream;
    leat_run *gated;
    leat_cancel_token *token;
    gate door;
    atomic_size_t item_count;
} loan;

static leat_status wait_then_cancel(leat_task *task, void *context, size_t begin, size_t end) {
    loan *self = context;
    (void)task, (void)begin, (void)end;
    LEAT_TRY(leat_run_wait(self->gated, NULL));
    leat_cancel_token_cancel(self->token);
    return LEAT_OK;
}

static leat_status lend_borrow_or_open(void *context, size_t role) {
    loan *self = context;
    if (role == 0)
        return leat_parallel_for(self->pool, NULL, 1, wait_then_cancel, self, NULL, &test_error);
    if (role == 1) {
        await_count(&self->gated->pool->seating.waiter_count, 1);
        leat_run_options options = {.cancel_token = self->token};
        return run_as(self->stream, self->pool, options) == LEAT_CANCELLED ? LEAT_OK : LEAT_FAILED;
    }
    await_count(&self->item_count, 1);
    self->door.is_open = true;
    return LEAT_OK;
}

static void a_task_gets_its_seat_back_from_a_caller_that_would_never_leave(void **state) {
    (void)state;
    leat_pool *other = make_pool(1);
    loan self = {.pool = make_pool(1)};
    self.stream = make_endless_stream(&self.item_count);
    assert_ok(leat_cancel_token_create(&self.token, &test_error));
    assert_ok(leat_pool_submit(other, NULL, pass_gate, &self.door, NULL, &self.gated, &test_error));
    assert_true(await_count(&self.door.arrived_count, 1));

    call_from_threads(3, lend_borrow_or_open, &self);
    assert_ok(finish(self.gated));
    leat_cancel_token_destroy(self.token);
    leat_taskgraph_destroy(self.stream);
    leat_pool_destroy(self.pool);
    leat_pool_destroy(other);
}

static leat_status run_launch(leat_task *task, void *graph) {
    static size_t no_delay;
    return run_with(graph, leat_task_pool(task), &no_delay);
}

/* What each job waits for is queued behind all the other jobs. */
static void more_tasks_may_wait_than_a_seat_has_threads(void **state) {
    (void)state;
    gate door = {0};
    leat_run *blocker, *jobs[3 * LEAT_THREADS_PER_SEAT];
    leat_pool *pool = make_pool(1);
    leat_taskgraph *graph = make_launch(pool);
    assert_ok(leat_pool_submit(pool, NULL, pass_gate, &door, NULL, &blocker, &test_error));
    for (size_t i = 0; i < LEAT_COUNT_OF(jobs); i++)
        assert_ok(leat_pool_submit(pool, NULL, run_launch, graph, NULL, &jobs[i], &test_error));

    door.is_open = true;
    for (size_t i = 0; i < LEAT_COUNT_OF(jobs); i++) {
        assert_ok(leat_run_wait_for(jobs[i], 60, &test_error));
        leat_run_destroy(jobs[i]);
    }
    assert_ok(finish(blocker));
    leat_taskgraph_destroy(graph);
    leat_pool_destroy(pool);
}

static leat_status count_most(leat_task *task, void *context, size_t *count) {
    (void)task, (void)context;
    *count = UINT32_MAX;
    return LEAT_OK;
}

static leat_status note_worker(leat_task *task, void *seen, size_t begin, size_t end) {
    (void)begin, (void)end;
    ((atomic_size_t *)seen)[leat_task_worker(task)]++;
    sleep_us(100);
    return LEAT_OK;
}

static leat_status note_and_spawn(leat_task *task, void *seen, size_t begin, size_t end) {
    leat_task_spawn(task, NULL, do_nothing, NULL);
    return note_worker(task, seen, begin, end);
}

static void assert_takes_turns(size_t worker_count, leat_range_fn *function) {
    atomic_size_t seen[2] = {0};
    leat_pool *pool = make_pool(worker_count);
    leat_taskgraph *graph = make_range_graph(count_most, function, seen);
    leat_run *endless = start_as(graph, pool, (leat_run_options){.max_tiles_per_call = 1});

    for (size_t turn = 0; turn < 10; turn++) {
        for (size_t i = 0; i < worker_count; i++)
            assert_true(await_count(&seen[i], seen[i] + 1));

        leat_run *brief;
        assert_ok(leat_pool_submit(pool, NULL, do_nothing, NULL, NULL, &brief, &test_error));
        assert_ok(leat_run_wait_for(brief, 60, &test_error));
        leat_run_destroy(brief);
    }

    leat_run_cancel(endless);
    assert_fails(finish(endless), LEAT_CANCELLED, "");
    leat_taskgraph_destroy(graph);
    leat_pool_destroy(pool);
}

static void a_started_run_takes_turns_with_a_range_whose_calls_are_limited(void **state) {
    (void)state;
    assert_takes_turns(2, note_worker);
    assert_takes_turns(1, note_and_spawn);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(runs_that_are_waited_for_end_beside_an_endless_one),
        cmocka_unit_test(a_task_gets_its_seat_back_from_a_caller_that_would_never_leave),
        cmocka_unit_test(more_tasks_may_wait_than_a_seat_has_threads),
        cmocka_unit_test(a_started_run_takes_turns_with_a_range_whose_calls_are_limited),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
