/* What the scheduler's tests share. Assertions are for the test's own thread: tasks count their
 * findings, or fail the run. */
#ifndef LEAT_TESTS_SCHED_FIXTURES_H
#define LEAT_TESTS_SCHED_FIXTURES_H

#include "base/error.h"
#include "base/sizes.h"
#include "base/text.h"
#include "tests/support/test.h"

#include <leat/sched.h>

#include <pthread.h>
#include <stdatomic.h>

leat_pool *make_pool(size_t threads);
leat_pool *make_pool_as(leat_pool_options options);
leat_pool *make_described_pool(const char *topology);
leat_taskgraph *make_graph(void);

/* Nodes with 3, 3 and 2 CPUs, and one with memory only. Gives the path of its XML. */
leat_phrase write_uneven_machine(const char *folder);

/* Sealed graphs: `count` unordered tasks named "each", one range named "range", and one
 * asynchronous task named "async". */
leat_taskgraph *make_flat_graph(size_t count, leat_task_fn *function, void *context);
leat_taskgraph *make_range_graph(leat_count_fn *count, leat_range_fn *function, void *context);
leat_taskgraph *make_async_graph(leat_async_fn *function, void *context);

/* One that a task of `device` finishes. The run's argument is a delay, as a size_t of microseconds.
 */
leat_taskgraph *make_launch(leat_pool *device);

/* Any thread; the message goes to its test_error. */
leat_status run_with(const leat_taskgraph *graph, leat_pool *pool, void *argument);
leat_status run_as(const leat_taskgraph *graph, leat_pool *pool, leat_run_options options);

/* One task named "each", on a new pool. A pool of one worker must start no thread for it. */
leat_status run_alone(size_t threads, leat_task_fn *function, void *context,
                      leat_run_options options);

/* The second waits for the run, and destroys it. */
leat_run *start_as(const leat_taskgraph *graph, leat_pool *pool, leat_run_options options);
leat_status finish(leat_run *run);

/* Tasks. The second adds one to the atomic_size_t that is the run's argument. */
leat_status do_nothing(leat_task *task, void *context);
leat_status count_call(leat_task *task, void *context);
leat_status be_bad(leat_task *task, void *context); /* LEAT_MALFORMED, and "no good" */
leat_status go_on_until_told(leat_task *task, void *context);

/* Waits until `*count` reaches `goal`. Gives up after so long that it never would. */
bool await_count(atomic_size_t *count, size_t goal);

/* A task that returns once `expected_count` of its kind are running at the same time. */
typedef struct meeting {
    size_t expected_count;
    atomic_size_t arrived_count;
} meeting;

leat_status meet(leat_task *task, void *meeting_context);

/* A task that returns once the test has opened its gate. */
typedef struct gate {
    atomic_size_t arrived_count;
    atomic_size_t is_open;
} gate;

leat_status pass_gate(leat_task *task, void *gate_context);

/* For a cause that is an atomic_size_t. */
leat_drop_fn count_drop;

/* While it is on, the system starts no thread that has the default stack. */
void refuse_threads(bool is_on);

void sleep_us(size_t microseconds);

/* Calls `function` on `count` threads at once, and asserts that all succeed. */
typedef leat_status caller_fn(void *context, size_t index);
void call_from_threads(size_t count, caller_fn *function, void *context);

/* The threads that the pool has started. */
size_t started_thread_count(leat_pool *pool);

/* Waits until all of the pool's threads are asleep. */
void await_rest(leat_pool *pool);

#endif
