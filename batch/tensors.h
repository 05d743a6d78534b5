/* Results that go to tensors: the outputs of a whole batch, which its slices fill in any order. */
#ifndef LEAT_BATCH_TENSORS_H
#define LEAT_BATCH_TENSORS_H

#include "batch/request.h"

/* The first refuses a batch that cannot be bound, and a caller's tensor that shares a byte with an
 * input or with another; it also says whether the batch may be cut. The second makes the tensors
 * that are NULL, and checks the others, as far as their shapes are known. */
leat_status leat_tensors_check(leat_request *request, leat_error *error);
leat_status leat_tensors_prepare(leat_request *request, leat_error *error);

/* Whether the records of a segment that has failed may be tried apart. */
bool leat_tensors_take_parts(const leat_segment *segment);

/* Takes the results of the frame's piece `index`, which was cut from the segment. */
void leat_tensors_deliver(const leat_segment *segment, const leat_worker_frame *frame,
                          size_t index);
void leat_tensors_refuse(const leat_segment *segment, const leat_piece *piece,
                         const leat_error *cause);

/* Once the request has ended with `status`, which it passes on, no tensor points into it. */
leat_status leat_tensors_finish(leat_request *request, leat_status status, leat_error *error);

#endif
