/* Counts of the threads that share something: its references, or the steps that it waits for. */
#ifndef LEAT_BASE_REFCOUNT_H
#define LEAT_BASE_REFCOUNT_H

#include "base/handover.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

typedef atomic_size_t leat_refcount;

static inline void leat_refcount_retain(leat_refcount *count) {
    atomic_fetch_add_explicit(count, 1, memory_order_relaxed);
}

/* True for the last holder, who then sees all that the others wrote. */
static inline bool leat_refcount_release_many(leat_refcount *count, size_t released_count) {
    leat_hand_over(count);
    if (atomic_fetch_sub_explicit(count, released_count, memory_order_acq_rel) != released_count)
        return false;
    leat_take_over(count);
    return true;
}

static inline bool leat_refcount_release(leat_refcount *count) {
    return leat_refcount_release_many(count, 1);
}

/* The same where only a holder adds to the count: one who holds all of it then need not write. The
 * count is left undefined for the last. */
static inline bool leat_refcount_release_held(leat_refcount *count, size_t released_count) {
    if (atomic_load_explicit(count, memory_order_acquire) != released_count)
        return leat_refcount_release_many(count, released_count);
    leat_take_over(count);
    return true;
}

#endif
