/* A frame holds all the mutable state of one run of a slice. It belongs to one run at a time, and
 * each value in it holds the slice's pieces end to end. */
#ifndef LEAT_GRAPH_RUN_WORKER_FRAME_H
#define LEAT_GRAPH_RUN_WORKER_FRAME_H

#include "devices/queue.h"
#include "graph/plan/plan.h"
#include "graph/run/slice.h"

#include <sys/queue.h>

/* Memory that grows, and keeps nothing when it does. */
typedef struct leat_room {
    char *bytes;
    size_t size_bytes;
} leat_room;

leat_status leat_room_reserve(leat_room *room, size_t size_bytes, leat_error *error);
void leat_room_empty(leat_room *room);

/* What the frame has for one piece. */
typedef struct leat_lane {
    leat_array *arrays;    /* per slot */
    leat_array **operands; /* as the program's, pointing into `arrays` */
    leat_origin *origin;   /* of all its calls */
    struct leat_lane_step {
        leat_call call;
        const leat_packed *packed;
        bool empty;
        size_t tile_count; /* of the phase that is running */
    } * steps;
} leat_lane;

typedef struct leat_step_state {
    bool late;    /* in any piece */
    bool dynamic; /* its results and workspace come from the heap, as a late step's do */
    bool joined;  /* one call, in the frame's `joined` lane, serves all pieces */
    size_t scratch_bytes, work;
    leat_room workspace;      /* a dynamic step's */
    atomic_size_t tiles_left; /* acquire-release: who takes it to 0 ends the step */
} leat_step_state;

typedef struct leat_slot_state {
    leat_room owned;            /* a dynamic step's result */
    leat_tensor *held;          /* or, in its place, the tensor that a body has made for it */
    atomic_size_t readers_left; /* acquire-release: who takes it to 0 frees those */
} leat_slot_state;

/* A step while it is in a device's queue. */
typedef struct leat_device_call {
    leat_notice notice;
    struct leat_worker_frame *frame;
    leat_completion *completion;
    leat_first_error *failure;
    uint64_t start_ns;
    leat_fault fault;
    leat_status refusal; /* of a call that would have queued it */
} leat_device_call;

typedef struct leat_frame_device {
    leat_queue queue;  /* its own, so that one slice's copies overlap another's kernels */
    leat_block *arena; /* while it is loaded; between runs the device's cache has it */
} leat_frame_device;

typedef struct leat_worker_frame {
    leat_program *program;
    leat_region region;

    /* Its pool's. */
    TAILQ_ENTRY(leat_worker_frame) link;
    size_t worker;        /* that last took it */
    size_t charged_bytes; /* of a budget; it keeps them while it is idle */
    uint64_t idle_since_ns;

    LEAT_LIST_OF(leat_lane) lanes;
    size_t piece_count;
    leat_lane joined;
    leat_step_state *steps;
    leat_slot_state *slots;
    bool has_dynamic_steps;
    bool writes_outputs;
    size_t workspace_limit;
    size_t most_bytes;
    atomic_size_t dynamic_bytes; /* relaxed */

    /* A reference to the binding of the last slice, if that was a lone piece with no dynamic step:
     * the next one like it then has only to find its inputs and outputs. */
    leat_binding *settled;

    size_t *needs;
    leat_plan *plan;
    leat_room arena;
    leat_room inbox;   /* inputs that cannot be read in place */
    leat_room scratch; /* for a serial run */

    leat_frame_device devices[LEAT_MOST_PLACES]; /* by place */
    leat_device_call *device_calls;              /* per step, if there is a device */

    const leat_slice *slice; /* while it is loaded */
    size_t helper_count;     /* the other workers who took part in the last step that was shared */
} leat_worker_frame;

leat_status leat_worker_frame_create(leat_program *program, leat_worker_frame **frame,
                                     leat_error *error);

/* Accepts NULL. */
void leat_worker_frame_destroy(leat_worker_frame *frame);

/* Lays out a slice, which is borrowed until the frame is unloaded. That must be done whether or not
 * this and the run succeed. */
leat_status leat_worker_frame_load(leat_worker_frame *frame, const leat_slice *slice,
                                   leat_error *error);
void leat_worker_frame_unload(leat_worker_frame *frame);

/* Of an idle frame: what it keeps for its next run, and letting go of that. */
size_t leat_worker_frame_bytes(const leat_worker_frame *frame);
void leat_worker_frame_empty(leat_worker_frame *frame);

/* After a run. */
static inline const leat_array *leat_worker_frame_output(const leat_worker_frame *frame,
                                                         size_t piece, size_t output) {
    return &frame->lanes.items[piece].arrays[frame->program->outputs[output]];
}

/* Those whose calls make up a step. */
static inline leat_lane *leat_lanes_of(leat_worker_frame *frame, size_t step, size_t *count) {
    *count = frame->steps[step].joined ? 1 : frame->piece_count;
    return frame->steps[step].joined ? &frame->joined : frame->lanes.items;
}

/* Makes a lane's call follow a decision. The workspace is taken from the front of `*workspace`. */
void leat_lane_follow(leat_lane *lane, size_t step, const leat_decision *decision,
                      char **workspace);

#endif
