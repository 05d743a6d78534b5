/* Reading the windows of channels-last bytes. */
#ifndef LEAT_KERNELS_OPS_INTEGER_WINDOWS_H
#define LEAT_KERNELS_OPS_INTEGER_WINDOWS_H

#include "kernels/ops/integer/integer.h"
#include "kernels/ops/walk.h"

/* The walk's current run of input 0, as the microkernels take it. */
leat_byte_windows leat_walk_bytes(const leat_walk *walk, const leat_call *call);

/* One group's channels of some images. */
typedef struct leat_byte_images {
    const leat_window *window;
    const uint8_t *first_channel;
    size_t channels, pixel_bytes;
    uint8_t padding;
} leat_byte_images;

/* Copies the window of each output pixel into a row, tap by tap. */
void leat_unfold_bytes(const leat_byte_images *images, leat_span pixels, uint8_t *rows,
                       size_t row_stride);

#endif
