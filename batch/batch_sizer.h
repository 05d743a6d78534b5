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
    atomic_size_t full_bytes; /* of input; 0 until it is known. Relaxed: only a hint. */
} leat_batch_sizer;

/* For one thread at a time; `left_bytes` is SIZE_MAX if it is unknown. It is never 0. */
size_t leat_batch_sizer_next(leat_batch_sizer *sizer, size_t left_bytes);

/* Any thread. That much input was that share of a full batch; with 0 this does nothing. */
void leat_batch_sizer_learn(leat_batch_sizer *sizer, size_t input_bytes, double batch_share);

#endif
