/* The epilogue that serves any kernel that sums products of bytes. Sums wait for it in the L1
 * cache, so that it need not share their registers, nor be compiled for each size of tile. */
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

/* An output's clamp, which may be to the infinities; and how its bytes are made. */
typedef struct bounds {
    float low, high, inverse_scale;
    rounding of_bytes;
} bounds;

static bounds bounds_of(const leat_byte_output *out) {
    leat_activation clamp = clamp_of(out->activation);
    bounds ends = {clamp.alpha, .high = clamp.beta};
    if (out->dtype == LEAT_UINT8) {
        ends.inverse_scale = 1 / out->terms.scale;
        ends.of_bytes = rounding_of(out->terms, ends.low, ends.high);
    }
    return ends;
}

/* Some rows of one panel's columns. */
typedef struct strip {
    words sums[STRIP_ROWS][TILE_VECTORS];
    size_t row, rows, column, columns;
    bounds ends;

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

/* Copies, since as far as the compiler knows a vector store may change anything else. */
typedef struct finisher {
    leat_byte_output out;
    bounds ends;
    const int32_t *zeros, *totals;
} finisher;

/* `at` is the place of the strip's first column in the output. */
INLINE void finish_vector(strip_result result, const finisher *f, row_terms terms, words *place,
                          size_t at, size_t i, size_t lanes) {
    words sums = *place;
    if (terms.zero != 0)
        sums -= load_words(f->totals + i, LANES) * terms.zero;
    if (f->zeros)
        sums -= load_words(f->zeros + i, LANES) * terms.total;

    vec y = vec_fma(to_floats(sums), vec_load(f->out.scales + i, LANES) * terms.scale,
                    vec_load(f->out.biases + i, LANES));
    if (f->out.residual)
        y += vec_load(f->out.residual + at + i, lanes);

    if (result == STRIP_INTEGERS)
        store_words((int32_t *)f->out.data + at + i, sums, lanes);
    else if (result == STRIP_FLOATS)
        vec_store((float *)f->out.data + at + i, vec_clamp(y, f->ends.low, f->ends.high), lanes);
    else if (result == STRIP_BYTES)
        store_bytes((uint8_t *)f->out.data + at + i,
                    rounded(f->ends.of_bytes, y * f->ends.inverse_scale), lanes);
    else
        *place = (words)y;
}

INLINE void finish_rows(strip_result result, strip *s, const finisher *f, size_t columns) {
    const row_terms *terms = s->terms;
    const size_t rows = s->rows, stride = f->out.stride;
    for (size_t r = 0, at = s->row * stride + s->column; r < rows; r++, at += stride) {
        const row_terms own = terms[r];
        FOR_EACH_VECTOR(i, lanes, columns,
                        finish_vector(result, f, own, &s->sums[r][i / LANES], at, i, lanes));
    }
}

/* Most strips are a whole panel wide, and their columns have no zeros. */
INLINE void finish_as(strip_result result, strip *s, const leat_byte_output *out) {
    finisher f = {*out, s->ends, s->zeros, s->totals};
    f.out.scales += s->column;
    f.out.biases += s->column;
    if (s->columns == TILE_COLUMNS && !f.zeros)
        finish_rows(result, s, &f, TILE_COLUMNS);
    else
        finish_rows(result, s, &f, s->columns);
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

    for (size_t r = 0; out->addend && r < s->rows; r++, corner += out->stride) {
        uint8_t *y = (uint8_t *)out->data + corner;
        add(out->sum, y, out->addend + corner, y, s->columns);
    }
}

#endif
