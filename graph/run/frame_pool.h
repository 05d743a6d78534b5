/* A program's frames: made on demand, and freed when they lie idle for long. Each seat keeps the
 * one that it last used in a slot of its own, and takes it from there with no lock. A frame keeps
 * its share of a budget meanwhile, until another slice needs that. */
#ifndef LEAT_GRAPH_RUN_FRAME_POOL_H
#define LEAT_GRAPH_RUN_FRAME_POOL_H

#include "base/lock.h"
#include "graph/run/worker_frame.h"

#include <leat/sched.h>

typedef struct leat_frame_limits {
    size_t count; /* 0 for none */
    uint64_t idle_ns;
} leat_frame_limits;

typedef TAILQ_HEAD(leat_frame_list, leat_worker_frame) leat_frame_list;

typedef struct leat_frame_pool {
    leat_program *program;
    size_t most_count, most_bytes; /* SIZE_MAX for no limit */
    uint64_t idle_ns;
    struct leat_seat_frame *seats;
    leat_taskgraph *admission; /* one asynchronous task; NULL without any limit */

    /* Written under the lock, and read for each slice. A taker adds to the first and then looks in
     * the slots; a giver fills its slot and then reads it. Both are sequentially consistent. */
    atomic_size_t waiting_count;
    _Atomic uint64_t next_sweep_ns;
    atomic_uint fork_generation;

    leat_lock lock;
    leat_frame_list idle;        /* but in no slot */
    size_t count, charged_bytes; /* of all, idle or not */
    STAILQ_HEAD(leat_frame_claims, leat_frame_claim) waiting;
} leat_frame_pool;

/* Deinit it whether or not this succeeds; that accepts a zeroed one too. */
leat_status leat_frame_pool_init(leat_frame_pool *pool, leat_program *program,
                                 leat_frame_limits limits, leat_error *error);
void leat_frame_pool_deinit(leat_frame_pool *pool);

/* For a task on that worker. Under a limit it may wait, first come first served, and lends its seat
 * meanwhile. `*frame` is NULL after a failure. */
leat_status leat_frame_pool_take(leat_frame_pool *pool, const leat_slice *slice, size_t worker,
                                 leat_worker_frame **frame, leat_error *error);
void leat_frame_pool_give(leat_frame_pool *pool, leat_worker_frame *frame);

/* Any thread may call these two. The first frees all that are idle. */
void leat_frame_pool_trim(leat_frame_pool *pool);
void leat_frame_pool_count(leat_frame_pool *pool, size_t *count, size_t *idle_bytes);

#endif
