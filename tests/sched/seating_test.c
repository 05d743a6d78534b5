#include "base/error.h"
#include "sched/pool/pool_state.h"
#include "tests/sched/fixtures.h"
#include "tests/support/folder.h"

#include <signal.h>

static void assert_all_meet(leat_pool *pool, size_t round_count) {
    meeting place = {.expected_count = leat_pool_worker_count(pool)};
    leat_taskgraph *graph = make_flat_graph(place.expected_count, meet, &place);
    for (size_t round = 0; round < round_count; round++) {
        place.arrived_count = 0;
        assert_ok(run_with(graph, pool, NULL));
        sleep_us(round * 7 % (2 * LEAT_SPIN_NS / 1000));
    }
    leat_taskgraph_destroy(graph);
}

static void every_worker_of_a_described_machine_gets_work(void **state) {
    leat_phrase uneven = write_uneven_machine(*state);
    const char *const machines[] = {uneven.chars, "numa:2 core:3 pu:1(indexes=0,2,4,1,3,5)",
                                    "pack:2 numa:4 core:2 pu:1", "pack:2 numa:4 l3:3 core:8 pu:2"};
    for (size_t i = 0; i < LEAT_COUNT_OF(machines); i++) {
        leat_pool *pool = make_described_pool(machines[i]);
        assert_int_equal(leat_pool_worker_count(pool), leat_pool_machine(pool)->cpu_count);
        assert_int_equal(started_thread_count(pool), 0);

        assert_all_meet(pool, 1);
        assert_int_equal(leat_pool_warning_count(pool), 0);
        leat_pool_destroy(pool);
    }
}

/* The pauses between runs sweep across the moment at which threads give up spinning. */
static void no_wake_up_is_lost_and_idle_threads_sleep(void **state) {
    (void)state;
    for (size_t threads = 2; threads <= 7; threads += 5) {
        leat_pool *pool = make_pool(threads);
        assert_all_meet(pool, 300);
        await_rest(pool);
        assert_int_equal(pool->seating.searching_count, 0);
        assert_true(started_thread_count(pool) <= threads);
        leat_pool_destroy(pool);
    }
}

typedef struct crowd {
    leat_pool *pool;
    leat_taskgraph *graph;
    atomic_size_t count;
} crowd;

static leat_status run_often(void *context, size_t index) {
    crowd *shared = context;
    (void)index;
    for (int i = 0; i < 100; i++)
        LEAT_TRY(run_with(shared->graph, shared->pool, &shared->count));
    return LEAT_OK;
}

static leat_status count_without_care(leat_task *task, void *context) {
    (void)task;
    ++*(size_t *)context;
    return LEAT_OK;
}

static void callers_take_turns_on_one_seat_and_start_no_thread(void **state) {
    (void)state;
    size_t call_count = 0;
    crowd shared = {make_pool(1), make_flat_graph(50, count_without_care, &call_count), 0};
    call_from_threads(16, run_often, &shared);
    assert_int_equal(call_count, 16 * 100 * 50);
    assert_int_equal(started_thread_count(shared.pool), 0);
    leat_taskgraph_destroy(shared.graph);
    leat_pool_destroy(shared.pool);
}

/* ---- A long run, which a second caller must not have to wait for ---- */

typedef struct long_run {
    leat_pool *pool;
    leat_taskgraph *graph, *short_graph;
    atomic_size_t helper_count, short_count, tile_count;
    pthread_t caller;
} long_run;

enum {
    LONG_TILE_COUNT = 1000
};

static leat_status count_long(leat_task *task, void *context, size_t *tile_count) {
    (void)task, (void)context;
    *tile_count = LONG_TILE_COUNT;
    return LEAT_OK;
}

/* The caller holds its seat until the short run has been; the helper, until that run asks. */
static leat_status do_long(leat_task *task, void *context, size_t begin, size_t end) {
    long_run *shared = context;
    (void)task;
    shared->tile_count += end - begin;
    if (pthread_equal(pthread_self(), shared->caller))
        return await_count(&shared->short_count, 1) ? LEAT_OK : LEAT_FAILED;
    if (shared->helper_count++ == 0)
        return await_count(&shared->pool->seating.request_counts[1], 1) ? LEAT_OK : LEAT_FAILED;
    return shared->short_count == 1 ? LEAT_OK : LEAT_FAILED;
}

static leat_status run_long_or_short(void *context, size_t index) {
    long_run *shared = context;
    if (index == 0) {
        shared->caller = pthread_self();
        return run_with(shared->graph, shared->pool, NULL);
    }
    if (!await_count(&shared->helper_count, 1))
        return LEAT_FAILED;
    return run_with(shared->short_graph, shared->pool, &shared->short_count);
}

static void a_helper_gives_its_seat_to_a_caller_in_the_middle_of_a_range(void **state) {
    (void)state;
    long_run shared = {.pool = make_pool(2), .short_graph = make_flat_graph(1, count_call, NULL)};
    shared.graph = make_range_graph(count_long, do_long, &shared);
    call_from_threads(2, run_long_or_short, &shared);
    assert_int_equal(shared.tile_count, LONG_TILE_COUNT);
    leat_taskgraph_destroy(shared.short_graph);
    leat_taskgraph_destroy(shared.graph);
    leat_pool_destroy(shared.pool);
}

typedef struct rush {
    crowd callers;
    atomic_size_t ended_count;
} rush;

static leat_status call_until_the_started_run_ends(void *context, size_t index) {
    rush *shared = context;
    while (index > 0 && shared->ended_count == 0)
        LEAT_TRY(run_with(shared->callers.graph, shared->callers.pool, &shared->callers.count));
    if (index > 0)
        return LEAT_OK;

    leat_run_options options = {.size = sizeof options, .argument = &shared->ended_count};
    await_count(&shared->callers.count, 1000);
    LEAT_TRY(leat_pool_submit(shared->callers.pool, NULL, count_call, NULL, &options, NULL, NULL));
    return await_count(&shared->ended_count, 1) ? LEAT_OK : LEAT_FAILED;
}

static void callers_that_never_leave_a_seat_vacant_do_not_starve_a_started_run(void **state) {
    (void)state;
    rush shared = {.callers = {make_pool(1), make_flat_graph(100, count_call, NULL), 0}};
    call_from_threads(6, call_until_the_started_run_ends, &shared);
    leat_taskgraph_destroy(shared.callers.graph);
    leat_pool_destroy(shared.callers.pool);
}

/* ---- Starting threads ---- */

static void a_run_survives_a_thread_that_will_not_start(void **state) {
    (void)state;
    crowd shared = {make_pool(4), make_flat_graph(1000, count_call, NULL), 0};

    refuse_threads(true);
    leat_status status = run_often(&shared, 0);
    leat_status started = leat_taskgraph_start(shared.graph, shared.pool, NULL, NULL, NULL);
    refuse_threads(false);

    assert_ok(status);
    assert_int_equal(started, LEAT_FAILED);
    assert_int_equal(shared.count, 100 * 1000);
    assert_int_equal(leat_pool_warning_count(shared.pool), 1);
    assert_string_equal(leat_pool_warning(shared.pool, 0),
                        "a thread would not start, so fewer workers ran");
    assert_null(leat_pool_warning(shared.pool, 1));

    leat_run *run =
        start_as(shared.graph, shared.pool, (leat_run_options){.argument = &shared.count});
    assert_ok(leat_run_wait_for(run, 60, &test_error));
    leat_run_destroy(run);
    leat_taskgraph_destroy(shared.graph);
    leat_pool_destroy(shared.pool);
}

static leat_status count_if_deaf(leat_task *task, void *context) {
    sigset_t blocked;
    pthread_sigmask(SIG_SETMASK, NULL, &blocked);
    if (sigismember(&blocked, SIGINT) && !sigismember(&blocked, SIGSEGV))
        count_call(task, NULL);
    return meet(task, context);
}

static void only_the_caller_hears_signals(void **state) {
    (void)state;
    meeting place = {.expected_count = 3};
    crowd shared = {make_pool(3), make_flat_graph(3, count_if_deaf, &place), 0};
    assert_ok(run_with(shared.graph, shared.pool, &shared.count));
    assert_int_equal(shared.count, 2);
    leat_taskgraph_destroy(shared.graph);
    leat_pool_destroy(shared.pool);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        folder_test(every_worker_of_a_described_machine_gets_work),
        cmocka_unit_test(no_wake_up_is_lost_and_idle_threads_sleep),
        cmocka_unit_test(callers_take_turns_on_one_seat_and_start_no_thread),
        cmocka_unit_test(a_helper_gives_its_seat_to_a_caller_in_the_middle_of_a_range),
        cmocka_unit_test(callers_that_never_leave_a_seat_vacant_do_not_starve_a_started_run),
        cmocka_unit_test(a_run_survives_a_thread_that_will_not_start),
        cmocka_unit_test(only_the_caller_hears_signals),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
