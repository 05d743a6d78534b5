/* Which thread sits where.
 *
 * Only a seated thread runs tasks, so the seats bound the CPUs in use however many threads there
 * are. A seat passes from thread to thread under the seating lock, always with empty deques. */
#ifndef LEAT_SCHED_POOL_SEATING_H
#define LEAT_SCHED_POOL_SEATING_H

#include "sched/pool/scope.h"
#include "sched/pool/seat.h"

/* What a waiter does when no thread can be had for the work that is queued; see jam.h. */
typedef enum leat_patience {
    LEAT_WAITS_ON,
    LEAT_GIVES_UP_IF_STALLED,
    LEAT_GIVES_UP_IF_JAMMED,
    LEAT_HALTS_IF_JAMMED /* it gives up only if halting its run would end some pending task */
} leat_patience;

/* A thread that sleeps as a seeker of a seat, as a waiter for a scope, or as both: a waiter seeks
 * while its scope has work that no seat is vacant for. It lives on that thread's stack, and whoever
 * takes it off the lists unparks it. */
typedef struct leat_sleeper {
    leat_scope *scope; /* that it wants to work on, or NULL */
    leat_seat *own;    /* the only seat that will do, or NULL */
    int tier;          /* of its work; the highest once that is only to drain a halted run */
    bool only_watches; /* such a waiter is never given a seat */
    bool lacks_handle; /* the run's token may be destroyed before the waiter has woken */
    leat_patience patience;

    const leat_place *near;
    bool is_seeking, is_waiting;
    bool has_given_up;
    uint64_t stalled_since_ns, take_count; /* as its looks have found; the first is 0 for not */
    TAILQ_ENTRY(leat_sleeper) seeking, waiting;
    leat_seat *granted;
    leat_parker parker;
} leat_sleeper;

typedef TAILQ_HEAD(leat_sleepers, leat_sleeper) leat_sleepers;

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): fields are grouped by writer */
typedef struct leat_seating {
    alignas(LEAT_CACHE_LINE) leat_lock lock;
    bool *is_taken;                         /* by seat */
    leat_sleepers seekers[LEAT_TIER_COUNT]; /* wait for a seat, oldest first; no vacant one suits */
    size_t caller_counts[LEAT_TIER_COUNT];  /* seekers that will take any seat */
    leat_sleepers waiters;                  /* wait for a scope to end, or to have work */
    leat_threads spare_threads;             /* on the heap */
    leat_thread *retired;    /* the last spare to do so, which has not been joined; or NULL */
    uint64_t start_after_ns; /* no thread is started before this time */

    /* Written under the lock, and read at each push or at the end of a run. */
    alignas(LEAT_CACHE_LINE) atomic_size_t vacant_count;
    atomic_size_t waiter_count;
    atomic_size_t deep_count; /* threads that sleep for want of stack; a hint, and needs no lock */

    /* Seated threads that have no work and will take any. */
    alignas(LEAT_CACHE_LINE) atomic_size_t searching_count;

    /* Seats that callers have asked others to give up; hints. */
    alignas(LEAT_CACHE_LINE) atomic_size_t request_counts[LEAT_TIER_COUNT];
    _Atomic uint64_t shift; /* written under the lock */
} leat_seating;

/* Makes every seat vacant, and forgets all threads. No other thread may be using the pool. */
void leat_seating_reset(leat_pool *pool);

/* That of the CPU which the calling thread is on, or NULL if the pool pins no threads. */
leat_seat *leat_seat_of_caller(leat_pool *pool);

/* Seats the calling thread on `own`, or anywhere if that is NULL. */
leat_seat *leat_seat_try_take(leat_pool *pool, leat_seat *own);

/* The same for a seeker, with its first three fields set. It sleeps until it can, so it must hold
 * no seat in any pool. */
leat_seat *leat_seat_take(leat_pool *pool, leat_sleeper *seeker);

/* Gives up the caller's seat. The work on its deques goes to the overflow. */
void leat_seat_leave(leat_seat *seat);

/* The same for a thread that then goes idle. False if its shift has ended instead. */
bool leat_seat_rest(leat_thread *thread);

/* Whether a seeker of that tier or above wants this very seat, or any. If so, the occupant must
 * leave. */
bool leat_seat_is_claimed(leat_seat *seat, int least_tier);
bool leat_seat_is_requested(leat_seat *seat, int least_tier);

/* A waiter, with its first six fields set, enlists before it leaves its seat, and then sleeps. It
 * wakes when its scope ends, at the deadline, when it gives up, or with a seat that has work for
 * it, which is returned. */
void leat_waiter_enlist(leat_pool *pool, leat_sleeper *waiter);
leat_seat *leat_sleep(leat_pool *pool, leat_sleeper *sleeper, uint64_t deadline_ns);

/* ---- Under the lock. A parker that is returned must be unparked. ---- */

void leat_seat_occupy(leat_seat *seat, bool is_busy);

/* Occupies `own`, or if that is NULL the vacant seat that is nearest to `near`. */
leat_seat *leat_seat_try_occupy(leat_pool *pool, leat_seat *own, const leat_place *near);

void leat_sleeper_seek(leat_pool *pool, leat_sleeper *sleeper);
leat_parker *leat_sleeper_remove(leat_pool *pool, leat_sleeper *sleeper);

/* Futex calls are slow, so they are made after the lock has been released. Accepts NULL. */
void leat_seating_unlock(leat_seating *seating, leat_parker *parker);

#endif
