/* A program, with all that it takes to run slices through it on a pool. */
#ifndef LEAT_GRAPH_RUN_RUNNER_H
#define LEAT_GRAPH_RUN_RUNNER_H

#include "graph/run/dataflow.h"
#include "graph/run/frame_pool.h"
#include "graph/run/spares.h"

typedef struct leat_runner {
    leat_shared shared; /* release it with leat_shared_release */
    leat_program *program;
    leat_pool *pool;
    leat_frame_pool frames;
    leat_spares *spares;
    leat_dataflow dataflow;
    leat_dataflow ordered; /* only with a device */
} leat_runner;

/* It takes the program, whether or not this succeeds, and borrows the pool. */
leat_status leat_runner_create(leat_program *program, leat_pool *pool, leat_frame_limits limits,
                               leat_runner **runner, leat_error *error);

/* Runs a slice as a part of `task`, which lends its seat while it waits for a frame or a device.
 * The results are in `*frame` until it is given back, which must be done whatever the result. */
leat_status leat_runner_run(leat_runner *runner, const leat_slice *slice, const leat_task *task,
                            leat_worker_frame **frame, leat_error *error);

/* Accepts NULL for the frame. */
void leat_runner_give_back(leat_runner *runner, leat_worker_frame *frame);

#endif
