/* Seeded random graphs, against a checker that knows only the edges that it asked for. Its records
 * are plain memory, so ThreadSanitizer also checks that each edge orders what the tasks write. */
#include "tests/sched/fixtures.h"

enum {
    MOST_TASKS = 120,
    MOST_PREDECESSORS = 4,
    MOST_TILES = 40,
    MOST_WORKERS = 64,
    LONGEST_DELAY_US = 200,
    GRAPH_DEPTH = 3
};

typedef struct node {
    struct dag *dag;
    size_t index;
    size_t predecessors[MOST_PREDECESSORS];
    size_t predecessor_count;
    size_t tile_count; /* a plain task has 1 */
    size_t delay_us;
    bool runs_inner;
} node;

typedef struct dag {
    node nodes[MOST_TASKS];
    size_t node_count;
    leat_taskgraph *graph;
    struct dag *inner; /* that some of the tasks run, or NULL */
    leat_pool *pool;
    atomic_bool *is_worker_busy;
} dag;

/* What happened in one run. */
typedef struct record {
    unsigned char starts[MOST_TASKS];
    unsigned char tile_calls[MOST_TASKS][MOST_TILES];
    size_t failing; /* the task that is to fail, or SIZE_MAX */
    atomic_size_t fault_count;
} record;

static leat_status run_and_check(const dag *subject, size_t failing);

static bool has_finished(const record *seen, const node *subject) {
    for (size_t tile = 0; tile < subject->tile_count; tile++)
        if (seen->tile_calls[subject->index][tile] != 1)
            return false;
    return seen->starts[subject->index] == 1;
}

static leat_status start(leat_task *task, void *context, size_t *tile_count) {
    const node *self = context;
    record *seen = leat_task_argument(task);
    for (size_t i = 0; i < self->predecessor_count; i++) {
        size_t before = self->predecessors[i];
        seen->fault_count += before == seen->failing;
        if (!has_finished(seen, &self->dag->nodes[before]))
            seen->fault_count++;
    }

    seen->starts[self->index]++;
    *tile_count = self->tile_count;
    return self->index == seen->failing ? LEAT_IO_ERROR : LEAT_OK;
}

static leat_status compute(leat_task *task, void *context, size_t begin, size_t end) {
    const node *self = context;
    record *seen = leat_task_argument(task);
    atomic_bool *is_busy = &self->dag->is_worker_busy[leat_task_worker(task)];

    bool is_shared = atomic_exchange_explicit(is_busy, true, memory_order_relaxed);
    if (self->delay_us > 0 && begin == 0)
        sleep_us(self->delay_us);
    for (size_t tile = begin; tile < end; tile++)
        seen->tile_calls[self->index][tile]++;
    atomic_store_explicit(is_busy, false, memory_order_relaxed);

    if (is_shared || begin >= end || end > self->tile_count)
        seen->fault_count++;
    if (self->runs_inner && begin == 0 && run_and_check(self->dag->inner, SIZE_MAX) != LEAT_OK)
        seen->fault_count++;
    return LEAT_OK;
}

static leat_status do_plain(leat_task *task, void *context) {
    size_t tile_count;
    leat_status status = start(task, context, &tile_count);
    return status == LEAT_OK ? compute(task, context, 0, tile_count) : status;
}

static leat_status run_and_check(const dag *subject, size_t failing) {
    record seen = {.failing = failing};
    leat_status status = run_with(subject->graph, subject->pool, &seen);

    bool should_fail = failing < subject->node_count;
    bool is_right = seen.fault_count == 0 && status == (should_fail ? LEAT_IO_ERROR : LEAT_OK);
    for (size_t i = 0; i < subject->node_count; i++)
        is_right &= should_fail ? seen.starts[i] <= 1 : has_finished(&seen, &subject->nodes[i]);
    return is_right ? LEAT_OK : leat_error_set(&test_error, LEAT_FAILED, "a run went wrong");
}

static leat_task_id add_node(dag *made, size_t index, uint64_t *seed) {
    node *added = &made->nodes[index];
    *added = (node){.dag = made, .index = index, .tile_count = 1};
    if (test_random_below(seed, 24) == 0)
        added->delay_us = test_random_below(seed, LONGEST_DELAY_US);
    added->runs_inner = made->inner && test_random_below(seed, 8) == 0;

    if (test_random_below(seed, 3) > 0)
        return leat_taskgraph_add(made->graph, NULL, do_plain, added);
    added->tile_count = test_random_below(seed, test_random_below(seed, MOST_TILES) + 1);
    return leat_taskgraph_add_range(made->graph, NULL, start, compute, added);
}

static dag *make_dag(leat_pool *pool, size_t most_tasks, size_t depth, uint64_t *seed) {
    static atomic_bool is_worker_busy[MOST_WORKERS];
    dag *made = test_calloc(1, sizeof *made);
    made->node_count = test_random_below(seed, most_tasks) + 1;
    made->graph = make_graph();
    made->inner = depth > 1 ? make_dag(pool, most_tasks / 2, depth - 1, seed) : NULL;
    made->pool = pool;
    made->is_worker_busy = is_worker_busy;

    /* Added last to first, so that the builder's numbers are no valid order. */
    leat_task_id ids[MOST_TASKS];
    for (size_t i = made->node_count; i-- > 0;)
        ids[i] = add_node(made, i, seed);

    size_t reach = test_random_below(seed, made->node_count) + 1;
    for (size_t i = 1; i < made->node_count; i++) {
        node *after = &made->nodes[i];
        after->predecessor_count = test_random_below(seed, MOST_PREDECESSORS + 1);
        for (size_t k = 0; k < after->predecessor_count; k++) {
            after->predecessors[k] = i - 1 - test_random_below(seed, leat_min_size(i, reach));
            leat_taskgraph_precede(made->graph, ids[after->predecessors[k]], ids[i]);
        }
    }
    assert_ok(leat_taskgraph_seal(made->graph, &test_error));
    return made;
}

static void destroy_dag(dag *subject) {
    if (!subject)
        return;
    destroy_dag(subject->inner);
    leat_taskgraph_destroy(subject->graph);
    test_free(subject);
}

/* Every third run has a task that fails, so the others also show that a failure leaves no trace. */
static leat_status run_several_times(void *context, size_t caller) {
    const dag *subject = context;
    uint64_t seed = caller + subject->node_count;
    leat_status status = LEAT_OK;
    for (int i = 0; i < 8 && status == LEAT_OK; i++)
        status = run_and_check(subject, i % 3 == 1 ? test_random_below(&seed, subject->node_count)
                                                   : SIZE_MAX);
    return status;
}

static void check_random_graphs(size_t graph_count, size_t most_tasks, size_t depth,
                                size_t caller_count) {
    static const size_t worker_counts[] = {1, 2, 3, 7, MOST_WORKERS};
    uint64_t seed = graph_count * depth + caller_count;

    for (size_t i = 0; i < LEAT_COUNT_OF(worker_counts); i++) {
        leat_pool *pool = make_pool(worker_counts[i]);
        for (size_t k = 0; k < graph_count; k++) {
            dag *subject = make_dag(pool, most_tasks, depth, &seed);
            call_from_threads(caller_count, run_several_times, subject);
            destroy_dag(subject);
        }
        leat_pool_destroy(pool);
    }
}

static void tasks_run_once_and_in_order(void **state) {
    (void)state;
    check_random_graphs(16, MOST_TASKS, 1, 1);
}

static void so_they_do_in_tiny_graphs(void **state) {
    (void)state;
    check_random_graphs(60, 6, 1, 1);
}

static void so_they_do_for_many_callers(void **state) {
    (void)state;
    check_random_graphs(4, MOST_TASKS, 1, 9);
}

static void so_they_do_in_nested_runs(void **state) {
    (void)state;
    check_random_graphs(4, 48, GRAPH_DEPTH, 3);
}

static void a_graph_may_be_wider_than_a_deque(void **state) {
    (void)state;
    enum {
        WIDTH = 20000
    };
    leat_taskgraph *graph = make_graph();
    leat_task_id source = leat_taskgraph_add(graph, "source", count_call, NULL);
    leat_task_id sink = leat_taskgraph_add(graph, "sink", count_call, NULL);
    for (size_t i = 0; i < WIDTH; i++) {
        leat_task_id middle = leat_taskgraph_add(graph, NULL, count_call, NULL);
        leat_taskgraph_precede(graph, source, middle);
        leat_taskgraph_precede(graph, middle, sink);
    }
    assert_ok(leat_taskgraph_seal(graph, &test_error));

    leat_pool *pool = make_pool(4);
    for (int i = 0; i < 3; i++) {
        atomic_size_t call_count = 0;
        assert_ok(run_with(graph, pool, &call_count));
        assert_int_equal(call_count, WIDTH + 2);
    }
    leat_pool_destroy(pool);
    leat_taskgraph_destroy(graph);
}

static leat_status note_worker(leat_task *task, void *context) {
    *(size_t *)context = leat_task_worker(task);
    return LEAT_OK;
}

static void a_chain_stays_on_one_worker(void **state) {
    (void)state;
    size_t workers[100];
    leat_taskgraph *graph = make_graph();
    for (leat_task_id i = 0; i < LEAT_COUNT_OF(workers); i++) {
        leat_taskgraph_add(graph, NULL, note_worker, &workers[i]);
        if (i > 0)
            leat_taskgraph_precede(graph, i - 1, i);
    }
    assert_ok(leat_taskgraph_seal(graph, &test_error));

    leat_pool *pool = make_pool(4);
    assert_ok(run_with(graph, pool, NULL));
    for (size_t i = 0; i < LEAT_COUNT_OF(workers); i++)
        assert_int_equal(workers[i], workers[0]);
    assert_int_equal(started_thread_count(pool), 0);
    leat_pool_destroy(pool);
    leat_taskgraph_destroy(graph);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tasks_run_once_and_in_order),
        cmocka_unit_test(so_they_do_in_tiny_graphs),
        cmocka_unit_test(so_they_do_for_many_callers),
        cmocka_unit_test(so_they_do_in_nested_runs),
        cmocka_unit_test(a_graph_may_be_wider_than_a_deque),
        cmocka_unit_test(a_chain_stays_on_one_worker),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
