#include "sched/pool/wake.h"

#include "sched/pool/queues.h"
#include "sched/pool/staff.h"

/* ---- Who gets a seat. All under the lock. ---- */

/* What a waiter must be able to help with: `scope`, unless it is NULL, or the overflow in a tier.
 */
typedef struct help_request {
    const leat_scope *scope;
    int least_tier;  /* or LEAT_NO_TIER */
    leat_seat *seat; /* the only one on offer, or NULL */
} help_request;

static bool can_help(const leat_sleeper *waiter, help_request request) {
    if (waiter->only_watches || (request.seat && waiter->own && waiter->own != request.seat))
        return false;
    if (request.scope && leat_scope_is_within(request.scope, waiter->scope))
        return true;
    return request.least_tier != LEAT_NO_TIER &&
           leat_scope_has_backlog_from(waiter->scope, request.least_tier);
}

static leat_parker *try_seat_waiter(leat_pool *pool, help_request request) {
    leat_sleeper *waiter;
    TAILQ_FOREACH(waiter, &pool->seating.waiters, waiting) {
        if (!can_help(waiter, request))
            continue;
        waiter->granted =
            leat_seat_try_occupy(pool, request.seat ? request.seat : waiter->own, waiter->near);
        if (waiter->granted)
            return leat_sleeper_remove(pool, waiter);
    }
    return NULL;
}

static leat_parker *try_seat_thread(leat_pool *pool, const leat_place *near) {
    for (size_t rank = 0; rank < pool->seat_count; rank++) {
        size_t index = leat_place_neighbour(near, rank);
        leat_parker *parker =
            pool->seating.is_taken[index] ? NULL : leat_staff_try_seat(&pool->seats[index]);
        if (parker)
            return parker;
    }
    return NULL;
}

/* A run's own waiter is the best helper, since it needs no new thread and is awake when the run
 * ends; but not while more urgent work is queued, unless no thread can be had for that. */
static leat_parker *try_fill_any(leat_pool *pool, const leat_place *near, const leat_scope *scope) {
    int top_tier = leat_overflow_top_tier(&pool->overflow);
    if (top_tier == LEAT_NO_TIER && leat_pool_is_idle(pool))
        return NULL;              /* the work has been done meanwhile */
    if (top_tier != LEAT_NO_TIER) /* the deques may have a higher one */
        top_tier =
            leat_tier_of(leat_queues_top_urgency(pool, leat_urgency(top_tier, LEAT_PRIORITY_HIGH)));

    leat_parker *parker = try_seat_waiter(pool, (help_request){scope, top_tier, NULL});
    if (!parker)
        parker = try_seat_thread(pool, near);
    if (!parker && top_tier > 0)
        parker = try_seat_waiter(pool, (help_request){NULL, 0, NULL});
    return parker;
}

leat_parker *leat_wake_try_fill(leat_seat *seat) {
    int top_tier = leat_overflow_top_tier(&seat->pool->overflow);
    leat_parker *parker = try_seat_waiter(seat->pool, (help_request){NULL, top_tier, seat});
    return parker ? parker : leat_staff_try_seat(seat);
}

/* ---- Work that any seat may do ---- */

void leat_wake_some(leat_pool *pool, const leat_place *near, const leat_scope *scope,
                    size_t count) {
    leat_seating *seating = &pool->seating;
    size_t searching_count = atomic_load(&seating->searching_count);
    size_t unmet_count = count > searching_count ? count - searching_count : 0;

    for (size_t left = leat_min_size(unmet_count, LEAT_FAN_OUT); left > 0; left--) {
        leat_lock_acquire(&seating->lock);
        leat_parker *parker = try_fill_any(pool, near, scope);
        leat_seating_unlock(seating, parker);

        if (!parker || atomic_load(&seating->vacant_count) == 0)
            return;
    }
}

/* ---- Work that is meant for a group ---- */

/* Under the lock. A seat for which there is no thread counts as busy, so that others step in. */
static leat_parker *try_fill_group(leat_pool *pool, leat_seat_span seats) {
    for (size_t i = seats.begin; i < seats.end; i++) {
        if (pool->seating.is_taken[i])
            continue;
        leat_parker *parker = leat_staff_try_seat(&pool->seats[i]);
        if (parker)
            return parker;
        leat_seat_set_busy(&pool->seats[i], true);
    }
    return NULL;
}

/* Under the lock. */
static size_t count_searching(leat_pool *pool, leat_seat_span seats) {
    size_t count = 0;
    for (size_t i = seats.begin; i < seats.end; i++)
        count += pool->seating.is_taken[i] && !atomic_load(&pool->seats[i].is_busy);
    return count;
}

/* Gives the number of items that the group has no room for. */
static size_t wake_group(leat_pool *pool, leat_seat_span seats, size_t count) {
    for (size_t woken_count = 0; woken_count < LEAT_FAN_OUT; woken_count++) {
        leat_lock_acquire(&pool->seating.lock);
        size_t searching_count = count_searching(pool, seats);
        leat_parker *parker = searching_count < count ? try_fill_group(pool, seats) : NULL;
        leat_seating_unlock(&pool->seating, parker);

        if (!parker)
            return count - leat_min_size(searching_count, count);
    }
    return 0;
}

static size_t count_queued(leat_pool *pool, int group) {
    size_t count = 0;
    for (int urgency = 0; urgency < LEAT_URGENCY_COUNT; urgency++)
        count += leat_overflow_count(&pool->overflow, (leat_route){urgency, group});
    return count;
}

/* Wakes the groups for their work, and gives the number of items that are left for any seat. */
static size_t serve_overflow(leat_pool *pool) {
    if (leat_overflow_top_tier(&pool->overflow) == LEAT_NO_TIER)
        return 0;

    size_t left_count = count_queued(pool, LEAT_ANY_GROUP);
    for (int group = 0; group < (int)pool->overflow.group_count; group++) {
        size_t count = count_queued(pool, group);
        if (count > 0)
            left_count += wake_group(pool, pool->groups[group].seats, count);
    }
    return left_count;
}

/* ---- Work that no seat is vacant for ---- */

/* A waiter that has work then asks for a seat, as a new caller would; or it could starve behind a
 * run that always has more. */
static void make_waiters_seek(leat_pool *pool) {
    leat_seating *seating = &pool->seating;
    if (atomic_load(&seating->waiter_count) == 0 ||
        leat_overflow_top_tier(&pool->overflow) == LEAT_NO_TIER)
        return;

    leat_sleeper *waiter;
    leat_lock_acquire(&seating->lock);
    TAILQ_FOREACH(waiter, &seating->waiters, waiting) {
        if (atomic_load(&seating->vacant_count) == 0 && !waiter->is_seeking &&
            can_help(waiter, (help_request){.least_tier = 0}))
            leat_sleeper_seek(pool, waiter);
    }
    leat_lock_release(&seating->lock);
}

/* ---- Occasions ---- */

void leat_wake_for_overflow(leat_pool *pool, const leat_place *near) {
    if (atomic_load(&pool->seating.vacant_count) > 0)
        leat_wake_some(pool, near, NULL, serve_overflow(pool));
    else
        make_waiters_seek(pool);
}

void leat_wake_after_trouble(leat_pool *pool) {
    if (atomic_load_explicit(&pool->troubles, memory_order_relaxed) &
        1U << LEAT_TROUBLE_THREAD_START)
        leat_wake_recheck(pool, pool->places);
}

void leat_wake_recheck(leat_pool *pool, const leat_place *near) {
    size_t vacant_count = atomic_load(&pool->seating.vacant_count);
    if (vacant_count == 0) {
        make_waiters_seek(pool);
        return;
    }

    size_t count = serve_overflow(pool);
    size_t enough = atomic_load(&pool->seating.searching_count) + LEAT_FAN_OUT;
    unsigned used = vacant_count < pool->seat_count ? atomic_load(&pool->used_urgencies) : 0;
    for (; used != 0; used &= used - 1)
        for (size_t i = 0; i < pool->seat_count && count < enough; i++)
            count += leat_deque_count(&pool->seats[i].deques[__builtin_ctz(used)]);

    if (count > 0)
        leat_wake_some(pool, near, NULL, count);
}

static bool is_idle_with_work(leat_pool *pool) {
    return leat_pool_is_idle(pool) && leat_overflow_top_tier(&pool->overflow) != LEAT_NO_TIER;
}

bool leat_wake_is_stalled(leat_pool *pool) {
    if (!is_idle_with_work(pool))
        return false;

    leat_lock_acquire(&pool->seating.lock);
    bool needs_thread = is_idle_with_work(pool);
    leat_parker *parker = needs_thread ? try_fill_any(pool, pool->places, NULL) : NULL;
    leat_seating_unlock(&pool->seating, parker);
    return needs_thread && !parker;
}

/* ---- Waits that are over ---- */

static leat_sleeper *find_waiter(leat_seating *seating, const leat_scope *scope) {
    leat_sleeper *waiter = TAILQ_FIRST(&seating->waiters);
    while (waiter && waiter->scope != scope)
        waiter = TAILQ_NEXT(waiter, waiting);
    return waiter;
}

void leat_wake_waiters(leat_pool *pool, const leat_scope *scope) {
    leat_seating *seating = &pool->seating;
    for (bool has_woken = true; has_woken;) {
        leat_lock_acquire(&seating->lock);
        leat_sleeper *waiter = find_waiter(seating, scope);
        if (!waiter && scope == &pool->started)
            atomic_store(&pool->started.state, 0);

        has_woken = waiter && leat_wait_is_over(pool, scope);
        leat_seating_unlock(seating, has_woken ? leat_sleeper_remove(pool, waiter) : NULL);
    }
}
