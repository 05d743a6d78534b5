/* The queues behind the deques: for work that did not fit one, whose worker left its seat, that
 * came from outside the pool, or that is meant for one group of seats.
 *
 * There is a queue for each urgency and destination. Each scope has its own backlog there, and each
 * task a link. So a push needs no memory and cannot fail, and a thread that waits for a scope finds
 * that one's work at once. Any thread may call. */
#ifndef LEAT_SCHED_POOL_OVERFLOW_H
#define LEAT_SCHED_POOL_OVERFLOW_H

#include "base/lock.h"
#include "base/sizes.h"
#include "sched/graph/item.h"

#include <stdalign.h>
#include <stdatomic.h>
#include <sys/queue.h>

enum {
    LEAT_ANY_GROUP = -1,
    LEAT_NO_TIER = -1
};

/* Which queue. */
typedef struct leat_route {
    int urgency;
    int group; /* or LEAT_ANY_GROUP */
} leat_route;

/* Part of a scope, under the overflow's lock. A zeroed one is empty. */
typedef struct leat_backlog {
    leat_scope *scope;
    uint32_t count;
    uint32_t queue_index;
    union {
        struct {
            uint32_t oldest, newest;
        };
        struct {
            struct leat_plain_call *oldest_call, *newest_call;
        };
    };
    TAILQ_ENTRY(leat_backlog) turn;
} leat_backlog;

/* All counts are sequentially consistent, like the ends of a deque. */
typedef struct leat_overflow_queue {
    TAILQ_HEAD(leat_backlogs, leat_backlog) backlogs; /* served in turn */
    atomic_size_t count;
} leat_overflow_queue;

typedef struct leat_overflow {
    leat_overflow_queue *queues;
    size_t group_count; /* that work may be meant for; 0 if none is */

    alignas(LEAT_CACHE_LINE) leat_lock lock;
    atomic_size_t tier_counts[LEAT_TIER_COUNT];
    _Atomic uint64_t take_count; /* written under the lock; relaxed */
} leat_overflow;

/* Call leat_overflow_deinit whatever the result; it accepts a zeroed overflow. */
leat_status leat_overflow_init(leat_overflow *overflow, size_t group_count, leat_error *error);
void leat_overflow_deinit(leat_overflow *overflow);

/* Forgets all work, and leaves the lock alone. */
void leat_overflow_reset(leat_overflow *overflow);

static inline size_t leat_overflow_queue_count(const leat_overflow *overflow) {
    return LEAT_URGENCY_COUNT * (1 + overflow->group_count);
}

static inline size_t leat_route_index(leat_route route) {
    return (size_t)(route.group - LEAT_ANY_GROUP) * LEAT_URGENCY_COUNT + (size_t)route.urgency;
}

static inline size_t leat_overflow_count(leat_overflow *overflow, leat_route route) {
    return atomic_load(&overflow->queues[leat_route_index(route)].count);
}

/* How often work has been taken. */
static inline uint64_t leat_overflow_take_count(const leat_overflow *overflow) {
    return atomic_load_explicit(&overflow->take_count, memory_order_relaxed);
}

/* The highest that has work, or LEAT_NO_TIER. */
int leat_overflow_top_tier(leat_overflow *overflow);

void leat_overflow_push(leat_overflow *overflow, leat_route route, const leat_item *items,
                        size_t count);

/* Takes up to `capacity` items of one scope, oldest first. Unless `within` is NULL, that is
 * `within` or lies below it. */
size_t leat_overflow_take(leat_overflow *overflow, leat_route route, leat_scope *within,
                          leat_item *items, size_t capacity);

/* Makes `parent`, which lies above the scope, its parent, and moves its backlog counts along. */
void leat_overflow_graft(leat_overflow *overflow, leat_scope *scope, leat_scope *parent);

#endif
