/* The scheduler: a pool of workers, and graphs of tasks that run on it.
 *
 * Build a graph, seal it, then run it as often as you like, from any number of threads at once. */
#ifndef LEAT_SCHED_H
#define LEAT_SCHED_H

#include <leat/status.h>

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct leat_pool leat_pool;
typedef struct leat_taskgraph leat_taskgraph;
typedef struct leat_task leat_task;

/* ---- Pools. Every function but leat_pool_destroy may be called from any thread. ---- */

enum {
    LEAT_MAX_THREADS = 4096
};

typedef struct leat_pool_options {
    size_t size; /* sizeof(leat_pool_options) */

    /* Workers, the calling thread of a run among them. The default is LEAT_THREADS, else the least
     * of the affinity mask, the cgroup's CPU quota and OMP_NUM_THREADS. */
    size_t threads;

    /* A machine to plan for instead of this one: an hwloc synthetic description such as
     * "pack:2 numa:2 core:4 pu:2", or the path of an hwloc ".xml" file. No thread is pinned. */
    const char *topology;
} leat_pool_options;

/* With default options this gives a reference to the process's shared pool; with any other, a
 * private pool. Threads start when work first needs them. A pool works in the child of a fork. */
LEAT_API leat_status leat_pool_create(const leat_pool_options *options, leat_pool **pool,
                                      leat_error *error);

/* Drops a reference; the last one joins the threads. No run that was started through this
 * reference may be in progress. Accepts NULL. */
LEAT_API void leat_pool_destroy(leat_pool *pool);

LEAT_API size_t leat_pool_worker_count(const leat_pool *pool);

/* What set the worker count, such as "the cgroup's CPU quota". The string is static. */
LEAT_API const char *leat_pool_worker_reason(const leat_pool *pool);

/* Troubles that the pool survived, such as a thread that would not start. The strings are
 * static; an index past the count gives NULL. */
LEAT_API size_t leat_pool_warning_count(const leat_pool *pool);
LEAT_API const char *leat_pool_warning(const leat_pool *pool, size_t index);

/* The part of the machine that the process may use. */
typedef struct leat_machine {
    const char *cpu_name;
    size_t package_count;
    size_t numa_node_count;
    size_t core_count;
    size_t cpu_count; /* hardware threads */
    size_t l1_bytes;  /* data caches as one core sees them; 0 where unknown */
    size_t l2_bytes;
    size_t l3_bytes;
} leat_machine;

/* Borrowed from the pool. */
LEAT_API const leat_machine *leat_pool_machine(const leat_pool *pool);

/* ---- Tasks. A leat_task is valid only inside the call that it was passed to. ---- */

/* Any result but LEAT_OK fails the run: tasks that have not started are skipped. */
typedef leat_status leat_task_fn(leat_task *task, void *context);

/* Called once, when a range task's predecessors have finished, to say how many tiles it has. */
typedef leat_status leat_count_fn(leat_task *task, void *context, size_t *tile_count);

/* Computes tiles [begin, end). Calls for different tiles may run at the same time. */
typedef leat_status leat_range_fn(leat_task *task, void *context, size_t begin, size_t end);

/* The `argument` of the options that this run was started with. */
LEAT_API void *leat_task_argument(const leat_task *task);

/* The worker that runs the task, below leat_pool_worker_count. */
LEAT_API size_t leat_task_worker(const leat_task *task);

/* Uninitialised memory from the worker's own stack, aligned to 64 bytes and valid until the
 * callback returns. NULL if there is none to be had. */
LEAT_API void *leat_task_scratch(leat_task *task, size_t size_bytes);

/* Fails the run with a message, and returns `status` for the task to return. */
LEAT_API leat_status leat_task_fail(leat_task *task, leat_status status, const char *format, ...)
    LEAT_PRINTF(3, 4);

/* ---- Graphs. One thread builds a graph; once sealed, it is immutable. ---- */

typedef uint32_t leat_task_id;

#define LEAT_NO_TASK UINT32_MAX

LEAT_API leat_status leat_taskgraph_create(leat_taskgraph **graph, leat_error *error);

/* No run of the graph may be in progress. Accepts NULL. */
LEAT_API void leat_taskgraph_destroy(leat_taskgraph *graph);

/* The next three keep their first failure for leat_taskgraph_seal to report, so their results need
 * no checks. `name` is copied, may repeat and may be NULL; `context` is borrowed. */
LEAT_API leat_task_id leat_taskgraph_add(leat_taskgraph *graph, const char *name,
                                         leat_task_fn *function, void *context);

/* A task made of tiles, which as many workers as are free claim as they go. */
LEAT_API leat_task_id leat_taskgraph_add_range(leat_taskgraph *graph, const char *name,
                                               leat_count_fn *count, leat_range_fn *function,
                                               void *context);

/* `after` starts only once `before` has finished, and sees all that it wrote. */
LEAT_API void leat_taskgraph_precede(leat_taskgraph *graph, leat_task_id before,
                                     leat_task_id after);

/* Fails if building did, or if the edges form a cycle, whose tasks the message names. */
LEAT_API leat_status leat_taskgraph_seal(leat_taskgraph *graph, leat_error *error);

typedef struct leat_run_options {
    size_t size;    /* sizeof(leat_run_options) */
    void *argument; /* for leat_task_argument */
} leat_run_options;

/* Runs a sealed graph to its end. The caller works too if a worker's place is free, and may itself
 * be a task. On failure the result is the first task's that failed, and the message names it. */
LEAT_API leat_status leat_taskgraph_run(const leat_taskgraph *graph, leat_pool *pool,
                                        const leat_run_options *options, leat_error *error);

#ifdef __cplusplus
}
#endif

#endif
