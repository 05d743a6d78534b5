/* The epilogue that serves any sums of products of bytes, and any output. Sums wait for it in the
 * L1 cache, so that it need not share their registers, nor be compiled for each size of tile. */
#ifndef LEAT_KERNELS_CPU_BYTES_FINISH_H
#define LEAT_KERNELS_CPU_BYTES_FINISH_H

#include "kernels/cpu/activation.h"
#include "kernels/cpu/bytes/convert.h"

enum {
    STRIP_ROWS = 24
};

/* Some rows of one panel's columns. */
typedef struct strip {
    words sums[STRIP_ROWS][TILE_VECTORS];
    size_t row, rows, column, columns;

    const leat_quantization *quantization; /* of the input, from row 0 on */
    size_t quantization_stride;

    leat_activation clamp; /* which may be to the infinities */
    rounding of_bytes;
} strip;

INLINE void init_strip(strip *s, const leat_byte_output *out, const leat_quantization *quantization,
                       size_t quantization_stride) {
    s->quantization = quantization;
    s->quantization_stride = quantization_stride;
    s->clamp = clamp_of(out->activation);
    s->of_bytes = out->dtype == LEAT_UINT8
                      ? rounding_of(out->quantization, s->clamp.alpha, s->clamp.beta)
                      : (rounding){0};
}

INLINE vec scaled_sums(words sums, const leat_byte_output *out, size_t column, float row_scale) {
    return vec_fma(to_floats(sums), vec_load(out->scales + column, LANES) * row_scale,
                   vec_load(out->biases + column, LANES));
}

/* What a pass over a strip stores. The last stays in the strip, for an activation to follow. */
typedef enum strip_result {
    STRIP_INTEGERS,
    STRIP_FLOATS,
    STRIP_BYTES,
    STRIP_IN_PLACE
} strip_result;

/* `i` is the vector's first column in the strip. */
INLINE void finish_vector(strip_result result, strip *s, const leat_byte_output *out, size_t r,
                          size_t i, size_t lanes) {
    const size_t at = (s->row + r) * out->stride + s->column + i;
    words *sums = &s->sums[r][i / LANES];
    vec y = scaled_sums(*sums, out, s->column + i,
                        s->quantization[(s->row + r) * s->quantization_stride].scale);
    if (out->residual)
        y += vec_load(out->residual + at, lanes);

    if (result == STRIP_INTEGERS)
        store_words((int32_t *)out->data + at, *sums, lanes);
    else if (result == STRIP_FLOATS)
        vec_store((float *)out->data + at, vec_clamp(y, s->clamp.alpha, s->clamp.beta), lanes);
    else if (result == STRIP_BYTES)
        store_bytes_of((uint8_t *)out->data + at, y * (1 / out->quantization.scale), lanes,
                       s->of_bytes);
    else
        *sums = (words)y;
}

INLINE void finish_as(strip_result result, strip *s, const leat_byte_output *given) {
    const leat_byte_output out = *given; /* which no store can then be taken to change */
    for (size_t r = 0; r < s->rows; r++)
        FOR_EACH_VECTOR(i, lanes, s->columns, finish_vector(result, s, &out, r, i, lanes));
}

NOT_INLINE void finish_strip(strip *s, const leat_byte_output *out) {
    leat_activation_kind kind = out->activation.kind;
    size_t corner = s->row * out->stride + s->column;

    if (out->dtype == LEAT_INT32) {
        finish_as(STRIP_INTEGERS, s, out);
    } else if (out->dtype == LEAT_FLOAT32) {
        finish_as(STRIP_FLOATS, s, out);
        activate_stored(out->activation, (float *)out->data + corner, s->rows, s->columns,
                        out->stride);
    } else if (kind == LEAT_IDENTITY || kind == LEAT_CLAMP) {
        finish_as(STRIP_BYTES, s, out);
    } else {
        finish_as(STRIP_IN_PLACE, s, out);
        activate_stored(out->activation, (float *)s->sums, s->rows, s->columns, TILE_COLUMNS);
        for (size_t r = 0; r < s->rows; r++)
            quantize(out->quantization, (const float *)s->sums[r],
                     (uint8_t *)out->data + corner + r * out->stride, s->columns);
    }

    for (size_t r = 0; out->addend && r < s->rows; r++, corner += out->stride) {
        uint8_t *y = (uint8_t *)out->data + corner;
        add(out->sum, y, out->addend + corner, y, s->columns);
    }
}

#endif
