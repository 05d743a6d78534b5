#include "kernels/ops/conv/winograd_weights.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum {
    WINDOW = LEAT_WINOGRAD_WINDOW,
    TAPS = LEAT_WINOGRAD_TAPS,
    STRIPE = LEAT_WINOGRAD_COLUMNS,
    STRETCH = LEAT_WINOGRAD_PACKED_FLOATS
};

/* The bits of a filter's word. The first two are tap 0's, and each further tap's are one higher. */
enum {
    IS_POSITIVE = 1 << 0,
    IS_NEGATIVE = 1 << TAPS,

    /* A tap is too large to transform, or is NaN. Then the first plane has a NaN, so that no patch
     * goes by the transforms, and the next nine have the taps themselves. */
    IS_UNTRANSFORMED = 1 << 2 * TAPS
};

static const float LARGEST_TRANSFORMED = FLT_MAX / 4;

typedef leat_winograd_shape shape;

leat_winograd_shape leat_winograd_shape_of(const leat_call *call) {
    size_t side = ((const leat_conv_params *)call->params)->patch_side, span = side + WINDOW - 1;
    leat_product_size size = leat_conv_size(call);
    return (shape){.side = side,
                   .span = span,
                   .planes = span * span,
                   .depth = size.depth,
                   .columns = size.columns,
                   .stripes = leat_divide_up(size.columns, STRIPE),
                   .panel_columns = call->cpu->f32->panel_columns};
}

static size_t words_offset(const shape *s) {
    size_t last = s->stripes - 1;
    return leat_stripe_offset(s, last) + STRIPE + s->planes * leat_plane_floats(s, last);
}

size_t leat_winograd_packed_bytes(const leat_call *call) {
    shape s = leat_winograd_shape_of(call);
    return (words_offset(&s) + leat_round_up(s.columns, s.panel_columns) * s.depth) * sizeof(float);
}

/* One panel's rows for a few input channels: as many as are worth a vector loop. */
typedef struct stretch {
    float *planes; /* its part of the first */
    size_t plane_stride;
    uint32_t *words;
    size_t count; /* of filters */
} stretch;

static stretch stretch_of(const shape *s, const float *packed, size_t column, leat_span depth) {
    size_t stripe = column / STRIPE, row = depth.begin * s->panel_columns;
    return (stretch){
        (float *)packed + leat_stripe_offset(s, stripe) + STRIPE + column % STRIPE * s->depth + row,
        leat_plane_floats(s, stripe),
        (uint32_t *)packed + words_offset(s) + column * s->depth + row,
        leat_span_length(depth) * s->panel_columns,
    };
}

/* For each point, what three taps are multiplied by: its powers, divided by its distances from the
 * other points. */
static void find_factors(size_t side, float factors[LEAT_LARGEST_PATCH][WINDOW]) {
    const double near = side == 2 ? 1 : LEAT_WINOGRAD_NEAR, far = LEAT_WINOGRAD_FAR;
    const double points[] = {0, near, -near, far, -far};
    for (size_t i = 0; i <= side; i++) {
        double factor = 1;
        for (size_t other = 0; other <= side; other++)
            factor /= other == i ? 1 : points[i] - points[other];
        for (size_t tap = 0; tap < WINDOW; tap++, factor *= points[i])
            factors[i][tap] = (float)factor;
    }
    memcpy(factors[side + 1], (float[WINDOW]){0, 0, 1}, sizeof factors[0]);
}

/* ---- Packing. `taps` has a STRETCH for each tap. ---- */

static void read_taps(const leat_call *call, const shape *s, size_t column, leat_span depth,
                      float *taps) {
    const float *weights = leat_fused_input(call, LEAT_PRODUCT_WEIGHTS),
                *scale = leat_fused_input(call, LEAT_PRODUCT_SCALE);
    size_t width = s->panel_columns, count = leat_min_size(width, s->columns - column);
    size_t rows = leat_span_length(depth) * TAPS;

    float turned[TAPS * STRETCH];
    call->cpu->pack_columns(weights + (column * s->depth + depth.begin) * TAPS, s->depth * TAPS,
                            count, rows, turned);
    for (size_t row = 0; row < rows; row++) {
        float *place = taps + row % TAPS * STRETCH + row / TAPS * width;
        memcpy(place, turned + row * width, width * sizeof *place);
        if (scale)
            call->cpu->arithmetic(LEAT_MUL, place, 1, scale + column, 1, place, count);
    }
}

static void mix_taps(const float factors[WINDOW], const float *taps, size_t tap_stride, float *to,
                     size_t count) {
    const float first = factors[0], second = factors[1], third = factors[2];
#pragma omp simd
    for (size_t i = 0; i < count; i++)
        to[i] = first * taps[i] + second * taps[tap_stride + i] + third * taps[2 * tap_stride + i];
}

static void write_planes(const shape *s, const float *taps, stretch to) {
    float factors[LEAT_LARGEST_PATCH][WINDOW], half[WINDOW * STRETCH];
    find_factors(s->side, factors);
    for (size_t line = 0; line < s->span; line++) {
        for (size_t tap = 0; tap < WINDOW; tap++)
            mix_taps(factors[line], taps + tap * STRETCH, WINDOW * STRETCH, half + tap * STRETCH,
                     to.count);
        for (size_t place = 0; place < s->span; place++, to.planes += to.plane_stride)
            mix_taps(factors[place], half, STRETCH, to.planes, to.count);
    }
}

static void write_words(const float *taps, stretch to) {
    memset(to.words, 0, to.count * sizeof *to.words);
    for (size_t tap = 0; tap < TAPS; tap++, taps += STRETCH) {
        const uint32_t positive = IS_POSITIVE << tap, negative = IS_NEGATIVE << tap;
#pragma omp simd
        for (size_t i = 0; i < to.count; i++)
            to.words[i] |= (taps[i] > 0 ? positive : 0) | (taps[i] < 0 ? negative : 0) |
                           (fabsf(taps[i]) <= LARGEST_TRANSFORMED ? 0 : IS_UNTRANSFORMED);
    }
}

static void write_untransformed(const float *taps, stretch to) {
    for (size_t i = 0; i < to.count; i++) {
        if (!(to.words[i] & IS_UNTRANSFORMED))
            continue;
        to.planes[i] = NAN;
        for (size_t tap = 0; tap < TAPS; tap++)
            to.planes[(1 + tap) * to.plane_stride + i] = taps[tap * STRETCH + i];
    }
}

void leat_winograd_pack(const leat_call *call, float *packed) {
    const float *bias = leat_fused_input(call, LEAT_PRODUCT_BIAS);
    shape s = leat_winograd_shape_of(call);
    for (size_t stripe = 0; stripe < s.stripes; stripe++) {
        float *start = memset(packed + leat_stripe_offset(&s, stripe), 0, STRIPE * sizeof *packed);
        if (bias)
            memcpy(start, bias + stripe * STRIPE, leat_stripe_columns(&s, stripe) * sizeof *bias);
    }

    float taps[TAPS * STRETCH] = {0};
    for (size_t column = 0; column < s.columns; column += s.panel_columns) {
        for (size_t k = 0; k < s.depth; k += leat_stretch_depth(&s)) {
            leat_span depth = leat_span_from(k, leat_stretch_depth(&s), s.depth);
            stretch to = stretch_of(&s, packed, column, depth);
            read_taps(call, &s, column, depth, taps);
            write_planes(&s, taps, to);
            write_words(taps, to);
            write_untransformed(taps, to);
        }
    }
}

/* ---- Unpacking ---- */

/* A line's outer taps are its values at 0 and at infinity, and the middle one is what its values at
 * the two near points differ by. `points` and `taps` are rows of `count`, that far apart. */
static void unmix_taps(const shape *s, const float *points, size_t point_stride, float *taps,
                       size_t tap_stride, size_t count) {
    float factors[LEAT_LARGEST_PATCH][WINDOW];
    find_factors(s->side, factors);
    const float first = 1 / factors[0][0], middle = 1 / (2 * factors[1][1]);
#pragma omp simd
    for (size_t i = 0; i < count; i++) {
        taps[i] = first * points[i];
        taps[tap_stride + i] = middle * (points[point_stride + i] - points[2 * point_stride + i]);
        taps[2 * tap_stride + i] = points[(s->span - 1) * point_stride + i];
    }
}

/* Rounding may have moved a small weight to zero, or across it, which an infinite input would
 * show. */
static float with_sign(float weight, uint32_t bits) {
    float size = fabsf(weight) > FLT_MIN ? fabsf(weight) : FLT_MIN;
    return bits & IS_POSITIVE ? size : bits & IS_NEGATIVE ? -size : 0;
}

void leat_winograd_unpack(const leat_winograd_shape *s, const float *packed, size_t column,
                          leat_span depth, float *panel) {
    stretch from = stretch_of(s, packed, column, depth);
    float half[LEAT_LARGEST_PATCH * WINDOW * STRETCH] = {0};
    for (size_t line = 0; line < s->span; line++)
        unmix_taps(s, from.planes + line * s->span * from.plane_stride, from.plane_stride,
                   half + line * WINDOW * STRETCH, STRETCH, from.count);
    for (size_t tap = 0; tap < WINDOW; tap++)
        unmix_taps(s, half + tap * STRETCH, WINDOW * STRETCH, panel + tap * from.count,
                   WINDOW * from.count, from.count);

    for (size_t tap = 0; tap < TAPS; tap++, panel += from.count)
        for (size_t i = 0; i < from.count; i++)
            panel[i] = from.words[i] & IS_UNTRANSFORMED
                           ? from.planes[(1 + tap) * from.plane_stride + i]
                           : with_sign(panel[i], from.words[i] >> tap);
}
