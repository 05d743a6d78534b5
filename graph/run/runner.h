/* A program, with all that it takes to run batches through it on a pool. */
#ifndef LEAT_GRAPH_RUN_RUNNER_H
#define LEAT_GRAPH_RUN_RUNNER_H

#include "graph/run/dataflow.h"
#include "graph/run/frame_pool.h"

typedef struct leat_runner {
    leat_shared shared; /* release it with leat_shared_release */
    leat_program *program;
    leat_pool *pool;
    leat_frames frames;
    leat_dataflow dataflow;
    leat_dataflow ordered;  /* only under a user's budget, or with a device */
    leat_taskgraph *slices; /* one range task */
} leat_runner;

/* It takes the program, whether or not this succeeds, and borrows the pool. */
leat_status leat_runner_create(leat_program *program, leat_pool *pool, leat_frame_limits limits,
                               leat_runner **runner, leat_error *error);

/* Runs a loaded frame's steps in order, as a part of `task`. While a device works, the task lends
 * its seat. */
leat_status leat_runner_run_in_order(const leat_runner *runner, leat_worker_frame *frame,
                                     const leat_task *task, leat_error *error);

/* Records [begin, end) of a batch. */
typedef struct leat_record_span {
    size_t begin, end;
} leat_record_span;

/* `inputs` have been checked against the program's, and are the caller's alone during the call. Of
 * `outputs`, those that are NULL are made; after a failure some may be left to release. Where
 * batches split, the first record that fails is then among `suspects`, which is otherwise empty.
 * Any thread may call it. */
leat_status leat_runner_run(leat_runner *runner, leat_array *inputs, leat_tensor **outputs,
                            const leat_run_limits *terms, leat_record_span *suspects,
                            leat_error *error);

#endif
