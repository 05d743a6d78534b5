/* How much input to put in the next batch of a stream. It learns what a byte of input takes from
 * the batches before. That changes no result. */
#ifndef LEAT_BATCH_BATCH_SIZER_H
#define LEAT_BATCH_BATCH_SIZER_H

#include <stdatomic.h>
#include <stddef.h>

/* Set the worker count, and zero the rest. */
typedef struct leat_batch_sizer {
    size_t worker_count;
    size_t batch_count;

    /* Of input: what fills a slice, and what fits the room for a batch. Each is 0 until it
     * is known. Relaxed: they are only hints. */
    atomic_size_t full_bytes, fitting_bytes;
} leat_batch_sizer;

/* For one thread at a time; `left_bytes` is SIZE_MAX if it is unknown. It is never 0. */
size_t leat_batch_sizer_next(leat_batch_sizer *sizer, size_t left_bytes);

/* The most that it would give now. */
size_t leat_batch_sizer_most(const leat_batch_sizer *sizer);

/* Any thread. That much input was that share of a full batch; with 0 this does nothing. */
void leat_batch_sizer_learn(leat_batch_sizer *sizer, size_t input_bytes, double batch_share);

/* Any thread. That much input took that share of the room for a batch. A batch may then have
 * several slices, as far as they fit, so that what is paid for each batch counts for less. */
void leat_batch_sizer_extend(leat_batch_sizer *sizer, size_t input_bytes, double room_share);

#endif
