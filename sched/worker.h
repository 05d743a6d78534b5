/* What a thread does in a pool: find work, wait for a run, lend its seat.
 *
 * A thread that waits for a run takes only the work of that run and its parts, so nothing that it
 * picks up can depend on a task lower on its own stack. It sleeps only with all its seats given up,
 * and gets one back when there is work for it; so a run that depends on no other ends even if no
 * other thread can be had. */
#ifndef LEAT_SCHED_WORKER_H
#define LEAT_SCHED_WORKER_H

#include "sched/queues.h"

/* A run that its caller is going through in order, with nothing on any queue. */
typedef struct leat_solo {
    struct leat_solo *outer;
    const leat_task *task; /* the one that it has reached */
    bool is_opened;        /* the rest has been given to the queues, because that task waits */
} leat_solo;

/* A thread's presence in one pool. It lives on that thread's stack, and no other touches it. */
typedef struct leat_worker {
    leat_pool *pool;
    leat_seat *seat;           /* or the one that it has lent; NULL if any will do */
    struct leat_worker *outer; /* in another pool, whose task waits for a run in this one */
    leat_run *running;         /* whose task it is in, innermost; or NULL */
    leat_run *awaited;         /* the innermost; NULL between the tasks of the pool's staff */
    int tier;                  /* the highest of the runs that it awaits or that await them */
    leat_scratch kept;         /* the scratch of its unfinished tasks, while the seat is lent */
    leat_solo *solo;           /* the innermost, or NULL */
    unsigned depth;            /* of its visits */
    bool is_deep; /* it is short of stack, so it leaves the awaited run to other threads */
    unsigned fork_generation;
    bool is_seated;
    bool is_nested; /* a task awaits the run, so the worker must come back to the same seat */
    bool is_leaving;
} leat_worker;

/* Works and sleeps on a thread that is idle or has just been seated, until its shift ends. */
void leat_worker_serve(leat_thread *thread);

extern _Thread_local leat_worker *leat_innermost_worker;

/* The calling thread's, or NULL. In the child of a task that forked, the seat stayed with the
 * parent. */
static inline leat_worker *leat_current_worker(void) {
    leat_worker *worker = leat_innermost_worker;
    return worker && worker->fork_generation == leat_fork_generation() ? worker : NULL;
}

/* Its seat in that pool, and the run of the task that it is in there; or NULL. */
static inline leat_seat *leat_current_seat(const leat_pool *pool) {
    leat_worker *worker = leat_current_worker();
    return worker && worker->pool == pool ? worker->seat : NULL;
}

static inline leat_run *leat_current_run(const leat_pool *pool) {
    leat_worker *worker = leat_current_worker();
    return worker && worker->pool == pool ? worker->running : NULL;
}

/* Hands an item to its run's pool, from any thread. */
void leat_submit(leat_item item);

typedef void leat_visit_fn(leat_worker *worker);

/* Calls `visit` as a worker of `pool` that awaits `run`. It has a seat only if the calling thread
 * had one there, and gives up one that it took. */
void leat_worker_visit(leat_pool *pool, leat_run *run, leat_visit_fn *visit);

/* Within a visit: takes a seat, sleeping if it must. */
void leat_worker_sit(leat_worker *worker);

/* Within a visit: works on the awaited run, or sleeps, until it has ended. */
void leat_worker_await(leat_worker *worker);

/* Sleeps until the run has ended or the deadline has come. A task keeps its seat, since a borrower
 * might not give it back in time. */
void leat_watch(leat_run *run, uint64_t deadline_ns);

bool leat_worker_is_outranked(leat_worker *worker, int urgency);

/* Asked between tasks of that urgency. If it is true, the worker publishes what it has in hand and
 * returns: there is more urgent work, or another thread is to have the seat. */
static inline bool leat_worker_must_pause(leat_worker *worker, int urgency) {
    return leat_pool_has_alert_above(worker->pool, urgency) &&
           leat_worker_is_outranked(worker, urgency);
}

#endif
