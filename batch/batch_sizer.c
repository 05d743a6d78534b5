#include "batch/batch_sizer.h"

#include "base/sizes.h"
#include "graph/tuning.h"
#include "jobs/tuning.h"

/* Parcels start small and end small, so that a short job and the end of a long one have work for
 * every worker. */
size_t leat_pace_next(leat_parcel_pace *pace, size_t left_bytes) {
    size_t full = atomic_load_explicit(&pace->slice_bytes, memory_order_relaxed);
    size_t least = full / LEAT_SLICE_TAPER + 1;
    size_t wave = leat_min_size(pace->parcel_count++ / pace->worker_count, LEAT_SLICE_TAPER);

    size_t wanted = left_bytes == SIZE_MAX ? least << wave : left_bytes / (2 * pace->worker_count);
    return leat_max_size(leat_min_size(wanted, full), least);
}

void leat_pace_learn(leat_parcel_pace *pace, size_t input_bytes, double slice_count) {
    if (slice_count <= 0)
        return;
    double full = (double)input_bytes / slice_count;
    atomic_store_explicit(&pace->slice_bytes,
                          full < LEAT_MOST_PARCEL_BYTES ? (size_t)full : LEAT_MOST_PARCEL_BYTES,
                          memory_order_relaxed);
}
