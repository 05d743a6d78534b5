/* What the layers above need of a pool, beyond its public functions. */
#ifndef LEAT_SCHED_POOL_H
#define LEAT_SCHED_POOL_H

#include <leat/sched.h>

/* Adds a reference, for leat_pool_destroy to drop. Any thread; returns its argument. */
leat_pool *leat_pool_retain(leat_pool *pool);

#endif
