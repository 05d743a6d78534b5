/* Telling pending tasks that their run has halted.
 *
 * A cancel may come from a signal handler, and a deadline comes from nobody, so neither can call
 * anything. Instead, threads that sleep in the pool look now and then, while any alarm is set. */
#ifndef LEAT_SCHED_POOL_ALARMS_H
#define LEAT_SCHED_POOL_ALARMS_H

#include "sched/graph/tally.h"

typedef struct leat_alarms {
    alignas(LEAT_CACHE_LINE) leat_lock lock;
    leat_completions set; /* those of one family are adjacent */

    /* Written under the lock. The first stays true until a look finds none set. */
    atomic_bool need_lookouts;
    _Atomic uint64_t next_look_ns;
} leat_alarms;

/* Forgets all of them, and leaves the lock alone. */
void leat_alarms_reset(leat_alarms *alarms);

/* An alarm holds one of the completion's pending counts until it has rung or been cleared. The
 * caller of these two holds another. */
void leat_alarm_set(leat_completion *completion);
void leat_alarm_clear(leat_completion *completion);

/* Any thread that holds no lock. The first looks at all alarms, unless another thread just has. The
 * second looks at those of the run's family, which is in progress, if some of that has halted. */
void leat_alarms_look(leat_pool *pool);
void leat_alarms_look_at_family(leat_run *run);

/* Whether a task within the scope, which is of a run, is waiting to be told that it has halted. */
bool leat_alarms_are_set_within(const leat_scope *scope);

#endif
