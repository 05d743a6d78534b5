/* What the layers above need of a pool, beyond its public functions. */
#ifndef LEAT_SCHED_POOL_POOL_H
#define LEAT_SCHED_POOL_POOL_H

#include <leat/sched.h>

/* Adds a reference, for leat_pool_destroy to drop. Any thread; returns its argument. */
leat_pool *leat_pool_retain(leat_pool *pool);

/* Seats that are vacant, or whose thread is looking for work. Only a hint. */
size_t leat_pool_idle_count(const leat_pool *pool);

/* Whether a thread that came now would get a seat without waiting. Only a hint. */
bool leat_pool_has_vacancy(const leat_pool *pool);

/* Whether the calling thread works for any pool. If so, it may wait only by way of a run. */
bool leat_thread_is_worker(void);

/* Whether it has a thread of its own for each CPU that the process may use, and so pins them. */
bool leat_pool_has_every_cpu(const leat_pool *pool);

/* Packages are counted from 0, over those that have workers. */
size_t leat_pool_package_count(const leat_pool *pool);
size_t leat_pool_worker_package(const leat_pool *pool, size_t worker);

/* Each of the package's NUMA nodes in turn, as `turn` counts up. */
size_t leat_pool_package_node(const leat_pool *pool, size_t package, size_t turn);

#endif
