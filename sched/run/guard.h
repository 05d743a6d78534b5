/* The tasks that acquire and release a semaphore's units for their run.
 *
 * They pass a doom on but still do their work, or a failed task would keep its unit from the rest
 * of a run that keeps going. A halted run acquires no more. Its releases first make up for the
 * acquires that it has skipped, so that none gives back a unit under which a task is still at work.
 */
#ifndef LEAT_SCHED_RUN_GUARD_H
#define LEAT_SCHED_RUN_GUARD_H

#include "sched/graph/item.h"

/* Starts the task, or takes the news that it has its unit. True if it has finished. */
bool leat_guard_acquire(leat_task *task, leat_item item);

void leat_guard_release(leat_task *task);

/* At the end of a run: all that it still holds. */
void leat_guards_give_back(leat_run *run);

#endif
