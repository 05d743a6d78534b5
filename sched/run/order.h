/* Started runs that follow others, and the references that keep a started run's memory. */
#ifndef LEAT_SCHED_RUN_ORDER_H
#define LEAT_SCHED_RUN_ORDER_H

#include "sched/run/run.h"

/* Starts an open run, now or once those that it follows have ended. `dependencies` are valid, and
 * `handle` may be NULL. When memory runs out it is false, and nothing has changed. */
bool leat_order_try_start(leat_run *run, const leat_dependencies *dependencies, leat_run **handle);

/* The last step of leat_run_end, for a started run. */
leat_run *leat_order_end(leat_run *run);

/* Drops a reference. Accepts NULL. */
void leat_order_release(leat_run *run);

/* A new reference to the next run, from link `*index` on, that `run` still waits for; or NULL. The
 * caller has a reference to `run`. */
leat_run *leat_order_next_awaited(leat_run *run, size_t *index);

/* Of a run that has ended. A failure that the application knows of goes no further. */
void leat_order_note_report(leat_run *run);

/* The result that leat_pool_wait gives, once the pool is drained. */
leat_status leat_order_take_unreported(leat_pool *pool, leat_cause *cause, leat_error *error);

#endif
