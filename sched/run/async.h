/* Tasks that a callback finishes. An inner graph is one of them, finished by the end of its run,
 * and a loop is an inner graph that starts again. */
#ifndef LEAT_SCHED_RUN_ASYNC_H
#define LEAT_SCHED_RUN_ASYNC_H

#include "sched/graph/item.h"

/* Starts the task, or takes the news of its callback, as `item` says. True if it has finished. */
bool leat_async_work(leat_task *task, leat_item item);

/* For other tasks that may be left pending. The first readies the task's completion. The second
 * comes once that has been passed on, and is true if the callback has come already. */
leat_completion *leat_completion_open(leat_task *task);
bool leat_completion_try_close(leat_completion *completion);

#endif
