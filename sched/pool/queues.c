#include "sched/pool/queues.h"

/* ---- Publishing ---- */

/* SIZE_MAX for none. */
static size_t node_of(leat_item item) {
    const leat_run_options *options = &item.scope->run->options;
    if (item.scope->kind == LEAT_SCOPE_GRAPH) {
        const leat_task_spec *spec = &item.run->tasks.specs[item.task];
        if (spec->kind == LEAT_TASK_ENTRY)
            return SIZE_MAX;
        if (spec->node != LEAT_NO_NODE)
            return spec->node;
    }
    return options->has_numa_node ? options->numa_node : SIZE_MAX;
}

leat_route leat_item_route(leat_item item) {
    const leat_run *run = item.scope->run;
    leat_route route = {leat_item_urgency(item), LEAT_ANY_GROUP};
    size_t node = run->is_routed && !item.scope->is_past_hints ? node_of(item) : SIZE_MAX;
    if (node == SIZE_MAX)
        return route;

    for (size_t group = 0; group < run->pool->overflow.group_count; group++)
        if (run->pool->groups[group].os_node == node)
            route.group = (int)group;
    return route;
}

void leat_queues_publish(leat_seat *seat, leat_item item) {
    leat_pool *pool = item.scope->run->pool;
    leat_route route = leat_item_route(item);
    if (seat && route.group == LEAT_ANY_GROUP) {
        leat_queues_push(seat, route.urgency, item);
        leat_wake_for_items(seat, item.scope, 1);
        return;
    }

    leat_overflow_push(&pool->overflow, route, &item, 1);
    leat_pool_raise_alert(pool, 1U << route.urgency);

    /* From outside, the last seat is woken first: a caller that comes to wait takes the first. */
    leat_wake_for_overflow(pool, seat ? seat->place : &pool->places[pool->seat_count - 1]);
}

bool leat_queues_try_spill(leat_seat *seat, int urgency) {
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
    leat_queues_try_spill(seat, urgency);
    leat_wake_for_overflow(seat->pool, seat->place);
}

void leat_queues_flush(leat_seat *seat) {
    for (unsigned used = atomic_load(&seat->pool->used_urgencies); used != 0; used &= used - 1)
        while (leat_queues_try_spill(seat, __builtin_ctz(used)))
            continue;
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
