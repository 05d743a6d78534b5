/* slider.h, from floats to floats. */
#ifndef LEAT_KERNELS_CPU_FLOAT32_SLIDE_H
#define LEAT_KERNELS_CPU_FLOAT32_SLIDE_H

#include "kernels/cpu/activation.h"

typedef float element;

enum {
    PADDING_IS_ZERO = true
};

typedef struct slide_ends {
    const float *padding;
    leat_activation clamp;
    vec biases;
} slide_ends;

INLINE void aim_ends(slide_ends *ends, const leat_sliding_rows *rows, size_t channel,
                     size_t lanes) {
    ends->biases = vec_load(rows->bias + channel, lanes);
}

INLINE vec start_sums(const slide_ends *ends, const vec *weights, size_t count) {
    (void)weights, (void)count;
    return ends->biases;
}

INLINE vec load_weights(const leat_sliding_rows *rows, size_t index, size_t lanes) {
    return vec_load((const float *)rows->weights + index, lanes);
}

INLINE vec load_pixel(const float *x, size_t lanes) {
    return vec_load(x, lanes);
}

INLINE void store_pixel(const slide_ends *ends, float *y, vec sums, size_t lanes) {
    vec_store(y, vec_clamp(sums, ends->clamp.alpha, ends->clamp.beta), lanes);
}

INLINE void finish_row(const leat_sliding_rows *rows, float *y) {
    activate_stored(rows->activation, y, rows->output_width, rows->channels, rows->output_step);
}

#include "kernels/cpu/slider.h"

static void slide(const leat_sliding_rows *rows) {
    static const float zeros[LANES];
    slide_window(rows, &(slide_ends){zeros, .clamp = clamp_of(rows->activation)});
}

#endif
