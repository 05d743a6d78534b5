#include "base/shared.h"

#include "base/alloc.h"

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
