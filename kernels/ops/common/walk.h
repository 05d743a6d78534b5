/* Walks over the output pixels of a window that keeps channels apart, in runs whose windows have
 * the same taps inside the image: the interior of a line is one run, and each pixel at its ends
 * another. The pixels are channels-last; a channels-first plane is an image with one channel. */
#ifndef LEAT_KERNELS_OPS_COMMON_WALK_H
#define LEAT_KERNELS_OPS_COMMON_WALK_H

#include "kernels/cpu/cpu.h"
#include "kernels/ops/common/window.h"

/* Positions and offsets count elements. */
typedef struct leat_walk {
    leat_window window;
    size_t channels;
    leat_span remaining; /* output pixels */

    /* The current run. */
    size_t pixels;
    size_t taps;        /* inside the image; there may be none */
    double padded_taps; /* inside the image or its padding */
    size_t input;       /* the first pixel's first tap */
    size_t input_stride;
    size_t output;
    size_t *input_offsets;  /* of each tap from the first */
    size_t *weight_offsets; /* of each tap, in weights that are laid out [tap][channel] */
} leat_walk;

/* A walk over output 0, which is not under way yet. `kernel` is as for leat_window_of. */
leat_walk leat_walk_of(const leat_call *call, const leat_window_params *params,
                       const int64_t *kernel);

size_t leat_walk_scratch_bytes(const leat_walk *walk);
size_t leat_walk_tiles(const leat_walk *walk);

/* Narrows the walk to a range of its tiles. It takes the start of the scratch. */
void leat_walk_start(leat_walk *walk, const leat_work *work);

/* Moves to the next run; false if there is none. */
bool leat_walk_next(leat_walk *walk);

/* The current run, from input 0 to output 0, as the microkernels take it. */
leat_window_run leat_walk_run(const leat_walk *walk, const leat_call *call);

#endif
