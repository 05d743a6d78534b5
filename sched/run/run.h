/* A run's life, from its opening to its result. */
#ifndef LEAT_SCHED_RUN_RUN_H
#define LEAT_SCHED_RUN_RUN_H

#include "sched/pool/run_state.h"

/* ---- Opening: takes memory from the pool, and shares for all the tasks. NULL if there is none.
 * `options` are valid. `parent` is the scope of the task that the run is a part of, the pool's for
 * a started run, or NULL. ---- */

leat_run *leat_run_open(leat_pool *pool, const leat_taskgraph *graph,
                        const leat_run_options *options, leat_scope *parent);

/* Its `call` is the caller's to fill in. */
leat_run *leat_run_open_call(leat_pool *pool, const leat_run_options *options, leat_scope *parent);

/* The table and the tally of a parallel loop, which its caller keeps. The task is at position
 * LEAT_ENTRY_TASK, so the run starts like a graph's. */
typedef struct leat_lone_range {
    leat_progress progress;
    leat_task_spec spec;
    leat_task_note note;
    leat_backlog_link link;
    atomic_bool is_doomed;
    leat_tally tally;
} leat_lone_range;

/* `lone` has its spec, its note and its range filled in. */
leat_run *leat_run_open_range(leat_pool *pool, leat_lone_range *lone,
                              const leat_run_options *options, leat_scope *parent);

/* What starts it. */
static inline leat_item leat_run_first_item(leat_run *run) {
    return run->scope.kind == LEAT_SCOPE_GRAPH ? leat_task_item(run, LEAT_ENTRY_TASK, 0)
                                               : leat_call_item(&run->scope, &run->call);
}

/* Has one that is yet to start do nothing, tell nobody, and let go of all that it has borrowed. */
void leat_run_make_empty(leat_run *run);

/* ---- For the holder of a share ---- */

static inline void leat_run_add_shares(leat_run *run, size_t count) {
    atomic_fetch_add_explicit(&run->share_count, count, memory_order_relaxed);
}

/* The last ones end the run, which may then be gone at once. */
void leat_run_return_shares(leat_run *run, size_t count);

/* Ends a run whose only share is the caller's. Of the runs that this makes ready it gives one, for
 * the caller to start or to publish; or NULL. */
leat_run *leat_run_end(leat_run *run);

/* ---- For its keeper, once it has ended ---- */

/* Unless `cause` is NULL, the failure's object is moved there. */
leat_status leat_run_result(const leat_run *run, leat_cause *cause, leat_error *error);
void leat_run_close(leat_run *run);

#endif
