/* Results that go to a record batch, in order: each record gets its outputs, or a failure. */
#ifndef LEAT_BATCH_RESULTS_H
#define LEAT_BATCH_RESULTS_H

#include "batch/request.h"

/* A lone record that is itself a batch gets tensors to run into, so that it may be cut. */
leat_status leat_results_prepare(leat_request *request, leat_error *error);

/* Takes the results of the frame's piece `index`, which was cut from the segment. */
void leat_results_deliver(const leat_segment *segment, const leat_worker_frame *frame,
                          size_t index);
void leat_results_refuse(const leat_segment *segment, const leat_piece *piece,
                         const leat_error *cause);

/* Once the request has ended with `status`. That is passed on, unless it is one record's. */
leat_status leat_results_finish(leat_request *request, leat_status status, leat_error *error);

#endif
