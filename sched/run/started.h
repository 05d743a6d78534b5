/* The references that keep a started run's memory, and seeing to it that no failure goes unheard.
 */
#ifndef LEAT_SCHED_RUN_STARTED_H
#define LEAT_SCHED_RUN_STARTED_H

#include "sched/run/run.h"

/* Drops a reference. Accepts NULL. */
void leat_started_release(leat_run *run);

/* Adds LEAT_RUN_REPORTED or LEAT_RUN_EXCUSED to the origin of an ended run's failure, if it has
 * one. */
void leat_started_mark_failure(leat_run *run, unsigned bit);
bool leat_started_has_unreported_failure(const leat_run *run);

/* The result that leat_pool_wait gives. */
leat_status leat_started_take_unreported(leat_pool *pool, leat_cause *cause, leat_error *error);

#endif
