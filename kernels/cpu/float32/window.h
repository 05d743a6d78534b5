/* Depthwise convolution and pooling: one walk over the windows, with three ways to fold a tap in.
 */
#ifndef LEAT_KERNELS_CPU_FLOAT32_WINDOW_H
#define LEAT_KERNELS_CPU_FLOAT32_WINDOW_H

#include "kernels/cpu/float32/elementwise.h"

#include <math.h>

enum {
    /* Pixels that are computed together: they share each load of weights, and their sums hide
     * each other's latency. */
    WINDOW_PIXELS = 4
};

typedef enum window_kind {
    WINDOW_DEPTHWISE,
    WINDOW_MAX,
    WINDOW_SUM,
} window_kind;

/* Copies, since as far as the compiler knows a vector store may change anything else. */
typedef struct window_job {
    leat_window_run run;
    leat_depthwise_filter filter; /* zeroed for pooling */
    float scale;
} window_job;

INLINE vec window_start(window_kind kind, const window_job *job, size_t channel, size_t lanes) {
    if (kind == WINDOW_DEPTHWISE)
        return vec_load(job->filter.bias + channel, lanes);
    return vec_splat(kind == WINDOW_MAX ? -INFINITY : 0);
}

INLINE vec window_fold(window_kind kind, vec so_far, vec x, vec weights) {
    if (kind == WINDOW_DEPTHWISE)
        return vec_fma(x, weights, so_far);
    return kind == WINDOW_MAX ? vec_if_nan(x, x, vec_max(x, so_far)) : so_far + x;
}

INLINE void window_store(window_kind kind, const window_job *job, vec value, size_t place,
                         size_t lanes) {
    const leat_depthwise_filter *filter = &job->filter;
    if (kind == WINDOW_SUM)
        value *= job->scale;
    if (filter->residual)
        value += vec_load(filter->residual + place, lanes);
    if (filter->activation.kind == LEAT_CLAMP)
        value = vec_clamp(value, filter->activation.alpha, filter->activation.beta);
    vec_store(job->run.output + place, value, lanes);
}

/* One vector of channels, for `pixels` pixels from the `first`. */
INLINE void window_vector(window_kind kind, const window_job *job, size_t first, size_t pixels,
                          size_t channel, size_t lanes) {
    const leat_window_run *run = &job->run;
    const leat_depthwise_filter *filter = &job->filter;

    vec values[WINDOW_PIXELS];
    UNROLLED
    for (size_t p = 0; p < pixels; p++)
        values[p] = window_start(kind, job, channel, lanes);

    for (size_t tap = 0; tap < run->taps; tap++) {
        const float *x =
            run->input + (first * run->input_stride + channel + run->input_offsets[tap]);
        vec weights = vec_splat(0);
        if (kind == WINDOW_DEPTHWISE)
            weights = vec_load(filter->weights + channel + filter->weight_offsets[tap], lanes);

        UNROLLED
        for (size_t p = 0; p < pixels; p++)
            values[p] =
                window_fold(kind, values[p], vec_load(x + p * run->input_stride, lanes), weights);
    }

    UNROLLED
    for (size_t p = 0; p < pixels; p++)
        window_store(kind, job, values[p], (first + p) * run->output_stride + channel, lanes);
}

INLINE void finish_pixels(const window_job *job, size_t first, size_t pixels) {
    const leat_window_run *run = &job->run;
    activate_stored(job->filter.activation, run->output + first * run->output_stride, pixels,
                    run->channels, run->output_stride);
}

/* As many groups of `pixels` as fit from the `first`; returns the first pixel that is left. */
INLINE size_t window_groups(window_kind kind, const window_job *job, size_t first, size_t pixels) {
    const leat_window_run *run = &job->run;
    for (; first + pixels <= run->pixels; first += pixels) {
        FOR_EACH_VECTOR(channel, lanes, run->channels,
                        window_vector(kind, job, first, pixels, channel, lanes));
        finish_pixels(job, first, pixels);
    }
    return first;
}

INLINE void walk_windows(window_kind kind, const window_job *job) {
    size_t done = window_groups(kind, job, 0, WINDOW_PIXELS);
    done = window_groups(kind, job, done, 2);
    window_groups(kind, job, done, 1);
}

static void depthwise(const leat_window_run *run, const leat_depthwise_filter *filter) {
    walk_windows(WINDOW_DEPTHWISE, &(window_job){.run = *run, .filter = *filter});
}

static void max_pool(const leat_window_run *run) {
    walk_windows(WINDOW_MAX, &(window_job){.run = *run});
}

static void sum_pool(const leat_window_run *run, float scale) {
    walk_windows(WINDOW_SUM, &(window_job){.run = *run, .scale = scale});
}

#endif
