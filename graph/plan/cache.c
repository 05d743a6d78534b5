#include "graph/plan/cache.h"

#include "base/alloc.h"
#include "base/handover.h"
#include "base/sizes.h"
#include "graph/tuning.h"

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
    leat_shared *object = is_free ? leat_shared_retain(leat_taken_over(place->object)) : NULL;
    atomic_fetch_sub_explicit(&place->visitors, 1, memory_order_release);
    return object;
}

static bool try_write(entry *place, uint64_t tag, leat_shared *object, size_t now) {
    unsigned nobody = 0;
    if (!atomic_compare_exchange_strong_explicit(&place->visitors, &nobody, WRITER,
                                                 memory_order_acquire, memory_order_relaxed))
        return false;

    leat_shared *dropped = leat_taken_over(place->object);
    place->object = leat_shared_retain(leat_handed_over(object));
    atomic_store_explicit(&place->tag, tag, memory_order_relaxed);
    atomic_store_explicit(&place->last_use, now, memory_order_relaxed);
    atomic_fetch_sub_explicit(&place->visitors, WRITER, memory_order_release);
    leat_shared_release(dropped);
    return true;
}

/* ---- Tables. A cache has two. ---- */

typedef struct table {
    entry *entries;
    size_t count;
} table;

static size_t place_count(table all) {
    return leat_min_size(all.count, LEAT_CACHE_PLACES);
}

static entry *place_at(table all, uint64_t hash, size_t index) {
    return &all.entries[(hash + index) % all.count];
}

static leat_shared *find_in(table all, uint64_t hash, leat_cache_test *test, const void *wanted,
                            size_t now) {
    for (size_t i = 0; i < place_count(all); i++) {
        entry *place = place_at(all, hash, i);
        leat_shared *object = tag_at(place) == tag_of(hash) ? try_read(place) : NULL;
        if (object && test(object, wanted)) {
            if (last_use_of(place) != now)
                atomic_store_explicit(&place->last_use, now, memory_order_relaxed);
            return object;
        }
        leat_shared_release(object);
    }
    return NULL;
}

/* An empty entry was last used at time 0. */
static entry *find_stalest(table all, uint64_t hash) {
    entry *stalest = place_at(all, hash, 0);
    for (size_t i = 1; i < place_count(all); i++)
        if (last_use_of(place_at(all, hash, i)) < last_use_of(stalest))
            stalest = place_at(all, hash, i);
    return stalest;
}

/* An entry that is in use is not stale, so after one is found to be, another has its turn. */
static void add_to(table all, uint64_t hash, leat_shared *object, size_t now) {
    for (size_t i = 0; i < place_count(all); i++) {
        entry *stalest = find_stalest(all, hash);
        if (try_write(stalest, tag_of(hash), object, now))
            return;
        atomic_store_explicit(&stalest->last_use, now, memory_order_relaxed);
    }
}

/* ---- The cache ---- */

static table first_of(const leat_cache *cache) {
    return (table){cache->first, cache->first_count};
}

static table rest_of(leat_cache *cache) {
    entry *entries = atomic_load_explicit(&cache->rest, memory_order_acquire);
    return (table){entries, entries ? cache->rest_count : 0};
}

/* NULL past the last. */
static entry *entry_at(leat_cache *cache, size_t index) {
    if (index < cache->first_count)
        return &cache->first[index];
    table rest = rest_of(cache);
    return index - cache->first_count < rest.count ? &rest.entries[index - cache->first_count]
                                                   : NULL;
}

bool leat_cache_init(leat_cache *cache, size_t capacity) {
    size_t first_count = leat_min_size(capacity, LEAT_CACHE_PLACES);
    cache->first = leat_alloc(first_count, sizeof *cache->first);
    cache->first_count = cache->first ? first_count : 0;
    cache->rest_count = capacity - first_count;
    return cache->first != NULL;
}

void leat_cache_deinit(leat_cache *cache) {
    for (size_t i = 0; entry_at(cache, i); i++)
        leat_shared_release(entry_at(cache, i)->object);
    leat_free(cache->first);
    leat_free(rest_of(cache).entries);
}

void *leat_cache_find(leat_cache *cache, uint64_t hash, leat_cache_test *test, const void *wanted) {
    size_t now = atomic_load_explicit(&cache->added_count, memory_order_relaxed);
    leat_shared *object = find_in(rest_of(cache), hash, test, wanted, now);
    return object ? object : find_in(first_of(cache), hash, test, wanted, now);
}

/* Without memory for the rest, the first entries serve on. */
static table table_for(leat_cache *cache, uint64_t hash) {
    if (cache->rest_count == 0 || tag_at(find_stalest(first_of(cache), hash)) == 0)
        return first_of(cache);

    entry *none = NULL;
    entry *made = rest_of(cache).entries ? NULL : leat_alloc(cache->rest_count, sizeof *made);
    if (made && !atomic_compare_exchange_strong(&cache->rest, &none, made))
        leat_free(made);
    return rest_of(cache).entries ? rest_of(cache) : first_of(cache);
}

void leat_cache_add(leat_cache *cache, uint64_t hash, void *object) {
    size_t now = atomic_fetch_add_explicit(&cache->added_count, 1, memory_order_relaxed) + 1;
    add_to(table_for(cache, hash), hash, object, now);
}

void *leat_cache_next(leat_cache *cache, size_t *index) {
    leat_shared *object = NULL;
    for (entry *place; !object && (place = entry_at(cache, *index)); ++*index)
        object = tag_at(place) ? try_read(place) : NULL;
    return object;
}

void leat_cache_clear(leat_cache *cache) {
    for (size_t i = 0; entry_at(cache, i); i++)
        if (tag_at(entry_at(cache, i)))
            try_write(entry_at(cache, i), 0, NULL, 0);
}
