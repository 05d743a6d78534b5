/* Elements that point elsewhere, and the memory that they point to.
 *
 * A string tensor's elements are `const char *`. A sequence, or an optional, is a scalar whose one
 * element is a `const leat_sequence *`: its shape is the same whatever it holds, so plans and loops
 * need not know its length. Nothing that is pointed to ever changes, so operators copy only the
 * pointers; what leaves a run is copied in full. */
#ifndef LEAT_DEVICES_STORE_H
#define LEAT_DEVICES_STORE_H

#include "devices/dtype.h"

#include <stdatomic.h>

/* An optional has one item or none. */
typedef struct leat_sequence {
    const leat_array *const *items;
    size_t count;
    struct leat_shelf *shelf; /* on which the items lie, if there may be room for more; or NULL */
} leat_sequence;

extern const leat_sequence leat_empty_sequence;

static inline const leat_sequence *leat_sequence_at(const void *data) {
    return *(const leat_sequence *const *)data;
}

/* Allocations with one lifetime, from any threads at once. A zeroed store is empty. */
typedef struct leat_store {
    size_t most_bytes;                         /* 0 for no limit */
    _Atomic(struct leat_store_block *) newest; /* published with release order */
    atomic_size_t total_bytes;                 /* relaxed */
} leat_store;

/* Uninitialised, and aligned for any element. NULL when memory runs out, or the limit is passed. */
void *leat_store_alloc(leat_store *store, size_t count, size_t item_bytes);

/* A terminated copy of `length` characters. */
char *leat_store_text(leat_store *store, const char *text, size_t length);

/* A copy of the array and its elements, but not of what those point to. If it has no data, the
 * copy's is for the caller to write. */
leat_array *leat_store_array(leat_store *store, const leat_array *array);

/* Copies all that these elements point to, and points them at the copies. For other types than the
 * three above it does nothing. False when memory runs out. */
bool leat_store_keep(leat_store *store, leat_dtype dtype, void *elements, size_t count);

static inline size_t leat_store_bytes(const leat_store *store) {
    return atomic_load_explicit(&store->total_bytes, memory_order_relaxed);
}

/* Frees everything, and leaves the store empty. No other thread may be using it. */
void leat_store_deinit(leat_store *store);

#endif
