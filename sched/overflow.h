/* The queue behind the deques, for work that did not fit one or whose worker left its seat.
 *
 * Each run has its own backlog, with a link for every task. So a push needs no memory and cannot
 * fail, and a thread that waits for a run finds that run's work at once. Any thread may call. */
#ifndef LEAT_SCHED_OVERFLOW_H
#define LEAT_SCHED_OVERFLOW_H

#include "base/lock.h"
#include "sched/deque.h"

#include <sys/queue.h>

typedef struct leat_backlog_link {
    uint32_t next;
    uint32_t invited_count; /* the sum of the invitations to one task, which share its link */
} leat_backlog_link;

/* Part of a run, under the lock of its pool's overflow queue. With zeroed links it is empty. */
typedef struct leat_backlog {
    leat_backlog_link *links; /* by task */
    uint32_t oldest, newest;
    atomic_size_t count; /* a hint without the lock */
    TAILQ_ENTRY(leat_run) turn;
} leat_backlog;

typedef struct leat_overflow {
    leat_lock lock;
    TAILQ_HEAD(, leat_run) runs; /* those with a backlog, which are served in turn */
    atomic_size_t count;         /* sequentially consistent, like the ends of a deque */
} leat_overflow;

/* Forgets all work, and leaves the lock alone. */
void leat_overflow_reset(leat_overflow *overflow);

void leat_overflow_push(leat_overflow *overflow, leat_item item);

/* Takes up to `capacity` items of one run, oldest first: of `only`, unless that is NULL. */
size_t leat_overflow_take(leat_overflow *overflow, leat_run *only, leat_item *items,
                          size_t capacity);

#endif
