#include "sched/queues.h"

#include "sched/trace.h"

/* ---- Publishing ---- */

leat_route leat_item_route(leat_item item) {
    const leat_run *run = item.run;
    const leat_task_spec *spec = &run->tasks.specs[item.task];
    leat_route route = {leat_item_urgency(item), LEAT_ANY_GROUP};
    if (spec->kind == LEAT_TASK_ENTRY ||
        (spec->node == LEAT_NO_NODE && !run->options.has_numa_node))
        return route;

    size_t node = spec->node == LEAT_NO_NODE ? run->options.numa_node : spec->node;
    for (size_t group = 0; group < run->pool->overflow.group_count; group++)
        if (run->pool->groups[group].os_node == node)
            route.group = (int)group;
    return route;
}

void leat_queues_publish(leat_seat *seat, leat_item item) {
    leat_pool *pool = item.run->pool;
    leat_route route = leat_item_route(item);
    if (seat && route.group == LEAT_ANY_GROUP) {
        leat_queues_push(seat, route.urgency, item);
        leat_wake_for_items(seat, item.run, 1);
        return;
    }

    leat_overflow_push(&pool->overflow, route, &item, 1);
    leat_pool_raise_alert(pool, 1U << route.urgency);

    /* From outside, the last seat is woken first: a caller that comes to wait takes the first. */
    leat_wake_for_overflow(pool, seat ? seat->place : &pool->places[pool->seat_count - 1]);
}

/* Moves up to half a deque's capacity, oldest first. False if there was nothing to move. */
static bool spill(leat_seat *seat, int urgency) {
    leat_deque *deque = &seat->deques[urgency];
    leat_item items[LEAT_DEQUE_CAPACITY / 2];
    size_t count = 0;
    int64_t position;
    while (count < LEAT_COUNT_OF(items) && leat_deque_try_spy(deque, &items[count], &position))
        count += leat_deque_try_steal(deque, position);
    if (count == 0)
        return false;

    leat_overflow_push(&seat->pool->overflow, (leat_route){urgency, LEAT_ANY_GROUP}, items, count);
    leat_pool_raise_alert(seat->pool, 1U << urgency);
    return true;
}

void leat_queues_make_room(leat_seat *seat, int urgency) {
    spill(seat, urgency);
    leat_wake_for_overflow(seat->pool, seat->place);
}

void leat_queues_flush(leat_seat *seat) {
    for (unsigned used = atomic_load(&seat->pool->used_urgencies); used != 0; used &= used - 1)
        while (spill(seat, __builtin_ctz(used)))
            continue;
}

/* ---- Finding ---- */

static bool is_wanted(leat_item item, const leat_run *within) {
    return !within || leat_run_is_within(item.run, within);
}

/* A waiter's work may lie under other work, which it must not start. The overflow sorts them. */
static bool try_pop(leat_seat *seat, int urgency, const leat_run *within, leat_item *item) {
    leat_deque *deque = &seat->deques[urgency];
    if (!leat_deque_try_peek(deque, item))
        return false;
    if (is_wanted(*item, within))
        return leat_deque_try_pop(deque);

    while (spill(seat, urgency))
        continue;
    leat_wake_for_overflow(seat->pool, seat->place);
    return false;
}

static bool try_take_batch(leat_seat *seat, int urgency, leat_run *within, leat_item *item) {
    leat_item items[LEAT_OVERFLOW_BATCH];
    size_t count = leat_overflow_take(&seat->pool->overflow, (leat_route){urgency, LEAT_ANY_GROUP},
                                      within, items, LEAT_COUNT_OF(items));
    if (count == 0)
        return false;

    *item = items[0];
    for (size_t i = count - 1; i > 0; i--)
        leat_queues_push(seat, urgency, items[i]);
    if (count > 1)
        leat_wake_for_items(seat, item->run, count - 1);
    return true;
}

static bool try_steal(leat_seat *seat, int urgency, const leat_run *within, leat_item *item) {
    leat_pool *pool = seat->pool;
    for (size_t rank = 1; rank < pool->seat_count; rank++) {
        size_t victim = leat_place_neighbour(seat->place, rank);
        leat_deque *deque = &pool->seats[victim].deques[urgency];
        int64_t position;
        if (!leat_deque_try_spy(deque, item, &position) || !is_wanted(*item, within) ||
            !leat_deque_try_steal(deque, position))
            continue;

        leat_seat_count(seat, LEAT_COUNTER_STEALS, 1);
        if (item->run->options.trace)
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
static bool try_take_for_group(leat_seat *seat, leat_route route, leat_run *within,
                               leat_item *item) {
    leat_pool *pool = seat->pool;
    return leat_overflow_count(&pool->overflow, route) > 0 &&
           (route.group == (int)seat->place->group ||
            is_busy(pool, pool->groups[route.group].seats)) &&
           leat_overflow_take(&pool->overflow, route, within, item, 1) > 0;
}

static bool try_find_at(leat_seat *seat, int urgency, leat_run *within, leat_item *item) {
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

bool leat_queues_try_find(leat_seat *seat, leat_run *within, leat_item *item) {
    for (unsigned left = atomic_load(&seat->pool->alerts) & LEAT_ALERT_WORK; left != 0;) {
        int urgency = leat_most_urgent(left);
        if (try_find_at(seat, urgency, within, item))
            return true;
        left ^= 1U << urgency;
    }
    return false;
}

/* ---- Alerts ---- */

static bool has_work(leat_pool *pool, int urgency) {
    for (int group = LEAT_ANY_GROUP; group < (int)pool->overflow.group_count; group++)
        if (leat_overflow_count(&pool->overflow, (leat_route){urgency, group}) > 0)
            return true;
    for (size_t i = 0; i < pool->seat_count; i++)
        if (leat_deque_count(&pool->seats[i].deques[urgency]) > 0)
            return true;
    return false;
}

/* A publisher pushes and then raises the alert; this lowers it and then looks again. So an alert is
 * down only for a moment while its urgency has work, and waking does not rely on it. */
static bool try_lower_alert(leat_pool *pool, int urgency) {
    if (has_work(pool, urgency))
        return false;

    atomic_fetch_and(&pool->alerts, ~(1U << urgency));
    if (!has_work(pool, urgency))
        return true;
    leat_pool_raise_alert(pool, 1U << urgency);
    return false;
}

int leat_queues_top_urgency(leat_pool *pool, int urgency) {
    unsigned alerts = atomic_load(&pool->alerts);
    for (int above = LEAT_URGENCY_COUNT - 1; above > urgency; above--)
        if (alerts & 1U << above && !try_lower_alert(pool, above))
            return above;
    return urgency;
}
