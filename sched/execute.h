/* Running ready tasks, and making their successors ready. Only a seated worker may call these. */
#ifndef LEAT_SCHED_EXECUTE_H
#define LEAT_SCHED_EXECUTE_H

#include "sched/run.h"
#include "sched/worker.h"

/* Does `item`, then all of the same run that it leads to and that thieves leave. Afterwards the run
 * may be gone, unless the worker awaits it. */
void leat_execute(leat_worker *worker, leat_item item);

/* Opens `run` to all workers, and makes a start on it. Its first `finished_count` tasks have run
 * already, and some have not. */
void leat_execute_from(leat_worker *worker, leat_run *run, size_t finished_count);

#endif
