#include "sched/pool/pool_state.h"
#include "tests/sched/fixtures.h"

enum {
    MOST_CLAIMS = 100
};

static leat_status count_from_argument(leat_task *task, void *context, size_t *tile_count) {
    (void)context;
    *tile_count = *(size_t *)leat_task_argument(task);
    return LEAT_OK;
}

typedef struct claims {
    size_t ends[MOST_CLAIMS];
    size_t count;
} claims;

/* For one worker at a time. */
static leat_status note_claim(leat_task *task, void *context, size_t begin, size_t end) {
    claims *seen = context;
    if (seen->count == MOST_CLAIMS || begin != (seen->count ? seen->ends[seen->count - 1] : 0))
        return leat_task_fail(task, LEAT_FAILED, "claim %zu begins at %zu", seen->count, begin);
    seen->ends[seen->count++] = end;
    return LEAT_OK;
}

static claims claims_on(leat_pool *pool, size_t tile_count) {
    claims seen = {0};
    leat_taskgraph *graph = make_range_graph(count_from_argument, note_claim, &seen);
    assert_ok(run_with(graph, pool, &tile_count));
    assert_int_equal(seen.count ? seen.ends[seen.count - 1] : 0, tile_count);
    leat_taskgraph_destroy(graph);
    return seen;
}

static void claims_start_long_and_end_with_single_tiles(void **state) {
    (void)state;
    leat_pool *pool = make_pool(2);
    leat_seat *kept_from_helpers = leat_seat_try_take(pool, NULL);
    claims seen = claims_on(pool, 1000);
    leat_seat_leave(kept_from_helpers);

    assert_int_equal(seen.ends[0], 250);
    for (size_t i = 2; i < seen.count; i++)
        assert_true(seen.ends[i] - seen.ends[i - 1] <= seen.ends[i - 1] - seen.ends[i - 2]);
    for (size_t i = 1; i <= 4; i++)
        assert_int_equal(seen.ends[seen.count - 1 - i], 1000 - i);
    leat_pool_destroy(pool);
}

static void one_worker_gets_all_tiles_at_once(void **state) {
    (void)state;
    leat_pool *pool = make_pool(1);
    assert_int_equal(claims_on(pool, 1000).count, 1);
    assert_int_equal(claims_on(pool, 0).count, 0);
    leat_pool_destroy(pool);
}

static void less_than_two_tiles_wake_nobody(void **state) {
    (void)state;
    leat_pool *pool = make_pool(4);
    assert_int_equal(claims_on(pool, 0).count, 0);
    assert_int_equal(claims_on(pool, 1).count, 1);
    assert_int_equal(started_thread_count(pool), 0);
    leat_pool_destroy(pool);
}

static leat_status meet_in_tile(leat_task *task, void *context, size_t begin, size_t end) {
    return end == begin + 1 ? meet(task, context) : LEAT_FAILED;
}

static void every_worker_joins(void **state) {
    (void)state;
    static const size_t worker_counts[] = {2, 5, 6, 22, 100};
    for (size_t i = 0; i < LEAT_COUNT_OF(worker_counts); i++) {
        size_t count = worker_counts[i];
        meeting place = {.expected_count = count};
        leat_pool *pool = make_pool(count);
        leat_taskgraph *graph = make_range_graph(count_from_argument, meet_in_tile, &place);
        assert_ok(run_with(graph, pool, &count));
        leat_taskgraph_destroy(graph);
        leat_pool_destroy(pool);
    }
}

static leat_status fail_at_tile_5(leat_task *task, void *context, size_t begin, size_t end) {
    (void)context;
    return begin <= 5 && 5 < end ? leat_task_fail(task, LEAT_MALFORMED, "bad tile") : LEAT_OK;
}

static void a_tile_or_a_count_can_fail_the_run(void **state) {
    (void)state;
    leat_pool *pool = make_pool(3);
    leat_taskgraph *graph = make_range_graph(count_from_argument, fail_at_tile_5, NULL);
    assert_fails(run_with(graph, pool, &(size_t){SIZE_MAX / 4}), LEAT_MALFORMED,
                 "task \"range\": bad tile");
    assert_fails(run_with(graph, pool, &(size_t){SIZE_MAX}), LEAT_UNSUPPORTED,
                 "tiles are past the limit");
    assert_ok(run_with(graph, pool, &(size_t){5}));
    leat_taskgraph_destroy(graph);
    leat_pool_destroy(pool);
}

enum {
    STEP_COUNT = 60,
    CELL_COUNT = 97,
    STRIDE = 41
};

typedef uint64_t cells[CELL_COUNT];

/* Reads cells that other tiles wrote in the step before, whose row is the context. */
static leat_status mix(leat_task *task, void *context, size_t begin, size_t end) {
    (void)task;
    cells *rows = context;
    for (size_t i = begin; i < end; i++)
        rows[1][i] = rows[0][i] * 3 + rows[0][(i + STRIDE) % CELL_COUNT] + i;
    return LEAT_OK;
}

static void each_range_of_a_chain_sees_all_of_the_last(void **state) {
    (void)state;
    static cells expected[STEP_COUNT + 1];
    static cells actual[STEP_COUNT + 1];
    leat_pool *pool = make_pool(3);
    leat_taskgraph *graph = make_graph();
    for (leat_task_id step = 0; step < STEP_COUNT; step++) {
        leat_taskgraph_add_range(graph, NULL, count_from_argument, mix, &actual[step]);
        if (step > 0)
            leat_taskgraph_precede(graph, step - 1, step);
    }
    assert_ok(leat_taskgraph_seal(graph, &test_error));

    for (uint64_t round = 0; round < 200; round++) {
        expected[0][0] = actual[0][0] = round;
        for (size_t step = 0; step < STEP_COUNT; step++)
            mix(NULL, &expected[step], 0, CELL_COUNT);
        assert_ok(run_with(graph, pool, &(size_t){CELL_COUNT}));
        assert_memory_equal(actual[STEP_COUNT], expected[STEP_COUNT], sizeof(cells));
    }
    leat_taskgraph_destroy(graph);
    leat_pool_destroy(pool);
}

static leat_status nap_in_each_tile(leat_task *task, void *tile_count, size_t begin, size_t end) {
    (void)task;
    *(atomic_size_t *)tile_count += end - begin;
    if (end - begin > 100000)
        return LEAT_MALFORMED;
    sleep_us(20 * (end - begin));
    return LEAT_OK;
}

/* Its tiles never ask whether to stop, and all of them would take a day. */
static void a_deadline_or_a_cancel_stops_a_long_range_on_any_number_of_workers(void **state) {
    (void)state;
    size_t count = UINT32_MAX;
    for (size_t threads = 1; threads <= 2; threads++) {
        atomic_size_t done_count = 0;
        leat_pool *pool = make_pool(threads);
        leat_taskgraph *graph =
            make_range_graph(count_from_argument, nap_in_each_tile, &done_count);
        leat_run_options options = {
            .size = sizeof options, .argument = &count, .timeout_seconds = 0.01};
        assert_fails(leat_parallel_for(pool, NULL, count, nap_in_each_tile, &done_count, &options,
                                       &test_error),
                     LEAT_TIMED_OUT, "deadline");
        assert_fails(run_as(graph, pool, options), LEAT_TIMED_OUT, "deadline");

        done_count = 0;
        leat_run *run = start_as(graph, pool, (leat_run_options){.argument = &count});
        assert_true(await_count(&done_count, 100));
        leat_run_cancel(run);
        assert_fails(finish(run), LEAT_CANCELLED, "cancelled");
        leat_taskgraph_destroy(graph);
        leat_pool_destroy(pool);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(claims_start_long_and_end_with_single_tiles),
        cmocka_unit_test(one_worker_gets_all_tiles_at_once),
        cmocka_unit_test(less_than_two_tiles_wake_nobody),
        cmocka_unit_test(every_worker_joins),
        cmocka_unit_test(a_tile_or_a_count_can_fail_the_run),
        cmocka_unit_test(each_range_of_a_chain_sees_all_of_the_last),
        cmocka_unit_test(a_deadline_or_a_cancel_stops_a_long_range_on_any_number_of_workers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
