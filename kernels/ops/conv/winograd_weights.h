/* The weights of a convolution by Winograd's method, as they are packed.
 *
 * They come a stripe of output channels at a time: its bias, then each plane's panels. After the
 * last stripe is a word for each 3x3 filter, with which its taps can be had back from the planes.
 */
#ifndef LEAT_KERNELS_OPS_CONV_WINOGRAD_WEIGHTS_H
#define LEAT_KERNELS_OPS_CONV_WINOGRAD_WEIGHTS_H

#include "kernels/ops/conv/patches.h"
#include "kernels/tuning.h"

typedef struct leat_winograd_shape {
    size_t side, span, planes; /* of an output patch; of an input patch; places in that */
    size_t depth, columns, stripes;
    size_t panel_columns;
} leat_winograd_shape;

leat_winograd_shape leat_winograd_shape_of(const leat_call *call);

static inline size_t leat_stripe_columns(const leat_winograd_shape *s, size_t stripe) {
    return leat_min_size(LEAT_WINOGRAD_COLUMNS, s->columns - stripe * LEAT_WINOGRAD_COLUMNS);
}

/* Of one plane's weights in a stripe. */
static inline size_t leat_plane_floats(const leat_winograd_shape *s, size_t stripe) {
    return leat_round_up(leat_stripe_columns(s, stripe), s->panel_columns) * s->depth;
}

/* In floats. */
static inline size_t leat_stripe_offset(const leat_winograd_shape *s, size_t stripe) {
    return stripe * LEAT_WINOGRAD_COLUMNS * (1 + s->planes * s->depth);
}

size_t leat_winograd_packed_bytes(const leat_call *call);
void leat_winograd_pack(const leat_call *call, float *packed);

/* The input channels that make a stretch of a panel: LEAT_WINOGRAD_PACKED_FLOATS for each tap. */
static inline size_t leat_stretch_depth(const leat_winograd_shape *s) {
    return LEAT_WINOGRAD_PACKED_FLOATS / s->panel_columns;
}

/* Writes a stretch of the panel that starts at `column` as a direct convolution would have packed
 * it. Each weight is right but for rounding, and exactly so in whether it is zero, positive,
 * negative, infinite or NaN. */
void leat_winograd_unpack(const leat_winograd_shape *s, const float *packed, size_t column,
                          leat_span depth, float *panel);

#endif
