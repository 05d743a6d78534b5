/* Sharing the tiles of a range task among workers.
 *
 * The worker that starts one publishes a few invitations, each for a number of workers, and whoever
 * takes one passes the rest of that number on. Nobody waits for a helper to come or to go: the one
 * who finishes the last tile, or the last child of one, goes on to the task's successors. */
#ifndef LEAT_SCHED_RUN_RANGE_H
#define LEAT_SCHED_RUN_RANGE_H

#include "sched/run/children.h"

/* Asks for the range's tile count. If that leaves children, they have the task resumed. */
void leat_range_count(leat_task *task);
leat_sequel_fn leat_range_resume;

/* Once it has been counted. Gives the number of tiles to compute: 0 if the task is skipped. */
size_t leat_range_start(leat_task *task);

/* Calls the task for those tiles, unless it is skipped. */
void leat_range_call(leat_task *task, size_t begin, size_t end);

/* The most tiles in the first call, or 0 for no limit. */
size_t leat_range_first_limit(const leat_run *run);

/* Leaves room for claims to overshoot. */
#define LEAT_MOST_TILES (SIZE_MAX / 4)

/* Starts the task or joins it, as `item` says, and computes tiles while there are any. True for the
 * one call that finishes the task. Adds the shares of the invitations that it ends up holding. */
bool leat_range_work(leat_worker *worker, leat_task *task, leat_item item, size_t *share_count);

#endif
