/* A run's output tensors: made or checked, and then filled from each slice that did not write to
 * them. */
#ifndef LEAT_BATCH_OUTPUTS_H
#define LEAT_BATCH_OUTPUTS_H

#include "graph/run/worker_frame.h"

/* Makes those that are NULL, and checks the others. `arrays` has a shape for each slot. */
leat_status leat_outputs_prepare(const leat_program *program, const leat_array *arrays,
                                 leat_tensor **outputs, leat_error *error);

/* Refuses any of the caller's that shares a byte with an input or with another. */
leat_status leat_outputs_check_apart(const leat_program *program, const leat_array *inputs,
                                     leat_tensor *const *outputs, leat_error *error);

/* After a run of `record` alone. */
void leat_outputs_deliver(const leat_worker_frame *frame, const leat_piece_of_slice *record,
                          leat_tensor *const *outputs);

/* Once a run has ended with `status`, which it passes on, this leaves no output pointing into it.
 */
leat_status leat_outputs_finish(const leat_program *program, leat_tensor *const *outputs,
                                leat_status status, leat_error *error);

#endif
