/* The order in which a worker looks for work: its own deques, the overflow, then other seats. */
#ifndef LEAT_SCHED_RUN_SEARCH_H
#define LEAT_SCHED_RUN_SEARCH_H

#include "sched/pool/queues.h"

/* Takes the most urgent item, and of those the nearest. Unless `within` is NULL, it lies within
 * that scope. `seat` is the calling thread's. */
bool leat_try_find_work(leat_seat *seat, leat_scope *within, leat_item *item);

#endif
