/* The public ways to start a run and to wait for one. */
#include "base/clock.h"
#include "base/options.h"
#include "sched/pool/staff.h"
#include "sched/run/perform.h"
#include "sched/run/range.h"
#include "sched/trace/trace.h"

#include <math.h>

static leat_status read_options(leat_run_options *options, const leat_run_options *given,
                                const leat_pool *pool, leat_error *error) {
    LEAT_TRY(leat_options_read(options, sizeof *options, given, error));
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

/* `run` is NULL if memory ran out. */
static leat_status perform(leat_run *run, leat_error *error) {
    if (!run)
        return leat_out_of_memory(error);

    leat_worker_visit(run->pool, run, leat_perform);
    leat_status status = leat_run_result(run, error);
    leat_run_close(run);
    return status;
}

leat_status leat_taskgraph_run(const leat_taskgraph *graph, leat_pool *pool,
                               const leat_run_options *options, leat_error *error) {
    leat_run_options given;
    LEAT_TRY(read_options(&given, options, pool, error));
    LEAT_TRY(leat_taskgraph_check(graph, error));
    return perform(leat_run_open(pool, graph, &given, leat_current_run(pool)), error);
}

leat_status leat_parallel_for(leat_pool *pool, const char *name, size_t tile_count,
                              leat_range_fn *function, void *context,
                              const leat_run_options *options, leat_error *error) {
    leat_run_options given;
    LEAT_TRY(read_options(&given, options, pool, error));
    if (!function)
        return refuse_no_function(error);
    if (tile_count > LEAT_MOST_TILES)
        return LEAT_FAIL(error, LEAT_UNSUPPORTED, "%zu tiles are past the limit of %zu", tile_count,
                         LEAT_MOST_TILES);

    leat_task_spec spec = {.kind = LEAT_TASK_RANGE, .function.range = function, .context = context};
    leat_run *run = leat_run_open_lone(pool, spec, name, &given, leat_current_run(pool));
    if (run) {
        run->lone.progress.range.tile_count = tile_count;
        run->lone.progress.range.is_counted = true;
    }
    return perform(run, error);
}

/* ---- Runs that go on by themselves ---- */

/* Work that comes from inside a pool has a thread already. */
static leat_status check_staff(leat_pool *pool, leat_error *error) {
    if (leat_current_seat(pool) || leat_staff_ensure_one(pool))
        return LEAT_OK;
    return LEAT_FAIL(error, LEAT_FAILED,
                     "the pool has no thread, and the system will not start one");
}

/* `run` is NULL if memory ran out, and `handle` if none is wanted. */
static leat_status start(leat_run *run, leat_run **handle, leat_error *error) {
    if (!run)
        return leat_out_of_memory(error);

    run->is_detached = !handle;
    if (handle)
        *handle = run;
    leat_submit((leat_item){.run = run, .task = LEAT_ENTRY_TASK});
    return LEAT_OK;
}

leat_status leat_taskgraph_start(const leat_taskgraph *graph, leat_pool *pool,
                                 const leat_run_options *options, leat_run **run,
                                 leat_error *error) {
    if (run)
        *run = NULL;
    leat_run_options given;
    LEAT_TRY(read_options(&given, options, pool, error));
    LEAT_TRY(leat_taskgraph_check(graph, error));
    LEAT_TRY(check_staff(pool, error));
    return start(leat_run_open(pool, graph, &given, NULL), run, error);
}

leat_status leat_pool_submit(leat_pool *pool, const char *name, leat_task_fn *function,
                             void *context, const leat_run_options *options, leat_run **run,
                             leat_error *error) {
    if (run)
        *run = NULL;
    leat_run_options given;
    LEAT_TRY(read_options(&given, options, pool, error));
    if (!function)
        return refuse_no_function(error);

    leat_task_spec spec = {.kind = LEAT_TASK_PLAIN, .function.plain = function, .context = context};
    LEAT_TRY(check_staff(pool, error));
    return start(leat_run_open_lone(pool, spec, name, &given, NULL), run, error);
}

/* ---- Waiting ---- */

leat_status leat_run_poll(leat_run *run, leat_error *error) {
    if (leat_run_has_ended(run))
        return leat_run_result(run, error);
    if (run->fork_generation != leat_fork_generation())
        return LEAT_FAIL(error, LEAT_FAILED,
                         "the run goes on in the parent of this forked process");

    leat_wake_after_trouble(run->pool);
    return LEAT_FAIL(error, LEAT_PENDING, "the run has not ended yet");
}

static bool is_pending(leat_run *run) {
    return leat_run_poll(run, NULL) == LEAT_PENDING;
}

leat_status leat_run_wait(leat_run *run, leat_error *error) {
    const leat_run *current = leat_current_run(run->pool);
    if (current && leat_run_is_within(current, run))
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "a task waits for its own run, which could never end");

    if (is_pending(run))
        leat_worker_visit(run->pool, run, leat_worker_await);
    return leat_run_poll(run, error);
}

leat_status leat_run_wait_for(leat_run *run, double seconds, leat_error *error) {
    if (isnan(seconds))
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "the time to wait is NaN; expected seconds");

    if (seconds > 0 && is_pending(run))
        leat_watch(run, leat_ns_from_now(seconds));
    return leat_run_poll(run, error);
}

/* A run that cannot be waited for keeps its memory until the pool is freed. */
void leat_run_destroy(leat_run *run) {
    if (!run)
        return;
    leat_run_wait(run, NULL);
    leat_pool_recover(run->pool);
    if (leat_run_has_ended(run))
        leat_run_close(run);
}
