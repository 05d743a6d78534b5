/* The threads that take any work: started on demand, or lent by the application to a hosted pool.
 * Both kinds stay until their shift ends, which for the first is when the pool closes. But a seat's
 * spares, which stood in while its tasks waited, retire when they have been idle for a while. */
#ifndef LEAT_SCHED_POOL_STAFF_H
#define LEAT_SCHED_POOL_STAFF_H

#include "sched/pool/pool_state.h"

static inline bool leat_staff_is_dismissed(const leat_thread *thread) {
    return thread->shift !=
           atomic_load_explicit(&thread->seat->pool->seating.shift, memory_order_relaxed);
}

/* Under the seating lock. Seats an idle thread or a new one on a vacant seat, where it counts as
 * searching. Gives its parker, to be unparked, or NULL. */
leat_parker *leat_staff_try_seat(leat_seat *seat);

/* Under the seating lock. Makes the calling thread idle, unless it is dismissed. */
bool leat_staff_try_rest(leat_thread *thread);

/* An idle thread sleeps here. True once it has its seat; false if it is dismissed or retires. */
bool leat_staff_sleep(leat_thread *thread);

/* Has the idle threads notice that alarms need lookouts. */
void leat_staff_nudge(leat_pool *pool);

/* False if the pool should have threads of its own, but has none and cannot start one. */
bool leat_staff_ensure_one(leat_pool *pool);

/* Starts a thread for each seat that has none, so that a worker which is idle can look out. */
void leat_staff_ensure_all(leat_pool *pool);

/* Frees the memory of threads that a fork has left behind. */
void leat_staff_forget_spares(leat_pool *pool);

/* Ends the threads that the pool started, and joins them. No run may be in progress. */
void leat_staff_close(leat_pool *pool);

#endif
