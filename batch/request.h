/* One call's records on their way through the engine. A door fills in the first group of fields and
 * zeroes the rest; then it prepares the request, has it run, and finishes it.
 *
 * Preparing divides the record batch into segments, whose records cost alike. The policy cuts those
 * into the pieces of slices. */
#ifndef LEAT_BATCH_REQUEST_H
#define LEAT_BATCH_REQUEST_H

#include "batch/engine.h"
#include "batch/limits.h"

typedef struct leat_request leat_request;

typedef struct leat_segment {
    leat_request *request;
    size_t group;
    leat_runner *runner;             /* NULL if its records do not suit the model */
    leat_piece whole;                /* its binding is NULL if the model refuses these shapes */
    size_t record_cost, cost_before; /* see batch/policy.h */
} leat_segment;

struct leat_request {
    const leat_engine *engine;
    const leat_record_batch *records;
    size_t first_number; /* of its first record, among all of its map's or its job's */

    /* Results go to one of these. A batch gets a result or a failure for each record, in order.
     * Tensors are the outputs of all records together, which fail as one; NULLs are made. */
    leat_record_batch *results;
    leat_tensor **tensors;

    leat_run_limits limits;
    leat_step_time *times; /* or NULL */
    bool is_alone;         /* other workers are idle, so a lone slice may have them all */

    /* For the turn of a body: where its inputs come from, and the store of the slice around it. */
    const leat_origin *origin;
    leat_store *store;

    /* ---- Prepared. ---- */

    LEAT_LIST_OF(leat_segment) segments;
    leat_segment only_segment;       /* spares the usual call an allocation */
    leat_array *arrays;              /* of the segments that are owned groups, by input */
    leat_array *output_shapes;       /* by output, and then by input: for padding and joining */
    size_t cost, work, record_count; /* of the segments */
    bool may_cut;
    size_t slice_count, worker_count; /* the second may have slices at once */

    /* ---- Running. ---- */

    atomic_bool is_tail; /* no slice waits for a worker; relaxed */
    double batch_share;  /* once it has finished, if it has `results`; see leat_batch_share */
    leat_store kept;     /* failures, and what the elements of its tensors point to */
    _Atomic(struct leat_failure *) failure; /* of the least record; published with release order */
};

/* Finish the request whether or not this succeeds. Its tensors, if any, are checked or made.
 * After it has succeeded, another call only checks that the weights are still whole. */
leat_status leat_request_prepare(leat_request *request, leat_error *error);

/* Runs its slices on the pool, within its limits; the caller works too. */
leat_status leat_request_run(leat_request *request, leat_error *error);

/* Gives `status`, or else the request's own failure. No result then points into the request. With
 * `results`, `error` may not be NULL. */
leat_status leat_request_finish(leat_request *request, leat_status status, leat_error *error);

/* All three. */
leat_status leat_request_perform(leat_request *request, leat_error *error);

leat_body_fn leat_run_body;

/* ---- For its slices, from any thread ---- */

/* Of the failures that it is given, the request keeps that of the least record. */
void leat_request_fail(leat_request *request, size_t record, const leat_error *cause);
bool leat_request_has_failed_before(const leat_request *request, size_t record);

#endif
