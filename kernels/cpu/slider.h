/* Depthwise convolution with a square window. It slides along a row, and each input pixel is loaded
 * once for all the windows that cover it, whose sums are floats in registers.
 *
 * The type `element`, and a `slide_ends` with these functions, are defined before this is included:
 *
 *   aim_ends(ends, rows, channel, lanes)  readies it for a vector of channels
 *   start_sums(ends, weights, count)
 *   load_weights(rows, index, lanes)
 *   load_pixel(x, lanes)
 *   store_pixel(ends, y, sums, lanes)
 *   finish_row(rows, y)
 *
 * Its member `padding` points to a vector of the elements outside the image. PADDING_IS_ZERO says
 * whether they may be skipped. */
#ifndef LEAT_KERNELS_CPU_SLIDER_H
#define LEAT_KERNELS_CPU_SLIDER_H

#include "kernels/cpu/vector.h"

enum {
    WIDEST_SLIDE = 5
};

/* Both are constants wherever it is used. */
typedef struct window_shape {
    size_t side, stride;
} window_shape;

/* One vector of channels, on its way along one row. */
typedef struct slider {
    size_t lanes;
    const element *lines[WIDEST_SLIDE];
    size_t steps[WIDEST_SLIDE]; /* 0 for a line of padding */
    size_t column, width;       /* the first wraps round while it is in the left padding */

    vec weights[WIDEST_SLIDE * WIDEST_SLIDE], start;
    vec sums[WIDEST_SLIDE]; /* of the open windows, newest first */
    slide_ends ends;
    element *output;
    size_t output_step;
} slider;

INLINE size_t open_windows(window_shape w) {
    return (w.side + w.stride - 1) / w.stride;
}

/* `tap` is the column's place in the newest window. */
INLINE void take_column(slider *s, window_shape w, size_t tap, bool is_padding) {
    UNROLLED
    for (size_t line = 0; line < w.side; line++) {
        vec x = load_pixel(is_padding ? s->ends.padding : s->lines[line], s->lanes);
        s->lines[line] += is_padding ? 0 : s->steps[line];
        UNROLLED
        for (size_t i = 0; i < open_windows(w); i++)
            if (tap + i * w.stride < w.side)
                s->sums[i] = vec_fma(x, s->weights[line * w.side + tap + i * w.stride], s->sums[i]);
    }
}

/* Opens a window, and takes the columns up to the next. That completes the oldest. */
INLINE void slide_once(slider *s, window_shape w, bool is_inside, bool stores) {
    UNROLLED
    for (size_t i = open_windows(w) - 1; i > 0; i--)
        s->sums[i] = s->sums[i - 1];
    s->sums[0] = s->start;

    UNROLLED
    for (size_t tap = 0; tap < w.stride; tap++, s->column++)
        if (is_inside || s->column < s->width)
            take_column(s, w, tap, false);
        else if (!PADDING_IS_ZERO)
            take_column(s, w, tap, true);

    if (stores) {
        store_pixel(&s->ends, s->output, s->sums[open_windows(w) - 1], s->lanes);
        s->output += s->output_step;
    }
}

INLINE void slide_vector(slider s, window_shape w, const leat_sliding_rows *rows, size_t channel) {
    UNROLLED
    for (size_t line = 0; line < w.side; line++) {
        s.lines[line] += s.steps[line] ? channel : 0;
        s.sums[line] = vec_splat(0);
        UNROLLED
        for (size_t tap = line * w.side; tap < (line + 1) * w.side; tap++)
            s.weights[tap] = load_weights(rows, tap * rows->weight_step + channel, s.lanes);
    }
    aim_ends(&s.ends, rows, channel, s.lanes);
    s.start = start_sums(&s.ends, s.weights, w.side * w.side);
    s.output += channel;

    UNROLLED
    for (size_t i = 1; i < open_windows(w); i++)
        slide_once(&s, w, false, false);

    size_t left = rows->output_width;
    size_t inside = s.column < s.width ? leat_min_size((s.width - s.column) / w.stride, left) : 0;
    for (left -= inside; inside > 0; inside--)
        slide_once(&s, w, true, true);
    for (; left > 0; left--)
        slide_once(&s, w, false, true);
}

INLINE void slide_rows(const leat_sliding_rows *given, const slide_ends *ends, size_t side,
                       size_t stride) {
    const leat_sliding_rows rows = *given; /* which no store can then be taken to change */
    const element *input = rows.input;
    const window_shape w = {side, stride};
    slider s = {.column = -rows.left_pad,
                .width = rows.input_width,
                .ends = *ends,
                .output_step = rows.output_step};

    for (size_t row = 0; row < rows.output_height; row++) {
        UNROLLED
        for (size_t i = 0; i < side; i++) {
            size_t line = (size_t)rows.top + row * stride + i;
            bool is_inside = line < rows.input_height;
            s.lines[i] =
                is_inside ? input + line * rows.input_width * rows.input_step : ends->padding;
            s.steps[i] = is_inside ? rows.input_step : 0;
        }
        s.output = (element *)rows.output + row * rows.output_width * rows.output_step;
        FOR_EACH_VECTOR(channel, lanes, rows.channels, {
            s.lanes = lanes;
            slide_vector(s, w, &rows, channel);
        });
        finish_row(&rows, s.output);
    }
}

NOT_INLINE void slide_3_by_1(const leat_sliding_rows *rows, const slide_ends *ends) {
    slide_rows(rows, ends, 3, 1);
}

NOT_INLINE void slide_3_by_2(const leat_sliding_rows *rows, const slide_ends *ends) {
    slide_rows(rows, ends, 3, 2);
}

NOT_INLINE void slide_5_by_1(const leat_sliding_rows *rows, const slide_ends *ends) {
    slide_rows(rows, ends, 5, 1);
}

NOT_INLINE void slide_5_by_2(const leat_sliding_rows *rows, const slide_ends *ends) {
    slide_rows(rows, ends, 5, 2);
}

INLINE void slide_window(const leat_sliding_rows *rows, const slide_ends *ends) {
    if (rows->side == 3)
        (rows->stride == 1 ? slide_3_by_1 : slide_3_by_2)(rows, ends);
    else
        (rows->stride == 1 ? slide_5_by_1 : slide_5_by_2)(rows, ends);
}

#endif
