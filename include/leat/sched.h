/* The scheduler: a pool of workers, and graphs of tasks that run on it.
 *
 * Build a graph, seal it, then run it as often as you like, from any number of threads at once.
 * Work that is found on the way is spawned by tasks, or submitted after the work that it needs.
 * leat/sched.hpp has the same for C++. */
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
typedef struct leat_task_group leat_task_group;
typedef struct leat_completion leat_completion;
typedef struct leat_semaphore leat_semaphore;
typedef struct leat_run leat_run;
typedef struct leat_cancel_token leat_cancel_token;
typedef struct leat_trace leat_trace;

/* ---- Pools. Every function but leat_pool_destroy may be called from any thread. ---- */

enum {
    LEAT_MAX_THREADS = 4096,
    LEAT_MIN_STACK_BYTES = 128 << 10
};

typedef enum leat_pinning {
    LEAT_PIN_AUTO = 0,   /* only if there is exactly one worker for each allowed CPU */
    LEAT_PIN_ALWAYS = 1, /* to CPUs that are spread evenly over the allowed ones */
    LEAT_PIN_NEVER = 2,
} leat_pinning;

/* Called on a thread that serves as `worker`. It must not use the pool. */
typedef void leat_thread_fn(void *context, size_t worker);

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

    bool is_private; /* a pool of its own, though all the other options are the defaults */

    /* The rest are for the threads that the pool starts, so a hosted pool refuses them. They never
     * apply to a caller that works on its own run. */
    size_t stack_bytes; /* at least LEAT_MIN_STACK_BYTES; the default is the system's */
    leat_pinning pinning;

    /* Before a thread's first task and after its last. A worker has more than one thread while its
     * tasks wait, and each of them calls both. `thread_context` is borrowed for the pool's life. */
    leat_thread_fn *on_thread_start;
    leat_thread_fn *on_thread_end;
    void *thread_context;
} leat_pool_options;

/* With default options this gives a reference to the process's shared pool; with any other, a
 * private pool. Threads start when work first needs them. A pool works in the child of a fork. */
LEAT_API leat_status leat_pool_create(const leat_pool_options *options, leat_pool **pool,
                                      leat_error *error);

/* Drops a reference; the last one joins the threads, so a task or callback must not drop it. Runs
 * that were started through this reference must have ended. Their handles may outlast the pool, but
 * no other thread may use one, or be about to join the pool, during this call. Accepts NULL. */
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

/* Says whether a loop's body is to run once more. `lap_count` is how often it has run so far. */
typedef leat_status leat_condition_fn(leat_task *task, void *context, size_t lap_count,
                                      bool *goes_on);

/* Destroys what `object` holds. Any thread may call it, so it must not wait for a run. */
typedef void leat_drop_fn(void *object);

/* An object that travels with a failure, such as a C++ exception. A zeroed one is none. */
typedef struct leat_cause {
    void *object;
    leat_drop_fn *drop; /* not NULL if there is an object; it also tells of what type that is */
} leat_cause;

/* The task that the calling thread is in, or NULL. */
LEAT_API leat_task *leat_current_task(void);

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

/* The same with a cause, for the run option `cause`, leat_run_cause and leat_pool_wait to give.
 * `message` is copied. The run owns the object, and drops it at once if it has failed before. */
LEAT_API leat_status leat_task_fail_with(leat_task *task, leat_status status, const char *message,
                                         leat_cause cause);

/* For a long task to ask now and then. Once it is true the run cannot succeed, so the task may
 * return whatever it has done. */
LEAT_API bool leat_task_should_stop(const leat_task *task);

/* Between these two the task may block, while its worker goes on with other tasks on another
 * thread. Meanwhile it gets no new scratch, and other tasks may have its worker's number. The
 * second waits for that worker, as leat_run_wait may, so first release any lock that those tasks
 * could block on. The stretch also ends when the task waits for a run or returns. */
LEAT_API void leat_task_begin_blocking(leat_task *task);
LEAT_API void leat_task_end_blocking(leat_task *task);

/* ---- Children: the cheapest tasks, for work that a task finds as it goes ---- */

/* Starts a child, which any worker may run, at once or later. It has the run's options and the
 * task's priority. `name` may be NULL; it and `context` are borrowed until the child has returned.
 * If the child cannot be started, that fails the run and shows in leat_task_await_children. */
LEAT_API void leat_task_spawn(leat_task *task, const char *name, leat_task_fn *function,
                              void *context);

/* A kind of context that a child keeps for itself, aligned as malloc aligns. */
typedef struct leat_closure_type {
    size_t size_bytes;
    leat_task_fn *function;
    void (*move)(void *to, void *from); /* fills the child's; NULL copies the bytes */
    leat_drop_fn *drop; /* once the child has returned or been skipped; may be NULL */
} leat_closure_type;

/* The same for a child whose context is made from `*closure`. If the child cannot be started,
 * nothing is moved. Neither `type` nor `closure` is kept. */
LEAT_API void leat_task_spawn_closure(leat_task *task, const char *name,
                                      const leat_closure_type *type, void *closure);

/* Works on the task's children until they and theirs have ended; the failure of one is the task's
 * own. A task may also return without this. It then finishes when its children have, and they must
 * not use its variables or its scratch. */
LEAT_API leat_status leat_task_await_children(leat_task *task);

/* A set of children that is awaited by itself, and needs no leat_task at hand.
 *
 * Made in a task of `pool`, it is a part of that task's run, and must be destroyed before the task
 * returns; a NULL `pool` means that task's. Made anywhere else, it is a run of its own. */
LEAT_API leat_status leat_task_group_create(leat_pool *pool, leat_task_group **group,
                                            leat_error *error);

/* As for leat_task_spawn. The group's children may call these at any time, and any other thread
 * may while nobody is waiting for the group. */
LEAT_API void leat_task_group_spawn(leat_task_group *group, const char *name,
                                    leat_task_fn *function, void *context);
LEAT_API void leat_task_group_spawn_closure(leat_task_group *group, const char *name,
                                            const leat_closure_type *type, void *closure);

/* Works on the children until all have ended, and fails if one did or if the run has stopped. After
 * a success the group can be used again. One thread waits at a time. */
LEAT_API leat_status leat_task_group_wait(leat_task_group *group, leat_error *error);

/* Waits for the children first. Accepts NULL. */
LEAT_API void leat_task_group_destroy(leat_task_group *group);

/* ---- Asynchronous tasks ---- */

/* Ends an asynchronous task, from any thread, even before the task's function has returned. Any
 * status but LEAT_OK fails the run; `message` is copied, and may be NULL. */
LEAT_API void leat_completion_finish(leat_completion *completion, leat_status status,
                                     const char *message);

/* Ends it with a failure that has a cause, as in leat_task_fail_with. */
LEAT_API void leat_completion_fail_with(leat_completion *completion, leat_status status,
                                        const char *message, leat_cause cause);

/* leat_task_should_stop for the outside work. Any thread may ask until it finishes the task. */
LEAT_API bool leat_completion_should_stop(const leat_completion *completion);

/* Tells outside work to give up. It may finish the task, but must not wait for a run. */
typedef void leat_stop_fn(void *context);

/* For the task's function to call. If the run then stops (it is cancelled, late or has failed)
 * while the task is pending, `function` is called once, on any thread. That takes some 25 ms at
 * most, while a thread waits for the run or a worker is idle. The call may overlap with
 * leat_completion_finish on another thread, but the task does not finish until both have returned.
 */
LEAT_API void leat_completion_on_stop(leat_completion *completion, leat_stop_fn *function,
                                      void *context);

/* ---- Semaphores limit how many tasks are at work, across graphs, runs and pools ---- */

/* `unit_count` is at least 1. */
LEAT_API leat_status leat_semaphore_create(size_t unit_count, leat_semaphore **semaphore,
                                           leat_error *error);

/* No run that uses it may be in progress. Accepts NULL. */
LEAT_API void leat_semaphore_destroy(leat_semaphore *semaphore);

/* The units that no run holds. Any thread; out of date as soon as it is known. */
LEAT_API size_t leat_semaphore_free_count(leat_semaphore *semaphore);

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

/* A task that runs `body` in that way for as long as `condition` says so; it is asked first. */
LEAT_API leat_task_id leat_taskgraph_add_loop(leat_taskgraph *graph, const char *name,
                                              const leat_taskgraph *body,
                                              leat_condition_fn *condition, void *context);

/* A task that does nothing, for many tasks to follow many others through. */
LEAT_API leat_task_id leat_taskgraph_add_join(leat_taskgraph *graph, const char *name);

/* `after` starts only once `before` has finished, and sees all that it wrote. */
LEAT_API void leat_taskgraph_precede(leat_taskgraph *graph, leat_task_id before,
                                     leat_task_id after);

/* Sealing adds the edges that make tasks use an object as if they ran in the order in which they
 * were added; readers may run together. `object` is only compared. Writing covers reading. */
LEAT_API void leat_taskgraph_reads(leat_taskgraph *graph, leat_task_id task, const void *object);
LEAT_API void leat_taskgraph_writes(leat_taskgraph *graph, leat_task_id task, const void *object);

/* The run takes a unit before the task starts, or gives one back once the task has finished, be it
 * the same task or a later one. A task that gets no unit waits its turn, and holds no thread. A run
 * gives back at its end, however that comes, the units that it still holds; to release one that it
 * does not hold fails it. `semaphore` is borrowed. */
LEAT_API void leat_taskgraph_acquires(leat_taskgraph *graph, leat_task_id task,
                                      leat_semaphore *semaphore);
LEAT_API void leat_taskgraph_releases(leat_taskgraph *graph, leat_task_id task,
                                      leat_semaphore *semaphore);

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

    /* The most tiles in one call of a range. Cancelling and urgent work take effect between calls,
     * and with a limit, started runs get their turns then too. By default a run that can be stopped
     * (by a deadline, a token or a handle) keeps its calls near a millisecond; others have none. */
    size_t max_tiles_per_call;

    /* The deadline, counted from the start; by default there is none. */
    double timeout_seconds;
    const leat_cancel_token *cancel_token;

    leat_end_fn *on_end;
    void *on_end_context;

    leat_trace *trace; /* made for the same pool */

    /* For a blocking run: gets the cause of its failure, for the caller to drop, or else none. */
    leat_cause *cause;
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

/* Adds tiles [begin, end) to `*value`, in order. */
typedef leat_status leat_fold_fn(leat_task *task, void *context, size_t begin, size_t end,
                                 void *value);

/* Adds `*next`, the value of the tiles that follow, to `*value`. */
typedef leat_status leat_combine_fn(leat_task *task, void *context, void *value, const void *next);

/* Writes the results of tiles [begin, end). `*before` is the value of all the tiles before `begin`,
 * and may be overwritten. */
typedef leat_status leat_scan_fn(leat_task *task, void *context, size_t begin, size_t end,
                                 void *before);

/* Tiles are cut into blocks, each block is folded from the identity, and their values are combined
 * from first to last. The cuts depend only on the tile count and these fields, so the result has
 * the same bytes for any number of workers. Values are copied as bytes, and aligned to 64. The
 * children of a callback are awaited when it returns. */
typedef struct leat_reduction {
    size_t size; /* sizeof(leat_reduction) */
    size_t value_bytes;
    const void *identity;
    leat_fold_fn *fold;
    leat_combine_fn *combine;
    void *context;
    size_t tiles_per_block; /* the default is leat_tiles_per_block */
} leat_reduction;

/* For a reduction, from 64 to 1,024 blocks, unless there are fewer tiles. A scan has longer ones.
 */
LEAT_API size_t leat_tiles_per_block(size_t tile_count, size_t value_bytes, bool is_scan);

/* Blocks as leat_parallel_for does. On success `*result` is the value of all the tiles. */
LEAT_API leat_status leat_parallel_reduce(leat_pool *pool, const char *name, size_t tile_count,
                                          const leat_reduction *reduction, void *result,
                                          const leat_run_options *options, leat_error *error);

/* The same, and calls `write` once for each block, after that block's `fold`. `result` may be NULL.
 */
LEAT_API leat_status leat_parallel_scan(leat_pool *pool, const char *name, size_t tile_count,
                                        const leat_reduction *reduction, leat_scan_fn *write,
                                        void *result, const leat_run_options *options,
                                        leat_error *error);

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

/* What a started run must follow. The arrays are not kept. */
typedef struct leat_dependencies {
    size_t size; /* sizeof(leat_dependencies) */

    /* Runs of the same pool, ended or not. A NULL among them is passed over. */
    leat_run *const *after;
    size_t after_count;

    /* Runs use each object as if they ran in the order in which they were started on the pool;
     * readers may run together. Objects are only compared. Writing covers reading. */
    const void *const *reads;
    size_t read_count;
    const void *const *writes;
    size_t write_count;
} leat_dependencies;

/* These start a run that holds no thread until those that it follows have ended, and then sees all
 * that they wrote. It never ends before them. If one did not succeed, the run is skipped and has
 * that one's result; an object passes a failure on in this way until a wait or a poll has reported
 * it. With a NULL `function` the task does nothing, and only joins others. */
LEAT_API leat_status leat_taskgraph_start_after(const leat_taskgraph *graph, leat_pool *pool,
                                                const leat_dependencies *dependencies,
                                                const leat_run_options *options, leat_run **run,
                                                leat_error *error);
LEAT_API leat_status leat_pool_submit_after(leat_pool *pool, const char *name,
                                            leat_task_fn *function, void *context,
                                            const leat_dependencies *dependencies,
                                            const leat_run_options *options, leat_run **run,
                                            leat_error *error);

/* Works on the pool's started runs, whoever started them, until none is left. It gives the result
 * of one that did not succeed and would otherwise go unheard: no handle is left for it, no wait or
 * poll has reported it, its own handle did not cancel it, and it was not started with only an
 * `on_end`. `cause` may be NULL, and is as in leat_run_options. */
LEAT_API leat_status leat_pool_wait(leat_pool *pool, leat_cause *cause, leat_error *error);

/* Works on the run until it has ended, and gives its result; so it does for any number of callers.
 * In a task, this and leat_pool_wait give LEAT_FAILED, and leave the runs going, if the
 * task's pool is jammed: work is queued and every thread is waiting, and the system has refused
 * another for a second, or a hosted pool has stood still like that for ten. */
LEAT_API leat_status leat_run_wait(leat_run *run, leat_error *error);

/* These two run no tasks, and a task that calls them keeps its worker meanwhile. They give
 * LEAT_PENDING if the run has not ended in that time, or by now. */
LEAT_API leat_status leat_run_wait_for(leat_run *run, double seconds, leat_error *error);
LEAT_API leat_status leat_run_poll(leat_run *run, leat_error *error);

/* Whether leat_run_wait_for would give a result. It reports none, so leat_pool_wait still can. */
LEAT_API bool leat_run_ends_within(leat_run *run, double seconds);

/* Skips the tasks that have not started, and makes sure that the run does not succeed. False if its
 * result is settled already. It does not wait, and may be called in a signal handler. */
LEAT_API bool leat_run_cancel(leat_run *run);

/* Waits for the run if it has not ended, and never gives up. In a jam it fails the runs that it
 * waits for, if that makes them end. No other call on it may be in progress. Accepts NULL. */
LEAT_API void leat_run_destroy(leat_run *run);

/* Gives up the handle without waiting, and the run goes on. Accepts NULL. */
LEAT_API void leat_run_release(leat_run *run);

/* The cause of an ended run's failure, borrowed from the handle; or none. */
LEAT_API leat_cause leat_run_cause(const leat_run *run);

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
