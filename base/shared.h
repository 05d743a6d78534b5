/* Objects that threads share, and that go with their last reference. */
#ifndef LEAT_BASE_SHARED_H
#define LEAT_BASE_SHARED_H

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

#endif
