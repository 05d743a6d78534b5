#include "tests/sched/fixtures.h"

#include "base/clock.h"
#include "sched/pool_state.h"

#include <unistd.h>

enum {
    PATIENCE_SECONDS = 60,
    POLL_US = 50,
    MOST_CALLERS = 32
};

leat_pool *make_pool(size_t threads) {
    leat_pool_options options = {.size = sizeof options, .threads = threads};
    leat_pool *pool;
    assert_ok(leat_pool_create(&options, &pool, &test_error));
    return pool;
}

leat_taskgraph *make_graph(void) {
    leat_taskgraph *graph;
    assert_ok(leat_taskgraph_create(&graph, &test_error));
    return graph;
}

leat_taskgraph *make_flat_graph(size_t count, leat_task_fn *function, void *context) {
    leat_taskgraph *graph = make_graph();
    for (size_t i = 0; i < count; i++)
        leat_taskgraph_add(graph, "each", function, context);
    assert_ok(leat_taskgraph_seal(graph, &test_error));
    return graph;
}

leat_taskgraph *make_range_graph(leat_count_fn *count, leat_range_fn *function, void *context) {
    leat_taskgraph *graph = make_graph();
    leat_taskgraph_add_range(graph, "range", count, function, context);
    assert_ok(leat_taskgraph_seal(graph, &test_error));
    return graph;
}

leat_status run_with(const leat_taskgraph *graph, leat_pool *pool, void *argument) {
    leat_run_options options = {.size = sizeof options, .argument = argument};
    return leat_taskgraph_run(graph, pool, &options, &test_error);
}

leat_status do_nothing(leat_task *task, void *context) {
    (void)task, (void)context;
    return LEAT_OK;
}

leat_status count_call(leat_task *task, void *context) {
    (void)context;
    atomic_fetch_add_explicit((atomic_size_t *)leat_task_argument(task), 1, memory_order_relaxed);
    return LEAT_OK;
}

void sleep_us(size_t microseconds) {
    usleep((useconds_t)microseconds);
}

bool await_count(atomic_size_t *count, size_t goal) {
    uint64_t deadline_ns = leat_now_ns() + (uint64_t)PATIENCE_SECONDS * LEAT_NS_PER_SECOND;
    while (*count < goal) {
        if (leat_now_ns() > deadline_ns)
            return false;
        sleep_us(POLL_US);
    }
    return true;
}

leat_status meet(leat_task *task, void *meeting_context) {
    meeting *place = meeting_context;
    place->arrived_count++;
    if (!await_count(&place->arrived_count, place->expected_count))
        return leat_task_fail(task, LEAT_FAILED, "only %zu of %zu came",
                              (size_t)place->arrived_count, place->expected_count);

    sleep_us(LEAT_TINY_RUN_NS / 1000); /* so that the next run gets help too */
    return LEAT_OK;
}

typedef struct caller {
    pthread_t thread;
    caller_fn *function;
    void *context;
    size_t index;
    leat_status status;
    leat_error error;
} caller;

static void *call(void *argument) {
    caller *self = argument;
    self->status = self->function(self->context, self->index);
    self->error = test_error;
    return NULL;
}

void call_from_threads(size_t count, caller_fn *function, void *context) {
    caller callers[MOST_CALLERS];
    assert_true(count <= MOST_CALLERS);
    for (size_t i = 0; i < count; i++) {
        callers[i] = (caller){.function = function, .context = context, .index = i};
        assert_int_equal(pthread_create(&callers[i].thread, NULL, call, &callers[i]), 0);
    }

    for (size_t i = 0; i < count; i++)
        pthread_join(callers[i].thread, NULL);
    for (size_t i = 0; i < count; i++) {
        test_error = callers[i].error;
        assert_ok(callers[i].status);
    }
}

size_t started_thread_count(leat_pool *pool) {
    size_t count = 0;
    leat_lock_acquire(&pool->seating.lock);
    for (size_t i = 0; i < pool->seat_count; i++)
        count += pool->seats[i].thread_count;
    leat_lock_release(&pool->seating.lock);
    return count;
}

void await_rest(leat_pool *pool) {
    assert_true(await_count(&pool->seating.vacant_count, pool->seat_count));
}
