/* Pools from the inside, for the scheduler alone. */
#ifndef LEAT_SCHED_POOL_STATE_H
#define LEAT_SCHED_POOL_STATE_H

#include "base/refcount.h"
#include "sched/overflow.h"
#include "sched/seating.h"

#include <leat/sched.h>

typedef enum leat_pool_trouble {
    LEAT_TROUBLE_THREAD_START,
    LEAT_TROUBLE_PINNING,
    LEAT_TROUBLE_COUNT
} leat_pool_trouble;

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): fields are grouped by writer */
struct leat_pool {
    /* Fixed when the pool is made. */
    leat_topology topology;
    leat_place *places;
    leat_seat *seats;
    size_t seat_count;
    const char *seat_count_reason;
    bool pins;
    bool is_crowded; /* it has more seats than the process has CPUs */

    /* Rarely written. */
    leat_refcount references;
    atomic_uint troubles;        /* a bit for each leat_pool_trouble */
    atomic_uint fork_generation; /* in which the threads were started */

    alignas(LEAT_CACHE_LINE) leat_overflow overflow;
    leat_seating seating;
};

/* In the child of a fork, forgets the parent's threads and their work. Call before any other use
 * of the seats. */
void leat_pool_recover(leat_pool *pool);

static inline void leat_pool_note(leat_pool *pool, leat_pool_trouble trouble) {
    atomic_fetch_or_explicit(&pool->troubles, 1U << trouble, memory_order_relaxed);
}

#endif
