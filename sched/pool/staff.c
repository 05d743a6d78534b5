#include "sched/pool/staff.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/thread.h"
#include "sched/pool/presence.h"

static bool is_spare(const leat_thread *thread) {
    return !thread->seat->pool->is_hosted && thread != &thread->seat->first_thread;
}

/* ---- Resting ---- */

/* A spare goes behind the seat's first thread, so that it can retire once it is not needed. */
bool leat_staff_try_rest(leat_thread *thread) {
    if (leat_staff_is_dismissed(thread))
        return false;

    leat_threads *idle = &thread->seat->idle_threads;
    leat_thread *first = TAILQ_FIRST(idle);
    thread->is_idle = true;
    if (first && is_spare(thread) && !is_spare(first))
        TAILQ_INSERT_AFTER(idle, first, thread, idling);
    else
        TAILQ_INSERT_HEAD(idle, thread, idling);
    return true;
}

/* Accepts NULL. */
static void join_spare(leat_thread *thread) {
    if (thread)
        pthread_join(thread->handle, NULL);
    leat_free(thread);
}

/* Each thread that retires joins the one before it, and the pool joins the last. */
static bool try_retire(leat_thread *thread) {
    leat_seat *seat = thread->seat;
    leat_seating *seating = &seat->pool->seating;
    leat_lock_acquire(&seating->lock);

    bool is_only_lookout = atomic_load(&seat->pool->alarms.need_lookouts) &&
                           TAILQ_FIRST(&seat->idle_threads) == thread;
    bool retires = thread->is_idle && !leat_staff_is_dismissed(thread) && !is_only_lookout;
    leat_thread *earlier = retires ? seating->retired : NULL;
    if (retires) {
        TAILQ_REMOVE(&seat->idle_threads, thread, idling);
        TAILQ_REMOVE(&seating->spare_threads, thread, sparing);
        seat->thread_count--;
        seating->retired = thread;
    }
    leat_lock_release(&seating->lock);

    join_spare(earlier);
    return retires;
}

/* Only the end of its shift unparks a thread that is still idle. */
bool leat_staff_sleep(leat_thread *thread) {
    leat_pool *pool = thread->seat->pool;
    uint64_t retire_ns = is_spare(thread) ? leat_now_ns() + LEAT_SPARE_IDLE_NS : LEAT_NEVER;
    for (;;) {
        bool is_lookout = atomic_load(&pool->alarms.need_lookouts);
        if (leat_park_until(&thread->parker,
                            is_lookout ? leat_now_ns() + LEAT_LOOK_UP_NS : retire_ns))
            return !thread->is_idle;

        leat_alarms_look(pool);
        if (leat_now_ns() < retire_ns)
            continue;
        if (try_retire(thread))
            return false;
        retire_ns = leat_now_ns() + LEAT_SPARE_IDLE_NS;
    }
}

void leat_staff_nudge(leat_pool *pool) {
    leat_lock_acquire(&pool->seating.lock);
    for (size_t i = 0; i < pool->seat_count; i++) {
        leat_thread *thread;
        TAILQ_FOREACH(thread, &pool->seats[i].idle_threads, idling) {
            leat_nudge(&thread->parker);
        }
    }
    leat_lock_release(&pool->seating.lock);
}

static leat_thread *try_take_idle(leat_seat *seat) {
    leat_thread *thread = TAILQ_FIRST(&seat->idle_threads);
    if (thread)
        TAILQ_REMOVE(&seat->idle_threads, thread, idling);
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
    leat_pool *pool = thread->seat->pool;
    size_t worker = thread->seat->place->seat;
    pthread_setname_np(pthread_self(), "leat-worker");
    settle_on_cpu(thread->seat);

    if (pool->on_thread_start)
        pool->on_thread_start(pool->thread_context, worker);
    pool->serve(thread);
    if (pool->on_thread_end)
        pool->on_thread_end(pool->thread_context, worker);
    return NULL;
}

/* Past its allowance a seat gets a thread only if nothing at all is running, since every task that
 * is waiting may then depend on the work that is queued. */
static bool may_start(const leat_seat *seat) {
    leat_pool *pool = seat->pool;
    if (pool->is_hosted || leat_now_ns() < pool->seating.start_after_ns)
        return false;
    return seat->thread_count < LEAT_THREADS_PER_SEAT + atomic_load(&seat->blocked_count) ||
           leat_pool_is_idle(pool);
}

static void note_refusal(leat_pool *pool) {
    pool->seating.start_after_ns = leat_now_ns() + LEAT_START_RETRY_NS;
    leat_pool_note(pool, LEAT_TROUBLE_THREAD_START);
}

/* A new thread sleeps first, like an idle one. */
static leat_thread *try_start(leat_seat *seat) {
    leat_pool *pool = seat->pool;
    if (!may_start(seat))
        return NULL;

    bool is_first = seat->thread_count == 0;
    leat_thread *thread = is_first ? &seat->first_thread : leat_alloc(1, sizeof *thread);
    if (thread)
        *thread = (leat_thread){.seat = seat, .shift = leat_pool_current_shift(pool)};
    if (!thread ||
        !leat_thread_try_start(&thread->handle, pool->stack_bytes, thread_main, thread)) {
        leat_free(is_first ? NULL : thread);
        note_refusal(pool);
        return NULL;
    }

    if (!is_first)
        TAILQ_INSERT_HEAD(&pool->seating.spare_threads, thread, sparing);
    seat->thread_count++;
    atomic_store_explicit(&pool->has_staff, true, memory_order_relaxed);
    return thread;
}

static void start_at_rest(leat_seat *seat) {
    leat_thread *thread = try_start(seat);
    if (thread)
        leat_staff_try_rest(thread);
}

/* On the last seat, which work from outside is the first to wake. */
bool leat_staff_ensure_one(leat_pool *pool) {
    leat_pool_recover(pool);
    if (pool->is_hosted || atomic_load_explicit(&pool->has_staff, memory_order_relaxed))
        return true;

    leat_lock_acquire(&pool->seating.lock);
    if (!atomic_load_explicit(&pool->has_staff, memory_order_relaxed)) {
        pool->seating.start_after_ns = 0;
        start_at_rest(&pool->seats[pool->seat_count - 1]);
    }
    leat_lock_release(&pool->seating.lock);
    return atomic_load_explicit(&pool->has_staff, memory_order_relaxed);
}

void leat_staff_ensure_all(leat_pool *pool) {
    if (pool->is_hosted || atomic_load(&pool->has_full_staff))
        return;

    leat_lock_acquire(&pool->seating.lock);
    bool is_full = true;
    for (leat_seat *seat = pool->seats; seat < pool->seats + pool->seat_count; seat++) {
        if (seat->thread_count == 0)
            start_at_rest(seat);
        is_full &= seat->thread_count > 0;
    }
    atomic_store(&pool->has_full_staff, is_full);
    leat_lock_release(&pool->seating.lock);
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

/* Once the shift has ended no thread starts or retires, so the lists need no lock. */
void leat_staff_close(leat_pool *pool) {
    leat_seating *seating = &pool->seating;
    leat_lock_acquire(&seating->lock);
    seating->start_after_ns = LEAT_NEVER;
    end_shift(pool);
    leat_lock_release(&seating->lock);

    for (size_t i = 0; i < pool->seat_count; i++)
        if (pool->seats[i].thread_count > 0)
            pthread_join(pool->seats[i].first_thread.handle, NULL);

    for (leat_thread *spare = TAILQ_FIRST(&seating->spare_threads), *next; spare; spare = next) {
        next = TAILQ_NEXT(spare, sparing);
        join_spare(spare);
    }
    join_spare(seating->retired);
}

void leat_staff_forget_spares(leat_pool *pool) {
    leat_seating *seating = &pool->seating;
    for (leat_thread *spare = TAILQ_FIRST(&seating->spare_threads), *next; spare; spare = next) {
        next = TAILQ_NEXT(spare, sparing);
        leat_free(spare);
    }
    TAILQ_INIT(&seating->spare_threads);
    leat_free(seating->retired);
    seating->retired = NULL;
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
    leat_pool_end_visit(pool);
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
