#include "sched/run/run.h"

#include "base/clock.h"
#include "sched/graph/stream.h"
#include "sched/pool/presence.h"
#include "sched/run/guard.h"
#include "sched/run/order.h"

#include <string.h>

/* ---- Opening ---- */

static void inherit(leat_run *run, const leat_run *parent) {
    leat_run_options *options = &run->options;
    if (options->priority == LEAT_PRIORITY_NORMAL)
        options->priority = parent->options.priority;
    if (!options->trace)
        options->trace = parent->options.trace;
    if (!options->has_numa_node) {
        options->has_numa_node = parent->options.has_numa_node;
        options->numa_node = parent->options.numa_node;
    }

    leat_run *with_token = parent->with_token;
    if (!run->with_token ||
        (with_token && with_token->options.cancel_token == options->cancel_token))
        run->with_token = with_token;
    if (parent->deadline_ns < run->deadline_ns)
        run->deadline_ns = parent->deadline_ns;
    run->level = parent->level + 1;
}

/* Nobody waits for an inner graph, so its parts hang one higher, and the tree stays shallow. */
static void attach(leat_run *run, leat_scope *parent) {
    if (run->parent && parent == &run->parent->scope && run->parent->keeper == LEAT_KEPT_BY_ITSELF)
        parent = leat_scope_parent(parent);
    leat_scope_attach(&run->scope, parent, run->parent ? leat_scope_root(parent) : &run->scope);
}

/* Of a run that is soon to be opened, which a worker may have been the last to write. Accepts NULL.
 */
static void prefetch_record(const void *record) {
    for (size_t offset = 0; record && offset < sizeof(leat_run); offset += LEAT_CACHE_LINE)
        __builtin_prefetch((const char *)record + offset, 1);
}

static leat_run *open_empty(leat_pool *pool, leat_scope_kind kind, const leat_run_options *options,
                            leat_scope *parent) {
    leat_pool_recover(pool);
    leat_seat *seat = leat_current_seat(pool);
    leat_run *run = leat_record_take(pool, seat, LEAT_RECORD_RUN);
    if (!run)
        return NULL;

    const leat_spare *next = run->scope.spare.next; /* which only a seat has to itself */
    prefetch_record(seat && next ? next->next : next);
    run->pool = pool;
    run->parent = parent ? parent->run : NULL;
    run->with_token = options->cancel_token ? run : NULL;
    run->level = 0;
    run->fork_generation = leat_fork_generation();
    run->keeper = LEAT_KEPT_BY_CALLER;
    run->has_callback = options->on_end != NULL;
    run->has_handle = false;
    run->deadline_ns =
        options->timeout_seconds > 0 ? leat_ns_from_now(options->timeout_seconds) : LEAT_NEVER;
    run->options = *options;
    if (run->parent)
        inherit(run, run->parent);
    run->is_routed = run->options.has_numa_node;

    bool is_watched = run->with_token || run->deadline_ns != LEAT_NEVER || run->options.trace;
    atomic_store_explicit(&run->scope.state, is_watched ? LEAT_RUN_WATCHED : 0,
                          memory_order_relaxed);
    atomic_store_explicit(&run->share_count, 1, memory_order_relaxed);
    run->scope.kind = (uint8_t)kind;
    run->scope.tier = (uint8_t)(run->options.priority - LEAT_PRIORITY_LOW);
    run->scope.urgency = (uint8_t)leat_urgency(run->scope.tier, LEAT_PRIORITY_NORMAL);
    run->scope.is_past_hints = parent && parent->run && leat_is_past_hints(parent);
    run->scope.run = run;
    attach(run, parent);
    return run;
}

static bool has_backlogs_for(leat_run *run, const leat_taskgraph *graph) {
    if (graph->is_routed && !run->backlogs)
        run->backlogs =
            leat_alloc(leat_overflow_queue_count(&run->pool->overflow), sizeof *run->backlogs);
    return !graph->is_routed || run->backlogs;
}

leat_run *leat_run_open(leat_pool *pool, const leat_taskgraph *graph,
                        const leat_run_options *options, leat_scope *parent) {
    leat_run *run = open_empty(pool, LEAT_SCOPE_GRAPH, options, parent);
    if (!run)
        return NULL;

    run->tally = has_backlogs_for(run, graph) ? leat_tally_lease(graph) : NULL;
    if (!run->tally) {
        leat_run_close(run);
        return NULL;
    }
    run->graph = graph;
    run->has_many_backlogs = graph->is_routed;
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

leat_run *leat_run_open_call(leat_pool *pool, const leat_run_options *options, leat_scope *parent) {
    return open_empty(pool, LEAT_SCOPE_CALL, options, parent);
}

leat_run *leat_run_open_range(leat_pool *pool, leat_lone_range *lone,
                              const leat_run_options *options, leat_scope *parent) {
    leat_run *run = open_empty(pool, LEAT_SCOPE_GRAPH, options, parent);
    if (!run)
        return NULL;

    lone->tally = (leat_tally){
        .is_doomed = &lone->is_doomed, .links = &lone->link, .progress = &lone->progress};
    run->graph = NULL;
    run->has_many_backlogs = false;
    run->tasks = (leat_task_table){.specs = &lone->spec, .notes = &lone->note, .count = 1};
    run->tally = &lone->tally;
    return run;
}

/* ---- Ending ---- */

/* The graph is not touched after this. */
static void leave_graph(leat_run *run) {
    if (run->scope.kind != LEAT_SCOPE_GRAPH || !run->graph)
        return;

    if (run->graph->semaphores.count > 0)
        leat_guards_give_back(run);
    if (run->options.keep_going && leat_run_state(run) & LEAT_RUN_CAUSES)
        memset((void *)run->tally->is_doomed, 0, run->tasks.count * sizeof *run->tally->is_doomed);
    leat_tally_return(run->graph, run->tally);
}

/* What the callback does is no part of any task. */
static void call_back(leat_run *run) {
    atomic_fetch_or(&run->scope.state, LEAT_RUN_SETTLED);
    const char *message;
    leat_status status = leat_run_outcome(run, &message);

    leat_worker *worker = leat_current_worker();
    leat_task *task = worker->task;
    worker->task = NULL;
    run->options.on_end(run->options.on_end_context, status, message);
    worker->task = task;
}

leat_run *leat_run_end(leat_run *run) {
    /* A last look, so that a token or a deadline counts though no task was left to notice it. */
    if (!leat_run_is_quiet(run))
        leat_run_is_halted(run);
    leave_graph(run);
    if (run->has_callback)
        call_back(run);

    switch (run->keeper) {
    case LEAT_KEPT_BY_ITSELF:
        leat_run_close(run);
        return NULL;
    case LEAT_KEPT_BY_CALLER:
        leat_scope_end(run->pool, &run->scope, LEAT_RUN_SETTLED);
        return NULL;
    default:
        return leat_order_end(run);
    }
}

void leat_run_return_shares(leat_run *run, size_t count) {
    if (count == 0 || !leat_refcount_release_held(&run->share_count, count))
        return;

    leat_run *follower = leat_run_end(run);
    if (follower)
        leat_submit(leat_run_first_item(follower));
}

leat_status leat_run_result(const leat_run *run, leat_cause *cause, leat_error *error) {
    if (!(leat_run_state(run) & LEAT_RUN_CAUSES))
        return LEAT_OK;

    if (cause && run->failure) {
        *cause = run->failure->cause;
        run->failure->cause = (leat_cause){0};
    }
    const char *message;
    leat_status status = leat_run_outcome(run, &message);
    return LEAT_FAIL(error, status, "%s", message);
}

void leat_run_close(leat_run *run) {
    if (leat_run_state(run) & LEAT_RUN_CAUSES)
        leat_run_forget_trouble(run);
    leat_record_give(run->pool, leat_current_seat(run->pool), LEAT_RECORD_RUN, run);
}

void leat_run_make_empty(leat_run *run) {
    leave_graph(run);
    run->scope.kind = LEAT_SCOPE_CALL;
    run->call = (leat_plain_call){.function = leat_do_nothing};
    run->has_callback = false;
    run->with_token = NULL;
    run->options.trace = NULL;
    atomic_store_explicit(&run->share_count, 1, memory_order_relaxed);
    atomic_fetch_or(&run->scope.state, LEAT_RUN_EXCUSED);
}
