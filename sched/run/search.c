#include "sched/run/search.h"

#include "sched/trace/trace.h"

static bool is_wanted(leat_item item, const leat_scope *within) {
    return !within || leat_scope_is_within(item.scope, within);
}

/* A waiter's work may lie under other work, which it must not start. The overflow sorts them. */
static bool try_pop(leat_seat *seat, int urgency, const leat_scope *within, leat_item *item) {
    leat_deque *deque = &seat->deques[urgency];
    if (!leat_deque_try_peek(deque, item))
        return false;
    if (is_wanted(*item, within))
        return leat_deque_try_pop(deque);

    while (leat_queues_try_spill(seat, urgency))
        continue;
    leat_wake_for_overflow(seat->pool, seat->place);
    return false;
}

static bool try_take_batch(leat_seat *seat, int urgency, leat_scope *within, leat_item *item) {
    leat_item items[LEAT_OVERFLOW_BATCH];
    size_t count = leat_overflow_take(&seat->pool->overflow, (leat_route){urgency, LEAT_ANY_GROUP},
                                      within, items, LEAT_COUNT_OF(items));
    if (count == 0)
        return false;

    *item = items[0];
    for (size_t i = count - 1; i > 0; i--)
        leat_queues_push(seat, urgency, items[i]);
    if (count > 1)
        leat_wake_for_items(seat, item->scope, count - 1);
    return true;
}

static bool try_steal(leat_seat *seat, int urgency, const leat_scope *within, leat_item *item) {
    leat_pool *pool = seat->pool;
    for (size_t rank = 1; rank < pool->seat_count; rank++) {
        size_t victim = leat_place_neighbour(seat->place, rank);
        leat_deque *deque = &pool->seats[victim].deques[urgency];
        int64_t position;
        if (!leat_deque_try_spy(deque, item, &position) || !is_wanted(*item, within) ||
            !leat_deque_try_steal(deque, position))
            continue;

        leat_seat_count(seat, LEAT_COUNTER_STEALS, 1);
        if (leat_run_state(item->scope->run) & LEAT_RUN_WATCHED && item->scope->run->options.trace)
            leat_trace_steal(seat, *item, victim);
        return true;
    }
    return false;
}

static bool is_busy(leat_pool *pool, leat_seat_span seats) {
    for (size_t i = seats.begin; i < seats.end; i++)
        if (!atomic_load(&pool->seats[i].is_busy))
            return false;
    return true;
}

/* Work that is meant for a group is taken one item at a time, so it never gets on a deque. */
static bool try_take_for_group(leat_seat *seat, leat_route route, leat_scope *within,
                               leat_item *item) {
    leat_pool *pool = seat->pool;
    return leat_overflow_count(&pool->overflow, route) > 0 &&
           (route.group == (int)seat->place->group ||
            is_busy(pool, pool->groups[route.group].seats)) &&
           leat_overflow_take(&pool->overflow, route, within, item, 1) > 0;
}

static bool try_find_at(leat_seat *seat, int urgency, leat_scope *within, leat_item *item) {
    size_t group_count = seat->pool->overflow.group_count;
    leat_route own = {urgency, (int)seat->place->group};
    if (try_pop(seat, urgency, within, item) ||
        (group_count > 0 && try_take_for_group(seat, own, within, item)) ||
        try_take_batch(seat, urgency, within, item) || try_steal(seat, urgency, within, item))
        return true;

    for (size_t step = 1; step < group_count; step++) {
        leat_route other = {urgency, (int)((seat->place->group + step) % group_count)};
        if (try_take_for_group(seat, other, within, item))
            return true;
    }
    return false;
}

bool leat_try_find_work(leat_seat *seat, leat_scope *within, leat_item *item) {
    for (unsigned left = atomic_load(&seat->pool->alerts) & LEAT_ALERT_WORK; left != 0;) {
        int urgency = leat_most_urgent(left);
        if (try_find_at(seat, urgency, within, item))
            return true;
        left ^= 1U << urgency;
    }
    return false;
}
