/* A run's life, from its opening to its result. */
#ifndef LEAT_SCHED_RUN_RUN_H
#define LEAT_SCHED_RUN_RUN_H

#include "sched/pool/run_state.h"

/* ---- Opening: takes memory from the pool, and shares for all the tasks. NULL if there is none.
 * `options` are valid, and `parent` may be NULL. ---- */

leat_run *leat_run_open(leat_pool *pool, const leat_taskgraph *graph,
                        const leat_run_options *options, leat_run *parent);

/* The task is at position LEAT_ENTRY_TASK, so the run starts like any other. */
leat_run *leat_run_open_lone(leat_pool *pool, leat_task_spec spec, const char *name,
                             const leat_run_options *options, leat_run *parent);

/* The options that a part takes from `whole`, when it has none of its own. */
leat_run_options leat_run_part_options(const leat_run *whole);

/* ---- For the holder of a share ---- */

static inline void leat_run_add_shares(leat_run *run, size_t count) {
    atomic_fetch_add_explicit(&run->share_count, count, memory_order_relaxed);
}

/* The last ones end the run, which may then be gone at once. */
void leat_run_return_shares(leat_run *run, size_t count);

/* ---- For its owner, once it has ended ---- */

leat_status leat_run_result(const leat_run *run, leat_error *error);
void leat_run_close(leat_run *run);

#endif
