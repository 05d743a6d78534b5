#include "graph/run/frames.h"

leat_status leat_frames_init(leat_frames *frames, leat_program *program, size_t worker_count,
                             leat_error *error) {
    leat_lock_init(&frames->lock);
    frames->program = program;
    frames->kept = leat_alloc(worker_count, sizeof *frames->kept);
    frames->worker_count = frames->kept ? worker_count : 0;
    return frames->kept ? LEAT_OK : leat_out_of_memory(error);
}

void leat_frames_deinit(leat_frames *frames) {
    for (size_t i = 0; i < frames->worker_count; i++)
        leat_frame_destroy(frames->kept[i]);
    while (frames->spares) {
        leat_frame *frame = frames->spares;
        frames->spares = frame->next_spare;
        leat_frame_destroy(frame);
    }
    leat_free(frames->kept);
    leat_lock_deinit(&frames->lock);
}

static leat_frame *exchange_kept(leat_frames *frames, size_t worker, leat_frame *frame) {
    if (worker == LEAT_NONE)
        return frame;
    return atomic_exchange_explicit(&frames->kept[worker], frame, memory_order_acq_rel);
}

leat_status leat_frames_take(leat_frames *frames, size_t worker, leat_frame **frame,
                             leat_error *error) {
    *frame = exchange_kept(frames, worker, NULL);
    if (*frame)
        return LEAT_OK;

    leat_lock_acquire(&frames->lock);
    *frame = frames->spares;
    frames->spares = *frame ? (*frame)->next_spare : NULL;
    leat_lock_release(&frames->lock);
    return *frame ? LEAT_OK : leat_frame_create(frames->program, frame, error);
}

void leat_frames_give(leat_frames *frames, size_t worker, leat_frame *frame) {
    frame = exchange_kept(frames, worker, frame);
    if (!frame)
        return;

    leat_lock_acquire(&frames->lock);
    frame->next_spare = frames->spares;
    frames->spares = frame;
    leat_lock_release(&frames->lock);
}
