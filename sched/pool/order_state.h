/* A started run's place among the others.
 *
 * A run's memory only ever holds runs, so others may refer to it weakly: by its address and
 * a serial number, which moves on once the run has nothing more to tell a follower. Such a
 * reference keeps nothing alive, and needs no clearing up. */
#ifndef LEAT_SCHED_POOL_ORDER_STATE_H
#define LEAT_SCHED_POOL_ORDER_STATE_H

#include "base/alloc.h"
#include "base/refcount.h"
#include "base/sizes.h"
#include "sched/tuning.h"

#include <leat/sched.h>

#include <stdalign.h>

typedef struct leat_weak_run {
    leat_run *run; /* or NULL */
    uint64_t serial;
} leat_weak_run;

enum {
    LEAT_ORDER_LATCHED = 1, /* in the gate; serial numbers are even */
    LEAT_FEW_FOLLOWERS = 4  /* as many as fill the cache line */
};

typedef struct leat_order {
    /* All that passes between the threads that start runs and the one that ends this. The gate has
     * the present serial number, and its latch guards the followers. */
    alignas(LEAT_CACHE_LINE) _Atomic uint64_t gate;
    leat_refcount references;    /* the handle, the run until it ends, and those that blame it */
    leat_refcount pending_count; /* runs that it follows and that have not ended */
    uint32_t follower_count;
    uint32_t follower_capacity; /* of `many`; 0 while `few` are enough */
    union {
        leat_run *few[LEAT_FEW_FOLLOWERS];
        leat_run **many;
    } followers;

    /* Fixed once it has started; a thread that waits for the run finds the others by these. */
    union {
        leat_weak_run few[LEAT_FEW_LEADERS];
        leat_weak_run *many;
    } leaders;
    uint64_t serial;
    uint32_t leader_count;
    atomic_bool is_held; /* its handle has not been given up; relaxed */
    bool can_be_heard;   /* of a failure's origin, while the ledger is pruned */
} leat_order;

static inline leat_run **leat_order_followers(leat_order *order) {
    return order->follower_capacity > 0 ? order->followers.many : order->followers.few;
}

static inline void leat_order_forget_followers(leat_order *order) {
    if (order->follower_capacity > 0)
        leat_free(order->followers.many);
    order->follower_count = 0;
    order->follower_capacity = 0;
}

#endif
