/* A thread's presence in a pool: whether it is a worker there, and on which seat. */
#ifndef LEAT_SCHED_POOL_PRESENCE_H
#define LEAT_SCHED_POOL_PRESENCE_H

#include "sched/pool/queues.h"

/* It lives on its thread's stack, and no other touches it. */
typedef struct leat_worker {
    leat_pool *pool;
    leat_seat *seat;           /* or the one that it has lent; NULL if any will do */
    struct leat_worker *outer; /* in another pool, whose task waits for a run in this one */
    leat_task *task;           /* that it is in, innermost; or NULL */
    leat_scope *awaited;       /* the innermost; NULL between the tasks of the pool's staff */
    int tier;                  /* the highest of the runs that it awaits or that await them */
    leat_scratch kept;         /* the scratch of its unfinished tasks, while the seat is lent */
    struct leat_solo *solo;    /* the innermost, or NULL */
    uintptr_t stack_mark;      /* above this address it has stack enough for another wait */
    bool is_deep;        /* it is short of stack, so it leaves the awaited work to other threads */
    bool is_cornered;    /* no other could be had, so it uses nearly all of its stack */
    unsigned wait_count; /* within its tasks, one inside the other */
    unsigned fork_generation;
    bool is_seated;
    bool is_nested; /* a task awaits the run, so the worker must come back to the same seat */
    bool is_leaving;
} leat_worker;

extern _Thread_local leat_worker *leat_innermost_worker;

/* The calling thread's, or NULL. In the child of a task that forked, the seat stayed with the
 * parent. */
static inline leat_worker *leat_current_worker(void) {
    leat_worker *worker = leat_innermost_worker;
    return worker && worker->fork_generation == leat_fork_generation() ? worker : NULL;
}

/* The same, if it works in that pool. */
static inline leat_worker *leat_worker_in(const leat_pool *pool) {
    leat_worker *worker = leat_current_worker();
    return worker && worker->pool == pool ? worker : NULL;
}

/* NULL for none, and for one that is lent. Accepts NULL. */
static inline leat_seat *leat_worker_seat(const leat_worker *worker) {
    return worker && worker->is_seated ? worker->seat : NULL;
}

static inline leat_seat *leat_current_seat(const leat_pool *pool) {
    return leat_worker_seat(leat_worker_in(pool));
}

/* The task of that pool that the calling thread is in, or NULL. */
static inline leat_task *leat_task_in(const leat_pool *pool) {
    leat_worker *worker = leat_worker_in(pool);
    return worker ? worker->task : NULL;
}

/* For a part or a group that the calling thread is opening below `parent`. */
static inline bool leat_is_past_hints(const leat_scope *parent) {
    const leat_worker *worker = leat_innermost_worker;
    return parent->is_past_hints || (worker && worker->wait_count > LEAT_DEEPEST_HINT);
}

/* Hands an item to its run's pool, from any thread. */
void leat_submit(leat_item item);

#endif
