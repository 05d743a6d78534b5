/* Reference counts for objects that threads share. */
#ifndef LEAT_BASE_REFCOUNT_H
#define LEAT_BASE_REFCOUNT_H

#include <stdatomic.h>
#include <stdbool.h>

typedef atomic_size_t leat_refcount;

static inline void leat_refcount_retain(leat_refcount *count) {
    atomic_fetch_add_explicit(count, 1, memory_order_relaxed);
}

/* True for the last holder, who then sees all that the others wrote. */
static inline bool leat_refcount_release(leat_refcount *count) {
    return atomic_fetch_sub_explicit(count, 1, memory_order_acq_rel) == 1;
}

#endif
