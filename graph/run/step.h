/* Running the steps of a loaded frame. One thread begins a step; for each phase one counts its
 * tiles, and any number run them; then one ends it. Messages name the node. */
#ifndef LEAT_GRAPH_RUN_STEP_H
#define LEAT_GRAPH_RUN_STEP_H

#include "graph/run/worker_frame.h"

/* A dynamic step gets its memory here, and a late one first learns its shapes. Control flow runs
 * here, whole. */
leat_status leat_step_begin(leat_worker_frame *frame, size_t index, leat_error *error);

/* The tiles of all pieces, end to end. */
size_t leat_step_count_tiles(leat_worker_frame *frame, size_t step, int phase);

/* `package` is the calling worker's. The caller has entered the floating-point state, which is left
 * flushing denormals or not as this step does, so that a series of products changes it once. */
leat_status leat_step_run_tiles(leat_worker_frame *frame, size_t step, size_t package,
                                const leat_work *work);

/* Frees the dynamic results of which this was the last reader. Only a dynamic step needs it. */
void leat_step_end(leat_worker_frame *frame, size_t index);

#endif
