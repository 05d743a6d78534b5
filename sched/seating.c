#include "sched/seating.h"

#include "base/clock.h"
#include "sched/pool_state.h"
#include "sched/run.h"
#include "sched/worker.h"

#include <signal.h>

/* A thread in the list of seekers or of waiters. It lives on that thread's stack, and whoever takes
 * it off the list unparks it. */
typedef struct leat_sleeper {
    TAILQ_ENTRY(leat_sleeper) link;
    const leat_run *run; /* that a waiter waits for */
    leat_seat *own;      /* the only seat that will do, or NULL */
    leat_seat *granted;
    leat_parker parker;
} sleeper;

/* Futex calls are slow, so they are made after the lock has been released. */
static void unlock_and_unpark(leat_seating *seating, leat_parker *parker) {
    leat_lock_release(&seating->lock);
    if (parker)
        leat_unpark(parker);
}

/* ---- Vacant seats. All under the lock. ---- */

static leat_seat *occupy(leat_seat *seat) {
    leat_seating *seating = &seat->pool->seating;
    seating->is_taken[seat->place->seat] = true;
    atomic_fetch_sub(&seating->vacant_count, 1);
    return seat;
}

/* Occupies `own`, or if that is NULL the vacant seat that is nearest to `near`. */
static leat_seat *try_occupy(leat_pool *pool, leat_seat *own, const leat_place *near) {
    const bool *is_taken = pool->seating.is_taken;
    if (own)
        return is_taken[own->place->seat] ? NULL : occupy(own);

    for (size_t rank = 0; rank < pool->seat_count; rank++) {
        size_t index = leat_place_neighbour(near, rank);
        if (!is_taken[index])
            return occupy(&pool->seats[index]);
    }
    return NULL;
}

static void count_seeker(leat_seating *seating, const sleeper *seeker, int change) {
    if (seeker->own)
        atomic_fetch_add_explicit(&seeker->own->claimant_count, change, memory_order_relaxed);
    else
        seating->caller_count += change;

    /* Set afresh, since a thread that took up a request may have served another seeker. */
    atomic_store_explicit(&seating->request_count, seating->caller_count, memory_order_relaxed);
}

/* Passes the seat to the oldest seeker that it suits, whose parker is returned, or vacates it. */
static leat_parker *hand_on(leat_seat *seat) {
    leat_seating *seating = &seat->pool->seating;
    sleeper *seeker = TAILQ_FIRST(&seating->seekers);
    while (seeker && seeker->own && seeker->own != seat)
        seeker = TAILQ_NEXT(seeker, link);

    if (!seeker) {
        seating->is_taken[seat->place->seat] = false;
        atomic_fetch_add(&seating->vacant_count, 1);
        return NULL;
    }

    TAILQ_REMOVE(&seating->seekers, seeker, link);
    count_seeker(seating, seeker, -1);
    seeker->granted = seat;
    return &seeker->parker;
}

/* ---- Taking and leaving ---- */

/* A caller is never pinned. It prefers the seat of the CPU that it is on, so as not to share that
 * CPU with a thread that is. */
static const leat_place *callers_place(const leat_pool *pool) {
    return &pool->places[pool->pins ? leat_topology_current_cpu(&pool->topology) : 0];
}

leat_seat *leat_seat_try_take(leat_pool *pool, leat_seat *own) {
    const leat_place *near = callers_place(pool);
    leat_lock_acquire(&pool->seating.lock);
    leat_seat *seat = try_occupy(pool, own, near);
    leat_lock_release(&pool->seating.lock);
    return seat;
}

leat_seat *leat_seat_take(leat_pool *pool, leat_seat *own) {
    leat_seating *seating = &pool->seating;
    const leat_place *near = callers_place(pool);
    sleeper seeker = {.own = own};

    leat_lock_acquire(&seating->lock);
    leat_seat *seat = try_occupy(pool, own, near);
    if (!seat) {
        TAILQ_INSERT_TAIL(&seating->seekers, &seeker, link);
        count_seeker(seating, &seeker, 1);
    }
    leat_lock_release(&seating->lock);
    if (seat)
        return seat;

    leat_park(&seeker.parker);
    return seeker.granted;
}

/* `resting` is the calling thread, if it is the pool's and is going idle. False if it is not to,
 * because the pool has closed. */
static bool leave(leat_seat *seat, leat_thread *resting) {
    leat_pool *pool = seat->pool;
    for (leat_item item; leat_deque_try_pop(&seat->deque, NULL, &item);)
        leat_overflow_push(&pool->overflow, item);

    leat_lock_acquire(&pool->seating.lock);
    bool is_open = !pool->seating.is_closed;
    if (resting)
        resting->is_idle = is_open;
    unlock_and_unpark(&pool->seating, hand_on(seat));

    leat_seating_recheck(seat);
    return is_open;
}

void leat_seat_leave(leat_seat *seat) {
    leave(seat, NULL);
}

bool leat_seat_rest(leat_thread *thread) {
    if (!leave(thread->seat, thread))
        return false;

    /* The recheck may have unparked this very thread. Only closing wakes one that is still idle. */
    leat_park(&thread->parker);
    return !thread->is_idle;
}

/* ---- Waiting for a run ---- */

/* Under the lock. */
static sleeper *find_waiter(leat_seating *seating, const leat_run *run) {
    sleeper *waiter = TAILQ_FIRST(&seating->waiters);
    while (waiter && waiter->run != run)
        waiter = TAILQ_NEXT(waiter, link);
    return waiter;
}

/* Under the lock. */
static leat_parker *remove_waiter(leat_seating *seating, sleeper *waiter) {
    TAILQ_REMOVE(&seating->waiters, waiter, link);
    atomic_fetch_sub(&seating->waiter_count, 1);
    return &waiter->parker;
}

leat_seat *leat_seating_await(leat_pool *pool, leat_run *run, leat_seat *own) {
    leat_seating *seating = &pool->seating;
    sleeper waiter = {.run = run, .own = own};

    leat_lock_acquire(&seating->lock);
    TAILQ_INSERT_TAIL(&seating->waiters, &waiter, link);
    atomic_fetch_add(&seating->waiter_count, 1);
    unlock_and_unpark(seating, leat_run_has_ended(run) ? remove_waiter(seating, &waiter) : NULL);

    leat_park(&waiter.parker);
    return waiter.granted;
}

void leat_seating_announce_end(leat_pool *pool, const leat_run *run) {
    leat_seating *seating = &pool->seating;
    if (atomic_load(&seating->waiter_count) == 0)
        return;

    leat_lock_acquire(&seating->lock);
    sleeper *waiter = find_waiter(seating, run);
    unlock_and_unpark(seating, waiter ? remove_waiter(seating, waiter) : NULL);
}

/* ---- The pool's threads. All under the lock. ---- */

/* The application's signals are left to its own threads; faults cannot be. */
static bool create_thread(leat_thread *thread) {
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
    sigset_t blocked;
    sigfillset(&blocked);
    for (size_t i = 0; i < LEAT_COUNT_OF(faults); i++)
        sigdelset(&blocked, faults[i]);

    sigset_t callers;
    pthread_sigmask(SIG_SETMASK, &blocked, &callers);
    int failure = pthread_create(&thread->handle, NULL, leat_worker_main, thread);
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
    return !failure;
}

/* A new thread parks first, like an idle one. No run depends on getting one: see worker.h. */
static leat_thread *try_start_thread(leat_seat *seat) {
    leat_seating *seating = &seat->pool->seating;
    if (seat->thread_count == LEAT_THREADS_PER_SEAT || leat_now_ns() < seating->start_after_ns)
        return NULL;

    leat_thread *thread = &seat->threads[seat->thread_count];
    *thread = (leat_thread){.seat = seat};
    if (!create_thread(thread)) {
        seating->start_after_ns = leat_now_ns() + LEAT_START_RETRY_NS;
        leat_pool_note(seat->pool, LEAT_TROUBLE_THREAD_START);
        return NULL;
    }
    seat->thread_count++;
    return thread;
}

static leat_thread *try_get_thread(leat_seat *seat) {
    for (size_t i = 0; i < seat->thread_count; i++)
        if (seat->threads[i].is_idle)
            return &seat->threads[i];
    return try_start_thread(seat);
}

static leat_parker *try_seat_thread(leat_pool *pool, const leat_place *near) {
    for (size_t rank = 0; rank < pool->seat_count && !pool->seating.is_closed; rank++) {
        size_t index = leat_place_neighbour(near, rank);
        leat_thread *thread =
            pool->seating.is_taken[index] ? NULL : try_get_thread(&pool->seats[index]);
        if (!thread)
            continue;

        thread->is_idle = false;
        atomic_fetch_add(&pool->seating.searching_count, 1);
        occupy(thread->seat);
        return &thread->parker;
    }
    return NULL;
}

/* ---- Waking ---- */

/* Under the lock. A run's own waiter is the best helper: it is then awake when the run ends. */
static leat_parker *try_seat_waiter(leat_pool *pool, const leat_run *run, const leat_place *near) {
    sleeper *waiter = find_waiter(&pool->seating, run);
    if (!waiter)
        return NULL;

    waiter->granted = try_occupy(pool, waiter->own, near);
    return waiter->granted ? remove_waiter(&pool->seating, waiter) : NULL;
}

void leat_seating_announce_work(leat_seat *seat, const leat_run *run, size_t count) {
    leat_pool *pool = seat->pool;
    leat_seating *seating = &pool->seating;
    if (atomic_load(&seating->vacant_count) == 0)
        return;

    size_t searching_count = atomic_load(&seating->searching_count);
    size_t unmet_count = count > searching_count ? count - searching_count : 0;
    for (size_t left = leat_min_size(unmet_count, LEAT_FAN_OUT); left > 0; left--) {
        leat_lock_acquire(&seating->lock);
        leat_parker *parker = try_seat_waiter(pool, run, seat->place);
        if (!parker)
            parker = try_seat_thread(pool, seat->place);
        unlock_and_unpark(seating, parker);

        if (!parker || atomic_load(&seating->vacant_count) == 0)
            return;
    }
}

void leat_seating_recheck(leat_seat *seat) {
    leat_pool *pool = seat->pool;
    size_t vacant_count = atomic_load(&pool->seating.vacant_count);
    if (vacant_count == 0)
        return;

    size_t count = atomic_load(&pool->overflow.count);
    size_t enough = atomic_load(&pool->seating.searching_count) + LEAT_FAN_OUT;
    if (vacant_count < pool->seat_count)
        for (size_t i = 0; i < pool->seat_count && count < enough; i++)
            count += leat_deque_count(&pool->seats[i].deque);

    if (count > 0)
        leat_seating_announce_work(seat, NULL, count);
}

/* ---- Beginning and end ---- */

void leat_seating_reset(leat_pool *pool) {
    leat_seating *seating = &pool->seating;
    for (size_t i = 0; i < pool->seat_count; i++) {
        leat_seat *seat = &pool->seats[i];
        if (seating->is_taken[i])
            seat->scratch =
                (leat_scratch){0}; /* not freed: a fork may have caught it half changed */
        seating->is_taken[i] = false;
        seat->thread_count = 0;
        atomic_store(&seat->claimant_count, 0);
        atomic_store(&seat->deque.top, 0);
        atomic_store(&seat->deque.bottom, 0);
    }

    TAILQ_INIT(&seating->seekers);
    TAILQ_INIT(&seating->waiters);
    seating->caller_count = 0;
    atomic_store(&seating->vacant_count, pool->seat_count);
    atomic_store(&seating->waiter_count, 0);
    atomic_store(&seating->searching_count, 0);
    atomic_store(&seating->request_count, 0);
}

void leat_seating_close(leat_pool *pool) {
    /* From here on no thread starts or goes idle. Those that search end when their spin does. */
    leat_lock_acquire(&pool->seating.lock);
    pool->seating.is_closed = true;
    for (size_t seat = 0; seat < pool->seat_count; seat++)
        for (size_t i = 0; i < pool->seats[seat].thread_count; i++)
            if (pool->seats[seat].threads[i].is_idle)
                leat_unpark(&pool->seats[seat].threads[i].parker);
    leat_lock_release(&pool->seating.lock);

    for (size_t seat = 0; seat < pool->seat_count; seat++)
        for (size_t i = 0; i < pool->seats[seat].thread_count; i++)
            pthread_join(pool->seats[seat].threads[i].handle, NULL);
}
