/* The input and output transforms of Winograd's convolution. Each is one transform of a line,
 * applied down the columns of a patch and then along its lines. */
#ifndef LEAT_KERNELS_CPU_FLOAT32_WINOGRAD_H
#define LEAT_KERNELS_CPU_FLOAT32_WINOGRAD_H

#include "kernels/cpu/float32/elementwise.h"

#include <math.h>

/* Of a patch's results. Past it, what the largest leaves in the others by rounding is above 1. */
static const float LARGEST_NORM = 0x1p24F;

typedef struct patch_line {
    vec at[LEAT_LARGEST_PATCH];
} patch_line;

INLINE vec add_times(vec sum, float factor, vec x) {
    return vec_fma(vec_splat(factor), x, sum);
}

/* Each result has the coefficients of the polynomial that is zero at all the other points. They
 * come in the order 0, near, -near, far, -far, infinity; a small patch has 0, 1, -1, infinity. */
INLINE patch_line spread_line(size_t side, patch_line d) {
    if (side == 2)
        return (patch_line){
            {d.at[2] - d.at[0], d.at[2] + d.at[1], d.at[2] - d.at[1], d.at[3] - d.at[1]}};

    const float a = LEAT_WINOGRAD_NEAR, b = LEAT_WINOGRAD_FAR;
    vec near_even = add_times(d.at[4], -b * b, d.at[2]),
        near_odd = add_times(d.at[3], -b * b, d.at[1]);
    vec far_even = add_times(d.at[4], -a * a, d.at[2]),
        far_odd = add_times(d.at[3], -a * a, d.at[1]);
    return (patch_line){{
        add_times(add_times(d.at[4], -a * a - b * b, d.at[2]), a * a * b * b, d.at[0]),
        add_times(near_even, a, near_odd),
        add_times(near_even, -a, near_odd),
        add_times(far_even, b, far_odd),
        add_times(far_even, -b, far_odd),
        add_times(add_times(d.at[5], -a * a - b * b, d.at[3]), a * a * b * b, d.at[1]),
    }};
}

/* Result i sums each value times its point to the power i. */
INLINE patch_line gather_line(size_t side, patch_line m) {
    vec near_sum = m.at[1] + m.at[2], near_gap = m.at[1] - m.at[2];
    if (side == 2)
        return (patch_line){{m.at[0] + near_sum, near_gap + m.at[3]}};

    const float a = LEAT_WINOGRAD_NEAR, b = LEAT_WINOGRAD_FAR;
    vec far_sum = m.at[3] + m.at[4], far_gap = m.at[3] - m.at[4];
    return (patch_line){{
        m.at[0] + near_sum + far_sum,
        add_times(near_gap * a, b, far_gap),
        add_times(near_sum * (a * a), b * b, far_sum),
        add_times(add_times(m.at[5], a * a * a, near_gap), b * b * b, far_gap),
    }};
}

INLINE size_t pixel_offset(const leat_patch *p, size_t line, size_t column) {
    return (line - p->place.first_line) * p->line_stride +
           (column - p->place.first_column) * p->pixel_stride;
}

/* `side` and `is_whole` are constants. */
INLINE void vector_to_planes(const leat_patch *p, size_t side, bool is_whole, size_t channel,
                             size_t lanes) {
    patch_line lines[LEAT_LARGEST_PATCH];
    ROLLED
    for (size_t column = 0; column < side + 2; column++) {
        patch_line d = {0};
        UNROLLED
        for (size_t line = 0; line < side + 2; line++)
            if (is_whole || leat_is_in_image(&p->place, line, column))
                d.at[line] = vec_load(p->pixels + pixel_offset(p, line, column) + channel, lanes);

        d = spread_line(side, d);
        UNROLLED
        for (size_t line = 0; line < side + 2; line++)
            lines[line].at[column] = d.at[line];
    }

    float *plane = p->planes + channel;
    ROLLED
    for (size_t line = 0; line < side + 2; line++) {
        patch_line v = spread_line(side, lines[line]);
        UNROLLED
        for (size_t column = 0; column < side + 2; column++, plane += p->plane_stride)
            vec_store(plane, v.at[column], lanes);
    }
}

INLINE void patch_to_planes(const leat_patch *given, size_t side) {
    const leat_patch p = *given; /* which no store can then be taken to change */
    if (leat_is_whole_patch(&p.place, side + 2))
        FOR_EACH_VECTOR(channel, lanes, p.channels,
                        vector_to_planes(&p, side, true, channel, lanes));
    else
        FOR_EACH_VECTOR(channel, lanes, p.channels,
                        vector_to_planes(&p, side, false, channel, lanes));
}

static void to_planes(const leat_patch *p) {
    if (p->side == 2)
        patch_to_planes(p, 2);
    else
        patch_to_planes(p, 4);
}

INLINE vec sum_of_squares(size_t side, patch_line y) {
    vec sum = y.at[0] * y.at[0];
    UNROLLED
    for (size_t column = 1; column < side; column++)
        sum = vec_fma(y.at[column], y.at[column], sum);
    return sum;
}

/* Gives the sum of the squares of the pixels, as they are before the bias. */
INLINE vec vector_from_planes(const leat_patch *p, size_t side, size_t channel, size_t lanes) {
    patch_line lines[LEAT_LARGEST_PATCH];
    ROLLED
    for (size_t column = 0; column < side + 2; column++) {
        patch_line m = {0};
        UNROLLED
        for (size_t line = 0; line < side + 2; line++)
            m.at[line] = vec_load(
                p->planes + (line * (side + 2) + column) * p->plane_stride + channel, lanes);

        m = gather_line(side, m);
        UNROLLED
        for (size_t line = 0; line < side; line++)
            lines[line].at[column] = m.at[line];
    }

    const vec bias = vec_load(p->bias + channel, lanes);
    vec squares = vec_splat(0);
    for (size_t line = 0; line < p->place.end_line; line++) {
        patch_line y = gather_line(side, lines[line]);
        squares += sum_of_squares(side, y);
        UNROLLED
        for (size_t column = 0; column < side; column++) {
            size_t offset = line * p->line_stride + column * p->pixel_stride + channel;
            if (column >= p->place.end_column)
                continue;
            vec value = y.at[column] + bias;
            value = p->residual ? value + vec_load(p->residual + offset, lanes) : value;
            vec_store(p->pixels + offset, vec_clamp(value, p->activation.alpha, p->activation.beta),
                      lanes);
        }
    }
    return squares;
}

static bool from_planes(const leat_patch *given) {
    leat_patch p = *given;
    p.activation = clamp_of(p.activation);

    vec squares = vec_splat(0);
    if (p.side == 2)
        FOR_EACH_VECTOR(channel, lanes, p.channels,
                        squares += vector_from_planes(&p, 2, channel, lanes));
    else
        FOR_EACH_VECTOR(channel, lanes, p.channels,
                        squares += vector_from_planes(&p, 4, channel, lanes));

    for (size_t line = 0; line < p.place.end_line; line++)
        activate_stored(given->activation, p.pixels + line * p.line_stride, p.place.end_column,
                        p.channels, p.pixel_stride);
    return vec_sum_of_lanes(squares) < LARGEST_NORM * LARGEST_NORM;
}

#endif
