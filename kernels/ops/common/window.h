/* The geometry of a window that slides over images, for convolutions and pools.
 *
 * A *tap* is one position in the window, and a *pixel* one in an image, with all its channels.
 * Both are numbered row-major over the spatial axes, and pixels go on from one image to the next.
 */
#ifndef LEAT_KERNELS_OPS_COMMON_WINDOW_H
#define LEAT_KERNELS_OPS_COMMON_WINDOW_H

#include "kernels/op.h"

enum {
    LEAT_MAX_SPATIAL_AXES = LEAT_MAX_RANK - 2
};

typedef enum leat_auto_pad {
    LEAT_PAD_EXPLICIT,
    LEAT_PAD_VALID,
    LEAT_PAD_SAME_UPPER,
    LEAT_PAD_SAME_LOWER,
} leat_auto_pad;

/* An empty list stands for the attribute's default. */
typedef struct leat_window_params {
    leat_ints kernel, strides, dilations, pads;
    leat_ints output_padding, output_shape; /* of a transposed one */
    leat_auto_pad auto_pad;

    /* These are the operator's to set. */
    bool transposed; /* it slides over the output, and each input pixel spreads under it */
    bool channels_last;
    bool ceil_mode;
    bool global; /* the window is the whole image */
} leat_window_params;

leat_status leat_window_configure(leat_config *config, leat_window_params *params);

static inline int leat_channel_axis(const leat_window_params *params, int rank) {
    return params->channels_last ? rank - 1 : 1;
}

/* Checks that input 0 is a batch of images, with as many spatial axes as the attributes have. */
leat_status leat_expect_images(leat_inference *node, const leat_window_params *params);

/* Gives output 0 the type of input 0, with the window's spatial sizes. `kernel` has a size for each
 * spatial axis, or is NULL if the params give them. */
leat_status leat_window_shape(leat_inference *node, const leat_window_params *params,
                              const leat_dim *kernel);

typedef struct leat_window_axis {
    int64_t input, output, kernel, stride, dilation, pad_before, pad_after;
} leat_window_axis;

typedef struct leat_window {
    int axis_count;
    bool transposed;
    leat_window_axis axes[LEAT_MAX_SPATIAL_AXES];
    size_t input_pixels, output_pixels; /* in one image */
} leat_window;

/* The window from input 0 to output 0. `kernel` is as above. */
leat_window leat_window_of(const leat_call *call, const leat_window_params *params,
                           const int64_t *kernel);

/* Where a tap falls along one axis; outside [0, input) it is in the padding. */
static inline int64_t leat_window_reach(const leat_window_axis *axis, size_t position, size_t tap) {
    return (int64_t)position * axis->stride - axis->pad_before + (int64_t)tap * axis->dilation;
}

/* The input pixel that a tap brings to an output pixel, or -1 if there is none. It sees only the
 * first `axis_count` axes: with one fewer than there are, it maps lines to lines. */
int64_t leat_window_source(const leat_window *window, int axis_count, size_t pixel, size_t tap);

#endif
