/* Gathers independent records, of any shapes, into slices, and runs those on the calling task. Each
 * record gets what the model gives for it alone: if a slice fails, its records are tried apart.
 *
 * Records come out in the order in which they went in. For one thread at a time. */
#ifndef LEAT_BATCH_SLICER_H
#define LEAT_BATCH_SLICER_H

#include "batch/mask.h"
#include "graph/run/runner.h"
#include "graph/tuning.h"

/* Consecutive records of a batch. There are several only where batches split. */
typedef struct leat_piece {
    const leat_array *inputs; /* of the batch; checked against the program's */
    size_t batch_size;        /* with 1, the inputs are one record whatever their sizes */
    size_t first, count;
    size_t tag;          /* the caller's */
    size_t first_number; /* of the batch's record 0, among all that the caller has */
} leat_piece;

/* Any result but LEAT_OK stops the slicer, which passes it on. */
typedef struct leat_slicer_client {
    /* `arrays` has one for each of the program's slots, and lasts for the call. */
    leat_status (*deliver)(void *context, const leat_piece *piece, const leat_array *arrays,
                           leat_error *error);
    /* Each of its records fails for that cause. */
    leat_status (*refuse)(void *context, const leat_piece *piece, const leat_error *cause,
                          leat_error *error);
    void *context;
} leat_slicer_client;

/* Set the first group of fields, and zero the rest. */
typedef struct leat_slicer {
    leat_runner *runner;
    const leat_mask *mask; /* or NULL */
    leat_task *task;
    leat_step_time *times; /* or NULL */
    leat_store *store; /* or NULL: then what results point to lasts only while they are delivered */
    leat_slicer_client client;

    size_t total_cost; /* of all that was added */

    struct leat_bound_piece {
        leat_piece piece;
        leat_binding *binding;
    } waiting[LEAT_MOST_PIECES];
    size_t waiting_count, waiting_cost;
    leat_array *arrays; /* copies of the waiting pieces' inputs, and then room for one more set */
} leat_slicer;

/* Drops what has not been run. */
void leat_slicer_deinit(leat_slicer *slicer);

/* The piece's arrays are copied, but their data is borrowed until the next flush. Without a mask,
 * several records need a program whose batches split. */
leat_status leat_slicer_add(leat_slicer *slicer, leat_piece piece, leat_error *error);
leat_status leat_slicer_flush(leat_slicer *slicer, leat_error *error);

/* A measure of the records that a binding is for, in bytes; and how much of it makes a slice. */
size_t leat_cost_of(const leat_program *program, const leat_binding *binding);
size_t leat_slice_cost(const leat_program *program);

/* Makes a batch's shapes those of `count` of its records. */
void leat_take_records(const leat_program *program, leat_array *inputs, size_t batch_size,
                       size_t count);

#endif
