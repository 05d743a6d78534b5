#include "graph/plan/cache.h"

#include "base/alloc.h"
#include "base/sizes.h"
#include "graph/tuning.h"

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

/* ---- Entries ---- */

enum {
    WRITER = 1 << 30
};

typedef struct leat_cache_entry {
    /* Readers who are taking a reference, plus WRITER. Acquire and release: it guards `object`. */
    atomic_uint visitors;
    leat_shared *object;

    /* Relaxed: they only say where to look, and what to drop. */
    _Atomic uint64_t tag; /* 0 while it is empty */
    atomic_size_t last_use;
} entry;

static uint64_t tag_of(uint64_t hash) {
    return hash << 1 | 1;
}

static uint64_t tag_at(entry *place) {
    return atomic_load_explicit(&place->tag, memory_order_relaxed);
}

static size_t last_use_of(entry *place) {
    return atomic_load_explicit(&place->last_use, memory_order_relaxed);
}

static leat_shared *try_read(entry *place) {
    bool is_free = atomic_fetch_add_explicit(&place->visitors, 1, memory_order_acquire) < WRITER;
    leat_shared *object = is_free ? leat_shared_retain(place->object) : NULL;
    atomic_fetch_sub_explicit(&place->visitors, 1, memory_order_release);
    return object;
}

static bool try_write(entry *place, uint64_t tag, leat_shared *object, size_t now) {
    unsigned nobody = 0;
    if (!atomic_compare_exchange_strong_explicit(&place->visitors, &nobody, WRITER,
                                                 memory_order_acquire, memory_order_relaxed))
        return false;

    leat_shared *dropped = place->object;
    place->object = leat_shared_retain(object);
    atomic_store_explicit(&place->tag, tag, memory_order_relaxed);
    atomic_store_explicit(&place->last_use, now, memory_order_relaxed);
    atomic_fetch_sub_explicit(&place->visitors, WRITER, memory_order_release);
    leat_shared_release(dropped);
    return true;
}

/* ---- The table ---- */

bool leat_cache_init(leat_cache *cache, size_t capacity) {
    cache->entries = leat_alloc(capacity, sizeof *cache->entries);
    cache->capacity = cache->entries ? capacity : 0;
    return cache->entries != NULL;
}

void leat_cache_deinit(leat_cache *cache) {
    for (size_t i = 0; i < cache->capacity; i++)
        leat_shared_release(cache->entries[i].object);
    leat_free(cache->entries);
}

static size_t place_count(const leat_cache *cache) {
    return leat_min_size(cache->capacity, LEAT_CACHE_PLACES);
}

static entry *place_at(const leat_cache *cache, uint64_t hash, size_t index) {
    return &cache->entries[(hash + index) % cache->capacity];
}

void *leat_cache_find(leat_cache *cache, uint64_t hash, leat_cache_test *test, const void *wanted) {
    for (size_t i = 0; i < place_count(cache); i++) {
        entry *place = place_at(cache, hash, i);
        leat_shared *object = tag_at(place) == tag_of(hash) ? try_read(place) : NULL;
        if (object && test(object, wanted)) {
            size_t now = atomic_load_explicit(&cache->added_count, memory_order_relaxed);
            atomic_store_explicit(&place->last_use, now, memory_order_relaxed);
            return object;
        }
        leat_shared_release(object);
    }
    return NULL;
}

/* An empty entry was last used at time 0. */
static entry *find_stalest(const leat_cache *cache, uint64_t hash) {
    entry *stalest = place_at(cache, hash, 0);
    for (size_t i = 1; i < place_count(cache); i++)
        if (last_use_of(place_at(cache, hash, i)) < last_use_of(stalest))
            stalest = place_at(cache, hash, i);
    return stalest;
}

/* An entry that is in use is not stale, so after one is found to be, another has its turn. */
void leat_cache_add(leat_cache *cache, uint64_t hash, void *object) {
    size_t now = atomic_fetch_add_explicit(&cache->added_count, 1, memory_order_relaxed) + 1;
    for (size_t i = 0; i < place_count(cache); i++) {
        entry *stalest = find_stalest(cache, hash);
        if (try_write(stalest, tag_of(hash), object, now))
            return;
        atomic_store_explicit(&stalest->last_use, now, memory_order_relaxed);
    }
}

void *leat_cache_next(leat_cache *cache, size_t *index) {
    leat_shared *object = NULL;
    for (; !object && *index < cache->capacity; ++*index)
        object = tag_at(&cache->entries[*index]) ? try_read(&cache->entries[*index]) : NULL;
    return object;
}

void leat_cache_clear(leat_cache *cache) {
    for (size_t i = 0; i < cache->capacity; i++)
        if (tag_at(&cache->entries[i]))
            try_write(&cache->entries[i], 0, NULL, 0);
}
