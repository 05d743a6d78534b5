#include "sched/overflow.h"

#include "sched/run.h"

void leat_overflow_reset(leat_overflow *overflow) {
    TAILQ_INIT(&overflow->runs);
    atomic_store(&overflow->count, 0);
}

static void append(leat_overflow *overflow, leat_run *run, uint32_t task) {
    leat_backlog *backlog = &run->backlog;
    if (atomic_fetch_add_explicit(&backlog->count, 1, memory_order_relaxed) == 0) {
        backlog->oldest = task;
        TAILQ_INSERT_TAIL(&overflow->runs, run, backlog.turn);
    } else {
        backlog->links[backlog->newest].next = task;
    }
    backlog->newest = task;
    atomic_fetch_add(&overflow->count, 1);
}

void leat_overflow_push(leat_overflow *overflow, leat_item item) {
    leat_backlog_link *link = &item.run->backlog.links[item.task];

    leat_lock_acquire(&overflow->lock);
    if (link->invited_count == 0)
        append(overflow, item.run, item.task);
    link->invited_count += item.invited_count;
    leat_lock_release(&overflow->lock);
}

static size_t take_from(leat_overflow *overflow, leat_run *run, leat_item *items, size_t capacity) {
    leat_backlog *backlog = &run->backlog;
    size_t held = atomic_load_explicit(&backlog->count, memory_order_relaxed);
    size_t count = leat_min_size(held, capacity);
    if (count == 0)
        return 0;

    for (size_t i = 0; i < count; i++) {
        leat_backlog_link *link = &backlog->links[backlog->oldest];
        items[i] = (leat_item){run, backlog->oldest, link->invited_count};
        link->invited_count = 0;
        backlog->oldest = link->next;
    }
    atomic_store_explicit(&backlog->count, held - count, memory_order_relaxed);
    atomic_fetch_sub(&overflow->count, count);

    TAILQ_REMOVE(&overflow->runs, run, backlog.turn);
    if (count < held)
        TAILQ_INSERT_TAIL(&overflow->runs, run, backlog.turn);
    return count;
}

size_t leat_overflow_take(leat_overflow *overflow, leat_run *only, leat_item *items,
                          size_t capacity) {
    if (atomic_load(only ? &only->backlog.count : &overflow->count) == 0)
        return 0;

    leat_lock_acquire(&overflow->lock);
    leat_run *run = only ? only : TAILQ_FIRST(&overflow->runs);
    size_t count = run ? take_from(overflow, run, items, capacity) : 0;
    leat_lock_release(&overflow->lock);
    return count;
}
