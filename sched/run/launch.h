/* The public ways to start a run. */
#ifndef LEAT_SCHED_RUN_LAUNCH_H
#define LEAT_SCHED_RUN_LAUNCH_H

#include <leat/sched.h>

/* Copies a caller's options, which may be NULL, and checks them. */
leat_status leat_run_options_read(leat_run_options *options, const leat_run_options *given,
                                  const leat_pool *pool, leat_error *error);

/* leat_parallel_for, once its arguments have been checked and its options read. */
leat_status leat_pool_run_loop(leat_pool *pool, const char *name, size_t tile_count,
                               leat_range_fn *function, void *context,
                               const leat_run_options *options, leat_error *error);

/* A parallel loop that has the task's name, and whose failure is the task's own. `options` are
 * valid. */
leat_status leat_task_run_loop(leat_task *task, size_t tile_count, leat_range_fn *function,
                               void *context, const leat_run_options *options);

#endif
