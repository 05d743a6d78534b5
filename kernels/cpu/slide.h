/* Depthwise convolution with a square window. It slides along a row, and each input pixel is loaded
 * once for all the windows that cover it, whose sums are in registers. */
#ifndef LEAT_KERNELS_CPU_SLIDE_H
#define LEAT_KERNELS_CPU_SLIDE_H

#include "kernels/cpu/elementwise.h"

#include <math.h>

enum {
    WIDEST_SLIDE = 5
};

/* One vector of channels, on its way along one row. `side` and `stride` are constants. */
typedef struct slider {
    size_t side, stride, lanes;
    const float *lines[WIDEST_SLIDE];
    size_t steps[WIDEST_SLIDE]; /* 0 for a line of padding */
    size_t column, width;       /* the first wraps round while it is in the left padding */

    vec weights[WIDEST_SLIDE * WIDEST_SLIDE], bias;
    vec sums[WIDEST_SLIDE]; /* of the open windows, newest first */
    float low, high;
    float *output;
    size_t output_step;
} slider;

INLINE size_t open_windows(const slider *s) {
    return (s->side + s->stride - 1) / s->stride;
}

/* `tap` is the column's place in the newest window. */
INLINE void take_column(slider *s, size_t tap) {
    UNROLLED
    for (size_t line = 0; line < s->side; line++) {
        vec x = vec_load(s->lines[line], s->lanes);
        s->lines[line] += s->steps[line];
        UNROLLED
        for (size_t i = 0; i < open_windows(s); i++)
            if (tap + i * s->stride < s->side)
                s->sums[i] =
                    vec_fma(x, s->weights[line * s->side + tap + i * s->stride], s->sums[i]);
    }
}

/* Opens a window, and takes the columns up to the next. That completes the oldest. */
INLINE void slide_once(slider *s, bool is_inside, bool stores) {
    UNROLLED
    for (size_t i = open_windows(s) - 1; i > 0; i--)
        s->sums[i] = s->sums[i - 1];
    s->sums[0] = s->bias;

    UNROLLED
    for (size_t tap = 0; tap < s->stride; tap++, s->column++)
        if (is_inside || s->column < s->width)
            take_column(s, tap);

    if (stores) {
        vec_store(s->output, vec_clamp(s->sums[open_windows(s) - 1], s->low, s->high), s->lanes);
        s->output += s->output_step;
    }
}

INLINE void slide_vector(slider s, const leat_sliding_rows *rows, size_t channel) {
    UNROLLED
    for (size_t line = 0; line < s.side; line++) {
        s.lines[line] += s.steps[line] ? channel : 0;
        s.sums[line] = vec_splat(0);
        UNROLLED
        for (size_t tap = line * s.side; tap < (line + 1) * s.side; tap++)
            s.weights[tap] = vec_load(rows->weights + tap * rows->weight_step + channel, s.lanes);
    }
    s.bias = vec_load(rows->bias + channel, s.lanes);
    s.output += channel;

    UNROLLED
    for (size_t i = 1; i < open_windows(&s); i++)
        slide_once(&s, false, false);

    size_t left = rows->output_width;
    size_t inside = s.column < s.width ? leat_min_size((s.width - s.column) / s.stride, left) : 0;
    for (left -= inside; inside > 0; inside--)
        slide_once(&s, true, true);
    for (; left > 0; left--)
        slide_once(&s, false, true);
}

INLINE void slide_rows(const leat_sliding_rows *given, size_t side, size_t stride) {
    static const float padding[LANES];
    const leat_sliding_rows rows = *given; /* which no store can then be taken to change */
    bool clamps = rows.activation.kind == LEAT_CLAMP;
    slider s = {side,
                stride,
                .column = -rows.left_pad,
                .width = rows.input_width,
                .low = clamps ? rows.activation.alpha : -INFINITY,
                .high = clamps ? rows.activation.beta : INFINITY,
                .output_step = rows.output_step};

    for (size_t row = 0; row < rows.output_height; row++) {
        UNROLLED
        for (size_t i = 0; i < side; i++) {
            size_t line = (size_t)rows.top + row * stride + i;
            bool is_inside = line < rows.input_height;
            s.lines[i] =
                is_inside ? rows.input + line * rows.input_width * rows.input_step : padding;
            s.steps[i] = is_inside ? rows.input_step : 0;
        }
        s.output = rows.output + row * rows.output_width * rows.output_step;
        FOR_EACH_VECTOR(channel, lanes, rows.channels, {
            s.lanes = lanes;
            slide_vector(s, &rows, channel);
        });
        activate_stored(rows.activation, s.output, rows.output_width, rows.channels,
                        rows.output_step);
    }
}

NOT_INLINE void slide_3_by_1(const leat_sliding_rows *rows) {
    slide_rows(rows, 3, 1);
}

NOT_INLINE void slide_3_by_2(const leat_sliding_rows *rows) {
    slide_rows(rows, 3, 2);
}

NOT_INLINE void slide_5_by_1(const leat_sliding_rows *rows) {
    slide_rows(rows, 5, 1);
}

NOT_INLINE void slide_5_by_2(const leat_sliding_rows *rows) {
    slide_rows(rows, 5, 2);
}

static void slide(const leat_sliding_rows *rows) {
    if (rows->side == 3)
        (rows->stride == 1 ? slide_3_by_1 : slide_3_by_2)(rows);
    else
        (rows->stride == 1 ? slide_5_by_1 : slide_5_by_2)(rows);
}

#endif
