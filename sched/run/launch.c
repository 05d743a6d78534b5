#include "sched/run/launch.h"

#include "base/options.h"
#include "sched/pool/staff.h"
#include "sched/run/order.h"
#include "sched/run/perform.h"
#include "sched/run/range.h"
#include "sched/trace/trace.h"

static const leat_run_options default_options = {.size = sizeof default_options};

leat_status leat_run_options_read(leat_run_options *options, const leat_run_options *given,
                                  const leat_pool *pool, leat_error *error) {
    if (!given) {
        *options = default_options;
        return LEAT_OK;
    }

    LEAT_TRY(leat_options_read(options, sizeof *options, given, error));
    options->size = sizeof *options;
    if (options->cause)
        *options->cause = (leat_cause){0};

    if (!leat_is_priority(options->priority))
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "the priority is %d; expected -1, 0 or 1",
                         (int)options->priority);
    if (!(options->timeout_seconds >= 0))
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "the timeout is %g seconds; expected a positive time, or 0 for none",
                         options->timeout_seconds);
    if (options->trace && leat_trace_pool(options->trace) != pool)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "the trace was made for another pool; expected the run's");
    return LEAT_OK;
}

static leat_status refuse_no_function(leat_error *error) {
    return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "the function is NULL; expected one to call");
}

/* ---- Blocking runs ---- */

static leat_scope *callers_scope(const leat_pool *pool) {
    const leat_task *task = leat_task_in(pool);
    return task ? task->scope : NULL;
}

/* `run` is NULL if memory ran out. */
static leat_status perform(leat_run *run, leat_error *error) {
    if (!run)
        return leat_out_of_memory(error);

    leat_perform(run);
    leat_status status = leat_run_result(run, run->options.cause, error);
    leat_run_close(run);
    return status;
}

leat_status leat_taskgraph_run(const leat_taskgraph *graph, leat_pool *pool,
                               const leat_run_options *options, leat_error *error) {
    leat_run_options given;
    LEAT_TRY(leat_run_options_read(&given, options, pool, error));
    LEAT_TRY(leat_taskgraph_check(graph, error));
    return perform(leat_run_open(pool, graph, &given, callers_scope(pool)), error);
}

static leat_lone_range describe_loop(const char *name, size_t tile_count, leat_range_fn *function,
                                     void *context) {
    leat_task_spec spec = {.kind = LEAT_TASK_RANGE,
                           .function.range = function,
                           .context = context,
                           .node = LEAT_NO_NODE};
    return (leat_lone_range){.progress.range = {.tile_count = tile_count, .is_counted = true},
                             .spec = spec,
                             .note.name = name};
}

leat_status leat_pool_run_loop(leat_pool *pool, const char *name, size_t tile_count,
                               leat_range_fn *function, void *context,
                               const leat_run_options *options, leat_error *error) {
    leat_lone_range lone = describe_loop(name, tile_count, function, context);
    return perform(leat_run_open_range(pool, &lone, options, callers_scope(pool)), error);
}

leat_status leat_parallel_for(leat_pool *pool, const char *name, size_t tile_count,
                              leat_range_fn *function, void *context,
                              const leat_run_options *options, leat_error *error) {
    leat_run_options given;
    LEAT_TRY(leat_run_options_read(&given, options, pool, error));
    if (!function)
        return refuse_no_function(error);
    if (tile_count > LEAT_MOST_TILES)
        return LEAT_FAIL(error, LEAT_UNSUPPORTED, "%zu tiles are past the limit of %zu", tile_count,
                         LEAT_MOST_TILES);
    return leat_pool_run_loop(pool, name, tile_count, function, context, &given, error);
}

leat_status leat_task_run_loop(leat_task *task, size_t tile_count, leat_range_fn *function,
                               void *context, const leat_run_options *options) {
    leat_lone_range lone =
        describe_loop(leat_task_describe(task).name, tile_count, function, context);
    leat_run *run = leat_run_open_range(task->run->pool, &lone, options, task->scope);
    if (!run)
        return LEAT_OUT_OF_MEMORY;

    leat_perform(run);
    leat_status status = leat_run_result(run, NULL, NULL);
    if (status != LEAT_OK)
        leat_run_adopt_failure(task->run, NULL, run);
    leat_run_close(run);
    return status;
}

/* ---- Runs that go on by themselves ---- */

/* What a caller asks for, checked. */
typedef struct request {
    leat_run_options options;
    leat_dependencies dependencies;
} request;

static leat_status check_predecessor(const leat_run *before, size_t index, const leat_pool *pool,
                                     leat_error *error) {
    if (before->pool != pool)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "after[%zu] was started on another pool; expected the run's", index);
    if (before->fork_generation != leat_fork_generation() && !leat_run_has_ended(before))
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "after[%zu] goes on in the parent of this forked process", index);
    return LEAT_OK;
}

static leat_status read_dependencies(leat_dependencies *read, const leat_dependencies *given,
                                     const leat_pool *pool, leat_error *error) {
    LEAT_TRY(leat_options_read(read, sizeof *read, given, error));
    if ((read->after_count > 0 && !read->after) || (read->read_count > 0 && !read->reads) ||
        (read->write_count > 0 && !read->writes))
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "a list of dependencies is NULL, but its count is not 0");

    for (size_t i = 0; i < read->after_count; i++)
        if (read->after[i])
            LEAT_TRY(check_predecessor(read->after[i], i, pool, error));
    return LEAT_OK;
}

/* Work that comes from inside a pool has a thread already. */
static leat_status read_request(request *read, const leat_dependencies *dependencies,
                                const leat_run_options *options, leat_pool *pool,
                                leat_error *error) {
    LEAT_TRY(leat_run_options_read(&read->options, options, pool, error));
    LEAT_TRY(read_dependencies(&read->dependencies, dependencies, pool, error));
    if (pool->is_closed)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "the pool has been destroyed");
    if (leat_worker_in(pool) || leat_staff_ensure_one(pool))
        return LEAT_OK;
    return LEAT_FAIL(error, LEAT_FAILED,
                     "the pool has no thread, and the system will not start one");
}

/* `run` is NULL if memory ran out. */
static leat_status start(leat_run *run, const request *asked, leat_run **handle,
                         leat_error *error) {
    if (run && leat_order_try_start(run, &asked->dependencies, handle))
        return LEAT_OK;
    return leat_out_of_memory(error);
}

/* The handle may be among the dependencies, so it is cleared only once they have been read. */
static leat_status clear_on_failure(leat_status status, leat_run **handle) {
    if (status != LEAT_OK && handle)
        *handle = NULL;
    return status;
}

leat_status leat_taskgraph_start_after(const leat_taskgraph *graph, leat_pool *pool,
                                       const leat_dependencies *dependencies,
                                       const leat_run_options *options, leat_run **run,
                                       leat_error *error) {
    request asked;
    leat_status status = leat_taskgraph_check(graph, error);
    if (status == LEAT_OK)
        status = read_request(&asked, dependencies, options, pool, error);
    if (status == LEAT_OK)
        status =
            start(leat_run_open(pool, graph, &asked.options, &pool->started), &asked, run, error);
    return clear_on_failure(status, run);
}

leat_status leat_pool_submit_after(leat_pool *pool, const char *name, leat_task_fn *function,
                                   void *context, const leat_dependencies *dependencies,
                                   const leat_run_options *options, leat_run **run,
                                   leat_error *error) {
    request asked;
    leat_status status = read_request(&asked, dependencies, options, pool, error);
    if (status != LEAT_OK)
        return clear_on_failure(status, run);

    leat_run *opened = leat_run_open_call(pool, &asked.options, &pool->started);
    if (opened) {
        opened->call.function = function ? function : leat_do_nothing;
        opened->call.context = context;
        opened->call.name = name;
    }
    return clear_on_failure(start(opened, &asked, run, error), run);
}

leat_status leat_taskgraph_start(const leat_taskgraph *graph, leat_pool *pool,
                                 const leat_run_options *options, leat_run **run,
                                 leat_error *error) {
    return leat_taskgraph_start_after(graph, pool, NULL, options, run, error);
}

leat_status leat_pool_submit(leat_pool *pool, const char *name, leat_task_fn *function,
                             void *context, const leat_run_options *options, leat_run **run,
                             leat_error *error) {
    if (!function)
        return clear_on_failure(refuse_no_function(error), run);
    return leat_pool_submit_after(pool, name, function, context, NULL, options, run, error);
}
