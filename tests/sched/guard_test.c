/* Semaphores. */
#include "sched/pool/pool_state.h"
#include "tests/sched/fixtures.h"

static leat_semaphore *make_semaphore(size_t unit_count) {
    leat_semaphore *semaphore;
    assert_ok(leat_semaphore_create(unit_count, &semaphore, &test_error));
    return semaphore;
}

static leat_task_id add_guarded(leat_taskgraph *graph, leat_task_fn *function, void *context,
                                leat_semaphore *semaphore) {
    leat_task_id task = leat_taskgraph_add(graph, "guarded", function, context);
    leat_taskgraph_acquires(graph, task, semaphore);
    leat_taskgraph_releases(graph, task, semaphore);
    return task;
}

static leat_taskgraph *make_guarded_graph(size_t count, leat_task_fn *function, void *context,
                                          leat_semaphore *semaphore) {
    leat_taskgraph *graph = make_graph();
    while (count-- > 0)
        add_guarded(graph, function, context, semaphore);
    assert_ok(leat_taskgraph_seal(graph, &test_error));
    return graph;
}

typedef struct room {
    size_t capacity;
    atomic_size_t present_count, visit_count;
} room;

/* The first to come wait until it is full. */
static leat_status visit(leat_task *task, void *context) {
    room *own = context;
    bool fits = ++own->present_count <= own->capacity;
    own->visit_count++;
    bool has_filled = await_count(&own->visit_count, own->capacity);
    sleep_us(20);
    own->present_count--;
    return fits && has_filled ? LEAT_OK
                              : leat_task_fail(task, LEAT_FAILED, "the wrong number came");
}

static void as_many_tasks_work_as_there_are_units_in_all_runs_and_pools(void **state) {
    (void)state;
    for (size_t unit_count = 1; unit_count <= 3; unit_count += 2) {
        room own = {.capacity = unit_count};
        leat_semaphore *semaphore = make_semaphore(unit_count);
        leat_taskgraph *graph = make_guarded_graph(200, visit, &own, semaphore);
        leat_pool *pools[] = {make_pool(4), make_pool(3)};
        leat_run *runs[4];
        for (size_t i = 0; i < LEAT_COUNT_OF(runs); i++)
            runs[i] = start_as(graph, pools[i % 2], (leat_run_options){0});
        for (size_t i = 0; i < LEAT_COUNT_OF(runs); i++)
            assert_ok(finish(runs[i]));

        assert_int_equal(own.visit_count, 200 * LEAT_COUNT_OF(runs));
        assert_int_equal(leat_semaphore_free_count(semaphore), unit_count);
        assert_true(started_thread_count(pools[0]) <= 4);
        leat_pool_destroy(pools[0]);
        leat_pool_destroy(pools[1]);
        leat_taskgraph_destroy(graph);
        leat_semaphore_destroy(semaphore);
    }
}

static void note_end(void *count, leat_status status, const char *message) {
    (void)message;
    *(atomic_size_t *)count += status == LEAT_CANCELLED;
}

/* The pool's one worker is never held by the tasks that wait. */
static void a_run_that_stops_leaves_the_queue_though_the_unit_never_comes(void **state) {
    (void)state;
    gate door = {0};
    atomic_size_t call_count = 0, cancelled_count = 0;
    leat_semaphore *semaphore = make_semaphore(1);
    leat_pool *pool = make_pool(1), *other = make_pool(1);
    leat_taskgraph *holder = make_guarded_graph(1, pass_gate, &door, semaphore);
    leat_taskgraph *waiters = make_guarded_graph(100, count_call, NULL, semaphore);
    leat_run *holding = start_as(holder, other, (leat_run_options){0});
    assert_true(await_count(&door.arrived_count, 1));

    leat_run_options options = {.argument = &call_count, .timeout_seconds = 0.005};
    assert_fails(run_as(waiters, pool, options), LEAT_TIMED_OUT, "deadline");

    options = (leat_run_options){
        .argument = &call_count, .on_end = note_end, .on_end_context = &cancelled_count};
    leat_run *unwatched = start_as(waiters, pool, options),
             *patient = start_as(waiters, pool, options);
    await_rest(pool);
    assert_true(leat_run_cancel(unwatched));
    assert_true(await_count(&cancelled_count, 1));
    assert_int_equal(call_count, 0);

    door.is_open = true;
    assert_ok(finish(patient));
    assert_int_equal(call_count, 100);
    assert_int_equal(started_thread_count(pool), 1);
    leat_run_destroy(unwatched);
    leat_run_destroy(holding);
    leat_taskgraph_destroy(waiters);
    leat_taskgraph_destroy(holder);
    leat_pool_destroy(other);
    leat_pool_destroy(pool);
    leat_semaphore_destroy(semaphore);
}

static leat_status count_and_fail(leat_task *task, void *context) {
    count_call(task, context);
    return LEAT_IO_ERROR;
}

/* In each pair, the first task acquires and fails, and the second would release. */
static void a_unit_comes_back_after_a_failure(void **state) {
    (void)state;
    leat_semaphore *semaphore = make_semaphore(1);
    leat_taskgraph *graph = make_graph();
    for (size_t i = 0; i < 10; i++) {
        leat_task_id first = leat_taskgraph_add(graph, "first", count_and_fail, NULL);
        leat_task_id second = leat_taskgraph_add(graph, "second", count_call, NULL);
        leat_taskgraph_precede(graph, first, second);
        leat_taskgraph_precede(graph, second, add_guarded(graph, count_call, NULL, semaphore));
        leat_taskgraph_acquires(graph, first, semaphore);
        leat_taskgraph_releases(graph, second, semaphore);
    }
    assert_ok(leat_taskgraph_seal(graph, &test_error));

    leat_pool *pool = make_pool(3);
    for (int round = 0; round < 20; round++) {
        atomic_size_t call_count = 0;
        leat_run_options options = {.argument = &call_count, .keep_going = round % 2};
        assert_fails(run_as(graph, pool, options), LEAT_IO_ERROR, "task \"first\"");
        assert_int_equal(call_count, options.keep_going ? 10 : 1);
        assert_int_equal(leat_semaphore_free_count(semaphore), 1);
    }
    leat_pool_destroy(pool);
    leat_taskgraph_destroy(graph);
    leat_semaphore_destroy(semaphore);
}

static void tasks_that_name_two_semaphores_in_either_order_all_end(void **state) {
    (void)state;
    atomic_size_t call_count = 0;
    leat_semaphore *semaphores[] = {make_semaphore(1), make_semaphore(1)};
    leat_taskgraph *graph = make_graph();
    for (size_t i = 0; i < 200; i++) {
        leat_task_id task = add_guarded(graph, count_call, NULL, semaphores[i % 2]);
        leat_taskgraph_acquires(graph, task, semaphores[1 - i % 2]);
        leat_taskgraph_releases(graph, task, semaphores[1 - i % 2]);
    }
    assert_ok(leat_taskgraph_seal(graph, &test_error));

    leat_pool *pool = make_pool(4);
    assert_ok(run_with(graph, pool, &call_count));
    assert_int_equal(call_count, 200);
    leat_pool_destroy(pool);
    leat_taskgraph_destroy(graph);
    leat_semaphore_destroy(semaphores[0]);
    leat_semaphore_destroy(semaphores[1]);
}

/* Each letter is a task in a row, which acquires or releases. */
static leat_status run_row(const char *letters, leat_semaphore *semaphore) {
    leat_taskgraph *graph = make_graph();
    for (leat_task_id task = 0; letters[task]; task++) {
        leat_taskgraph_add_join(graph, "step");
        (letters[task] == 'a' ? leat_taskgraph_acquires : leat_taskgraph_releases)(graph, task,
                                                                                   semaphore);
        if (task > 0)
            leat_taskgraph_precede(graph, task - 1, task);
    }

    leat_pool *pool = make_pool(1);
    leat_taskgraph_seal(graph, NULL);
    leat_status status = run_as(graph, pool, (leat_run_options){.keep_going = true});
    leat_pool_destroy(pool);
    leat_taskgraph_destroy(graph);
    return status;
}

static void units_belong_to_their_run(void **state) {
    (void)state;
    leat_semaphore *semaphore;
    assert_fails(leat_semaphore_create(0, &semaphore, &test_error), LEAT_INVALID_ARGUMENT,
                 "0 units");
    assert_fails(run_row("a", NULL), LEAT_INVALID_ARGUMENT, "its semaphore is NULL");

    semaphore = make_semaphore(2);
    assert_ok(run_row("aara", semaphore));
    assert_fails(run_row("aaa", semaphore), LEAT_MALFORMED, "acquires its semaphore 3 times");
    assert_fails(run_row("arr", semaphore), LEAT_MALFORMED, "releases it 2 times");
    assert_fails(run_row("ra", semaphore), LEAT_INVALID_ARGUMENT,
                 "task \"release after step\": the run holds no unit");
    assert_int_equal(leat_semaphore_free_count(semaphore), 2);
    leat_semaphore_destroy(semaphore);
}

static leat_status run_inner(leat_task *task, void *inner) {
    leat_status status = run_with(inner, leat_task_pool(task), NULL);
    return status == LEAT_OK ? LEAT_OK : leat_task_fail(task, status, "%s", test_error.message);
}

/* The task that would release is queued behind the one that waits, and there is no other thread. */
static void a_wait_for_a_unit_that_no_thread_can_release_fails(void **state) {
    (void)state;
    leat_semaphore *semaphore = make_semaphore(1);
    leat_taskgraph *inner = make_guarded_graph(1, do_nothing, NULL, semaphore),
                   *outer = make_graph();
    leat_task_id first = leat_taskgraph_add_join(outer, "first");
    leat_task_id waiter = leat_taskgraph_add(outer, "waiter", run_inner, inner);
    leat_task_id last = leat_taskgraph_add_join(outer, "last");
    leat_taskgraph_precede(outer, first, waiter);
    leat_taskgraph_precede(outer, first, last);
    leat_taskgraph_set_priority(outer, waiter, LEAT_PRIORITY_HIGH);
    leat_taskgraph_acquires(outer, first, semaphore);
    leat_taskgraph_releases(outer, last, semaphore);
    assert_ok(leat_taskgraph_seal(outer, &test_error));

    for (int is_hosted = 0; is_hosted < 2; is_hosted++) {
        leat_pool *pool = make_pool_as((leat_pool_options){.threads = 1, .hosted = is_hosted});
        pool->patience_ns /= LEAT_HOSTED_PATIENCE_SECONDS;
        assert_fails(run_with(outer, pool, NULL), is_hosted ? LEAT_FAILED : LEAT_OK,
                     is_hosted ? "no other can be had" : "");
        assert_int_equal(leat_semaphore_free_count(semaphore), 1);
        leat_pool_destroy(pool);
    }
    leat_taskgraph_destroy(outer);
    leat_taskgraph_destroy(inner);
    leat_semaphore_destroy(semaphore);
}

static void one_task_cannot_ask_for_more_units_than_there_are(void **state) {
    (void)state;
    leat_semaphore *semaphore = make_semaphore(1);
    leat_taskgraph *graph = make_graph();
    leat_task_id task = add_guarded(graph, do_nothing, NULL, semaphore);
    leat_taskgraph_acquires(graph, task, semaphore);
    assert_fails(leat_taskgraph_seal(graph, &test_error), LEAT_MALFORMED, "more units than");
    leat_taskgraph_destroy(graph);
    leat_semaphore_destroy(semaphore);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(as_many_tasks_work_as_there_are_units_in_all_runs_and_pools),
        cmocka_unit_test(a_run_that_stops_leaves_the_queue_though_the_unit_never_comes),
        cmocka_unit_test(a_unit_comes_back_after_a_failure),
        cmocka_unit_test(tasks_that_name_two_semaphores_in_either_order_all_end),
        cmocka_unit_test(units_belong_to_their_run),
        cmocka_unit_test(a_wait_for_a_unit_that_no_thread_can_release_fails),
        cmocka_unit_test(one_task_cannot_ask_for_more_units_than_there_are),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
