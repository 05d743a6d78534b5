#include "sched/run/run.h"

#include "base/clock.h"
#include "sched/graph/stream.h"
#include "sched/pool/presence.h"

#include <string.h>

/* ---- Opening ---- */

static void inherit(leat_run_options *options, const leat_run_options *parents) {
    if (options->priority == LEAT_PRIORITY_NORMAL)
        options->priority = parents->priority;
    if (!options->trace)
        options->trace = parents->trace;
    if (!options->has_numa_node) {
        options->has_numa_node = parents->has_numa_node;
        options->numa_node = parents->numa_node;
    }
}

leat_run_options leat_run_part_options(const leat_run *whole) {
    return (leat_run_options){.argument = whole->options.argument,
                              .keep_going = whole->options.keep_going,
                              .max_tiles_per_call = whole->options.max_tiles_per_call};
}

static leat_run *open_empty(leat_pool *pool, const leat_run_options *options, leat_run *parent) {
    leat_pool_recover(pool);
    leat_run *run = leat_spares_take(pool, leat_current_seat(pool));
    if (!run)
        return NULL;

    run->options = *options;
    if (parent)
        inherit(&run->options, &parent->options);
    atomic_store_explicit(&run->parent, parent, memory_order_relaxed);
    atomic_store_explicit(&run->depth, parent ? leat_run_depth(parent) + 1 : 0,
                          memory_order_relaxed);

    bool has_deadline = options->timeout_seconds > 0;
    run->root = parent ? parent->root : run;
    run->polled = has_deadline || options->cancel_token ? run : parent ? parent->polled : NULL;

    bool is_watched = run->polled || run->options.trace;
    atomic_store_explicit(&run->state, is_watched ? LEAT_RUN_WATCHED : 0, memory_order_relaxed);
    run->deadline_ns = has_deadline ? leat_ns_from_now(options->timeout_seconds) : LEAT_NEVER;
    run->tier = run->options.priority - LEAT_PRIORITY_LOW;
    run->is_routed = run->options.has_numa_node;
    run->is_detached = false;
    run->is_spawned = false;
    run->fork_generation = leat_fork_generation();
    return run;
}

leat_run *leat_run_open(leat_pool *pool, const leat_taskgraph *graph,
                        const leat_run_options *options, leat_run *parent) {
    leat_run *run = open_empty(pool, options, parent);
    if (!run)
        return NULL;

    run->tally = leat_tally_lease(graph);
    if (!run->tally) {
        leat_run_close(run);
        return NULL;
    }
    run->graph = graph;
    run->tasks = graph->tasks;
    run->is_routed |= graph->is_routed;

    /* A stream starts with its entry and the source's first call, and takes more as it goes. */
    bool is_stream = graph->slot_count > 0;
    atomic_store_explicit(&run->share_count, is_stream ? 2 : graph->tasks.count,
                          memory_order_relaxed);
    if (is_stream)
        leat_stream_prime(graph, run->tally);
    return run;
}

leat_run *leat_run_open_lone(leat_pool *pool, leat_task_spec spec, const char *name,
                             const leat_run_options *options, leat_run *parent) {
    leat_run *run = open_empty(pool, options, parent);
    if (!run)
        return NULL;

    leat_lone_task *lone = &run->lone;
    lone->spec = spec;
    lone->spec.node = LEAT_NO_NODE;
    lone->note.name = name;
    lone->tally = (leat_tally){
        .is_doomed = &lone->is_doomed, .links = &lone->link, .progress = &lone->progress};

    run->graph = NULL;
    run->tasks = (leat_task_table){.specs = &lone->spec, .notes = &lone->note, .count = 1};
    run->tally = &lone->tally;
    atomic_store_explicit(&run->share_count, 1, memory_order_relaxed);
    return run;
}

void leat_run_close(leat_run *run) {
    leat_spares_give(run, leat_current_seat(run->pool));
}

/* ---- Ending ---- */

/* `*message` is NULL on success. */
static leat_status read_result(const leat_run *run, const char **message) {
    switch (atomic_load_explicit(&run->state, memory_order_relaxed) & LEAT_RUN_CAUSES) {
    case LEAT_RUN_FAILED:
        *message = run->failure ? run->failure->message : "a task failed, and memory ran out";
        return run->failure_status;
    case LEAT_RUN_CANCELLED:
        *message = "the run was cancelled";
        return LEAT_CANCELLED;
    case LEAT_RUN_TIMED_OUT:
        *message = "the run's deadline passed";
        return LEAT_TIMED_OUT;
    default:
        *message = NULL;
        return LEAT_OK;
    }
}

leat_status leat_run_result(const leat_run *run, leat_error *error) {
    const char *message;
    leat_status status = read_result(run, &message);
    return message ? LEAT_FAIL(error, status, "%s", message) : status;
}

/* A last look, so that a token or a deadline counts though no task was left to notice it. The graph
 * is not touched after this. */
static void settle(leat_run *run) {
    if (!leat_run_is_quiet(run))
        leat_run_is_halted(run);
    unsigned state = atomic_fetch_or(&run->state, LEAT_RUN_SETTLED);

    if (state & LEAT_RUN_CAUSES && run->options.keep_going)
        memset((void *)run->tally->is_doomed, 0, run->tasks.count * sizeof *run->tally->is_doomed);
    if (run->graph)
        leat_tally_return(run->graph, run->tally);
}

void leat_run_return_shares(leat_run *run, size_t count) {
    if (count == 0 || atomic_fetch_sub(&run->share_count, count) != count)
        return;

    settle(run);
    if (run->options.on_end) {
        const char *message;
        leat_status status = read_result(run, &message);
        run->options.on_end(run->options.on_end_context, status, message);
    }

    leat_pool *pool = run->pool;
    if (run->is_detached) {
        leat_run_close(run);
    } else {
        atomic_fetch_or(&run->state, LEAT_RUN_ENDED);
        leat_wake_for_end(pool, run);
    }
}
