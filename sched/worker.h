/* What a thread does in a pool: find work, wait for a run, lend its seat.
 *
 * A thread that waits for a run takes only that run's work, so nothing that it picks up can depend
 * on a task lower on its own stack. It sleeps only with all its seats given up. And whoever
 * publishes work comes back to look for it, so a run ends even if no other thread can be started.
 */
#ifndef LEAT_SCHED_WORKER_H
#define LEAT_SCHED_WORKER_H

#include "sched/pool_state.h"

/* A thread's presence in one pool. It lives on that thread's stack, and no other touches it. */
typedef struct leat_worker {
    leat_pool *pool;
    leat_seat *seat;           /* or the one that it has lent; NULL if any will do */
    struct leat_worker *outer; /* in another pool, whose task started a run in this one */
    leat_run *awaited;         /* the innermost; NULL between the tasks of a pool's own thread */
    leat_scratch kept;         /* the scratch of its unfinished tasks, while the seat is lent */
    unsigned fork_generation;
    bool is_seated;
    bool is_nested; /* a task awaits the run, so the worker must come back to the same seat */
    bool is_leaving;
} leat_worker;

/* The body of a pool's thread; the argument is its leat_thread. */
void *leat_worker_main(void *thread);

typedef void leat_visit_fn(leat_worker *worker, leat_run *run);

/* Calls `visit` as a worker of `pool` that awaits `run`, on the seat that the calling thread has,
 * or else on one that it takes for the time. */
void leat_worker_visit(leat_pool *pool, leat_run *run, leat_visit_fn *visit);

/* Within a visit: works on the awaited run, or sleeps, until it has ended. */
void leat_worker_await(leat_worker *worker);

/* Makes work available to all. Follow it with leat_seating_announce_work. */
static inline void leat_worker_publish(leat_worker *worker, leat_item item) {
    if (!leat_deque_try_push(&worker->seat->deque, item))
        leat_overflow_push(&worker->pool->overflow, item);
}

/* Asked between tasks. Once it is true, the worker publishes what it has in hand and returns. */
static inline bool leat_worker_must_leave(leat_worker *worker) {
    if (!worker->awaited && !worker->is_leaving)
        worker->is_leaving = leat_seat_is_requested(&worker->pool->seating, worker->seat);
    return worker->is_leaving;
}

#endif
