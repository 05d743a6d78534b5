/* A loaded frame's steps, one after the other. The loop of a widening slice shares a step's tiles
 * with workers that have nothing else to do, so the last slices of a batch end together. */
#ifndef LEAT_GRAPH_RUN_LOOP_H
#define LEAT_GRAPH_RUN_LOOP_H

#include "graph/run/worker_frame.h"

#include <leat/sched.h>

/* Both give LEAT_CANCELLED once `task` should stop; its run knows why. The task may be NULL for a
 * narrow slice. The caller of the first has entered the floating-point state. */
leat_status leat_loop_step(leat_worker_frame *frame, size_t step, const leat_task *task,
                           leat_error *error);
leat_status leat_loop_run(leat_worker_frame *frame, const leat_task *task, leat_error *error);

#endif
