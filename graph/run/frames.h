/* A program's idle frames. Each worker keeps the one that it last used, whose memory it touched
 * first and has in its cache. Frames are made on demand. */
#ifndef LEAT_GRAPH_RUN_FRAMES_H
#define LEAT_GRAPH_RUN_FRAMES_H

#include "graph/run/frame.h"

typedef struct leat_frames {
    leat_program *program;
    size_t worker_count;
    _Atomic(leat_frame *) *kept; /* per worker; exchanged with acquire-release order */

    leat_lock lock;
    leat_frame *spares;
} leat_frames;

/* Deinit it whether or not this succeeds; that accepts a zeroed one too. */
leat_status leat_frames_init(leat_frames *frames, leat_program *program, size_t worker_count,
                             leat_error *error);
void leat_frames_deinit(leat_frames *frames);

/* Any thread may call these two. `worker` is LEAT_NONE outside a task. */
leat_status leat_frames_take(leat_frames *frames, size_t worker, leat_frame **frame,
                             leat_error *error);
void leat_frames_give(leat_frames *frames, size_t worker, leat_frame *frame);

#endif
