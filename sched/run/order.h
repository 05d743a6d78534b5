/* Started runs that follow others, their *leaders*. */
#ifndef LEAT_SCHED_RUN_ORDER_H
#define LEAT_SCHED_RUN_ORDER_H

#include "sched/run/run.h"

/* Starts an open run, now or once its leaders have ended. `dependencies` are valid, and `handle`
 * may be NULL. When memory runs out it is false, and the run is disposed of without any call. */
bool leat_order_try_start(leat_run *run, const leat_dependencies *dependencies, leat_run **handle);

/* Before a run's task, so that its end need not wait for memory. Gives their number so far. */
size_t leat_order_prefetch_followers(leat_run *run);

/* The last step of leat_run_end, for a started run. */
leat_run *leat_order_end(leat_run *run);

/* A new reference to the next leader, from `*index` on, that has not ended; or NULL. The caller has
 * a reference to `run`. */
leat_run *leat_order_next_leader(leat_run *run, size_t *index);

/* Once the pool has been drained: objects no longer pass on the failures that its wait reports. */
void leat_order_forget_failures(leat_pool *pool);

#endif
