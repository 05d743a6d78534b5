/* The scheduler: a pool of workers, and graphs of tasks that run on it.
 *
 * Build a graph, seal it, then run it as often as you like, from any number of threads at once. */
#ifndef LEAT_SCHED_H
#define LEAT_SCHED_H

#include <leat/status.h>

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct leat_pool leat_pool;
typedef struct leat_taskgraph leat_taskgraph;
typedef struct leat_task leat_task;
typedef struct leat_completion leat_completion;
typedef struct leat_run leat_run;
typedef struct leat_cancel_token leat_cancel_token;
typedef struct leat_trace leat_trace;

/* ---- Pools. Every function but leat_pool_destroy may be called from any thread. ---- */

enum {
    LEAT_MAX_THREADS = 4096
};

typedef struct leat_pool_options {
    size_t size; /* sizeof(leat_pool_options) */

    /* Workers, the calling thread of a run among them. The default is LEAT_THREADS, else the least
     * of the affinity mask, the cgroup's CPU quota and OMP_NUM_THREADS. */
    size_t threads;

    /* The pool starts no thread: the application's own join it. See leat_pool_join_shift. */
    bool hosted;

    /* A machine to plan for instead of this one: an hwloc synthetic description such as
     * "pack:2 numa:2 core:4 pu:2", or the path of an hwloc ".xml" file. Nothing is bound. */
    const char *topology;
} leat_pool_options;

/* With default options this gives a reference to the process's shared pool; with any other, a
 * private pool. Threads start when work first needs them. A pool works in the child of a fork. */
LEAT_API leat_status leat_pool_create(const leat_pool_options *options, leat_pool **pool,
                                      leat_error *error);

/* Drops a reference; the last one joins the threads, so a task or callback must not drop it. Runs
 * that were started through this reference must have ended, and their handles be destroyed. No
 * thread may be about to join it. Accepts NULL. */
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

typedef enum leat_counter {
    LEAT_COUNTER_CALLS = 0,  /* of tasks' functions; a range makes several */
    LEAT_COUNTER_STEALS = 1, /* tasks taken from another worker */
    LEAT_COUNTER_SLEEPS = 2, /* times that it ran out of work and gave up its CPU */
} leat_counter;

/* What one worker has done since the pool was made. 0 for no such worker or counter. */
LEAT_API uint64_t leat_pool_counter(const leat_pool *pool, size_t worker, leat_counter counter);

/* ---- NUMA nodes, numbered as the system numbers them ---- */

/* SIZE_MAX for no such worker. */
LEAT_API size_t leat_pool_worker_numa_node(const leat_pool *pool, size_t worker);

/* Zero-filled pages that the system takes from `node` while it has any. If it refuses to bind them,
 * they lie where they are first touched, and the pool gets a warning. */
LEAT_API leat_status leat_numa_alloc(leat_pool *pool, size_t node, size_t size_bytes, void **memory,
                                     leat_error *error);

/* `size_bytes` is what was asked for. The pool may be gone. Accepts NULL. */
LEAT_API void leat_numa_free(void *memory, size_t size_bytes);

/* ---- Hosted pools. For OpenMP, leat/openmp.h wraps these. ---- */

/* The number of the shift that has not been ended yet. */
LEAT_API uint64_t leat_pool_current_shift(const leat_pool *pool);

/* Makes the calling thread a worker until `shift` has ended and it has nothing to do. Fails if the
 * pool is not hosted, or inside a task. */
LEAT_API leat_status leat_pool_join_shift(leat_pool *pool, uint64_t shift, leat_error *error);

/* Lets go the threads that have joined this shift, and those that are yet to. */
LEAT_API void leat_pool_end_shift(leat_pool *pool);

/* ---- Tasks. A leat_task is valid only in the call that it came to, on that thread. ---- */

/* Any result but LEAT_OK fails the run; one that is no failure, such as LEAT_PENDING, becomes
 * LEAT_FAILED. */
typedef leat_status leat_task_fn(leat_task *task, void *context);

/* Called once, when a range task's predecessors have finished, to say how many tiles it has. */
typedef leat_status leat_count_fn(leat_task *task, void *context, size_t *tile_count);

/* Computes tiles [begin, end). Calls for different tiles may run at the same time. */
typedef leat_status leat_range_fn(leat_task *task, void *context, size_t begin, size_t end);

/* Starts work that goes on outside the pool. If it returns LEAT_OK, `completion` must be passed to
 * leat_completion_finish, once; otherwise it must not. */
typedef leat_status leat_async_fn(leat_task *task, void *context, leat_completion *completion);

/* Works on item `index` of a stream. No other item in flight has the same `slot`, which is below
 * the stream's capacity and so picks the item's buffer. */
typedef leat_status leat_stage_fn(leat_task *task, void *context, size_t index, size_t slot);

/* The `argument` of the options that this run was started with. */
LEAT_API void *leat_task_argument(const leat_task *task);

/* Borrowed. */
LEAT_API leat_pool *leat_task_pool(const leat_task *task);

/* The worker that runs the task, below leat_pool_worker_count. While the task waits for a run or
 * for its children, other tasks may have the same. */
LEAT_API size_t leat_task_worker(const leat_task *task);

/* Uninitialised memory from the worker's own stack, aligned to 64 bytes and valid until the
 * callback returns. NULL if there is none to be had. */
LEAT_API void *leat_task_scratch(leat_task *task, size_t size_bytes);

/* Fails the run with a message, and returns `status` for the task to return. */
LEAT_API leat_status leat_task_fail(leat_task *task, leat_status status, const char *format, ...)
    LEAT_PRINTF(3, 4);

/* For a long task to ask now and then. Once it is true the run cannot succeed, so the task may
 * return whatever it has done. */
LEAT_API bool leat_task_should_stop(const leat_task *task);

/* Starts a child, which any worker may run, at once or later. It has the run's options and the
 * task's priority. `name` may be NULL; it and `context` are borrowed until the child is awaited.
 * If the child cannot be started, that fails the run and shows in leat_task_await_children. */
LEAT_API void leat_task_spawn(leat_task *task, const char *name, leat_task_fn *function,
                              void *context);

/* Works on the task's children until all have ended; the failure of one is the task's own. Children
 * that a task does not await are awaited after it returns, when its variables are gone. */
LEAT_API leat_status leat_task_await_children(leat_task *task);

/* Ends an asynchronous task, from any thread, even before the task's function has returned. Any
 * status but LEAT_OK fails the run; `message` is copied, and may be NULL. */
LEAT_API void leat_completion_finish(leat_completion *completion, leat_status status,
                                     const char *message);

/* ---- Graphs. One thread builds a graph; once sealed, it is immutable. ----
 *
 * A builder keeps its first failure for leat_taskgraph_seal to report, so the calls before that
 * need no checks. A `name` is copied, may repeat and may be NULL; a `context` is borrowed. */

typedef uint32_t leat_task_id;

#define LEAT_NO_TASK UINT32_MAX

/* Runs are ordered by their own priority first, and then tasks by theirs. No task is interrupted.
 */
typedef enum leat_priority {
    LEAT_PRIORITY_LOW = -1,
    LEAT_PRIORITY_NORMAL = 0,
    LEAT_PRIORITY_HIGH = 1,
} leat_priority;

LEAT_API leat_status leat_taskgraph_create(leat_taskgraph **graph, leat_error *error);

/* No run of the graph may be in progress. Accepts NULL. */
LEAT_API void leat_taskgraph_destroy(leat_taskgraph *graph);

LEAT_API leat_task_id leat_taskgraph_add(leat_taskgraph *graph, const char *name,
                                         leat_task_fn *function, void *context);

/* A task made of tiles, which as many workers as are free claim as they go. */
LEAT_API leat_task_id leat_taskgraph_add_range(leat_taskgraph *graph, const char *name,
                                               leat_count_fn *count, leat_range_fn *function,
                                               void *context);

/* A task that a callback finishes later. No worker waits for it. */
LEAT_API leat_task_id leat_taskgraph_add_async(leat_taskgraph *graph, const char *name,
                                               leat_async_fn *function, void *context);

/* A task that runs `inner` with the run's options; its tasks keep their own priorities. `inner` is
 * sealed, and borrowed. */
LEAT_API leat_task_id leat_taskgraph_add_graph(leat_taskgraph *graph, const char *name,
                                               const leat_taskgraph *inner);

/* `after` starts only once `before` has finished, and sees all that it wrote. */
LEAT_API void leat_taskgraph_precede(leat_taskgraph *graph, leat_task_id before,
                                     leat_task_id after);

/* Sealing adds the edges that make tasks use an object as if they ran in the order in which they
 * were added; readers may run together. `object` is only compared. Writing covers reading. */
LEAT_API void leat_taskgraph_reads(leat_taskgraph *graph, leat_task_id task, const void *object);
LEAT_API void leat_taskgraph_writes(leat_taskgraph *graph, leat_task_id task, const void *object);

LEAT_API void leat_taskgraph_set_priority(leat_taskgraph *graph, leat_task_id task,
                                          leat_priority priority);

/* A hint: the task runs on a worker of that NUMA node, unless it has none or all are busy. */
LEAT_API void leat_taskgraph_set_numa_node(leat_taskgraph *graph, leat_task_id task, size_t node);

/* Fails if building did, or if the edges form a cycle, whose tasks the message names. */
LEAT_API leat_status leat_taskgraph_seal(leat_taskgraph *graph, leat_error *error);

/* A sealed graph, for Graphviz. Free `*text` with leat_string_free. */
LEAT_API leat_status leat_taskgraph_dot(const leat_taskgraph *graph, char **text,
                                        leat_error *error);

/* ---- Ordered streams: graphs that have stages instead of tasks and edges ---- */

typedef enum leat_stage_mode {
    LEAT_STAGE_SERIAL = 0,   /* one item at a time, in order */
    LEAT_STAGE_PARALLEL = 1, /* any items at once */
} leat_stage_mode;

/* A stream with at most `capacity` items in flight. Add stages, then seal and run it as any graph.
 */
LEAT_API leat_status leat_taskgraph_create_stream(size_t capacity, leat_taskgraph **graph,
                                                  leat_error *error);

/* Each item goes through the stages in the order in which they are added. The first is the source:
 * it is serial, and makes an item in each call until it returns LEAT_END. */
LEAT_API leat_task_id leat_taskgraph_add_stage(leat_taskgraph *graph, const char *name,
                                               leat_stage_mode mode, leat_stage_fn *function,
                                               void *context);

/* ---- Runs. Any thread may call these, and so may a task. ---- */

/* Called once, on a worker, after a run's last task and before any wait for it returns. `message`
 * is borrowed, and NULL on success. It may start runs, but must not wait for its own. */
typedef void leat_end_fn(void *context, leat_status status, const char *message);

/* What the options point to is borrowed until the run has ended and every wait for it has returned;
 * so is the graph of a blocking run. */
typedef struct leat_run_options {
    size_t size;    /* sizeof(leat_run_options) */
    void *argument; /* for leat_task_argument */
    leat_priority priority;

    /* After a task fails, skip only those that depend on it, not all that have not started. */
    bool keep_going;

    /* Never keep a blocking run on its caller, however quick the graph's last runs were. */
    bool always_shared;

    /* A NUMA node for the tasks that name none; see leat_taskgraph_set_numa_node. */
    bool has_numa_node;
    size_t numa_node;

    /* The most tiles in one call of a range; by default there is no limit. Cancelling and urgent
     * work take effect between calls. With a limit, started runs get their turns then too. */
    size_t max_tiles_per_call;

    /* The deadline, counted from the start; by default there is none. */
    double timeout_seconds;
    const leat_cancel_token *cancel_token;

    leat_end_fn *on_end;
    void *on_end_context;

    leat_trace *trace; /* made for the same pool */
} leat_run_options;

/* Runs a sealed graph to its end; the caller works too. The result is the first of: a task's
 * failure, with a message that names it; LEAT_CANCELLED; LEAT_TIMED_OUT.
 *
 * Called by a task of the same pool, the run is a part of that task's: it stops with it, and has
 * its priority, node and trace unless the options give others. */
LEAT_API leat_status leat_taskgraph_run(const leat_taskgraph *graph, leat_pool *pool,
                                        const leat_run_options *options, leat_error *error);

/* The same for one range task of `tile_count` tiles. `name` may be NULL. */
LEAT_API leat_status leat_parallel_for(leat_pool *pool, const char *name, size_t tile_count,
                                       leat_range_fn *function, void *context,
                                       const leat_run_options *options, leat_error *error);

/* Starts a run that is independent of its caller, and returns. With a NULL `run` there is no
 * handle, and `on_end` says when the graph may be destroyed. It fails if the pool has no thread and
 * cannot start one; `on_end` is then not called.
 */
LEAT_API leat_status leat_taskgraph_start(const leat_taskgraph *graph, leat_pool *pool,
                                          const leat_run_options *options, leat_run **run,
                                          leat_error *error);

/* The same for one plain task. `name` may be NULL, and is borrowed until the run ends. */
LEAT_API leat_status leat_pool_submit(leat_pool *pool, const char *name, leat_task_fn *function,
                                      void *context, const leat_run_options *options,
                                      leat_run **run, leat_error *error);

/* Works on the run until it has ended, and gives its result; so it does for any number of callers.
 */
LEAT_API leat_status leat_run_wait(leat_run *run, leat_error *error);

/* These two run no tasks, and a task that calls them keeps its worker meanwhile. They give
 * LEAT_PENDING if the run has not ended in that time, or by now. */
LEAT_API leat_status leat_run_wait_for(leat_run *run, double seconds, leat_error *error);
LEAT_API leat_status leat_run_poll(leat_run *run, leat_error *error);

/* Skips the tasks that have not started, and makes sure that the run does not succeed. False if its
 * result is settled already. It does not wait, and may be called in a signal handler. */
LEAT_API bool leat_run_cancel(leat_run *run);

/* Waits for the run if it has not ended. No other call on it may be in progress. Accepts NULL. */
LEAT_API void leat_run_destroy(leat_run *run);

/* A token cancels every run that has it in its options, now or later, blocking ones included. */
LEAT_API leat_status leat_cancel_token_create(leat_cancel_token **token, leat_error *error);
LEAT_API void leat_cancel_token_destroy(leat_cancel_token *token); /* accepts NULL */
LEAT_API void leat_cancel_token_cancel(leat_cancel_token *token);  /* signal handlers may call it */
LEAT_API bool leat_cancel_token_is_cancelled(const leat_cancel_token *token);

/* ---- Traces: the calls and steals of any number of runs, at once or in turn ---- */

typedef struct leat_trace_options {
    size_t size;        /* sizeof(leat_trace_options) */
    size_t event_limit; /* for each worker; later events are only counted. The default is 2^18. */
} leat_trace_options;

/* The trace takes its own reference to the pool. */
LEAT_API leat_status leat_trace_create(leat_pool *pool, const leat_trace_options *options,
                                       leat_trace **trace, leat_error *error);

/* For these two, no run that has the trace may be in progress. The first gives Chrome's JSON
 * format, which Perfetto opens; free `*text` with leat_string_free. The second accepts NULL. */
LEAT_API leat_status leat_trace_json(const leat_trace *trace, char **text, leat_error *error);
LEAT_API void leat_trace_destroy(leat_trace *trace);

#ifdef __cplusplus
}
#endif

#endif
