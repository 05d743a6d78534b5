/* A bounded cache of immutable objects that threads share. The least recently used goes first. */
#ifndef LEAT_GRAPH_PLAN_CACHE_H
#define LEAT_GRAPH_PLAN_CACHE_H

#include "base/lock.h"
#include "base/refcount.h"
#include "base/region.h"

/* The first member of such an object. All that it points to lives in its region, or is freed by
 * `deinit`. */
typedef struct leat_shared {
    leat_refcount references;
    leat_region region;
    void (*deinit)(void *object); /* may be NULL */
} leat_shared;

/* A zeroed object with one reference; NULL when memory runs out. */
void *leat_shared_create(size_t size_bytes);

/* Both accept NULL; retain returns its argument. */
void *leat_shared_retain(void *object);
void leat_shared_release(void *object);

typedef struct leat_cache {
    leat_lock lock;
    leat_shared **entries; /* most recent first, then NULLs */
    size_t capacity;
} leat_cache;

/* False when memory runs out. Deinit accepts a zeroed cache. */
bool leat_cache_init(leat_cache *cache, size_t capacity);
void leat_cache_deinit(leat_cache *cache);

typedef bool leat_cache_test(const void *object, const void *wanted);

/* A new reference to an object that passes the test, or NULL. Any thread may call these two. */
void *leat_cache_find(leat_cache *cache, leat_cache_test *test, const void *wanted);
void leat_cache_add(leat_cache *cache, void *object);

/* A new reference to the entry at `index`, counted from the most recent; or NULL. */
void *leat_cache_at(leat_cache *cache, size_t index);

void leat_cache_clear(leat_cache *cache);

#endif
