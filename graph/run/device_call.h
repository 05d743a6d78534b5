/* Steps that a device does: copies and launches. */
#ifndef LEAT_GRAPH_RUN_DEVICE_CALL_H
#define LEAT_GRAPH_RUN_DEVICE_CALL_H

#include "graph/run/worker_frame.h"

/* Puts a step of a loaded frame in its device's queue, as the function of an asynchronous task. A
 * failure, now or later, is offered to `failure`; by then the device has let go of the frame. */
leat_status leat_device_call_start(leat_worker_frame *frame, size_t step,
                                   leat_completion *completion, leat_first_error *failure);

#endif
