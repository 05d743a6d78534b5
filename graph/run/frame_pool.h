/* A program's frames: made on demand, kept for the workers that last used them, and freed when they
 * lie idle for long. Any thread may call all but the first two.
 *
 * Under a limit, a run is admitted for a number of frames before it starts. So it is a run that
 * waits, on its caller, and never a worker. */
#ifndef LEAT_GRAPH_RUN_FRAME_POOL_H
#define LEAT_GRAPH_RUN_FRAME_POOL_H

#include "graph/run/worker_frame.h"

#include <leat/sched.h>

typedef struct leat_frame_limits {
    size_t count; /* 0 for none */
    uint64_t idle_ns;
} leat_frame_limits;

/* What one run may have. */
typedef struct leat_grant {
    size_t frame_count, frame_bytes;
    leat_completion *completion; /* while it waits */
    STAILQ_ENTRY(leat_grant) link;
} leat_grant;

typedef TAILQ_HEAD(leat_frame_list, leat_worker_frame) leat_frame_list;

typedef struct leat_frames {
    leat_program *program;
    leat_pool *pool;
    size_t most_count, most_bytes; /* SIZE_MAX for no limit */
    uint64_t idle_ns;
    leat_taskgraph *admission; /* one asynchronous task; NULL without any limit */

    leat_lock lock;
    unsigned fork_generation;
    leat_frame_list idle; /* most recent first */
    size_t idle_count, idle_bytes;
    size_t busy_count, busy_bytes; /* each is charged its whole grant */
    size_t granted_count, granted_bytes;
    STAILQ_HEAD(leat_grants, leat_grant) waiting;
} leat_frames;

/* Deinit it whether or not this succeeds; that accepts a zeroed one too. */
leat_status leat_frames_init(leat_frames *frames, leat_program *program, leat_pool *pool,
                             leat_frame_limits limits, leat_error *error);
void leat_frames_deinit(leat_frames *frames);

/* Waits until one frame at least may be had, and lowers the grant's count to what may. */
leat_status leat_frames_admit(leat_frames *frames, leat_grant *grant, leat_error *error);
void leat_frames_dismiss(leat_frames *frames, const leat_grant *grant);

/* Within a grant. `worker` is LEAT_NONE for a frame that any will do as well as. */
leat_status leat_frames_take(leat_frames *frames, const leat_grant *grant, size_t worker,
                             leat_worker_frame **frame, leat_error *error);
void leat_frames_give(leat_frames *frames, const leat_grant *grant, leat_worker_frame *frame);

/* Frees all that are idle. */
void leat_frames_trim(leat_frames *frames);

void leat_frames_count(leat_frames *frames, size_t *count, size_t *idle_bytes);

#endif
