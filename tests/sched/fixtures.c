#include "tests/sched/fixtures.h"

#include "base/clock.h"
#include "sched/pool/pool_state.h"
#include "tests/support/folder.h"

#include <hwloc.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    PATIENCE_SECONDS = 60,
    POLL_US = 50,
    MOST_CALLERS = 32
};

leat_pool *make_pool_as(leat_pool_options options) {
    leat_pool *pool;
    options.size = sizeof options;
    assert_ok(leat_pool_create(&options, &pool, &test_error));
    return pool;
}

leat_pool *make_pool(size_t threads) {
    return make_pool_as((leat_pool_options){.threads = threads});
}

leat_phrase write_uneven_machine(const char *folder) {
    leat_phrase path = folder_path(folder, "uneven.xml");
    hwloc_topology_t hwloc;
    hwloc_bitmap_t first_eight = hwloc_bitmap_alloc();
    hwloc_bitmap_set_range(first_eight, 0, 7);
    assert_int_equal(hwloc_topology_init(&hwloc), 0);
    assert_int_equal(hwloc_topology_set_synthetic(hwloc, "numa:4 core:3 pu:1"), 0);
    assert_int_equal(hwloc_topology_load(hwloc), 0);
    assert_int_equal(hwloc_topology_restrict(hwloc, first_eight, 0), 0);
    assert_int_equal(hwloc_get_nbobjs_by_type(hwloc, HWLOC_OBJ_NUMANODE), 4);
    assert_int_equal(hwloc_topology_export_xml(hwloc, path.chars, 0), 0);
    hwloc_topology_destroy(hwloc);
    hwloc_bitmap_free(first_eight);
    return path;
}

leat_pool *make_described_pool(const char *topology) {
    unsetenv("LEAT_THREADS");
    return make_pool_as((leat_pool_options){.topology = topology});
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

leat_taskgraph *make_async_graph(leat_async_fn *function, void *context) {
    leat_taskgraph *graph = make_graph();
    leat_taskgraph_add_async(graph, "async", function, context);
    assert_ok(leat_taskgraph_seal(graph, &test_error));
    return graph;
}

static leat_status finish_late(leat_task *task, void *completion) {
    sleep_us(*(const size_t *)leat_task_argument(task));
    leat_completion_finish(completion, LEAT_OK, NULL);
    return LEAT_OK;
}

static leat_status launch_on(leat_task *task, void *pool, leat_completion *completion) {
    leat_run_options options = {.size = sizeof options, .argument = leat_task_argument(task)};
    return leat_pool_submit(pool, NULL, finish_late, completion, &options, NULL, NULL);
}

leat_taskgraph *make_launch(leat_pool *device) {
    return make_async_graph(launch_on, device);
}

leat_status run_with(const leat_taskgraph *graph, leat_pool *pool, void *argument) {
    return run_as(graph, pool, (leat_run_options){.argument = argument});
}

leat_status run_as(const leat_taskgraph *graph, leat_pool *pool, leat_run_options options) {
    options.size = sizeof options;
    return leat_taskgraph_run(graph, pool, &options, &test_error);
}

leat_status run_alone(size_t threads, leat_task_fn *function, void *context,
                      leat_run_options options) {
    leat_pool *pool = make_pool(threads);
    leat_taskgraph *graph = make_flat_graph(1, function, context);
    leat_status status = run_as(graph, pool, options);
    assert_true(threads > 1 || started_thread_count(pool) == 0);
    leat_taskgraph_destroy(graph);
    leat_pool_destroy(pool);
    return status;
}

leat_run *start_as(const leat_taskgraph *graph, leat_pool *pool, leat_run_options options) {
    leat_run *run;
    options.size = sizeof options;
    assert_ok(leat_taskgraph_start(graph, pool, &options, &run, &test_error));
    return run;
}

leat_status finish(leat_run *run) {
    leat_status status = leat_run_wait(run, &test_error);
    leat_run_destroy(run);
    return status;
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

leat_status be_bad(leat_task *task, void *context) {
    (void)context;
    return leat_task_fail(task, LEAT_MALFORMED, "no good");
}

leat_status go_on_until_told(leat_task *task, void *context) {
    (void)context;
    while (!leat_task_should_stop(task))
        sleep_us(50);
    return LEAT_OK;
}

void count_drop(void *count) {
    ++*(atomic_size_t *)count;
}

void refuse_threads(bool is_on) {
    static size_t usual_bytes;
    pthread_attr_t attributes;
    assert_int_equal(pthread_getattr_default_np(&attributes), 0);
    if (is_on)
        pthread_attr_getstacksize(&attributes, &usual_bytes);
    assert_int_equal(pthread_attr_setstacksize(&attributes, is_on ? SIZE_MAX / 4 : usual_bytes), 0);
    assert_int_equal(pthread_setattr_default_np(&attributes), 0);
    pthread_attr_destroy(&attributes);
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

leat_status pass_gate(leat_task *task, void *gate_context) {
    gate *place = gate_context;
    place->arrived_count++;
    return await_count(&place->is_open, 1)
               ? LEAT_OK
               : leat_task_fail(task, LEAT_FAILED, "the gate stayed shut");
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
