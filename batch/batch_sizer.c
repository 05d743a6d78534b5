#include "batch/batch_sizer.h"

#include "base/sizes.h"
#include "graph/tuning.h"
#include "jobs/tuning.h"

/* Record batches start small and end small, so that a short job and the end of a long one have work
 * for every worker. */
size_t leat_batch_sizer_next(leat_batch_sizer *sizer, size_t left_bytes) {
    size_t full = atomic_load_explicit(&sizer->slice_bytes, memory_order_relaxed);
    size_t least = full / LEAT_SLICE_TAPER + 1;
    size_t wave = leat_min_size(sizer->batch_count++ / sizer->worker_count, LEAT_SLICE_TAPER);

    size_t wanted = left_bytes == SIZE_MAX ? least << wave : left_bytes / (2 * sizer->worker_count);
    return leat_max_size(leat_min_size(wanted, full), least);
}

void leat_batch_sizer_learn(leat_batch_sizer *sizer, size_t input_bytes, double slice_count) {
    if (slice_count <= 0)
        return;
    double full = (double)input_bytes / slice_count;
    atomic_store_explicit(&sizer->slice_bytes,
                          full < LEAT_MOST_BATCH_BYTES ? (size_t)full : LEAT_MOST_BATCH_BYTES,
                          memory_order_relaxed);
}
