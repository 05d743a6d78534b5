/* Running the steps of a loaded frame. One thread begins a step; for each phase one counts its
 * tiles, and any number run them; then one ends it. Messages name the node. */
#ifndef LEAT_GRAPH_RUN_STEP_H
#define LEAT_GRAPH_RUN_STEP_H

#include "graph/run/frame.h"

/* A late step learns its shapes here, and gets its memory. */
leat_status leat_step_begin(leat_frame *frame, size_t index, leat_error *error);

/* The tiles of all records, end to end. */
size_t leat_step_count_tiles(leat_frame *frame, size_t step, int phase);
leat_status leat_step_run_tiles(leat_frame *frame, size_t step, const leat_work *work);

/* Frees the late results of which this was the last reader. Only a late step needs it. */
void leat_step_end(leat_frame *frame, size_t index);

/* All the steps in order, on this thread. */
leat_status leat_frame_run_serial(leat_frame *frame, leat_error *error);

#endif
