/* Noticing that a wait cannot end for want of a thread.
 *
 * A pool is *stalled* while work is queued, every seat is vacant, and no thread can be had. The
 * tasks that wait may depend on that work, or only on callbacks that are slow, and nothing tells
 * which. So it is *jammed* only once that has lasted for the pool's patience. That is halved
 * each time a freed thread stalls again, so a thousand waiters take only twice as long as one. */
#ifndef LEAT_SCHED_POOL_JAM_H
#define LEAT_SCHED_POOL_JAM_H

#include "sched/pool/seating.h"

/* The last time that a wait gave up. These are hints, and need no lock. */
typedef struct leat_jam {
    _Atomic uint64_t time_ns;
    _Atomic uint64_t take_count; /* of the overflow */
    atomic_uint halving_count;
} leat_jam;

/* Whether the calling thread, which sleeps as `waiter` in `pool`, is to give up. It first tries to
 * fill a seat. */
bool leat_wait_is_hopeless(leat_pool *pool, leat_sleeper *waiter);

#endif
