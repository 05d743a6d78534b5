/* Noticing that a wait cannot end for want of a thread.
 *
 * A pool is *stalled* while work is queued, every seat is vacant, and no thread can be had. The
 * tasks that wait may depend on that work, or only on callbacks that are slow, and nothing tells
 * which. So it is *jammed* only once that has lasted for the pool's patience. The waits of the
 * tasks that were queued then give up at once, or each would take that long again. */
#ifndef LEAT_SCHED_POOL_JAM_H
#define LEAT_SCHED_POOL_JAM_H

#include "sched/pool/pool_state.h"

/* Whether the calling thread, which sleeps as `waiter` in `pool`, is to give up. It first tries to
 * fill a seat. */
bool leat_wait_is_hopeless(leat_pool *pool, leat_sleeper *waiter);

#endif
