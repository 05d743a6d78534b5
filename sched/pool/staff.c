#include "sched/pool/staff.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/thread.h"
#include "sched/pool/presence.h"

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
    leat_unpin_thread();
}

static void *thread_main(void *argument) {
    leat_thread *thread = argument;
    pthread_setname_np(pthread_self(), "leat-worker");
    settle_on_cpu(thread->seat);
    thread->seat->pool->serve(thread);
    return NULL;
}

/* Past its allowance a seat gets a thread only if nothing at all is running, since every task that
 * is waiting may then depend on the work that is queued. NULL otherwise. */
static leat_own_thread *find_room(leat_seat *seat) {
    if (seat->started_count < LEAT_THREADS_PER_SEAT)
        return &seat->started[seat->started_count];
    if (atomic_load(&seat->pool->seating.vacant_count) < seat->pool->seat_count)
        return NULL;
    return leat_alloc(1, sizeof(leat_own_thread));
}

/* A new thread sleeps first, like an idle one. */
static leat_thread *try_start(leat_seat *seat) {
    leat_pool *pool = seat->pool;
    bool may_start = !pool->is_hosted && leat_now_ns() >= pool->seating.start_after_ns;
    bool is_extra = seat->started_count == LEAT_THREADS_PER_SEAT;
    leat_own_thread *own = may_start ? find_room(seat) : NULL;
    if (!own)
        return NULL;

    own->thread = (leat_thread){.seat = seat, .shift = leat_pool_current_shift(pool)};
    if (!leat_thread_try_start(&own->handle, thread_main, &own->thread)) {
        pool->seating.start_after_ns = leat_now_ns() + LEAT_START_RETRY_NS;
        leat_pool_note(pool, LEAT_TROUBLE_THREAD_START);
        leat_free(is_extra ? own : NULL);
        return NULL;
    }

    if (is_extra)
        SLIST_INSERT_HEAD(&pool->seating.extra_threads, own, link);
    else
        seat->started_count++;
    atomic_store_explicit(&pool->has_staff, true, memory_order_relaxed);
    return &own->thread;
}

/* On the last seat, which work from outside is the first to wake. */
bool leat_staff_ensure_one(leat_pool *pool) {
    leat_pool_recover(pool);
    if (pool->is_hosted || atomic_load_explicit(&pool->has_staff, memory_order_relaxed))
        return true;

    leat_lock_acquire(&pool->seating.lock);
    if (!atomic_load_explicit(&pool->has_staff, memory_order_relaxed)) {
        pool->seating.start_after_ns = 0;
        leat_thread *thread = try_start(&pool->seats[pool->seat_count - 1]);
        if (thread)
            leat_staff_try_rest(thread);
    }
    leat_lock_release(&pool->seating.lock);
    return atomic_load_explicit(&pool->has_staff, memory_order_relaxed);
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

    leat_own_thread *extra;
    SLIST_FOREACH(extra, &pool->seating.extra_threads, link) {
        pthread_join(extra->handle, NULL);
    }
    leat_staff_forget_extras(pool);
}

void leat_staff_forget_extras(leat_pool *pool) {
    for (leat_own_thread *extra; (extra = SLIST_FIRST(&pool->seating.extra_threads));) {
        SLIST_REMOVE_HEAD(&pool->seating.extra_threads, link);
        leat_free(extra);
    }
}

/* ---- Guests ---- */

uint64_t leat_pool_current_shift(const leat_pool *pool) {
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

leat_status leat_pool_join_shift(leat_pool *pool, uint64_t shift, leat_error *error) {
    if (!pool->is_hosted)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "the pool has threads of its own; expected one made with `hosted` set");
    if (leat_current_worker())
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "a task cannot join a pool; expected a thread that is in none");
    leat_pool_recover(pool);
    atomic_fetch_add(&pool->visitor_count, 1);

    leat_lock_acquire(&pool->seating.lock);
    leat_thread guest = {.seat = choose_seat_for_guest(pool), .shift = shift};
    bool is_in_time = leat_staff_try_rest(&guest);
    guest.seat->guest_count += is_in_time;
    leat_lock_release(&pool->seating.lock);

    if (is_in_time) {
        leat_wake_recheck(pool, guest.seat->place);
        pool->serve(&guest);
    }
    atomic_fetch_sub(&pool->visitor_count, 1);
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
