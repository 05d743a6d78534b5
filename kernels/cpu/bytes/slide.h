/* slider.h, from bytes to bytes. A window's sum is below 2^24, so floats hold it exactly. */
#ifndef LEAT_KERNELS_CPU_BYTES_SLIDE_H
#define LEAT_KERNELS_CPU_BYTES_SLIDE_H

#include "kernels/cpu/activation.h"
#include "kernels/cpu/bytes/convert.h"

typedef uint8_t element;

enum {
    PADDING_IS_ZERO = false
};

typedef struct slide_ends {
    const uint8_t *padding;
    leat_sliding_quantization quantization;
    float inverse; /* of the result's scale */
    rounding how;
    vec scales, biases; /* in units of the result's scale */
} slide_ends;

INLINE void aim_ends(slide_ends *ends, const leat_sliding_rows *rows, size_t channel,
                     size_t lanes) {
    const leat_sliding_quantization *quantization = &ends->quantization;
    ends->scales =
        vec_load(quantization->scales + channel, lanes) * quantization->input.scale * ends->inverse;
    ends->biases = vec_load(rows->bias + channel, lanes) * ends->inverse;
}

INLINE vec start_sums(const slide_ends *ends, const vec *weights, size_t count) {
    vec total = vec_splat(0);
    FOR_EACH_OF (tap, count)
        total += weights[tap];
    return total * -ends->quantization.input.zero;
}

INLINE vec load_weights(const leat_sliding_rows *rows, size_t index, size_t lanes) {
    return to_floats(load_words((const int32_t *)rows->weights + index, lanes));
}

INLINE vec load_pixel(const uint8_t *x, size_t lanes) {
    return to_floats(load_bytes(x, lanes));
}

INLINE void store_pixel(const slide_ends *ends, uint8_t *y, vec sums, size_t lanes) {
    store_bytes_of(y, vec_fma(sums, ends->scales, ends->biases), lanes, ends->how);
}

INLINE void finish_row(const leat_sliding_rows *rows, const uint8_t *y) {
    (void)rows, (void)y;
}

#include "kernels/cpu/slider.h"

/* `padding` is room for a vector. */
INLINE slide_ends ends_of(const leat_sliding_rows *rows,
                          const leat_sliding_quantization *quantization, uint8_t *padding) {
    leat_activation clamp = clamp_of(rows->activation);
    return (slide_ends){memset(padding, (uint8_t)quantization->input.zero, LANES), *quantization,
                        1 / quantization->output.scale,
                        .how = rounding_of(quantization->output, clamp.alpha, clamp.beta)};
}

static void slide(const leat_sliding_rows *rows, const leat_sliding_quantization *quantization) {
    uint8_t padding[LANES];
    const slide_ends ends = ends_of(rows, quantization, padding);
    slide_window(rows, &ends);
}

#endif
