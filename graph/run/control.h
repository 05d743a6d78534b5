/* Running an If, a Loop, a Scan or a SequenceMap for one record. Each turn of a body is a run
 * within the present one: it may use all the workers, and ends if that is cancelled or its time is
 * up. */
#ifndef LEAT_GRAPH_RUN_CONTROL_H
#define LEAT_GRAPH_RUN_CONTROL_H

#include "graph/run/worker_frame.h"

/* `results` has a NULL for each of the node's outputs, and receives tensors for the caller to
 * release whatever the result. Their elements may point into the frame's store. */
leat_status leat_control_run(const leat_worker_frame *frame, const leat_step *step,
                             const leat_call *call, leat_tensor **results, leat_error *error);

#endif
