/* Pools from the inside, for the scheduler alone. */
#ifndef LEAT_SCHED_POOL_POOL_STATE_H
#define LEAT_SCHED_POOL_POOL_STATE_H

#include "base/refcount.h"
#include "sched/pool/alarms.h"
#include "sched/pool/jam.h"
#include "sched/pool/ledger.h"
#include "sched/pool/seating.h"

#include <leat/sched.h>

typedef enum leat_pool_trouble {
    LEAT_TROUBLE_THREAD_START,
    LEAT_TROUBLE_PINNING,
    LEAT_TROUBLE_MEMORY_BINDING,
    LEAT_TROUBLE_COUNT
} leat_pool_trouble;

/* A pool's alerts have a bit for each urgency that may have work, and above them one for threads
 * that wait for a seat. So one comparison tells a worker whether anything might outrank its next
 * task.
 */
enum {
    LEAT_ALERT_SEEKERS = 1 << LEAT_URGENCY_COUNT,
    LEAT_ALERT_WORK = LEAT_ALERT_SEEKERS - 1
};

/* Works and sleeps on a thread that is idle or has just been seated, until its shift ends. */
typedef void leat_serve_fn(leat_thread *thread);

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): fields are grouped by writer */
struct leat_pool {
    /* Fixed when the pool is made. */
    leat_topology topology;
    leat_place *places;
    leat_seat_group *groups; /* the overflow has their count, if work may be meant for them */
    leat_seat *seats;
    size_t seat_count;
    const char *seat_count_reason;
    leat_serve_fn *serve;
    size_t stack_bytes;
    uint64_t patience_ns; /* see jam.h */
    leat_thread_fn *on_thread_start, *on_thread_end;
    void *thread_context;
    bool pins;
    bool is_hosted;
    bool is_closed;  /* it is destroyed, and `references` counts the handles that keep its memory */
    bool is_crowded; /* it has more seats than the process has CPUs */

    /* Rarely written. The first two are sequentially consistent: see queues.c. */
    atomic_uint alerts;
    atomic_uint used_urgencies;  /* a bit for each that has ever had work */
    atomic_bool has_staff;       /* written under the seating lock */
    atomic_bool has_full_staff;  /* likewise: every seat has a thread */
    atomic_uint troubles;        /* a bit for each leat_pool_trouble */
    atomic_uint fork_generation; /* in which the threads were started */

    leat_overflow overflow;
    leat_seating seating;

    leat_spares spares[LEAT_RECORD_KIND_COUNT];
    leat_jam jam;
    leat_alarms alarms;
    leat_ledger ledger;
    alignas(LEAT_CACHE_LINE) leat_scope started; /* the parent of all started runs */

    alignas(LEAT_CACHE_LINE) leat_refcount references;
    atomic_size_t visitor_count;    /* guests, and threads outside that are handing it work */
    _Atomic uint64_t started_count; /* of runs, by threads without a seat */
};

/* leat_pool_create, given what the pool's staff are to do. */
leat_status leat_pool_create_serving(const leat_pool_options *options, leat_serve_fn *serve,
                                     leat_pool **pool, leat_error *error);

/* Of a pool that is closed. The last one frees it. */
void leat_pool_forget_handle(leat_pool *pool);

void leat_pool_forget_parent(leat_pool *pool);

/* In the child of a fork, forgets the parent's threads and their work. Call before any other use
 * of the seats. Acquire pairs with the release of the thread that did the job. */
static inline void leat_pool_recover(leat_pool *pool) {
    if (atomic_load_explicit(&pool->fork_generation, memory_order_acquire) !=
        leat_fork_generation())
        leat_pool_forget_parent(pool);
}

static inline bool leat_pool_is_idle(const leat_pool *pool) {
    return atomic_load(&pool->seating.vacant_count) == pool->seat_count;
}

/* Whether every run that was started has ended. If so, the caller sees all that they wrote. */
bool leat_pool_is_drained(leat_pool *pool);

/* After this the pool may be gone. */
static inline void leat_pool_end_visit(leat_pool *pool) {
    leat_hand_over(&pool->visitor_count);
    atomic_fetch_sub(&pool->visitor_count, 1);
}

/* `seat` is the calling thread's in that pool, or NULL. The first gives NULL when memory runs out.
 */
static inline void *leat_record_take(leat_pool *pool, leat_seat *seat, leat_record_kind kind) {
    return leat_spares_take(&pool->spares[kind], seat ? &seat->spares[kind] : NULL);
}

static inline void leat_record_give(leat_pool *pool, leat_seat *seat, leat_record_kind kind,
                                    void *record) {
    leat_spares_give(&pool->spares[kind], seat ? &seat->spares[kind] : NULL, record);
}

static inline void leat_pool_note(leat_pool *pool, leat_pool_trouble trouble) {
    atomic_fetch_or_explicit(&pool->troubles, 1U << trouble, memory_order_relaxed);
}

/* Only a hint. */
static inline bool leat_pool_has_alert_above(const leat_pool *pool, int urgency) {
    return atomic_load_explicit(&pool->alerts, memory_order_relaxed) >= 2U << urgency;
}

static inline void leat_pool_raise_alert(leat_pool *pool, unsigned bit) {
    if (atomic_load(&pool->alerts) & bit)
        return;
    atomic_fetch_or(&pool->used_urgencies, bit & LEAT_ALERT_WORK);
    atomic_fetch_or(&pool->alerts, bit);
}

/* The occupant, or any thread under the seating lock while the seat is vacant. */
static inline void leat_seat_set_busy(leat_seat *seat, bool is_busy) {
    if (seat->pool->overflow.group_count > 0)
        atomic_store(&seat->is_busy, is_busy);
}

#endif
