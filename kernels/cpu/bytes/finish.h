/* The epilogue of every kernel that sums products of bytes. Sums wait for it in the L1 cache, so
 * that it need not share their registers, nor be compiled for each size of tile. */
#ifndef LEAT_KERNELS_CPU_BYTES_FINISH_H
#define LEAT_KERNELS_CPU_BYTES_FINISH_H

#include "kernels/cpu/activation.h"
#include "kernels/cpu/bytes/convert.h"

enum {
    STRIP_ROWS = 24 /* a multiple of every tile's height */
};

/* What a row's zero, and its sum for the columns' zeros, take from its sums. */
typedef struct row_terms {
    uint32_t zero, total;
    float scale;
} row_terms;

/* Some rows of one panel's columns. */
typedef struct strip {
    words sums[STRIP_ROWS][TILE_VECTORS];
    size_t row, rows, column, columns;

    const row_terms *terms;        /* of its first row on */
    const int32_t *zeros, *totals; /* of its first column on; either may be NULL */
} strip;

/* What a pass over a strip stores. The last stays in the strip, for an activation to follow. */
typedef enum strip_result {
    STRIP_INTEGERS,
    STRIP_FLOATS,
    STRIP_BYTES,
    STRIP_IN_PLACE
} strip_result;

INLINE words exact_sums(const strip *s, size_t r, size_t v) {
    words sums = s->sums[r][v];
    if (s->terms[r].zero != 0)
        sums -= load_words(s->totals + v * LANES, LANES) * s->terms[r].zero;
    if (s->zeros)
        sums -= load_words(s->zeros + v * LANES, LANES) * s->terms[r].total;
    return sums;
}

/* A column of vectors at a time, so that their scales and biases stay in registers. */
INLINE void finish_vectors(strip_result result, strip *s, const leat_byte_output *given, size_t v,
                           size_t lanes) {
    const leat_byte_output out = *given;
    const size_t column = s->column + v * LANES, rows = s->rows;
    const bool clamps = out.activation.kind == LEAT_CLAMP;
    const float low = clamps ? out.activation.alpha : -INFINITY;
    const float high = clamps ? out.activation.beta : INFINITY;
    const rounding how = result == STRIP_BYTES ? rounding_of(out.terms, low, high) : (rounding){0};
    const float inverse = result == STRIP_BYTES ? 1 / out.terms.scale : 1;
    const vec scales = vec_load(out.scales + column, LANES);
    const vec biases = vec_load(out.biases + column, LANES);

    for (size_t r = 0, at = s->row * out.stride + column; r < rows; r++, at += out.stride) {
        words sums = exact_sums(s, r, v);
        vec y = vec_fma(to_floats(sums), scales * s->terms[r].scale, biases);
        if (out.residual)
            y += vec_load(out.residual + at, lanes);

        if (result == STRIP_INTEGERS)
            store_words((int32_t *)out.data + at, sums, lanes);
        else if (result == STRIP_FLOATS)
            vec_store((float *)out.data + at, clamps ? vec_clamp(y, low, high) : y, lanes);
        else if (result == STRIP_BYTES)
            store_bytes((uint8_t *)out.data + at, rounded(how, y * inverse), lanes);
        else
            s->sums[r][v] = (words)y;
    }
}

INLINE void finish_as(strip_result result, strip *s, const leat_byte_output *out) {
    FOR_EACH_VECTOR(i, lanes, s->columns, finish_vectors(result, s, out, i / LANES, lanes));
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
            quantize(out->terms, (const float *)s->sums[r],
                     (uint8_t *)out->data + corner + r * out->stride, s->columns);
    }
}

#endif
