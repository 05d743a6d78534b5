#include "sched/worker.h"

#include "sched/execute.h"

/* The worker whose task this thread is in, if any. */
static _Thread_local leat_worker *innermost;

/* ---- Finding work: of the awaited run, if there is one ---- */

static bool try_take_overflow(leat_worker *worker, leat_item *item) {
    leat_item items[LEAT_OVERFLOW_BATCH];
    size_t count =
        leat_overflow_take(&worker->pool->overflow, worker->awaited, items, LEAT_COUNT_OF(items));
    if (count == 0)
        return false;

    *item = items[0];
    for (size_t i = count - 1; i > 0; i--)
        leat_worker_publish(worker, items[i]);
    leat_seating_announce_work(worker->seat, item->run, count - 1);
    return true;
}

static bool try_steal(leat_worker *worker, leat_item *item) {
    leat_pool *pool = worker->pool;
    for (size_t rank = 1; rank < pool->seat_count; rank++) {
        leat_seat *victim = &pool->seats[leat_place_neighbour(worker->seat->place, rank)];
        if (leat_deque_try_steal(&victim->deque, worker->awaited, item))
            return true;
    }
    return false;
}

static bool try_find(leat_worker *worker, leat_item *item) {
    return leat_deque_try_pop(&worker->seat->deque, worker->awaited, item) ||
           try_take_overflow(worker, item) || try_steal(worker, item);
}

static bool has_reason_to_stop(leat_worker *worker) {
    return worker->awaited ? leat_run_has_ended(worker->awaited) : leat_worker_must_leave(worker);
}

static bool spin_to_find(leat_worker *worker, leat_item *item) {
    leat_spin spin = {.yields = worker->pool->is_crowded};
    while (!has_reason_to_stop(worker)) {
        if (try_find(worker, item))
            return true;
        if (!leat_spin_again(&spin))
            break;
    }
    return false;
}

/* ---- The pool's own threads ---- */

/* Works until there is nothing to do or the seat is wanted. Starts out counted as searching. */
static void serve(leat_worker *worker) {
    atomic_size_t *searching_count = &worker->pool->seating.searching_count;
    worker->is_leaving = false;

    for (leat_item item; spin_to_find(worker, &item);) {
        atomic_fetch_sub(searching_count, 1);
        leat_seating_recheck(worker->seat);

        do
            leat_execute(worker, item);
        while (!leat_worker_must_leave(worker) && try_find(worker, &item));
        atomic_fetch_add(searching_count, 1);
    }
    atomic_fetch_sub(searching_count, 1);
}

static void settle_on_cpu(const leat_seat *seat) {
    leat_pool *pool = seat->pool;
    if (pool->pins && leat_topology_pin(&pool->topology, seat->place->cpu))
        return;

    if (pool->pins)
        leat_pool_note(pool, LEAT_TROUBLE_PINNING);
    leat_topology_unpin(&pool->topology);
}

void *leat_worker_main(void *thread) {
    leat_thread *self = thread;
    leat_worker worker = {.pool = self->seat->pool,
                          .seat = self->seat,
                          .fork_generation = leat_fork_generation(),
                          .is_seated = true};
    pthread_setname_np(pthread_self(), "leat-worker");
    settle_on_cpu(self->seat);
    leat_park(&self->parker);

    innermost = &worker;
    do
        serve(&worker);
    while (leat_seat_rest(self));
    innermost = NULL;
    return NULL;
}

/* ---- Lending seats ---- */

static void stand_up(leat_worker *worker) {
    if (!worker->is_seated)
        return;

    /* The borrower's tasks and the lender's do not end in stack order, so they cannot share one. */
    leat_seat *seat = worker->seat;
    if (seat->scratch.used_bytes > 0) {
        worker->kept = seat->scratch;
        seat->scratch = (leat_scratch){0};
    }
    worker->is_seated = false;
    leat_seat_leave(seat);
}

static void sit_down(leat_worker *worker, leat_seat *seat) {
    if (worker->kept.used_bytes > 0) {
        leat_scratch_deinit(&seat->scratch);
        seat->scratch = worker->kept;
        worker->kept = (leat_scratch){0};
    }
    worker->seat = seat;
    worker->is_seated = true;
}

/* Before sleeping: what the thread waits for may need a seat in any of the pools that it is in. */
static void stand_up_everywhere(leat_worker *worker) {
    for (; worker; worker = worker->outer)
        stand_up(worker);
}

static void ensure_seated(leat_worker *worker, leat_seat *own) {
    if (worker->is_seated)
        return;

    leat_seat *seat = leat_seat_try_take(worker->pool, own);
    if (!seat) {
        stand_up_everywhere(worker);
        seat = leat_seat_take(worker->pool, own);
    }
    sit_down(worker, seat);
}

/* ---- Callers ---- */

void leat_worker_await(leat_worker *worker) {
    leat_seat *own = worker->is_nested ? worker->seat : NULL;
    while (!leat_run_has_ended(worker->awaited)) {
        ensure_seated(worker, own);
        for (leat_item item; spin_to_find(worker, &item);)
            leat_execute(worker, item);
        if (leat_run_has_ended(worker->awaited))
            return;

        stand_up_everywhere(worker);
        leat_seat *seat = leat_seating_await(worker->pool, worker->awaited, own);
        if (seat)
            sit_down(worker, seat);
    }
}

static void visit_on_same_seat(leat_worker *worker, leat_run *run, leat_visit_fn *visit) {
    leat_run *awaited = worker->awaited;
    bool was_nested = worker->is_nested;

    worker->awaited = run;
    worker->is_nested = true;
    visit(worker, run);
    worker->awaited = awaited;
    worker->is_nested = was_nested;
}

static void visit_on_new_seat(leat_pool *pool, leat_worker *outer, leat_run *run,
                              leat_visit_fn *visit) {
    leat_worker worker = {
        .pool = pool, .outer = outer, .awaited = run, .fork_generation = leat_fork_generation()};
    leat_pool_recover(pool);
    ensure_seated(&worker, NULL);

    innermost = &worker;
    visit(&worker, run);
    innermost = outer;
    stand_up(&worker);
}

void leat_worker_visit(leat_pool *pool, leat_run *run, leat_visit_fn *visit) {
    leat_worker *caller = innermost;
    if (caller && caller->fork_generation != leat_fork_generation())
        caller = NULL; /* a task forked, and its seat stayed with the parent */

    if (caller && caller->pool == pool)
        visit_on_same_seat(caller, run, visit);
    else
        visit_on_new_seat(pool, caller, run, visit);

    if (caller)
        ensure_seated(caller, caller->seat);
}
