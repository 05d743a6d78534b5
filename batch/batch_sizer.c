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
    return leat_max_size(leat_min_size(wanted, leat_batch_sizer_most(sizer)), least);
}

size_t leat_batch_sizer_most(const leat_batch_sizer *sizer) {
    size_t full = atomic_load_explicit(&sizer->full_bytes, memory_order_relaxed);
    size_t fitting = atomic_load_explicit(&sizer->fitting_bytes, memory_order_relaxed);
    return leat_max_size(leat_min_size(fitting, LEAT_MOST_SLICES_PER_BATCH * full), full);
}

static void note_whole(atomic_size_t *whole_bytes, size_t input_bytes, double share) {
    if (share <= 0)
        return;
    double whole = (double)input_bytes / share;
    atomic_store_explicit(whole_bytes,
                          whole < LEAT_MOST_BATCH_BYTES ? (size_t)whole : LEAT_MOST_BATCH_BYTES,
                          memory_order_relaxed);
}

void leat_batch_sizer_learn(leat_batch_sizer *sizer, size_t input_bytes, double batch_share) {
    note_whole(&sizer->full_bytes, input_bytes, batch_share);
}

void leat_batch_sizer_extend(leat_batch_sizer *sizer, size_t input_bytes, double room_share) {
    note_whole(&sizer->fitting_bytes, input_bytes, room_share);
}
