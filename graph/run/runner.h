/* Runs batches through a program on a pool. */
#ifndef LEAT_GRAPH_RUN_RUNNER_H
#define LEAT_GRAPH_RUN_RUNNER_H

#include "graph/run/dataflow.h"
#include "graph/run/frames.h"

typedef struct leat_runner {
    leat_program *program;
    leat_pool *pool;
    leat_frames frames;
    leat_dataflow dataflow;
    leat_taskgraph *slices; /* one range task, with a tile for each slice */
} leat_runner;

/* The runner is zeroed, and borrows the program and the pool. Deinit it whether or not this
 * succeeds. */
leat_status leat_runner_init(leat_runner *runner, leat_program *program, leat_pool *pool,
                             leat_error *error);
void leat_runner_deinit(leat_runner *runner);

/* `inputs` have been checked against the program's, and are the caller's alone during the call.
 * `outputs` start as NULLs; after a failure some may be left to release. `times` may be NULL. Any
 * thread may call it. */
leat_status leat_runner_run(leat_runner *runner, leat_array *inputs, leat_tensor **outputs,
                            leat_step_time *times, leat_error *error);

#endif
