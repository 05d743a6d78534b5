#include "sched/pool/seating.h"

#include "base/clock.h"
#include "sched/pool/jam.h"
#include "sched/pool/queues.h"
#include "sched/pool/staff.h"

#include <string.h>

void leat_seating_unlock(leat_seating *seating, leat_parker *parker) {
    leat_lock_release(&seating->lock);
    if (parker)
        leat_unpark(parker);
}

/* ---- Vacant seats. All under the lock. ---- */

void leat_seat_occupy(leat_seat *seat, bool is_busy) {
    leat_seating *seating = &seat->pool->seating;
    seating->is_taken[seat->place->seat] = true;
    leat_seat_set_busy(seat, is_busy);
    atomic_fetch_sub(&seating->vacant_count, 1);
}

static void vacate(leat_seat *seat) {
    leat_seating *seating = &seat->pool->seating;
    seating->is_taken[seat->place->seat] = false;
    leat_seat_set_busy(seat, false);
    atomic_fetch_add(&seating->vacant_count, 1);
}

leat_seat *leat_seat_try_occupy(leat_pool *pool, leat_seat *own, const leat_place *near) {
    for (size_t rank = 0; rank < (own ? 1 : pool->seat_count); rank++) {
        size_t index = leat_place_neighbour(own ? own->place : near, rank);
        if (!pool->seating.is_taken[index]) {
            leat_seat_occupy(&pool->seats[index], true);
            return &pool->seats[index];
        }
    }
    return NULL;
}

/* ---- Seekers. All under the lock. ---- */

/* Set afresh, since a thread that took up a request may have served another. */
static void post_requests(leat_pool *pool) {
    leat_seating *seating = &pool->seating;
    bool has_seekers = false;
    for (int tier = 0; tier < LEAT_TIER_COUNT; tier++) {
        has_seekers |= !TAILQ_EMPTY(&seating->seekers[tier]);
        atomic_store_explicit(&seating->request_counts[tier], seating->caller_counts[tier],
                              memory_order_relaxed);
    }

    if (has_seekers)
        leat_pool_raise_alert(pool, LEAT_ALERT_SEEKERS);
    else
        atomic_fetch_and(&pool->alerts, ~(unsigned)LEAT_ALERT_SEEKERS);
}

static void count_seeker(leat_seating *seating, const leat_sleeper *seeker, int change) {
    if (seeker->own)
        atomic_fetch_add_explicit(&seeker->own->claimant_counts[seeker->tier], change,
                                  memory_order_relaxed);
    else
        seating->caller_counts[seeker->tier] += change;
}

void leat_sleeper_seek(leat_pool *pool, leat_sleeper *sleeper) {
    TAILQ_INSERT_TAIL(&pool->seating.seekers[sleeper->tier], sleeper, seeking);
    sleeper->is_seeking = true;
    count_seeker(&pool->seating, sleeper, 1);
    post_requests(pool);
}

static void stop_seeking(leat_pool *pool, leat_sleeper *sleeper) {
    TAILQ_REMOVE(&pool->seating.seekers[sleeper->tier], sleeper, seeking);
    sleeper->is_seeking = false;
    count_seeker(&pool->seating, sleeper, -1);
    post_requests(pool);
}

leat_parker *leat_sleeper_remove(leat_pool *pool, leat_sleeper *sleeper) {
    if (sleeper->is_seeking)
        stop_seeking(pool, sleeper);
    if (sleeper->is_waiting) {
        TAILQ_REMOVE(&pool->seating.waiters, sleeper, waiting);
        sleeper->is_waiting = false;
        atomic_fetch_sub(&pool->seating.waiter_count, 1);
    }
    return &sleeper->parker;
}

static leat_sleeper *find_seeker(leat_seating *seating, const leat_seat *seat) {
    for (int tier = LEAT_TIER_COUNT - 1; tier >= 0; tier--) {
        leat_sleeper *seeker;
        TAILQ_FOREACH(seeker, &seating->seekers[tier], seeking) {
            if (!seeker->own || seeker->own == seat)
                return seeker;
        }
    }
    return NULL;
}

/* Where the two are as urgent, staff hand their seats to callers and callers to the overflow, so
 * that neither starves the other. A task that wants its seat back goes before both. */
static bool overflow_goes_first(leat_pool *pool, const leat_sleeper *seeker, bool is_from_staff) {
    int tier = leat_overflow_top_tier(&pool->overflow);
    return tier == seeker->tier ? !is_from_staff && !seeker->own : tier > seeker->tier;
}

/* Passes the seat to whoever has the best claim, or vacates it. */
static leat_parker *hand_on(leat_seat *seat, bool is_from_staff) {
    leat_pool *pool = seat->pool;
    leat_seating *seating = &pool->seating;
    leat_sleeper *seeker = find_seeker(seating, seat);
    vacate(seat);
    if (!seeker)
        return NULL;

    leat_parker *parker =
        overflow_goes_first(pool, seeker, is_from_staff) ? leat_wake_try_fill(seat) : NULL;
    if (parker) {
        post_requests(pool);
        return parker;
    }

    leat_seat_occupy(seat, true);
    seeker->granted = seat;
    return leat_sleeper_remove(pool, seeker);
}

/* ---- Taking and leaving ---- */

/* A caller is never pinned. It prefers the seat of the CPU that it is on, so as not to share that
 * CPU with a thread that is. */
static const leat_place *callers_place(const leat_pool *pool) {
    if (!pool->pins)
        return pool->places;
    size_t cpu = leat_topology_current_cpu(&pool->topology);
    return &pool->places[leat_seat_near_cpu(&pool->topology, pool->seat_count, cpu)];
}

leat_seat *leat_seat_of_caller(leat_pool *pool) {
    return pool->pins ? &pool->seats[callers_place(pool)->seat] : NULL;
}

leat_seat *leat_seat_try_take(leat_pool *pool, leat_seat *own) {
    const leat_place *near = callers_place(pool);
    leat_lock_acquire(&pool->seating.lock);
    leat_seat *seat = leat_seat_try_occupy(pool, own, near);
    leat_lock_release(&pool->seating.lock);
    return seat;
}

leat_seat *leat_seat_take(leat_pool *pool, leat_sleeper *seeker) {
    seeker->near = callers_place(pool);
    leat_lock_acquire(&pool->seating.lock);
    leat_seat *seat = leat_seat_try_occupy(pool, seeker->own, seeker->near);
    if (!seat)
        leat_sleeper_seek(pool, seeker);
    leat_lock_release(&pool->seating.lock);
    return seat ? seat : leat_sleep(pool, seeker, LEAT_NEVER);
}

/* `resting` is the calling thread if it is to go idle, or NULL. True if it has. */
static bool leave(leat_seat *seat, leat_thread *resting) {
    leat_pool *pool = seat->pool;
    leat_queues_flush(seat);

    leat_lock_acquire(&pool->seating.lock);
    bool rests = resting && leat_staff_try_rest(resting);
    leat_seating_unlock(&pool->seating, hand_on(seat, resting != NULL));

    leat_wake_if_drained(pool);
    leat_wake_recheck(pool, seat->place);
    return rests;
}

void leat_seat_leave(leat_seat *seat) {
    leave(seat, NULL);
}

bool leat_seat_rest(leat_thread *thread) {
    return leave(thread->seat, thread);
}

bool leat_seat_is_claimed(leat_seat *seat, int least_tier) {
    for (int tier = least_tier; tier < LEAT_TIER_COUNT; tier++)
        if (atomic_load_explicit(&seat->claimant_counts[tier], memory_order_relaxed) > 0)
            return true;
    return false;
}

bool leat_seat_is_requested(leat_seat *seat, int least_tier) {
    for (int tier = LEAT_TIER_COUNT - 1; tier >= least_tier; tier--) {
        atomic_size_t *requests = &seat->pool->seating.request_counts[tier];
        size_t count = atomic_load_explicit(requests, memory_order_relaxed);
        if (count > 0 && atomic_compare_exchange_strong(requests, &count, count - 1))
            return true;
    }
    return false;
}

/* ---- Sleeping ---- */

void leat_waiter_enlist(leat_pool *pool, leat_sleeper *waiter) {
    leat_seating *seating = &pool->seating;
    waiter->near = callers_place(pool);

    leat_lock_acquire(&seating->lock);
    TAILQ_INSERT_TAIL(&seating->waiters, waiter, waiting);
    waiter->is_waiting = true;
    atomic_fetch_add(&seating->waiter_count, 1);
    atomic_fetch_or(&waiter->scope->state, LEAT_SCOPE_HAS_SLEEPER);
    bool is_late = leat_wait_is_over(pool, waiter->scope);
    leat_seating_unlock(seating, is_late ? leat_sleeper_remove(pool, waiter) : NULL);
}

static bool finds_run_halted(const leat_sleeper *sleeper) {
    leat_run *run = sleeper->scope ? sleeper->scope->run : NULL;
    if (!run || sleeper->only_watches)
        return false;
    return sleeper->lacks_handle ? leat_run_state(run) & LEAT_RUN_HALTED : leat_run_is_halted(run);
}

/* Nobody is woken for a cancel or a deadline, nor when a thread could be started again. So a
 * sleeper looks now and then. */
static void look_up(leat_pool *pool, leat_sleeper *sleeper) {
    leat_wake_after_trouble(pool);
    leat_wake_if_drained(pool);
    leat_alarms_look(pool);
    if (!finds_run_halted(sleeper))
        return;

    leat_lock_acquire(&pool->seating.lock);
    bool was_seeking = sleeper->is_seeking && sleeper->tier < LEAT_TIER_COUNT - 1;
    if (was_seeking)
        stop_seeking(pool, sleeper);
    sleeper->tier = LEAT_TIER_COUNT - 1;
    if (was_seeking)
        leat_sleeper_seek(pool, sleeper);
    leat_lock_release(&pool->seating.lock);
}

/* False if the deadline comes first, or the sleeper gives up. */
static bool sleep_until_called(leat_pool *pool, leat_sleeper *sleeper, uint64_t deadline_ns) {
    for (uint64_t look_ns; (look_ns = leat_now_ns() + LEAT_LOOK_UP_NS) < deadline_ns;) {
        sleeper->has_given_up = leat_wait_is_hopeless(pool, sleeper);
        if (sleeper->has_given_up)
            return false;
        if (leat_park_until(&sleeper->parker, look_ns))
            return true;
        look_up(pool, sleeper);
    }
    return leat_park_until(&sleeper->parker, deadline_ns);
}

leat_seat *leat_sleep(leat_pool *pool, leat_sleeper *sleeper, uint64_t deadline_ns) {
    if (sleep_until_called(pool, sleeper, deadline_ns))
        return sleeper->granted;

    /* Another thread may have taken it off the list, and be about to unpark it. */
    leat_lock_acquire(&pool->seating.lock);
    sleeper->has_given_up &= sleeper->is_waiting;
    leat_seating_unlock(&pool->seating,
                        sleeper->is_waiting ? leat_sleeper_remove(pool, sleeper) : NULL);
    leat_park(&sleeper->parker);
    return sleeper->granted;
}

/* ---- Beginning ---- */

static void reset_seat(leat_seat *seat, bool was_taken) {
    if (was_taken) { /* not freed: a fork may have caught them half changed */
        seat->scratch = (leat_scratch){0};
        memset(seat->spares, 0, sizeof seat->spares);
    }
    for (int urgency = 0; was_taken && urgency < LEAT_URGENCY_COUNT; urgency++) {
        atomic_store(&seat->deques[urgency].top, 0);
        atomic_store(&seat->deques[urgency].bottom, 0);
    }
    for (int tier = 0; tier < LEAT_TIER_COUNT; tier++)
        atomic_store(&seat->claimant_counts[tier], 0);

    atomic_store(&seat->is_busy, false);
    atomic_store(&seat->blocked_count, 0);
    TAILQ_INIT(&seat->idle_threads);
    seat->guest_count = 0;
    seat->thread_count = 0;
}

void leat_seating_reset(leat_pool *pool) {
    leat_seating *seating = &pool->seating;
    for (size_t i = 0; i < pool->seat_count; i++) {
        reset_seat(&pool->seats[i], seating->is_taken[i]);
        seating->is_taken[i] = false;
    }
    for (int tier = 0; tier < LEAT_TIER_COUNT; tier++) {
        TAILQ_INIT(&seating->seekers[tier]);
        seating->caller_counts[tier] = 0;
    }
    post_requests(pool);

    leat_staff_forget_spares(pool);
    TAILQ_INIT(&seating->waiters);
    atomic_store(&seating->vacant_count, pool->seat_count);
    atomic_store(&seating->waiter_count, 0);
    atomic_store(&seating->deep_count, 0);
    atomic_store(&seating->searching_count, 0);
}
