/* Tasks that a callback finishes. An inner graph is one of them, finished by the end of its run. */
#ifndef LEAT_SCHED_RUN_ASYNC_H
#define LEAT_SCHED_RUN_ASYNC_H

#include "sched/graph/item.h"

/* Starts the task, or takes the news of its callback, as `item` says. True if it has finished. */
bool leat_async_work(leat_task *task, leat_item item);

#endif
