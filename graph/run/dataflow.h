/* A program as a task graph, parallel over its steps and their tiles: a range task for each phase
 * of each step, which waits for the steps that write its inputs. A step on a device is an
 * asynchronous task. */
#ifndef LEAT_GRAPH_RUN_DATAFLOW_H
#define LEAT_GRAPH_RUN_DATAFLOW_H

#include "graph/run/worker_frame.h"

#include <leat/sched.h>

/* A zeroed one is empty. */
typedef struct leat_dataflow {
    leat_taskgraph *tasks;
    struct leat_stage *stages;
} leat_dataflow;

/* With `in_order`, each step also waits for the one before, so that a serial plan will do. Deinit
 * it whether or not this succeeds. */
leat_status leat_dataflow_init(leat_dataflow *flow, const leat_program *program, bool in_order,
                               leat_error *error);
void leat_dataflow_deinit(leat_dataflow *flow);

/* The frame was loaded to suit. Any number of threads may call it, each with a frame. Called by a
 * task, it stops with that task's run. */
leat_status leat_dataflow_run(const leat_dataflow *flow, leat_worker_frame *frame,
                              leat_error *error);

#endif
