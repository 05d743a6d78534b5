/* Semaphores from the inside: units, and the pending tasks that queue for them. Any thread. */
#ifndef LEAT_SCHED_GRAPH_SEMAPHORE_H
#define LEAT_SCHED_GRAPH_SEMAPHORE_H

#include "sched/graph/tally.h"

struct leat_semaphore {
    size_t unit_count;

    leat_lock lock;
    size_t free_count;
    leat_completions queue;   /* oldest first; empty while a unit is free */
    unsigned fork_generation; /* of the runs that hold the others */
};

/* If there is no unit, `task` joins the queue. */
bool leat_semaphore_try_take(leat_semaphore *semaphore, leat_completion *task);

/* Gives the task that the unit has passed to, which has left the queue; or NULL. */
leat_completion *leat_semaphore_give(leat_semaphore *semaphore);

/* False if a unit has passed to it meanwhile. */
bool leat_semaphore_try_withdraw(leat_semaphore *semaphore, leat_completion *task);

#endif
