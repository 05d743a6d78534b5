#include "graph/plan/cache.h"

#include "base/alloc.h"

#include <string.h>

void *leat_shared_create(size_t size_bytes) {
    leat_shared *shared = leat_alloc(1, size_bytes);
    if (shared)
        atomic_init(&shared->references, 1);
    return shared;
}

void *leat_shared_retain(void *object) {
    if (object)
        leat_refcount_retain(&((leat_shared *)object)->references);
    return object;
}

void leat_shared_release(void *object) {
    leat_shared *shared = object;
    if (!shared || !leat_refcount_release(&shared->references))
        return;
    if (shared->deinit)
        shared->deinit(object);
    leat_region_deinit(&shared->region);
    leat_free(shared);
}

bool leat_cache_init(leat_cache *cache, size_t capacity) {
    leat_lock_init(&cache->lock);
    cache->entries = leat_alloc(capacity, sizeof *cache->entries);
    cache->capacity = cache->entries ? capacity : 0;
    return cache->entries != NULL;
}

void leat_cache_deinit(leat_cache *cache) {
    for (size_t i = 0; i < cache->capacity; i++)
        leat_shared_release(cache->entries[i]);
    leat_free(cache->entries);
    leat_lock_deinit(&cache->lock);
}

/* Overwrites the entry at `index`, and takes one more reference to `first`. */
static void put_first(leat_cache *cache, leat_shared *first, size_t index) {
    memmove(cache->entries + 1, cache->entries, index * sizeof *cache->entries);
    cache->entries[0] = first;
    leat_refcount_retain(&first->references);
}

void *leat_cache_find(leat_cache *cache, leat_cache_test *test, const void *wanted) {
    leat_shared *found = NULL;
    leat_lock_acquire(&cache->lock);
    for (size_t i = 0; !found && i < cache->capacity && cache->entries[i]; i++) {
        if (test(cache->entries[i], wanted)) {
            found = cache->entries[i];
            put_first(cache, found, i);
        }
    }
    leat_lock_release(&cache->lock);
    return found;
}

void leat_cache_add(leat_cache *cache, void *object) {
    leat_lock_acquire(&cache->lock);
    leat_shared *oldest = cache->entries[cache->capacity - 1];
    put_first(cache, object, cache->capacity - 1);
    leat_lock_release(&cache->lock);
    leat_shared_release(oldest);
}

void *leat_cache_at(leat_cache *cache, size_t index) {
    leat_lock_acquire(&cache->lock);
    void *found = index < cache->capacity ? leat_shared_retain(cache->entries[index]) : NULL;
    leat_lock_release(&cache->lock);
    return found;
}

/* From the end, so that the entries never have a gap. */
void leat_cache_clear(leat_cache *cache) {
    for (size_t left = cache->capacity; left > 0; left--) {
        leat_lock_acquire(&cache->lock);
        size_t last = cache->capacity - 1;
        while (last > 0 && !cache->entries[last])
            last--;
        leat_shared *dropped = cache->entries[last];
        cache->entries[last] = NULL;
        leat_lock_release(&cache->lock);
        leat_shared_release(dropped);
    }
}
