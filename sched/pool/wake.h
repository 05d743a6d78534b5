/* Filling vacant seats when there is work, and waking waiters when there is no more.
 *
 * No wake-up is lost. One side publishes work, then reads the counts of vacant seats and searching
 * threads; the other changes those counts, then looks for work. All four steps are sequentially
 * consistent, so one side at least sees the other. A scope and its waiters meet in its state.
 * tests/sched/parking.pml is a model of this. */
#ifndef LEAT_SCHED_POOL_WAKE_H
#define LEAT_SCHED_POOL_WAKE_H

#include "sched/pool/pool_state.h"

void leat_wake_some(leat_pool *pool, const leat_place *near, const leat_scope *scope, size_t count);

/* The occupant of `seat` has just pushed `count` items of `scope` on its deques. */
static inline void leat_wake_for_items(leat_seat *seat, const leat_scope *scope, size_t count) {
    if (atomic_load(&seat->pool->seating.vacant_count) > 0)
        leat_wake_some(seat->pool, seat->place, scope, count);
}

/* The caller has just pushed to the overflow. */
void leat_wake_for_overflow(leat_pool *pool, const leat_place *near);

/* For whatever work there is. A thread that stops searching must call this, since others counted on
 * it; that is also how wake-ups spread as a tree. */
void leat_wake_recheck(leat_pool *pool, const leat_place *near);

/* The same, if some thread has failed to start: it may do so now. */
void leat_wake_after_trouble(leat_pool *pool);

/* If work is queued and every seat is vacant, tries to fill one. True if that fails. */
bool leat_wake_is_stalled(leat_pool *pool);

static inline bool leat_wait_is_over(leat_pool *pool, const leat_scope *scope) {
    return scope == &pool->started ? leat_pool_is_drained(pool) : leat_scope_has_ended(scope);
}

/* If that wait is over. The scope may have been closed already. */
void leat_wake_waiters(leat_pool *pool, const leat_scope *scope);

/* Ends a scope, adds `bits` to its state, and wakes its waiters. It may then be gone at once. */
static inline void leat_scope_end(leat_pool *pool, leat_scope *scope, unsigned bits) {
    leat_hand_over(&scope->state);
    if (atomic_fetch_or(&scope->state, LEAT_SCOPE_ENDED | bits) & LEAT_SCOPE_HAS_SLEEPER)
        leat_wake_waiters(pool, scope);
}

/* No count of the pool's runs is shared, so their waiters are woken by whoever runs out of work or
 * leaves a seat. */
static inline void leat_wake_if_drained(leat_pool *pool) {
    if (atomic_load(&pool->started.state) & LEAT_SCOPE_HAS_SLEEPER && leat_pool_is_drained(pool))
        leat_wake_waiters(pool, &pool->started);
}

/* Under the seating lock. Gives a vacant seat to one who can do the overflow's most urgent work,
 * and gives that one's parker, to be unparked; or NULL. */
leat_parker *leat_wake_try_fill(leat_seat *seat);

#endif
