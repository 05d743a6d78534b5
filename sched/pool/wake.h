/* Filling vacant seats when there is work, and waking waiters when there is no more.
 *
 * No wake-up is lost. One side publishes work, then reads the counts of vacant seats and searching
 * threads; the other changes those counts, then looks for work. All four steps are sequentially
 * consistent, so one side at least sees the other. Runs and their waiters meet in the same way.
 * tests/sched/parking.pml is a model of this. */
#ifndef LEAT_SCHED_POOL_WAKE_H
#define LEAT_SCHED_POOL_WAKE_H

#include "sched/pool/pool_state.h"

void leat_wake_some(leat_pool *pool, const leat_place *near, const leat_run *run, size_t count);

/* The occupant of `seat` has just pushed `count` items of `run` on its deques. */
static inline void leat_wake_for_items(leat_seat *seat, const leat_run *run, size_t count) {
    if (atomic_load(&seat->pool->seating.vacant_count) > 0)
        leat_wake_some(seat->pool, seat->place, run, count);
}

/* The caller has just pushed to the overflow. */
void leat_wake_for_overflow(leat_pool *pool, const leat_place *near);

/* For whatever work there is. A thread that stops searching must call this, since others counted on
 * it; that is also how wake-ups spread as a tree. */
void leat_wake_recheck(leat_pool *pool, const leat_place *near);

/* The same, if some thread has failed to start: it may do so now. */
void leat_wake_after_trouble(leat_pool *pool);

void leat_wake_waiters(leat_pool *pool, const leat_run *run);

/* Wakes those that sleep until `run` ends. It may have been closed already. */
static inline void leat_wake_for_end(leat_pool *pool, const leat_run *run) {
    if (atomic_load(&pool->seating.waiter_count) > 0)
        leat_wake_waiters(pool, run);
}

/* Under the seating lock. Gives a vacant seat to one who can do the overflow's most urgent work,
 * and gives that one's parker, to be unparked; or NULL. */
leat_parker *leat_wake_try_fill(leat_seat *seat);

#endif
