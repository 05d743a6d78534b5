#include "base/region.h"

#include "base/alloc.h"
#include "base/poison.h"
#include "base/sizes.h"

#include <stdalign.h>
#include <string.h>

/* Blocks double between these, so that a small region stays small and a large one wastes little. */
enum {
    SMALLEST_BLOCK_BYTES = 1 << 10,
    LARGEST_BLOCK_BYTES = 1 << 18
};

typedef struct leat_region_block {
    struct leat_region_block *older;
    size_t used_bytes;
    size_t capacity_bytes;
    alignas(max_align_t) char bytes[];
} block;

static block *add_block(leat_region *region, size_t least_bytes) {
    size_t usual_bytes =
        leat_min_size(region->total_bytes + SMALLEST_BLOCK_BYTES, LARGEST_BLOCK_BYTES);
    size_t capacity_bytes = leat_max_size(least_bytes, usual_bytes);
    block *added = leat_alloc(1, leat_saturating_add(sizeof *added, capacity_bytes));
    if (!added)
        return NULL;

    LEAT_POISON(added->bytes, capacity_bytes);
    added->older = region->newest;
    added->capacity_bytes = capacity_bytes;
    region->newest = added;
    region->total_bytes += capacity_bytes;
    return added;
}

void *leat_region_alloc(leat_region *region, size_t count, size_t item_bytes) {
    size_t asked_bytes = leat_saturating_mul(count, item_bytes);
    size_t size_bytes = leat_round_up(leat_saturating_add(asked_bytes, LEAT_POISON_GAP_BYTES),
                                      alignof(max_align_t));
    block *source = region->newest;
    if (!source || source->capacity_bytes - source->used_bytes < size_bytes)
        source = add_block(region, size_bytes);
    if (!source)
        return NULL;

    void *memory = source->bytes + source->used_bytes;
    source->used_bytes += size_bytes;
    LEAT_UNPOISON(memory, asked_bytes);
    return memory;
}

void *leat_region_copy(leat_region *region, const void *items, size_t count, size_t item_bytes) {
    void *copy = leat_region_alloc(region, count, item_bytes);
    if (copy && count > 0 && item_bytes > 0)
        memcpy(copy, items, count * item_bytes);
    return copy;
}

char *leat_region_string(leat_region *region, const char *text, size_t length) {
    char *copy = leat_region_alloc(region, leat_saturating_add(length, 1), 1);
    if (copy && length > 0)
        memcpy(copy, text, length);
    return copy;
}

void leat_region_deinit(leat_region *region) {
    while (region->newest) {
        block *older = region->newest->older;
        leat_free(region->newest);
        region->newest = older;
    }
    region->total_bytes = 0;
}
