/* Seats, and which thread sits where.
 *
 * Only a seated thread runs tasks, so the seats bound the CPUs in use however many threads there
 * are. A seat passes from thread to thread under the seating lock, always with an empty deque.
 *
 * No wake-up is lost. One side publishes work, then reads the counts of vacant seats and searching
 * threads; the other changes those counts, then looks for work. All four steps are sequentially
 * consistent, so one side at least sees the other. Runs and their waiters meet in the same way. */
#ifndef LEAT_SCHED_SEATING_H
#define LEAT_SCHED_SEATING_H

#include "base/lock.h"
#include "sched/deque.h"
#include "sched/park.h"
#include "sched/placement.h"
#include "sched/scratch.h"

#include <sys/queue.h>

/* One of the pool's own threads. It serves one seat, so it never has to change CPU. */
typedef struct leat_thread {
    struct leat_seat *seat;
    pthread_t handle;
    leat_parker parker;
    bool is_idle; /* under the seating lock */
} leat_thread;

typedef struct leat_seat {
    leat_deque deque;

    /* Fixed, or the occupant's. */
    leat_pool *pool;
    const leat_place *place;
    leat_scratch scratch;

    /* Written under the seating lock. */
    atomic_size_t claimant_count; /* threads that lent this seat and want it back; a hint */
    size_t thread_count;
    leat_thread threads[LEAT_THREADS_PER_SEAT];
} leat_seat;

typedef TAILQ_HEAD(leat_sleepers, leat_sleeper) leat_sleepers;

typedef struct leat_seating {
    alignas(LEAT_CACHE_LINE) leat_lock lock;
    bool *is_taken;          /* by seat */
    leat_sleepers seekers;   /* threads that wait for a seat, oldest first; no vacant one suits */
    leat_sleepers waiters;   /* threads that wait for a run to end */
    size_t caller_count;     /* seekers that will take any seat */
    uint64_t start_after_ns; /* no thread is started before this time */
    bool is_closed;

    /* Written under the lock, and read at each push or at the end of a run. */
    alignas(LEAT_CACHE_LINE) atomic_size_t vacant_count;
    atomic_size_t waiter_count;

    /* Seated threads of the pool that have no work and will take any. */
    alignas(LEAT_CACHE_LINE) atomic_size_t searching_count;

    /* Seats that callers have asked the pool's threads to give up; a hint, read between tasks. */
    alignas(LEAT_CACHE_LINE) atomic_size_t request_count;
} leat_seating;

/* Makes every seat vacant, and forgets all threads. No other thread may be using the pool. */
void leat_seating_reset(leat_pool *pool);

/* Ends the pool's threads, and joins them. No run may be in progress. */
void leat_seating_close(leat_pool *pool);

/* These seat the calling thread on `own`, or anywhere if that is NULL. The second sleeps until it
 * can, so its caller must hold no seat in any pool. */
leat_seat *leat_seat_try_take(leat_pool *pool, leat_seat *own);
leat_seat *leat_seat_take(leat_pool *pool, leat_seat *own);

/* Gives up the caller's seat. The work on its deque goes to the overflow queue. */
void leat_seat_leave(leat_seat *seat);

/* The same for one of the pool's threads, which then sleeps. True once it has its seat again, and
 * counts as searching; false when the pool closes. */
bool leat_seat_rest(leat_thread *thread);

/* Asked by the pool's threads between tasks. True if the caller is to leave its seat. */
static inline bool leat_seat_is_requested(leat_seating *seating, leat_seat *seat) {
    if (atomic_load_explicit(&seat->claimant_count, memory_order_relaxed) > 0)
        return true;

    size_t count = atomic_load_explicit(&seating->request_count, memory_order_relaxed);
    return count > 0 && atomic_compare_exchange_strong(&seating->request_count, &count, count - 1);
}

/* Sleeps until `run` has ended, and gives NULL; or until it has work for a vacant seat, which is
 * then the caller's and is returned. `own` and the caller are as for leat_seat_take. */
leat_seat *leat_seating_await(leat_pool *pool, leat_run *run, leat_seat *own);

/* Wakes the thread, if any, that sleeps until `run` ends. The run may have been freed. */
void leat_seating_announce_end(leat_pool *pool, const leat_run *run);

/* Fills vacant seats near `seat`, whose occupant has just published `count` items of `run`. */
void leat_seating_announce_work(leat_seat *seat, const leat_run *run, size_t count);

/* The same for whatever work there is. A thread that stops searching must call this, since others
 * counted on it; that is also how wake-ups spread as a tree. */
void leat_seating_recheck(leat_seat *seat);

#endif
