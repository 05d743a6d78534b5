/* A Chase-Lev deque of fixed size. Its owner pushes and pops at the bottom, and any thread may
 * steal from the top. A zeroed deque is empty.
 *
 * Accesses to the two ends are sequentially consistent. Of an owner and a thief who go for the last
 * item, one at least then sees the other; and so do one who pushes and one who is about to park. */
#ifndef LEAT_SCHED_POOL_DEQUE_H
#define LEAT_SCHED_POOL_DEQUE_H

#include "base/handover.h"
#include "base/sizes.h"
#include "sched/graph/item.h"
#include "sched/tuning.h"

#include <stdalign.h>
#include <stdatomic.h>

/* Atomic since a thief may read a slot that is being reused. It then fails to move the top, and
 * discards what it read. */
typedef struct leat_deque_slot {
    _Atomic(leat_scope *) scope;
    _Atomic uint64_t bits;
} leat_deque_slot;

typedef struct leat_deque {
    alignas(LEAT_CACHE_LINE) _Atomic int64_t top;    /* written by thieves */
    alignas(LEAT_CACHE_LINE) _Atomic int64_t bottom; /* written by the owner, as are the slots */
    alignas(LEAT_CACHE_LINE) leat_deque_slot slots[LEAT_DEQUE_CAPACITY];
} leat_deque;

static inline leat_deque_slot *leat_deque_at(leat_deque *deque, int64_t position) {
    return &deque->slots[position & (LEAT_DEQUE_CAPACITY - 1)];
}

static inline leat_item leat_deque_read(leat_deque *deque, int64_t position) {
    leat_deque_slot *slot = leat_deque_at(deque, position);
    return (leat_item){.scope = atomic_load_explicit(&slot->scope, memory_order_relaxed),
                       .bits = atomic_load_explicit(&slot->bits, memory_order_relaxed)};
}

/* Any thread; out of date as soon as it is known. */
static inline size_t leat_deque_count(leat_deque *deque) {
    int64_t top = atomic_load(&deque->top);
    int64_t bottom = atomic_load(&deque->bottom);
    return bottom > top ? (size_t)(bottom - top) : 0;
}

static inline void leat_deque_write(leat_deque *deque, int64_t position, leat_item item) {
    leat_deque_slot *slot = leat_deque_at(deque, position);
    atomic_store_explicit(&slot->scope, item.scope, memory_order_relaxed);
    atomic_store_explicit(&slot->bits, item.bits, memory_order_relaxed);
    leat_hand_over(slot);
}

/* The owner. False if the deque is full. */
static inline bool leat_deque_try_push(leat_deque *deque, leat_item item) {
    int64_t bottom = atomic_load_explicit(&deque->bottom, memory_order_relaxed);
    if (bottom - atomic_load(&deque->top) >= LEAT_DEQUE_CAPACITY)
        return false;

    leat_deque_write(deque, bottom, item);
    atomic_store(&deque->bottom, bottom + 1);
    return true;
}

/* The same without the cost of a fence, and false if the deque is empty too. One who is about to
 * park may miss this item, but sees the older ones, unless thieves take them all in that instant.
 * The item then waits for one of those thieves, for the next push or for the owner. */
static inline bool leat_deque_try_push_behind(leat_deque *deque, leat_item item) {
    int64_t bottom = atomic_load_explicit(&deque->bottom, memory_order_relaxed);
    int64_t count = bottom - atomic_load(&deque->top);
    if (count <= 0 || count >= LEAT_DEQUE_CAPACITY)
        return false;

    leat_deque_write(deque, bottom, item);
    atomic_store_explicit(&deque->bottom, bottom + 1, memory_order_release);
    return true;
}

/* The owner. Shows the newest item. */
static inline bool leat_deque_try_peek(leat_deque *deque, leat_item *item) {
    int64_t last = atomic_load_explicit(&deque->bottom, memory_order_relaxed) - 1;
    *item = leat_deque_read(deque, last);
    return last >= atomic_load(&deque->top);
}

/* The owner. Takes the item that it has just peeked at; false if a thief was quicker. */
static inline bool leat_deque_try_pop(leat_deque *deque) {
    int64_t last = atomic_load_explicit(&deque->bottom, memory_order_relaxed) - 1;
    atomic_store(&deque->bottom, last);
    int64_t top = atomic_load(&deque->top);
    if (top < last)
        return true;

    bool won = top == last && atomic_compare_exchange_strong(&deque->top, &top, last + 1);
    atomic_store_explicit(&deque->bottom, last + 1, memory_order_release);
    return won;
}

/* Any thread. Shows the oldest item, which may be torn or stale unless it is then stolen. */
static inline bool leat_deque_try_spy(leat_deque *deque, leat_item *item, int64_t *position) {
    *position = atomic_load(&deque->top);
    if (*position >= atomic_load(&deque->bottom))
        return false;
    *item = leat_deque_read(deque, *position);
    return true;
}

/* Any thread. Takes the item that it has spied; false if another was quicker. */
static inline bool leat_deque_try_steal(leat_deque *deque, int64_t position) {
    if (!atomic_compare_exchange_strong(&deque->top, &position, position + 1))
        return false;
    leat_take_over(leat_deque_at(deque, position));
    return true;
}

#endif
