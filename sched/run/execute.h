/* Running ready tasks, and making their successors ready. Only a seated worker may call these. */
#ifndef LEAT_SCHED_RUN_EXECUTE_H
#define LEAT_SCHED_RUN_EXECUTE_H

#include "sched/pool/group_state.h"
#include "sched/run/worker.h"

/* Does `item`, then all of the same run that it leads to and that thieves leave. Afterwards the run
 * may be gone, unless the worker awaits it. */
void leat_execute(leat_worker *worker, leat_item item);

/* The same for the first item of the awaited run, unless that is better left to another worker. */
void leat_execute_entry(leat_worker *worker);

/* Opens the awaited run to all workers, and goes on with it. Its first `finished_count` tasks have
 * run already, the entry at least, and their shares are the caller's. */
void leat_execute_from(leat_worker *worker, size_t finished_count);

/* The same around a task that waits or leaves children. The first publishes all that is ready but
 * that task, and is only needed if it waits. The second goes on after it, or with it if it is a
 * range that has only been counted. */
void leat_execute_open(leat_worker *worker, leat_solo *solo);
void leat_execute_after(leat_worker *worker, leat_solo *solo, bool has_finished);

/* Finishes a task that is not in the worker's hands. */
leat_sequel_fn leat_publish_successors;

#endif
