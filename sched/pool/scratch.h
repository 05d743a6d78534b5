/* A stack of temporary memory, for one thread at a time. A zeroed stack is empty.
 *
 * What does not fit its block comes from the heap. When the stack is next empty, the block grows to
 * the most that was in use, so that the same work never allocates twice. */
#ifndef LEAT_SCHED_POOL_SCRATCH_H
#define LEAT_SCHED_POOL_SCRATCH_H

#include <stddef.h>

typedef struct leat_scratch {
    char *block;
    size_t block_bytes;
    size_t used_bytes; /* in the block and beyond it; serves as a mark */
    size_t peak_bytes; /* since the stack was last empty */
    struct leat_scratch_extra *newest_extra;
} leat_scratch;

/* Uninitialised, and aligned to a cache line; NULL when memory runs out. */
void *leat_scratch_push(leat_scratch *scratch, size_t size_bytes);

/* Frees all that was pushed since `used_bytes` was `mark`. */
void leat_scratch_pop(leat_scratch *scratch, size_t mark);

/* The stack must be empty. It stays usable. */
void leat_scratch_deinit(leat_scratch *scratch);

#endif
