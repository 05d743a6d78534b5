/* Seeded random graphs, against a checker that knows only the edges that it asked for. Its records
 * are plain memory, so ThreadSanitizer also checks that each edge orders what the tasks write. */
#include "tests/sched/fixtures.h"

#include <stdlib.h>

enum {
    MOST_TASKS = 120,
    MOST_PREDECESSORS = 4,
    MOST_TILES = 40,
    MOST_WORKERS = 64,
    LONGEST_DELAY_US = 200,
    GRAPH_DEPTH = 3,
    NODE_COUNT = 4
};

typedef enum node_kind {
    PLAIN,
    RANGE,
    ASYNC,       /* another pool does the work, and finishes it */
    INNER_GRAPH, /* of one plain task */
    PARENT,      /* of a child for each tile */
    KIND_COUNT
} node_kind;

typedef struct node {
    struct dag *dag;
    size_t index;
    size_t predecessors[MOST_PREDECESSORS];
    size_t predecessor_count;
    size_t tile_count;
    size_t delay_us;
    bool runs_inner;
    leat_taskgraph *wrapper; /* of an INNER_GRAPH */
} node;

typedef struct dag {
    node nodes[MOST_TASKS];
    size_t node_count;
    leat_taskgraph *graph;
    struct dag *inner; /* that some of the tasks run, or NULL */
    leat_pool *pool, *device;
    atomic_bool *is_worker_busy;
} dag;

/* One run: what is to befall it, and what happened. */
typedef struct record {
    size_t failing, cancelling; /* tasks, or SIZE_MAX */
    bool keeps_going, is_started, is_cancelled_by_caller;
    leat_cancel_token *token;

    unsigned char starts[MOST_TASKS];
    unsigned char tile_calls[MOST_TASKS][MOST_TILES];
    atomic_size_t fault_count;
    size_t end_count;
} record;

static bool run_and_check(const dag *subject, record *seen, leat_run_options options,
                          const leat_task *caller);

/* ---- The tasks ---- */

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
        seen->fault_count += before == seen->failing || before == seen->cancelling;
        seen->fault_count += !has_finished(seen, &self->dag->nodes[before]);
    }

    seen->starts[self->index]++;
    *tile_count = self->tile_count;
    if (self->index == seen->cancelling)
        leat_cancel_token_cancel(seen->token);
    return self->index == seen->failing ? LEAT_IO_ERROR : LEAT_OK;
}

static void mark_tiles(const node *self, record *seen, size_t begin, size_t end) {
    if (self->delay_us > 0 && begin == 0)
        sleep_us(self->delay_us);
    for (size_t tile = begin; tile < end; tile++)
        seen->tile_calls[self->index][tile]++;
}

static leat_status compute(leat_task *task, void *context, size_t begin, size_t end) {
    const node *self = context;
    record *seen = leat_task_argument(task);
    atomic_bool *is_busy = &self->dag->is_worker_busy[leat_task_worker(task)];

    bool is_shared = atomic_exchange_explicit(is_busy, true, memory_order_relaxed);
    mark_tiles(self, seen, begin, end);
    atomic_store_explicit(is_busy, false, memory_order_relaxed);
    seen->fault_count += is_shared || begin >= end || end > self->tile_count;

    if (self->runs_inner && begin == 0) {
        record inner = {SIZE_MAX, SIZE_MAX, .is_started = self->index % 2};
        seen->fault_count += !run_and_check(self->dag->inner, &inner, (leat_run_options){0}, task);
    }
    return LEAT_OK;
}

static leat_status do_plain(leat_task *task, void *context) {
    size_t tile_count;
    LEAT_TRY(start(task, context, &tile_count));
    return compute(task, context, 0, tile_count);
}

typedef struct errand {
    node *subject;
    size_t tile;
    leat_completion *completion;
} errand;

static leat_status do_child(leat_task *task, void *context) {
    const errand *job = context;
    return compute(task, job->subject, job->tile, job->tile + 1);
}

static leat_status do_parent(leat_task *task, void *context) {
    size_t tile_count;
    errand jobs[MOST_TILES];
    LEAT_TRY(start(task, context, &tile_count));
    for (size_t tile = 0; tile < tile_count; tile++) {
        jobs[tile] = (errand){context, tile, NULL};
        leat_task_spawn(task, NULL, do_child, &jobs[tile]);
    }
    return leat_task_await_children(task);
}

static leat_status do_on_device(leat_task *task, void *context) {
    errand job = *(errand *)context;
    free(context);
    mark_tiles(job.subject, leat_task_argument(task), 0, job.subject->tile_count);
    leat_completion_finish(job.completion, LEAT_OK, NULL);
    return LEAT_OK;
}

static leat_status do_async(leat_task *task, void *context, leat_completion *completion) {
    size_t tile_count;
    LEAT_TRY(start(task, context, &tile_count));
    errand *job = malloc(sizeof *job);
    if (!job)
        return LEAT_OUT_OF_MEMORY;

    *job = (errand){context, 0, completion};
    leat_run_options options = {.size = sizeof options, .argument = leat_task_argument(task)};
    return leat_pool_submit(job->subject->dag->device, NULL, do_on_device, job, &options, NULL,
                            NULL);
}

/* ---- The checker ---- */

static void count_end(void *context, leat_status status, const char *message) {
    record *seen = context;
    seen->end_count++;
    seen->fault_count += (status == LEAT_OK) != (message == NULL);
}

static leat_status run_as_planned(const dag *subject, record *seen, leat_run_options *options) {
    if (!seen->is_started)
        return leat_taskgraph_run(subject->graph, subject->pool, options, NULL);

    leat_run *run;
    LEAT_TRY(leat_taskgraph_start(subject->graph, subject->pool, options, &run, NULL));
    if (seen->is_cancelled_by_caller) {
        leat_run_wait_for(run, (double)subject->node_count * 1e-6, NULL);
        seen->is_cancelled_by_caller = leat_run_cancel(run);
    }
    return finish(run);
}

/* Exactly the tasks that do not depend on the failing one have run. */
static bool is_complete(const dag *subject, const record *seen) {
    bool is_spoilt[MOST_TASKS];
    for (size_t i = 0; i < subject->node_count; i++) {
        const node *each = &subject->nodes[i];
        is_spoilt[i] = i == seen->failing;
        for (size_t k = 0; k < each->predecessor_count; k++)
            is_spoilt[i] |= is_spoilt[each->predecessors[k]];
        if (is_spoilt[i] ? seen->starts[i] != (i == seen->failing) : !has_finished(seen, each))
            return false;
    }
    return true;
}

/* `caller` is the task that makes this run, or NULL. */
static bool run_and_check(const dag *subject, record *seen, leat_run_options options,
                          const leat_task *caller) {
    options.size = sizeof options;
    options.argument = options.on_end_context = seen;
    options.on_end = count_end;
    options.keep_going = seen->keeps_going;
    options.cancel_token = seen->token;
    leat_status status = run_as_planned(subject, seen, &options);

    bool has_failed = seen->failing != SIZE_MAX && seen->starts[seen->failing];
    bool is_cancelled = seen->is_cancelled_by_caller ||
                        (seen->token && leat_cancel_token_is_cancelled(seen->token));
    bool may_be_cut = is_cancelled || (caller && leat_task_should_stop(caller));
    bool is_right = seen->fault_count == 0 && seen->end_count == 1;

    is_right &= (status == LEAT_OK && !has_failed && !is_cancelled) ||
                (status == LEAT_IO_ERROR && has_failed) || (status == LEAT_CANCELLED && may_be_cut);
    for (size_t i = 0; i < subject->node_count; i++)
        is_right &= seen->starts[i] <= 1;
    if (status == LEAT_OK || (seen->keeps_going && !may_be_cut))
        is_right &= is_complete(subject, seen);
    return is_right;
}

/* ---- Random graphs ---- */

static bool one_in(uint64_t *seed, size_t count) {
    return test_random_below(seed, count) == 0;
}

static leat_priority random_priority(uint64_t *seed) {
    return (leat_priority)((int)test_random_below(seed, 3) - 1);
}

static leat_task_id add_node(dag *made, size_t index, size_t kind_count, uint64_t *seed) {
    node *added = &made->nodes[index];
    *added = (node){.dag = made, .index = index, .tile_count = 1};
    added->delay_us = one_in(seed, 24) ? test_random_below(seed, LONGEST_DELAY_US) : 0;
    added->runs_inner = made->inner && one_in(seed, 8);

    node_kind kind = one_in(seed, 2) ? PLAIN : (node_kind)test_random_below(seed, kind_count);
    if (kind == RANGE || kind == PARENT)
        added->tile_count = test_random_below(seed, test_random_below(seed, MOST_TILES) + 1);

    switch (kind) {
    case RANGE:
        return leat_taskgraph_add_range(made->graph, NULL, start, compute, added);
    case ASYNC:
        return leat_taskgraph_add_async(made->graph, NULL, do_async, added);
    case INNER_GRAPH:
        added->wrapper = make_flat_graph(1, do_plain, added);
        return leat_taskgraph_add_graph(made->graph, NULL, added->wrapper);
    default:
        return leat_taskgraph_add(made->graph, NULL, kind == PLAIN ? do_plain : do_parent, added);
    }
}

static void add_edges(dag *made, const leat_task_id *ids, uint64_t *seed) {
    size_t reach = test_random_below(seed, made->node_count) + 1;
    for (size_t i = 1; i < made->node_count; i++) {
        node *after = &made->nodes[i];
        after->predecessor_count = test_random_below(seed, MOST_PREDECESSORS + 1);
        for (size_t k = 0; k < after->predecessor_count; k++) {
            after->predecessors[k] = i - 1 - test_random_below(seed, leat_min_size(i, reach));
            leat_taskgraph_precede(made->graph, ids[after->predecessors[k]], ids[i]);
        }
    }
}

/* Half the graphs have only what can run in order on one worker, which takes another path. */
static dag *make_dag(leat_pool *pool, leat_pool *device, size_t most_tasks, size_t depth,
                     uint64_t *seed) {
    static atomic_bool is_worker_busy[MOST_WORKERS];
    dag *made = test_calloc(1, sizeof *made);
    made->node_count = test_random_below(seed, most_tasks) + 1;
    made->graph = make_graph();
    made->inner = depth > 1 ? make_dag(pool, device, most_tasks / 2, depth - 1, seed) : NULL;
    made->pool = pool;
    made->device = device;
    made->is_worker_busy = is_worker_busy;

    /* Added last to first, so that the builder's numbers are no valid order. */
    bool is_simple = one_in(seed, 2);
    leat_task_id ids[MOST_TASKS];
    for (size_t i = made->node_count; i-- > 0;) {
        ids[i] = add_node(made, i, is_simple ? ASYNC : KIND_COUNT, seed);
        if (!is_simple && one_in(seed, 8))
            leat_taskgraph_set_priority(made->graph, ids[i], random_priority(seed));
        if (!is_simple && one_in(seed, 8))
            leat_taskgraph_set_numa_node(made->graph, ids[i],
                                         test_random_below(seed, NODE_COUNT + 1));
    }
    add_edges(made, ids, seed);
    assert_ok(leat_taskgraph_seal(made->graph, &test_error));
    return made;
}

static void destroy_dag(dag *subject) {
    if (!subject)
        return;
    destroy_dag(subject->inner);
    leat_taskgraph_destroy(subject->graph);
    for (size_t i = 0; i < subject->node_count; i++)
        leat_taskgraph_destroy(subject->nodes[i].wrapper);
    test_free(subject);
}

/* Good runs follow bad ones, and so show that those leave no trace. */
static leat_status run_several_times(void *context, size_t caller) {
    const dag *subject = context;
    uint64_t seed = caller * MOST_TASKS + subject->node_count;
    for (int i = 0; i < 12; i++) {
        record seen = {SIZE_MAX, SIZE_MAX, .keeps_going = one_in(&seed, 2)};
        seen.is_started = one_in(&seed, 3);
        seen.is_cancelled_by_caller = seen.is_started && one_in(&seed, 3);
        if (one_in(&seed, 3))
            seen.failing = test_random_below(&seed, subject->node_count);
        if (one_in(&seed, 5)) {
            seen.cancelling = test_random_below(&seed, subject->node_count);
            LEAT_TRY(leat_cancel_token_create(&seen.token, &test_error));
        }

        leat_run_options options = {.priority = random_priority(&seed),
                                    .has_numa_node = one_in(&seed, 8),
                                    .max_tiles_per_call = test_random_below(&seed, 3)};
        bool is_right = run_and_check(subject, &seen, options, NULL);
        leat_cancel_token_destroy(seen.token);
        if (!is_right)
            return LEAT_FAIL(&test_error, LEAT_FAILED, "run %d of caller %zu went wrong", i,
                             caller);
    }
    return LEAT_OK;
}

/* LEAT_TEST_SEED gives other graphs. */
static void check_random_graphs(size_t graph_count, size_t most_tasks, size_t depth,
                                size_t caller_count) {
    static const char *const machines[] = {"pu:1", "pu:2", "numa:3 pu:1", "pu:7",
                                           "pack:2 numa:2 core:8 pu:2"};
    const char *chosen = getenv("LEAT_TEST_SEED");
    uint64_t seed = (chosen ? strtoull(chosen, NULL, 10) << 16 : 0) + graph_count * depth;
    leat_pool *device = make_pool(2);

    for (size_t i = 0; i < LEAT_COUNT_OF(machines); i++) {
        leat_pool *pool = make_described_pool(machines[i]);
        for (size_t k = 0; k < graph_count; k++) {
            dag *subject = make_dag(pool, device, most_tasks, depth, &seed);
            call_from_threads(caller_count, run_several_times, subject);
            destroy_dag(subject);
        }
        leat_pool_destroy(pool);
    }
    leat_pool_destroy(device);
}

static void tasks_run_at_most_once_and_in_order(void **state) {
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

/* ---- Single graphs ---- */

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
        cmocka_unit_test(tasks_run_at_most_once_and_in_order),
        cmocka_unit_test(so_they_do_in_tiny_graphs),
        cmocka_unit_test(so_they_do_for_many_callers),
        cmocka_unit_test(so_they_do_in_nested_runs),
        cmocka_unit_test(a_graph_may_be_wider_than_a_deque),
        cmocka_unit_test(a_chain_stays_on_one_worker),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
