#include "sched/pool/overflow.h"

#include "base/alloc.h"
#include "sched/pool/run_state.h"

leat_status leat_overflow_init(leat_overflow *overflow, size_t group_count, leat_error *error) {
    leat_lock_init(&overflow->lock);
    overflow->group_count = group_count;
    overflow->queues =
        leat_alloc_lines(leat_overflow_queue_count(overflow), sizeof *overflow->queues);
    leat_overflow_reset(overflow);
    return overflow->queues ? LEAT_OK : leat_out_of_memory(error);
}

void leat_overflow_deinit(leat_overflow *overflow) {
    leat_lock_deinit(&overflow->lock);
    leat_free(overflow->queues);
}

void leat_overflow_reset(leat_overflow *overflow) {
    for (size_t i = 0; overflow->queues && i < leat_overflow_queue_count(overflow); i++) {
        TAILQ_INIT(&overflow->queues[i].backlogs);
        atomic_store(&overflow->queues[i].count, 0);
    }
    for (int tier = 0; tier < LEAT_TIER_COUNT; tier++)
        atomic_store(&overflow->tier_counts[tier], 0);
}

int leat_overflow_top_tier(leat_overflow *overflow) {
    int tier = LEAT_TIER_COUNT - 1;
    while (tier > LEAT_NO_TIER && atomic_load(&overflow->tier_counts[tier]) == 0)
        tier--;
    return tier;
}

/* ---- Counts, under the lock. The queue's come last, and publish the others. ---- */

/* `change` is 1 or -1. It goes up only while a scope gets its first backlog or loses its last. */
static void count_backlog(leat_scope *scope, int urgency, int change) {
    for (; scope; scope = leat_scope_parent(scope)) {
        atomic_uint *count = &scope->backlog_counts[urgency];
        unsigned before = atomic_load_explicit(count, memory_order_relaxed);
        atomic_store_explicit(count, before + change, memory_order_relaxed);
        if (before != (change < 0))
            return;
    }
}

static void count_items(leat_overflow *overflow, leat_route route, size_t change) {
    atomic_fetch_add(&overflow->queues[leat_route_index(route)].count, change);
    atomic_fetch_add(&overflow->tier_counts[leat_tier_of(route.urgency)], change);
}

/* ---- Backlogs, under the lock ---- */

/* Only a graph with priorities or nodes of its own has items in several queues at once. */
static leat_backlog *backlog_of(leat_scope *scope, size_t queue_index) {
    bool has_many = scope->kind == LEAT_SCOPE_GRAPH && scope->run->has_many_backlogs;
    return has_many ? &scope->run->backlogs[queue_index] : &scope->backlog;
}

/* False if the item has only joined one that was there. */
static bool append_task(leat_backlog *backlog, leat_item item) {
    leat_backlog_link *links = item.run->tally->links;
    bool is_new = links[item.task].invited_count == 0;
    links[item.task].invited_count += item.invited_count;
    if (!is_new)
        return false;

    *(backlog->count == 0 ? &backlog->oldest : &links[backlog->newest].next) = item.task;
    backlog->newest = item.task;
    return true;
}

static bool append(leat_overflow *overflow, leat_route route, leat_item item) {
    size_t index = leat_route_index(route);
    leat_backlog *backlog = backlog_of(item.scope, index);
    if (item.scope->kind != LEAT_SCOPE_GRAPH) {
        *(backlog->count == 0 ? &backlog->oldest_call : &backlog->newest_call->next) = item.call;
        backlog->newest_call = item.call;
    } else if (!append_task(backlog, item)) {
        return false;
    }

    if (backlog->count++ == 0) {
        backlog->scope = item.scope;
        TAILQ_INSERT_TAIL(&overflow->queues[index].backlogs, backlog, turn);
        backlog->queue_index = (uint32_t)index;
        count_backlog(item.scope, route.urgency, 1);
    }
    return true;
}

static leat_item take_oldest(leat_backlog *backlog) {
    leat_item item = {.scope = backlog->scope};
    backlog->count--;
    if (item.scope->kind != LEAT_SCOPE_GRAPH) {
        item.call = backlog->oldest_call;
        backlog->oldest_call = item.call->next;
        return item;
    }

    leat_backlog_link *link = &item.run->tally->links[backlog->oldest];
    item = leat_task_item(item.run, backlog->oldest, link->invited_count);
    link->invited_count = 0;
    backlog->oldest = link->next;
    return item;
}

/* A waiter's own parts are most often the newest. */
static leat_backlog *find(leat_overflow_queue *queue, size_t index, leat_scope *within) {
    if (!within)
        return TAILQ_FIRST(&queue->backlogs);

    leat_backlog *backlog = backlog_of(within, index);
    if (backlog->count > 0 && backlog->queue_index == index)
        return backlog;

    backlog = TAILQ_LAST(&queue->backlogs, leat_backlogs);
    while (backlog && !leat_scope_is_within(backlog->scope, within))
        backlog = TAILQ_PREV(backlog, leat_backlogs, turn);
    return backlog;
}

/* ---- Pushing and taking ---- */

void leat_overflow_push(leat_overflow *overflow, leat_route route, const leat_item *items,
                        size_t count) {
    size_t new_count = 0;
    leat_lock_acquire(&overflow->lock);
    for (size_t i = 0; i < count; i++)
        new_count += append(overflow, route, items[i]);
    count_items(overflow, route, new_count);
    leat_lock_release(&overflow->lock);
}

size_t leat_overflow_take(leat_overflow *overflow, leat_route route, leat_scope *within,
                          leat_item *items, size_t capacity) {
    if (leat_overflow_count(overflow, route) == 0 ||
        (within && !leat_scope_has_backlog(within, route.urgency)))
        return 0;

    size_t index = leat_route_index(route);
    leat_overflow_queue *queue = &overflow->queues[index];
    size_t count = 0;
    leat_lock_acquire(&overflow->lock);

    leat_backlog *backlog = find(queue, index, within);
    if (backlog) {
        while (count < capacity && backlog->count > 0)
            items[count++] = take_oldest(backlog);

        TAILQ_REMOVE(&queue->backlogs, backlog, turn);
        if (backlog->count > 0)
            TAILQ_INSERT_TAIL(&queue->backlogs, backlog, turn);
        else
            count_backlog(backlog->scope, route.urgency, -1);
        count_items(overflow, route, 0 - count);
        atomic_store_explicit(&overflow->take_count, leat_overflow_take_count(overflow) + 1,
                              memory_order_relaxed);
    }
    leat_lock_release(&overflow->lock);
    return count;
}

void leat_overflow_graft(leat_overflow *overflow, leat_scope *scope, leat_scope *parent) {
    leat_lock_acquire(&overflow->lock);
    for (int urgency = 0; urgency < LEAT_URGENCY_COUNT; urgency++) {
        if (leat_scope_has_backlog(scope, urgency)) {
            count_backlog(parent, urgency, 1);
            count_backlog(leat_scope_parent(scope), urgency, -1);
        }
    }
    atomic_store_explicit(&scope->parent, parent, memory_order_release);
    atomic_fetch_add(&leat_scope_root(scope)->graft_count, 1);
    leat_lock_release(&overflow->lock);
}
