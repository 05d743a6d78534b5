/* Runs that are started from inside a task. */
#include "base/error.h"
#include "tests/sched/fixtures.h"

#include <string.h>

enum {
    SCRATCH_BYTES = 256
};

/* Runs `graph`, and fails if the task's worker or scratch is not what it was. */
static leat_status run_nested(leat_task *task, const leat_taskgraph *graph, leat_pool *pool,
                              void *argument) {
    uintptr_t *scratch = leat_task_scratch(task, SCRATCH_BYTES);
    size_t worker = leat_task_worker(task);
    if (!scratch)
        return LEAT_OUT_OF_MEMORY;
    *scratch = (uintptr_t)task;

    leat_status status = run_with(graph, pool, argument);
    if (status != LEAT_OK)
        return leat_task_fail(task, status, "%s", test_error.message);

    uintptr_t *more = leat_task_scratch(task, SCRATCH_BYTES);
    if (!more)
        return LEAT_OUT_OF_MEMORY;
    memset(more, 0, SCRATCH_BYTES);
    return *scratch == (uintptr_t)task && worker == leat_task_worker(task) ? LEAT_OK : LEAT_FAILED;
}

/* ---- Fibonacci: a graph of two tasks, each of which runs that graph ---- */

typedef struct fibonacci {
    leat_taskgraph *graph;
    leat_pool *pools[2]; /* for even and odd numbers */
    int number, terms[2];
} fibonacci;

static leat_status find_term(leat_task *task, void *context) {
    fibonacci *whole = leat_task_argument(task);
    int side = *(const int *)context;
    fibonacci part = {
        whole->graph, {whole->pools[0], whole->pools[1]}, whole->number - 1 - side, {0}};
    if (part.number < 2) {
        whole->terms[side] = part.number;
        return LEAT_OK;
    }

    LEAT_TRY(run_nested(task, part.graph, part.pools[part.number % 2], &part));
    whole->terms[side] = part.terms[0] + part.terms[1];
    return LEAT_OK;
}

static leat_status check_fibonacci(void *context, size_t index) {
    fibonacci whole = *(fibonacci *)context;
    LEAT_TRY(run_with(whole.graph, whole.pools[index % 2], &whole));
    return whole.terms[0] + whole.terms[1] == 610 ? LEAT_OK : LEAT_FAILED;
}

static void assert_fibonacci(leat_pool *even, leat_pool *odd) {
    static int sides[] = {0, 1};
    fibonacci whole = {make_graph(), {even, odd}, 15, {0}};
    leat_taskgraph_add(whole.graph, "left", find_term, &sides[0]);
    leat_taskgraph_add(whole.graph, "right", find_term, &sides[1]);
    assert_ok(leat_taskgraph_seal(whole.graph, &test_error));

    call_from_threads(1, check_fibonacci, &whole);
    call_from_threads(6, check_fibonacci, &whole);
    leat_taskgraph_destroy(whole.graph);
}

static void a_graph_can_run_itself(void **state) {
    (void)state;
    for (size_t threads = 1; threads <= 8; threads *= 2) {
        leat_pool *pool = make_pool(threads);
        assert_fibonacci(pool, pool);
        leat_pool_destroy(pool);
    }
}

static void two_pools_can_call_each_other(void **state) {
    (void)state;
    for (size_t threads = 1; threads <= 3; threads++) {
        leat_pool *even = make_pool(threads);
        leat_pool *odd = make_pool(threads / 2 + 1);
        assert_fibonacci(even, odd);
        leat_pool_destroy(odd);
        leat_pool_destroy(even);
    }
}

/* ---- A task whose nested run is held up until another caller has had a seat ---- */

typedef struct loan {
    leat_pool *pool;
    leat_taskgraph *outer, *inner, *borrowing, *empty;
    meeting place;
    pthread_t lender;
    atomic_size_t borrowed_count;
} loan;

static leat_status lend(leat_task *task, void *context) {
    loan *shared = context;
    shared->lender = pthread_self();
    return run_nested(task, shared->inner, shared->pool, NULL);
}

static leat_status hold_up(leat_task *task, void *context) {
    loan *shared = context;
    LEAT_TRY(meet(task, &shared->place));
    bool is_lender = pthread_equal(pthread_self(), shared->lender);
    return is_lender || await_count(&shared->borrowed_count, 1) ? LEAT_OK : LEAT_FAILED;
}

static leat_status borrow(leat_task *task, void *context) {
    loan *shared = context;
    LEAT_TRY(run_nested(task, shared->empty, shared->pool, NULL));
    shared->borrowed_count++;
    return LEAT_OK;
}

static leat_status lend_or_borrow(void *context, size_t index) {
    loan *shared = context;
    if (index == 1 && !await_count(&shared->place.arrived_count, 2))
        return LEAT_FAILED;
    return run_with(index == 0 ? shared->outer : shared->borrowing, shared->pool, NULL);
}

static void a_waiting_task_lends_its_seat_but_not_its_scratch(void **state) {
    (void)state;
    loan shared = {.pool = make_pool(2), .place.expected_count = 2};
    shared.outer = make_flat_graph(1, lend, &shared);
    shared.inner = make_flat_graph(2, hold_up, &shared);
    shared.borrowing = make_flat_graph(1, borrow, &shared);
    shared.empty = make_flat_graph(0, NULL, NULL);

    for (int round = 0; round < 20; round++) {
        shared.place.arrived_count = 0;
        shared.borrowed_count = 0;
        call_from_threads(2, lend_or_borrow, &shared);
        assert_int_equal(shared.borrowed_count, 1);
    }
    leat_taskgraph_destroy(shared.empty);
    leat_taskgraph_destroy(shared.borrowing);
    leat_taskgraph_destroy(shared.inner);
    leat_taskgraph_destroy(shared.outer);
    leat_pool_destroy(shared.pool);
}

/* ---- Waiting tasks, which would deadlock on picking up a sibling if they held a mutex ---- */

typedef struct siblings {
    leat_pool *pool;
    leat_taskgraph *inner;
} siblings;

static leat_status nap(leat_task *task, void *context) {
    (void)task, (void)context;
    sleep_us(100);
    return LEAT_OK;
}

static leat_status wait_without_reentry(leat_task *task, void *context) {
    static _Thread_local bool is_inside;
    const siblings *shared = context;
    if (is_inside)
        return leat_task_fail(task, LEAT_FAILED, "picked up by a waiting sibling");

    is_inside = true;
    leat_status status = run_nested(task, shared->inner, shared->pool, NULL);
    is_inside = false;
    return status;
}

static void a_waiting_task_takes_no_unrelated_work(void **state) {
    (void)state;
    siblings shared = {make_pool(4), make_flat_graph(3, nap, NULL)};
    leat_taskgraph *outer = make_flat_graph(6, wait_without_reentry, &shared);
    for (int round = 0; round < 50; round++)
        assert_ok(run_with(outer, shared.pool, NULL));
    leat_taskgraph_destroy(outer);
    leat_taskgraph_destroy(shared.inner);
    leat_pool_destroy(shared.pool);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_graph_can_run_itself),
        cmocka_unit_test(two_pools_can_call_each_other),
        cmocka_unit_test(a_waiting_task_lends_its_seat_but_not_its_scratch),
        cmocka_unit_test(a_waiting_task_takes_no_unrelated_work),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
