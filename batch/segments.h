/* Dividing a request's record batch into segments, and binding their pieces. */
#ifndef LEAT_BATCH_SEGMENTS_H
#define LEAT_BATCH_SEGMENTS_H

#include "batch/request.h"

/* A group whose records lie end to end as a batch's do is one segment, unless there is a mask. Any
 * other record is a segment by itself. Release them whether or not this succeeds. */
leat_status leat_divide_records(leat_request *request, leat_error *error);
void leat_release_segments(leat_request *request);

/* For borrowed inputs without a mask. They are one record, unless batches split. */
leat_record_group leat_group_of_batch(const leat_program *program, const leat_array *inputs);

/* That many of a segment's records, from its record `first` on. The caller releases its binding,
 * which is NULL after a failure. */
leat_status leat_cut_piece(const leat_segment *segment, size_t first, size_t count,
                           leat_piece *piece, leat_error *error);

#endif
