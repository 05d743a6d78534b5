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

/* ---- Under the lock ---- */

static void count_backlog(const leat_backlog *backlog, int change) {
    size_t urgency = (size_t)(backlog - backlog->run->backlogs) % LEAT_URGENCY_COUNT;
    for (leat_run *run = backlog->run; run; run = leat_run_parent(run))
        atomic_fetch_add(&run->backlog_counts[urgency], change);
}

static void count_items(leat_overflow *overflow, leat_route route, size_t change) {
    atomic_fetch_add(&overflow->queues[leat_route_index(route)].count, change);
    atomic_fetch_add(&overflow->tier_counts[leat_tier_of(route.urgency)], change);
}

/* False if the item has only joined one that was there. */
static bool append(leat_overflow_queue *queue, leat_backlog *backlog, leat_item item) {
    leat_backlog_link *links = item.run->tally->links;
    bool is_new = links[item.task].invited_count == 0;
    links[item.task].invited_count += item.invited_count;
    if (!is_new)
        return false;

    if (backlog->count++ == 0) {
        backlog->run = item.run;
        backlog->oldest = item.task;
        TAILQ_INSERT_TAIL(&queue->backlogs, backlog, turn);
        count_backlog(backlog, 1);
    } else {
        links[backlog->newest].next = item.task;
    }
    backlog->newest = item.task;
    return true;
}

/* A waiter's own parts are most often the newest. */
static leat_backlog *find(leat_overflow_queue *queue, size_t index, leat_run *within) {
    if (!within)
        return TAILQ_FIRST(&queue->backlogs);
    if (within->backlogs[index].count > 0)
        return &within->backlogs[index];

    leat_backlog *backlog = TAILQ_LAST(&queue->backlogs, leat_backlogs);
    while (backlog && !leat_run_is_within(backlog->run, within))
        backlog = TAILQ_PREV(backlog, leat_backlogs, turn);
    return backlog;
}

static size_t take_from(leat_overflow_queue *queue, leat_backlog *backlog, leat_item *items,
                        size_t capacity) {
    size_t count = leat_min_size(backlog->count, capacity);
    for (size_t i = 0; i < count; i++) {
        leat_backlog_link *link = &backlog->run->tally->links[backlog->oldest];
        items[i] = (leat_item){backlog->run, backlog->oldest, link->invited_count};
        link->invited_count = 0;
        backlog->oldest = link->next;
    }
    backlog->count -= (uint32_t)count;

    TAILQ_REMOVE(&queue->backlogs, backlog, turn);
    if (backlog->count > 0)
        TAILQ_INSERT_TAIL(&queue->backlogs, backlog, turn);
    else
        count_backlog(backlog, -1);
    return count;
}

/* ---- Pushing and taking ---- */

void leat_overflow_push(leat_overflow *overflow, leat_route route, const leat_item *items,
                        size_t count) {
    size_t index = leat_route_index(route);
    size_t new_count = 0;

    leat_lock_acquire(&overflow->lock);
    for (size_t i = 0; i < count; i++)
        new_count += append(&overflow->queues[index], &items[i].run->backlogs[index], items[i]);
    count_items(overflow, route, new_count);
    leat_lock_release(&overflow->lock);
}

size_t leat_overflow_take(leat_overflow *overflow, leat_route route, leat_run *within,
                          leat_item *items, size_t capacity) {
    if (leat_overflow_count(overflow, route) == 0 ||
        (within && !leat_run_has_backlog(within, route.urgency)))
        return 0;

    size_t index = leat_route_index(route);
    leat_lock_acquire(&overflow->lock);
    leat_backlog *backlog = find(&overflow->queues[index], index, within);
    size_t count = backlog ? take_from(&overflow->queues[index], backlog, items, capacity) : 0;
    count_items(overflow, route, 0 - count);
    leat_lock_release(&overflow->lock);
    return count;
}
