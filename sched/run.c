#include "sched/run.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/options.h"
#include "sched/execute.h"
#include "sched/task.h"

/* ---- A graph's runs. The list only grows, so it needs no lock. ---- */

void leat_run_destroy_list(leat_run *run) {
    while (run) {
        leat_run *next = run->next;
        leat_free(run->backlog.links);
        leat_free(run->ranges);
        leat_free(run->arrivals);
        leat_free(run);
        run = next;
    }
}

static leat_run *create(const leat_taskgraph *graph) {
    leat_run *run = leat_alloc_lines(1, sizeof *run);
    if (!run)
        return NULL;

    run->graph = graph;
    run->arrivals = leat_alloc(graph->task_count, sizeof *run->arrivals);
    run->ranges = leat_alloc_lines(graph->range_count, sizeof *run->ranges);
    run->backlog.links = leat_alloc(graph->task_count, sizeof *run->backlog.links);
    if (run->arrivals && run->ranges && run->backlog.links)
        return run;
    leat_run_destroy_list(run);
    return NULL;
}

/* NULL when memory runs out. */
static leat_run *lease(const leat_taskgraph *graph) {
    leat_run *newest = atomic_load(graph->runs);
    for (leat_run *run = newest; run; run = run->next)
        if (!atomic_load_explicit(&run->is_busy, memory_order_relaxed) &&
            !atomic_exchange_explicit(&run->is_busy, true, memory_order_acquire))
            return run;

    leat_run *run = create(graph);
    if (!run)
        return NULL;

    atomic_init(&run->is_busy, true);
    do
        run->next = newest;
    while (!atomic_compare_exchange_weak(graph->runs, &newest, run));
    return run;
}

/* ---- On the caller alone: first task to last, with no counter and no queue ---- */

/* False, with the task only counted, if it has more tiles than last time and `may_stop`. */
static bool try_range_alone(leat_task *task, bool may_stop) {
    leat_range *range = leat_task_range(task);
    size_t last_count = range->tile_count;
    leat_task_count_tiles(task);

    range->is_counted = may_stop && range->tile_count > leat_max_size(last_count, 1);
    if (!range->is_counted && range->tile_count > 0)
        leat_task_call_tiles(task, 0, range->tile_count);
    return !range->is_counted;
}

static bool is_time_to_look(size_t finished_count) {
    bool is_power_of_two = (finished_count & (finished_count - 1)) == 0;
    return is_power_of_two || finished_count % LEAT_CLOCK_STRIDE == 0;
}

/* Stops early on any sign that the run is not tiny after all, unless `deadline_ns` is 0. Gives the
 * number of tasks that finished. */
static size_t work_alone(leat_worker *worker, leat_run *run, uint64_t deadline_ns) {
    const leat_taskgraph *graph = run->graph;
    bool may_stop = deadline_ns != 0;

    for (size_t i = 0; i < graph->task_count; i++) {
        if (may_stop && i > 0 && is_time_to_look(i) && leat_now_ns() > deadline_ns)
            return i;

        leat_task task = {run, worker->seat, &graph->tasks[i]};
        if (task.spec->kind == LEAT_TASK_PLAIN)
            leat_task_call(&task);
        else if (!try_range_alone(&task, may_stop))
            return i;
    }
    return graph->task_count;
}

/* ---- Running ---- */

/* How long a task will take cannot be known before it starts, and then it is too late to call for
 * help. So a graph gets help until its last few runs have shown that it needs none. */
static void perform(leat_worker *worker, leat_run *run) {
    if (worker->pool->seat_count == 1) {
        work_alone(worker, run, 0);
        return;
    }

    uint64_t deadline_ns = leat_now_ns() + LEAT_TINY_RUN_NS;
    bool stays_here = run->tiny_streak == LEAT_TINY_STREAK;
    size_t finished_count = stays_here ? work_alone(worker, run, deadline_ns) : 0;
    if (finished_count < run->graph->task_count) {
        leat_execute_from(worker, run, finished_count);
        leat_worker_await(worker);
    }

    if (leat_now_ns() > deadline_ns)
        run->tiny_streak = 0;
    else if (!stays_here)
        run->tiny_streak++;
}

leat_status leat_taskgraph_run(const leat_taskgraph *graph, leat_pool *pool,
                               const leat_run_options *options, leat_error *error) {
    leat_run_options given;
    LEAT_TRY(leat_options_read(&given, sizeof given, options, error));
    LEAT_TRY(leat_taskgraph_failure(graph, error));
    if (!graph->is_sealed)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "the graph is not sealed; call leat_taskgraph_seal before running it");

    leat_run *run = lease(graph);
    if (!run)
        return leat_out_of_memory(error);
    run->argument = given.argument;
    atomic_store_explicit(&run->failure.taken, false, memory_order_relaxed);

    leat_worker_visit(pool, run, perform);

    leat_status status = leat_first_error_result(&run->failure, error);
    atomic_store_explicit(&run->is_busy, false, memory_order_release);
    return status;
}
