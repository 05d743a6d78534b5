/* Resize and Upsample: what their rules, in resize.c, share with their runs and with the passes. */
#ifndef LEAT_KERNELS_OPS_IMAGE_RESIZE_H
#define LEAT_KERNELS_OPS_IMAGE_RESIZE_H

#include "kernels/op.h"

/* In each of these the default comes first. */
typedef enum leat_interpolation {
    LEAT_NEAREST,
    LEAT_LINEAR,
    LEAT_CUBIC,
} leat_interpolation;

typedef enum leat_coordinates {
    LEAT_HALF_PIXEL,
    LEAT_HALF_PIXEL_SYMMETRIC,
    LEAT_PYTORCH_HALF_PIXEL,
    LEAT_ALIGN_CORNERS,
    LEAT_ASYMMETRIC,
    LEAT_TF_HALF_PIXEL,
    LEAT_TF_CROP,
} leat_coordinates;

typedef enum leat_rounding {
    LEAT_HALVES_DOWN,
    LEAT_HALVES_UP,
    LEAT_ROUND_DOWN,
    LEAT_ROUND_UP,
    LEAT_UP_IF_SHRUNK, /* before opset 11 */
} leat_rounding;

typedef enum leat_aspect_policy {
    LEAT_STRETCH,
    LEAT_NOT_LARGER,
    LEAT_NOT_SMALLER,
} leat_aspect_policy;

enum {
    LEAT_RESIZE_ROI = 1,
    LEAT_RESIZE_SCALES,
    LEAT_RESIZE_SIZES,
    LEAT_RESIZE_INPUT_COUNT
};

enum {
    LEAT_RESIZE_TABULATE,
    LEAT_RESIZE_SAMPLE,
    LEAT_RESIZE_PHASE_COUNT
};

typedef struct leat_resize_params {
    leat_interpolation interpolation;
    leat_coordinates coordinates;
    leat_rounding rounding;
    leat_aspect_policy policy;
    bool antialias, excludes_outside;
    bool disputes_corners; /* ONNX's releases disagree on this opset's fractional sizes */
    float cubic_a, extrapolation;
    leat_ints axes;
    leat_floats scales;  /* Upsample's, in opset 7 */
    size_t scales_input; /* in the others */

    /* For a pass to set: x and the result are channels last, but the lists still channels first. */
    bool channels_last;
} leat_resize_params;

typedef struct leat_resize_axis {
    float scale;
    float start, end; /* of the region, as fractions of the input */
} leat_resize_axis;

/* One for each axis of the call's x. */
void leat_resize_axes(const leat_call *call, leat_resize_axis axes[LEAT_MAX_RANK]);

/* Keys's cubic convolution kernel, at a distance that is not negative. */
static inline double leat_cubic_weight(double distance, double a) {
    if (distance <= 1)
        return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
    return distance < 2 ? a * (((distance - 5) * distance + 8) * distance - 4) : 0;
}

void leat_resize_choose(const leat_call *call, leat_choice *choice);
size_t leat_resize_tiles(const leat_call *call, int phase);
leat_status leat_resize_run(const leat_call *call, const leat_work *work);

#endif
