#include "sched/pool/pool_state.h"
#include "tests/sched/fixtures.h"

typedef struct fibonacci {
    unsigned n, result;
} fibonacci;

static leat_status by_children(leat_task *task, void *context) {
    fibonacci *self = context;
    self->result = self->n;
    if (self->n < 2)
        return LEAT_OK;

    fibonacci parts[] = {{self->n - 1, 0}, {self->n - 2, 0}};
    leat_task_spawn(task, "fib", by_children, &parts[0]);
    leat_task_spawn(task, "fib", by_children, &parts[1]);
    LEAT_TRY(leat_task_await_children(task));
    self->result = parts[0].result + parts[1].result;
    return LEAT_OK;
}

/* The older run is awaited first, so it lies under the newer on the deque. */
static leat_status by_runs(leat_task *task, void *context) {
    fibonacci *self = context;
    self->result = self->n;
    if (self->n < 2)
        return LEAT_OK;

    fibonacci parts[] = {{self->n - 1, 0}, {self->n - 2, 0}};
    leat_run *runs[2];
    for (size_t i = 0; i < 2; i++)
        LEAT_TRY(leat_pool_submit(leat_task_pool(task), "fib", by_runs, &parts[i], NULL, &runs[i],
                                  NULL));
    for (size_t i = 0; i < 2; i++)
        LEAT_TRY(finish(runs[i]));
    self->result = parts[0].result + parts[1].result;
    return LEAT_OK;
}

static void fib_15_is_610_on_any_number_of_workers(void **state) {
    (void)state;
    static const size_t worker_counts[] = {1, 2, 7};
    for (size_t i = 0; i < 2 * LEAT_COUNT_OF(worker_counts); i++) {
        fibonacci job = {15, 0};
        assert_ok(run_alone(worker_counts[i / 2], i % 2 ? by_runs : by_children, &job,
                            (leat_run_options){0}));
        assert_int_equal(job.result, 610);
    }
}

enum {
    BROOD = 20000
};

static size_t count_records(leat_pool *pool) {
    size_t count = 0;
    for (int kind = 0; kind < LEAT_RECORD_KIND_COUNT; kind++)
        count += leat_spares_count(&pool->spares[kind]);
    return count;
}

static leat_status spawn_brood(leat_task *task, void *context) {
    for (size_t i = 0; i < BROOD; i++)
        leat_task_spawn(task, NULL, count_call, context);
    return LEAT_OK;
}

static void children_end_before_their_task_and_take_bounded_memory(void **state) {
    (void)state;
    atomic_size_t call_count = 0;
    leat_pool *pool = make_pool(1);
    leat_taskgraph *graph = make_flat_graph(1, spawn_brood, NULL);
    assert_ok(run_with(graph, pool, &call_count));
    assert_int_equal(call_count, BROOD);
    assert_in_range(count_records(pool), 1, 2 * LEAT_DEQUE_CAPACITY);
    leat_taskgraph_destroy(graph);
    leat_pool_destroy(pool);
}

/* The context is the last child's function, which one worker runs first. */
static leat_status spawn_good_and_bad(leat_task *task, void *context) {
    for (int i = 0; i < 3; i++)
        leat_task_spawn(task, "good", count_call, NULL);
    leat_task_spawn(task, "bad", *(leat_task_fn **)context, NULL);
    return leat_task_await_children(task) == LEAT_OK ? LEAT_FAILED : LEAT_OK;
}

static void a_childs_failure_is_its_tasks(void **state) {
    (void)state;
    atomic_size_t call_count = 0;
    leat_run_options options = {.argument = &call_count};
    leat_task_fn *last = be_bad;
    assert_fails(run_alone(1, spawn_good_and_bad, &last, options), LEAT_MALFORMED,
                 "task \"bad\": no good");
    assert_int_equal(call_count, 0);

    options.keep_going = true;
    assert_fails(run_alone(1, spawn_good_and_bad, &last, options), LEAT_MALFORMED, "task \"bad\"");
    assert_int_equal(call_count, 3);

    last = NULL;
    assert_fails(run_alone(1, spawn_good_and_bad, &last, options), LEAT_INVALID_ARGUMENT,
                 "task \"each\": a child's function is NULL");
}

static leat_status spawn_bad_and_go_on(leat_task *task, void *context) {
    leat_task_spawn(task, "bad", be_bad, context);
    return go_on_until_told(task, context);
}

static void a_childs_failure_halts_the_run_before_it_is_awaited(void **state) {
    (void)state;
    assert_fails(run_alone(2, spawn_bad_and_go_on, NULL, (leat_run_options){0}), LEAT_MALFORMED,
                 "task \"bad\": no good");
}

/* Large frames, so that few of them are far more than one stack holds. */
static leat_status descend(leat_task *task, void *levels_left) {
    volatile char frame[32 << 10];
    frame[0] = 0;
    if (--*(size_t *)levels_left > 0)
        leat_task_spawn(task, NULL, descend, levels_left);
    return leat_task_await_children(task) + frame[0];
}

static void a_recursion_deeper_than_a_stack_goes_on_in_other_threads(void **state) {
    (void)state;
    size_t levels_left = 1500;
    leat_pool *pool = make_pool(1);
    leat_taskgraph *graph = make_flat_graph(1, descend, &levels_left);
    assert_ok(run_with(graph, pool, NULL));
    assert_int_equal(levels_left, 0);
    leat_taskgraph_destroy(graph);
    leat_pool_destroy(pool);
}

static leat_status spawn_two_that_meet(leat_task *task, void *place) {
    ((meeting *)place)->arrived_count++;
    leat_task_spawn(task, "grandchild", meet, place);
    leat_task_spawn(task, "grandchild", meet, place);
    return leat_task_await_children(task);
}

/* Returns only once the other worker has taken the child. */
static leat_status be_grandparent(leat_task *task, void *place) {
    leat_task_spawn(task, "child", spawn_two_that_meet, place);
    await_count(&((meeting *)place)->arrived_count, 1);
    return leat_task_await_children(task);
}

static void a_waiting_task_helps_with_its_grandchildren(void **state) {
    (void)state;
    meeting place = {.expected_count = 3};
    leat_pool *pool = make_pool(2);
    leat_taskgraph *graph = make_flat_graph(1, be_grandparent, &place);
    assert_ok(run_with(graph, pool, NULL));
    assert_int_equal(started_thread_count(pool), 1);
    leat_taskgraph_destroy(graph);
    leat_pool_destroy(pool);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fib_15_is_610_on_any_number_of_workers),
        cmocka_unit_test(children_end_before_their_task_and_take_bounded_memory),
        cmocka_unit_test(a_childs_failure_is_its_tasks),
        cmocka_unit_test(a_childs_failure_halts_the_run_before_it_is_awaited),
        cmocka_unit_test(a_recursion_deeper_than_a_stack_goes_on_in_other_threads),
        cmocka_unit_test(a_waiting_task_helps_with_its_grandchildren),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
