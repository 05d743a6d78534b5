#include "sched/staff.h"

#include "base/clock.h"
#include "sched/worker.h"

#include <signal.h>

/* ---- Resting ---- */

bool leat_staff_try_rest(leat_thread *thread) {
    if (leat_staff_is_dismissed(thread))
        return false;
    thread->is_idle = true;
    SLIST_INSERT_HEAD(&thread->seat->idle_threads, thread, link);
    return true;
}

/* Only the end of its shift wakes a thread that is still idle. */
bool leat_staff_sleep(leat_thread *thread) {
    leat_park(&thread->parker);
    return !thread->is_idle;
}

static leat_thread *try_take_idle(leat_seat *seat) {
    leat_thread *thread = SLIST_FIRST(&seat->idle_threads);
    if (thread)
        SLIST_REMOVE_HEAD(&seat->idle_threads, link);
    return thread;
}

/* Under the lock. Threads that are seated leave when they run out of work. */
static void end_shift(leat_pool *pool) {
    atomic_fetch_add_explicit(&pool->seating.shift, 1, memory_order_relaxed);
    for (size_t i = 0; i < pool->seat_count; i++) {
        pool->seats[i].guest_count = 0;
        for (leat_thread *thread; (thread = try_take_idle(&pool->seats[i]));)
            leat_unpark(&thread->parker);
    }
}

/* ---- The pool's own threads ---- */

static void settle_on_cpu(const leat_seat *seat) {
    leat_pool *pool = seat->pool;
    if (pool->pins && leat_topology_pin(&pool->topology, seat->place->cpu))
        return;

    if (pool->pins)
        leat_pool_note(pool, LEAT_TROUBLE_PINNING);
    leat_topology_unpin(&pool->topology);
}

static void *thread_main(void *thread) {
    pthread_setname_np(pthread_self(), "leat-worker");
    settle_on_cpu(((leat_thread *)thread)->seat);
    leat_worker_serve(thread);
    return NULL;
}

/* The application's signals are left to its own threads; faults cannot be. */
static bool create_thread(pthread_t *handle, leat_thread *thread) {
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
    sigset_t blocked;
    sigfillset(&blocked);
    for (size_t i = 0; i < LEAT_COUNT_OF(faults); i++)
        sigdelset(&blocked, faults[i]);

    sigset_t callers;
    pthread_sigmask(SIG_SETMASK, &blocked, &callers);
    int failure = pthread_create(handle, NULL, thread_main, thread);
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
    return !failure;
}

/* A new thread sleeps first, like an idle one. No run that is waited for depends on getting one. */
static leat_thread *try_start(leat_seat *seat) {
    leat_pool *pool = seat->pool;
    if (pool->is_hosted || seat->started_count == LEAT_THREADS_PER_SEAT ||
        leat_now_ns() < pool->seating.start_after_ns)
        return NULL;

    leat_thread *thread = &seat->started[seat->started_count].thread;
    *thread = (leat_thread){.seat = seat, .shift = leat_pool_shift(pool)};
    if (!create_thread(&seat->started[seat->started_count].handle, thread)) {
        pool->seating.start_after_ns = leat_now_ns() + LEAT_START_RETRY_NS;
        leat_pool_note(pool, LEAT_TROUBLE_THREAD_START);
        return NULL;
    }
    seat->started_count++;
    return thread;
}

leat_parker *leat_staff_try_seat(leat_seat *seat) {
    leat_thread *thread = try_take_idle(seat);
    if (!thread)
        thread = try_start(seat);
    if (!thread)
        return NULL;

    thread->is_idle = false;
    atomic_fetch_add(&seat->pool->seating.searching_count, 1);
    leat_seat_occupy(seat, false);
    return &thread->parker;
}

void leat_staff_close(leat_pool *pool) {
    leat_lock_acquire(&pool->seating.lock);
    pool->seating.start_after_ns = LEAT_NEVER;
    end_shift(pool);
    leat_lock_release(&pool->seating.lock);

    for (size_t seat = 0; seat < pool->seat_count; seat++)
        for (size_t i = 0; i < pool->seats[seat].started_count; i++)
            pthread_join(pool->seats[seat].started[i].handle, NULL);
}

/* ---- Guests ---- */

uint64_t leat_pool_shift(const leat_pool *pool) {
    return atomic_load_explicit(&pool->seating.shift, memory_order_relaxed);
}

/* Under the lock. From the last seat down, since a caller takes the first. */
static leat_seat *choose_seat_for_guest(leat_pool *pool) {
    leat_seat *best = &pool->seats[pool->seat_count - 1];
    for (size_t i = pool->seat_count; i-- > 0;)
        if (pool->seats[i].guest_count < best->guest_count)
            best = &pool->seats[i];
    return best;
}

leat_status leat_pool_join(leat_pool *pool, uint64_t shift, leat_error *error) {
    if (!pool->is_hosted)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "the pool has threads of its own; expected one made with `hosted` set");
    if (leat_current_worker())
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "a task cannot join a pool; expected a thread that is in none");
    leat_pool_recover(pool);

    leat_lock_acquire(&pool->seating.lock);
    leat_thread guest = {.seat = choose_seat_for_guest(pool), .shift = shift};
    bool is_in_time = leat_staff_try_rest(&guest);
    guest.seat->guest_count += is_in_time;
    leat_lock_release(&pool->seating.lock);

    if (is_in_time) {
        leat_wake_recheck(pool, guest.seat->place);
        leat_worker_serve(&guest);
    }
    return LEAT_OK;
}

void leat_pool_end_shift(leat_pool *pool) {
    if (!pool->is_hosted)
        return;
    leat_pool_recover(pool);

    leat_lock_acquire(&pool->seating.lock);
    end_shift(pool);
    leat_lock_release(&pool->seating.lock);
}
