#include "devices/store.h"

#include "base/alloc.h"
#include "base/handover.h"
#include "base/sizes.h"
#include "devices/tensor.h"

#include <stdalign.h>
#include <string.h>

/* Blocks double between these, so that a small store stays small and a large one wastes little. */
enum {
    SMALLEST_BLOCK_BYTES = 256,
    LARGEST_BLOCK_BYTES = 1 << 18
};

typedef struct leat_store_block {
    struct leat_store_block *older;
    size_t capacity_bytes;
    atomic_size_t claimed_bytes; /* relaxed; past the capacity once it is full */
    alignas(uint64_t) char bytes[];
} block;

const leat_sequence leat_empty_sequence = {0};

/* The new block's first `size_bytes` are the caller's. */
static void *add_block(leat_store *store, size_t size_bytes) {
    size_t held_bytes = leat_store_bytes(store);
    size_t usual_bytes = leat_min_size(held_bytes + SMALLEST_BLOCK_BYTES, LARGEST_BLOCK_BYTES);
    size_t capacity_bytes = leat_max_size(size_bytes, usual_bytes);
    if (store->most_bytes > 0 && leat_saturating_add(held_bytes, size_bytes) > store->most_bytes)
        return NULL;

    block *added = leat_alloc_aligned(leat_saturating_add(sizeof *added, capacity_bytes));
    if (!added)
        return NULL;
    atomic_fetch_add_explicit(&store->total_bytes, capacity_bytes, memory_order_relaxed);

    added->capacity_bytes = capacity_bytes;
    atomic_init(&added->claimed_bytes, size_bytes);
    added->older = atomic_load_explicit(&store->newest, memory_order_relaxed);
    while (!atomic_compare_exchange_weak_explicit(&store->newest, &added->older,
                                                  leat_handed_over(added), memory_order_release,
                                                  memory_order_relaxed))
        continue;
    return added->bytes;
}

void *leat_store_alloc(leat_store *store, size_t count, size_t item_bytes) {
    size_t size_bytes = leat_round_up(leat_saturating_mul(count, item_bytes), alignof(uint64_t));
    block *newest = leat_taken_over(atomic_load_explicit(&store->newest, memory_order_acquire));
    if (!newest || size_bytes > newest->capacity_bytes)
        return add_block(store, size_bytes);

    size_t start =
        atomic_fetch_add_explicit(&newest->claimed_bytes, size_bytes, memory_order_relaxed);
    return start + size_bytes <= newest->capacity_bytes ? newest->bytes + start
                                                        : add_block(store, size_bytes);
}

void leat_store_deinit(leat_store *store) {
    block *next = atomic_load_explicit(&store->newest, memory_order_relaxed);
    while (next) {
        block *older = next->older;
        leat_free(next);
        next = older;
    }
    atomic_store_explicit(&store->newest, NULL, memory_order_relaxed);
    atomic_store_explicit(&store->total_bytes, 0, memory_order_relaxed);
}

/* ---- Copies ---- */

char *leat_store_text(leat_store *store, const char *text, size_t length) {
    char *copy = leat_store_alloc(store, leat_saturating_add(length, 1), 1);
    if (copy)
        *(char *)(length > 0 ? mempcpy(copy, text, length) : copy) = '\0';
    return copy;
}

leat_array *leat_store_array(leat_store *store, const leat_array *array) {
    leat_array *copy = leat_store_alloc(store, 1, sizeof *copy + leat_array_bytes(array));
    if (!copy)
        return NULL;

    *copy = *array;
    copy->data = copy + 1;
    if (array->data)
        memcpy(copy->data, array->data, leat_array_bytes(array));
    return copy;
}

/* A mask's padding is zero bytes, which stand for an empty string. */
static bool keep_string(leat_store *store, const char **string) {
    *string = *string && **string ? leat_store_text(store, *string, strlen(*string)) : "";
    return *string != NULL;
}

static bool keep_sequence(leat_store *store, const leat_sequence **sequence) {
    const leat_sequence *original = *sequence;
    leat_sequence *copy = leat_store_alloc(store, 1, sizeof *copy);
    const leat_array **items = leat_store_alloc(store, original->count, sizeof *items);
    if (!copy || !items)
        return false;

    for (size_t i = 0; i < original->count; i++) {
        items[i] = leat_store_array(store, original->items[i]);
        if (!items[i] || !leat_store_keep(store, items[i]->dtype, items[i]->data, items[i]->count))
            return false;
    }
    *copy = (leat_sequence){items, .count = original->count};
    *sequence = copy;
    return true;
}

bool leat_store_keep(leat_store *store, leat_dtype dtype, void *elements, size_t count) {
    for (size_t i = 0; leat_dtype_is_indirect(dtype) && i < count; i++)
        if (!(dtype == LEAT_STRING ? keep_string(store, (const char **)elements + i)
                                   : keep_sequence(store, (const leat_sequence **)elements + i)))
            return false;
    return true;
}
