#include "batch/batch_sizer.h"

#include "base/sizes.h"
#include "batch/tuning.h"

/* Batches start small and end small, so that a short job and the end of a long one have work
 * for every worker. */
size_t leat_batch_sizer_next(leat_batch_sizer *sizer, size_t left_bytes) {
    size_t full = atomic_load_explicit(&sizer->full_bytes, memory_order_relaxed);
    size_t least = full / LEAT_BATCH_TAPER + 1;
    size_t wave = leat_min_size(sizer->batch_count++ / sizer->worker_count, LEAT_BATCH_TAPER);

    size_t wanted = left_bytes == SIZE_MAX ? least << wave : left_bytes / (2 * sizer->worker_count);
    return leat_max_size(leat_min_size(wanted, full), least);
}

void leat_batch_sizer_learn(leat_batch_sizer *sizer, size_t input_bytes, double batch_share) {
    if (batch_share <= 0)
        return;
    double full = (double)input_bytes / batch_share;
    atomic_store_explicit(&sizer->full_bytes,
                          full < LEAT_MOST_BATCH_BYTES ? (size_t)full : LEAT_MOST_BATCH_BYTES,
                          memory_order_relaxed);
}
