/* What a thread does in a pool: find work, wait for a run, lend its seat.
 *
 * A thread that waits for a scope takes only the work that lies within it, so nothing that it picks
 * up can depend on a task lower on its own stack. It sleeps only with all its seats given up, and
 * gets one back when there is work for it; so a run that depends on no other ends even if no other
 * thread can be had.
 *
 * With half of its stack in use, a waiter leaves the work to another thread. If there is none it
 * goes on itself, and near the end of its stack it halts the run. */
#ifndef LEAT_SCHED_RUN_WORKER_H
#define LEAT_SCHED_RUN_WORKER_H

#include "base/stack.h"
#include "sched/pool/presence.h"
#include "sched/run/run.h"

/* A run that its caller is going through in order, with nothing on any queue. */
typedef struct leat_solo {
    struct leat_solo *outer;
    leat_task *task; /* the one that it has reached */
    bool is_opened;  /* the rest has been given to the queues, because that task waits */
} leat_solo;

typedef struct leat_wait_terms {
    /* In a task, when a pool cannot go on without the thread. Otherwise it halts the run. */
    bool may_give_up;
    bool lacks_handle; /* of the run, which is one that the caller's follows */
} leat_wait_terms;

/* False if it has given up. */
typedef bool leat_visit_fn(leat_worker *worker, leat_wait_terms terms);

/* Calls `visit` as a worker of `pool` that awaits `scope`, and gives its result. It has a seat only
 * if the calling thread had one there, and gives up one that it took. */
bool leat_worker_visit(leat_pool *pool, leat_scope *scope, leat_visit_fn *visit,
                       leat_wait_terms terms);

/* Within a visit: takes a seat, sleeping if it must. */
void leat_worker_sit(leat_worker *worker);

/* Works on the awaited scope, or sleeps, until it has ended. */
leat_visit_fn leat_worker_await;

/* Around a time in which a task sleeps. The first gives up its seats in all pools, and the second
 * takes back the one that it had in this. Both accept NULL. */
void leat_worker_lend_seats(leat_worker *worker);
void leat_worker_return_to_seat(leat_worker *worker);

/* True if it is known to have stack enough for another wait. Otherwise the next one finds out. */
static inline bool leat_worker_is_shallow(const leat_worker *worker) {
    return leat_stack_position() > worker->stack_mark;
}

bool leat_worker_is_short_of_stack(leat_worker *worker);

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
