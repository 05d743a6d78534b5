/* A bounded hash table of immutable objects that threads share. Nobody takes a lock or waits: a
 * reader passes over an entry that is being replaced, and a writer over one that is being read. */
#ifndef LEAT_GRAPH_PLAN_CACHE_H
#define LEAT_GRAPH_PLAN_CACHE_H

#include "base/shared.h"

#include <stdint.h>

/* Most caches hold a few objects, and a model may have one for each of its many bodies. So only the
 * first entries are made at once, and the rest when those are full. */
typedef struct leat_cache {
    struct leat_cache_entry *first;
    _Atomic(struct leat_cache_entry *) rest; /* published with release order */
    size_t first_count, rest_count;
    atomic_size_t added_count; /* the clock by which entries age; relaxed */
} leat_cache;

/* False when memory runs out. Deinit accepts a zeroed cache. Any thread may call the rest. */
bool leat_cache_init(leat_cache *cache, size_t capacity);
void leat_cache_deinit(leat_cache *cache);

typedef bool leat_cache_test(const void *object, const void *wanted);

/* A new reference to an object of that hash that passes the test, or NULL. */
void *leat_cache_find(leat_cache *cache, uint64_t hash, leat_cache_test *test, const void *wanted);

/* A hash has LEAT_CACHE_PLACES of the entries to choose from. If all are taken, the one that has
 * gone unused for longest is dropped. */
void leat_cache_add(leat_cache *cache, uint64_t hash, void *object);

/* A new reference to the first object from entry `*index` on, which it moves past; or NULL. */
void *leat_cache_next(leat_cache *cache, size_t *index);

void leat_cache_clear(leat_cache *cache);

#endif
