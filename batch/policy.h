/* The one slice policy: how many records go together, and how many workers may share them.
 *
 * A record's cost is the part of a slice that it fills. A request's segments are laid end to end by
 * cost, and cut into slices of equal costs, as many for each worker.
 *
 * A slice is wide if it is the only one, or has a record that would outlast the rest. Any other is
 * narrow while there is work for all, and widens when workers have none. */
#ifndef LEAT_BATCH_POLICY_H
#define LEAT_BATCH_POLICY_H

#include "batch/request.h"

/* The cost of a slice that fits the cache, or is just large enough to repay reading the weights. */
enum {
    LEAT_SLICE_COST = 1 << 30
};

/* Sets the costs of a request's segments, and its counts of slices and of workers. It fails if its
 * records are to run as one batch, and no way fits the budget. */
leat_status leat_count_slices(leat_request *request, leat_error *error);

/* Whether a request has been prepared, and may go into a slice with those of other callers. They
 * all wait for that slice's end, so its shapes must show that it is small and soon done. */
bool leat_may_share_slice(const leat_request *request);

/* A record among a request's segments; or their end. */
typedef struct leat_position {
    size_t segment, record;
} leat_position;

/* A slice ends where the next starts, and is empty if a costly record spans it. */
leat_position leat_slice_start(const leat_request *request, size_t slice);

typedef struct leat_slice_needs {
    size_t room_bytes;   /* its share of the budget */
    bool copies_records; /* in and out of the frame */
    bool holds_records;  /* Leat keeps those that wait on either side of it */
} leat_slice_needs;

/* The needs of a slice of that many pieces, the first of which is the segment's; and the most width
 * that it should have. */
leat_slice_needs leat_needs_of(const leat_segment *segment, size_t piece_count, leat_width *width);

/* Narrows a slice until it fits its share, if it can, and sets its sizes in bytes. */
leat_status leat_size_slice(const leat_program *program, leat_slice_needs needs, leat_slice *slice,
                            leat_error *error);

/* Sizes the first of the slices that a request of one segment has, which is as large as any. Its
 * piece is put in `piece`, whose binding the caller releases whether or not this succeeds. */
leat_status leat_size_first_slice(const leat_request *request, leat_piece *piece, leat_slice *slice,
                                  leat_error *error);

/* ---- Streams, whose records come in batches that hold about what a slice may ---- */

size_t leat_held_bytes(const leat_program *program, const leat_binding *binding);
double leat_batch_share(const leat_program *program, size_t held_bytes);

/* Of a request that has run. */
double leat_request_batch_share(const leat_request *request);

#endif
