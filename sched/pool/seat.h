/* A seat: a worker's place in a pool, apart from the thread that happens to sit in it. */
#ifndef LEAT_SCHED_POOL_SEAT_H
#define LEAT_SCHED_POOL_SEAT_H

#include "sched/machine/park.h"
#include "sched/machine/placement.h"
#include "sched/pool/deque.h"
#include "sched/pool/scratch.h"
#include "sched/pool/spares.h"

#include <sys/queue.h>

enum {
    LEAT_COUNTER_COUNT = LEAT_COUNTER_SLEEPS + 1
};

/* A thread that takes any work: one that the pool started, or one that joined it. It serves one
 * seat, so it never has to change CPU. */
typedef struct leat_thread {
    struct leat_seat *seat;
    uint64_t shift; /* it ends with that */
    leat_parker parker;

    /* Under the seating lock. */
    pthread_t handle; /* of one that the pool started */
    bool is_idle;
    TAILQ_ENTRY(leat_thread) idling, sparing;
} leat_thread;

typedef TAILQ_HEAD(leat_threads, leat_thread) leat_threads;

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): fields are grouped by writer */
typedef struct leat_seat {
    leat_deque deques[LEAT_URGENCY_COUNT];

    /* Fixed, or the occupant's. */
    leat_pool *pool;
    const leat_place *place;
    leat_scratch scratch;
    leat_spare_list spares[LEAT_RECORD_KIND_COUNT];
    _Atomic uint64_t counters[LEAT_COUNTER_COUNT]; /* relaxed; any thread may read them */
    _Atomic uint64_t started_count, ended_count;   /* of runs; see leat_pool_is_drained */

    /* False while the seat is vacant or its thread is searching, so that it will soon take any work
     * that is meant for its group. Sequentially consistent. */
    alignas(LEAT_CACHE_LINE) atomic_bool is_busy;

    atomic_size_t blocked_count; /* of its tasks, in a stretch that blocks; a hint */

    /* Written under the seating lock. Claimants have lent this seat and want it back; a hint. */
    atomic_uint claimant_counts[LEAT_TIER_COUNT];
    leat_threads idle_threads;
    size_t guest_count;
    size_t thread_count; /* that the pool has for it: the first, and spares */
    leat_thread first_thread;
} leat_seat;

/* The occupant. */
static inline void leat_seat_count(leat_seat *seat, leat_counter counter, uint64_t added) {
    uint64_t count = atomic_load_explicit(&seat->counters[counter], memory_order_relaxed);
    atomic_store_explicit(&seat->counters[counter], count + added, memory_order_relaxed);
}

#endif
