#include "tests/sched/fixtures.h"

#include <math.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* ---- Waiting ---- */

static void polls_and_timed_waits_say_when_a_run_has_ended(void **state) {
    (void)state;
    gate door = {0};
    leat_pool *pool = make_pool(1);
    leat_taskgraph *graph = make_flat_graph(2, pass_gate, &door);
    leat_run *run = start_as(graph, pool, (leat_run_options){0});

    assert_true(await_count(&door.arrived_count, 1));
    assert_fails(leat_run_poll(run, &test_error), LEAT_PENDING, "not ended");
    assert_fails(leat_run_wait_for(run, 0.002, &test_error), LEAT_PENDING, "not ended");
    assert_fails(leat_run_wait_for(run, -1, &test_error), LEAT_PENDING, "not ended");
    assert_fails(leat_run_wait_for(run, NAN, &test_error), LEAT_INVALID_ARGUMENT, "NaN");
    assert_int_equal(door.arrived_count, 1);

    door.is_open = true;
    assert_ok(leat_run_wait_for(run, INFINITY, &test_error));
    assert_ok(leat_run_poll(run, &test_error));
    assert_ok(finish(run));
    leat_taskgraph_destroy(graph);
    leat_pool_destroy(pool);
}

static void only_a_wait_without_a_time_runs_tasks(void **state) {
    (void)state;
    leat_pool *pool;
    leat_pool_options without_threads = {.size = sizeof without_threads, .hosted = true};
    assert_ok(leat_pool_create(&without_threads, &pool, &test_error));
    atomic_size_t call_count = 0;
    leat_taskgraph *graph = make_flat_graph(3, count_call, NULL);
    leat_run *run = start_as(graph, pool, (leat_run_options){.argument = &call_count});

    assert_int_equal(leat_run_poll(run, NULL), LEAT_PENDING);
    assert_int_equal(leat_run_wait_for(run, 0.002, NULL), LEAT_PENDING);
    assert_int_equal(call_count, 0);
    leat_run_destroy(run);
    assert_int_equal(call_count, 3);
    leat_taskgraph_destroy(graph);
    leat_pool_destroy(pool);
}

static leat_status wait_for_run(void *run, size_t index) {
    return index % 2 ? leat_run_wait(run, &test_error) : leat_run_wait_for(run, 60, &test_error);
}

static leat_status dawdle(leat_task *task, void *context) {
    sleep_us(100);
    return count_call(task, context);
}

static void a_run_started_on_one_thread_ends_for_all_that_wait_on_others(void **state) {
    (void)state;
    leat_pool *pool = make_pool(1);
    leat_taskgraph *graph = make_flat_graph(20, dawdle, NULL);
    for (size_t waiter_count = 1; waiter_count <= 8; waiter_count++) {
        atomic_size_t call_count = 0;
        leat_run *run = start_as(graph, pool, (leat_run_options){.argument = &call_count});
        call_from_threads(waiter_count, wait_for_run, run);
        assert_int_equal(call_count, 20);
        leat_run_destroy(run);
    }
    leat_taskgraph_destroy(graph);
    leat_pool_destroy(pool);
}

/* The argument is the run before, or NULL; the context counts the runs that have done. */
static leat_status await_the_one_before(leat_task *task, void *context) {
    if (leat_task_argument(task))
        LEAT_TRY(leat_run_wait(leat_task_argument(task), NULL));
    else
        sleep_us(300);
    ++*(size_t *)context;
    return LEAT_OK;
}

static void runs_that_each_await_the_one_before_all_end(void **state) {
    (void)state;
    static const size_t run_counts[] = {4, 4, 4, 200};
    leat_run *runs[200];
    size_t done_count;
    leat_pool *pool = make_pool(2);
    leat_taskgraph *graph = make_flat_graph(1, await_the_one_before, &done_count);

    for (size_t round = 0; round < LEAT_COUNT_OF(run_counts); round++) {
        size_t count = run_counts[round];
        done_count = 0;
        for (size_t i = 0; i < count; i++)
            runs[i] = start_as(graph, pool, (leat_run_options){.argument = i ? runs[i - 1] : NULL});
        while (count-- > 0)
            assert_ok(finish(runs[count]));
        assert_int_equal(done_count, run_counts[round]);
    }
    leat_taskgraph_destroy(graph);
    leat_pool_destroy(pool);
}

static leat_status give_up_on_a_search(leat_task *task, void *context) {
    leat_run *run;
    LEAT_TRY(
        leat_pool_submit(leat_task_pool(task), NULL, go_on_until_told, context, NULL, &run, NULL));
    leat_status status = leat_run_wait_for(run, 0.001, NULL);
    leat_run_cancel(run);
    return finish(run) == LEAT_CANCELLED && status == LEAT_PENDING ? LEAT_OK : LEAT_FAILED;
}

static void a_timed_wait_in_a_task_ends_though_the_run_would_not(void **state) {
    (void)state;
    leat_taskgraph *graph = make_flat_graph(1, give_up_on_a_search, NULL);
    for (size_t threads = 1; threads <= 2; threads++) {
        leat_pool *pool = make_pool(threads);
        for (int i = 0; i < 20; i++)
            assert_ok(run_with(graph, pool, NULL));
        leat_pool_destroy(pool);
    }
    leat_taskgraph_destroy(graph);
}

typedef struct mirror {
    gate door;
    leat_run *run;
} mirror;

static leat_status await_itself(leat_task *task, void *context) {
    mirror *self = context;
    leat_error error;
    LEAT_TRY(pass_gate(task, &self->door));
    return leat_task_fail(task, leat_run_wait(self->run, &error), "%s", error.message);
}

static void a_task_may_not_wait_for_its_own_run(void **state) {
    (void)state;
    mirror self = {0};
    leat_pool *pool = make_pool(1);
    assert_ok(leat_pool_submit(pool, "vain", await_itself, &self, NULL, &self.run, &test_error));
    self.door.is_open = true;
    assert_fails(finish(self.run), LEAT_INVALID_ARGUMENT, "\"vain\": a task waits for its own run");
    leat_pool_destroy(pool);
}

static void the_child_of_a_fork_does_not_wait_for_its_parents_run(void **state) {
    (void)state;
    gate door = {0};
    leat_pool *pool = make_pool(1);
    leat_run *run;
    assert_ok(leat_pool_submit(pool, NULL, pass_gate, &door, NULL, &run, &test_error));
    assert_true(await_count(&door.arrived_count, 1));

    pid_t child = fork();
    if (child == 0)
        _exit(finish(run) == LEAT_FAILED && strstr(test_error.message, "parent") ? 0 : 1);
    int result = -1;
    waitpid(child, &result, 0);
    door.is_open = true;
    assert_ok(finish(run));
    assert_int_equal(result, 0);
    leat_pool_destroy(pool);
}

/* ---- Callbacks ---- */

typedef struct relay {
    leat_pool *pool;
    leat_taskgraph *graph;
    atomic_size_t call_count;
    atomic_size_t end_count;
} relay;

enum {
    LEG_COUNT = 500,
    LEG_TASK_COUNT = 5
};

/* Each leg has a graph of its own, which its callback destroys. */
static void start_next_leg(void *context, leat_status status, const char *message) {
    relay *race = context;
    leat_taskgraph_destroy(race->graph);
    if (status != LEAT_OK || message || ++race->end_count > LEG_COUNT)
        return;

    leat_run_options options = {.size = sizeof options,
                                .argument = &race->call_count,
                                .on_end = start_next_leg,
                                .on_end_context = race};
    if (leat_taskgraph_create(&race->graph, NULL) != LEAT_OK)
        return;
    for (size_t i = 0; i < LEG_TASK_COUNT; i++)
        leat_taskgraph_add(race->graph, NULL, count_call, NULL);
    leat_taskgraph_seal(race->graph, NULL);
    leat_taskgraph_start(race->graph, race->pool, &options, NULL, NULL);
}

static void a_callback_may_destroy_the_graph_and_start_another_run(void **state) {
    (void)state;
    relay race = {.pool = make_pool(3)};
    start_next_leg(&race, LEAT_OK, NULL);
    assert_true(await_count(&race.end_count, LEG_COUNT + 1));
    assert_int_equal(race.call_count, LEG_COUNT * LEG_TASK_COUNT);
    leat_pool_destroy(race.pool);
}

static leat_status fail_loudly(leat_task *task, void *context) {
    (void)context;
    return leat_task_fail(task, LEAT_IO_ERROR, "no disk");
}

static void keep_result(void *error, leat_status status, const char *message) {
    sleep_us(1000);
    leat_error_set(error, status, "%s", message);
}

static void the_callback_has_the_result_before_any_waiter(void **state) {
    (void)state;
    leat_error kept = {0};
    leat_pool *pool = make_pool(2);
    leat_taskgraph *graph = make_flat_graph(1, fail_loudly, NULL);
    leat_run *run =
        start_as(graph, pool, (leat_run_options){.on_end = keep_result, .on_end_context = &kept});

    assert_int_equal(leat_run_wait_for(run, 60, NULL), LEAT_IO_ERROR);
    assert_int_equal(kept.status, LEAT_IO_ERROR);
    assert_string_equal(kept.message, "task \"each\": no disk");
    leat_run_destroy(run);
    leat_taskgraph_destroy(graph);
    leat_pool_destroy(pool);
}

/* ---- Parallel for ---- */

enum {
    SIDE = 60
};

static leat_status mark_columns(leat_task *task, void *row, size_t begin, size_t end) {
    for (size_t column = begin; column < end; column++)
        ((unsigned char *)row)[column]++;
    return end - begin <= 7 ? LEAT_OK : leat_task_fail(task, LEAT_FAILED, "a long claim");
}

static leat_status mark_rows(leat_task *task, void *context, size_t begin, size_t end) {
    unsigned char(*marks)[SIDE] = context;
    leat_run_options options = {.size = sizeof options, .max_tiles_per_call = 7};
    for (size_t row = begin; row < end; row++)
        LEAT_TRY(leat_parallel_for(leat_task_pool(task), "columns", row, mark_columns, marks[row],
                                   &options, NULL));
    return LEAT_OK;
}

static void loops_nest_and_cover_each_tile_once(void **state) {
    (void)state;
    for (size_t threads = 1; threads <= 5; threads += 2) {
        unsigned char marks[SIDE][SIDE] = {{0}};
        leat_pool *pool = make_pool(threads);
        assert_ok(leat_parallel_for(pool, "rows", SIDE, mark_rows, marks, NULL, &test_error));
        for (size_t row = 0; row < SIDE; row++)
            for (size_t column = 0; column < SIDE; column++)
                assert_int_equal(marks[row][column], column < row);
        assert_true(threads > 1 || started_thread_count(pool) == 0);
        leat_pool_destroy(pool);
    }
}

static void bad_arguments_start_nothing(void **state) {
    (void)state;
    leat_pool *pool = make_pool(1);
    leat_taskgraph *graph = make_flat_graph(1, fail_loudly, NULL);
    const leat_status invalid = LEAT_INVALID_ARGUMENT;
    leat_run *run;

    assert_fails(run_as(graph, pool, (leat_run_options){.priority = 2}), invalid, "priority is 2");
    assert_fails(run_as(graph, pool, (leat_run_options){.timeout_seconds = -1}), invalid, "is -1");
    assert_fails(run_as(graph, pool, (leat_run_options){.timeout_seconds = NAN}), invalid, "nan");
    assert_fails(leat_parallel_for(pool, NULL, 1, NULL, NULL, NULL, &test_error), invalid, "NULL");
    assert_fails(leat_parallel_for(pool, NULL, SIZE_MAX, mark_rows, NULL, NULL, &test_error),
                 LEAT_UNSUPPORTED, "past the limit");
    assert_fails(leat_pool_submit(pool, NULL, NULL, NULL, NULL, &run, &test_error), invalid,
                 "NULL");
    assert_null(run);
    leat_run_destroy(run);
    leat_taskgraph_destroy(graph);
    leat_pool_destroy(pool);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(polls_and_timed_waits_say_when_a_run_has_ended),
        cmocka_unit_test(only_a_wait_without_a_time_runs_tasks),
        cmocka_unit_test(a_run_started_on_one_thread_ends_for_all_that_wait_on_others),
        cmocka_unit_test(runs_that_each_await_the_one_before_all_end),
        cmocka_unit_test(a_timed_wait_in_a_task_ends_though_the_run_would_not),
        cmocka_unit_test(a_task_may_not_wait_for_its_own_run),
        cmocka_unit_test(the_child_of_a_fork_does_not_wait_for_its_parents_run),
        cmocka_unit_test(a_callback_may_destroy_the_graph_and_start_another_run),
        cmocka_unit_test(the_callback_has_the_result_before_any_waiter),
        cmocka_unit_test(loops_nest_and_cover_each_tile_once),
        cmocka_unit_test(bad_arguments_start_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
