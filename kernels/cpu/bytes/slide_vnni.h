/* A 3 x 3 depthwise convolution of bytes, by AVX-512 VNNI. The three bytes of a channel in one
 * column of the window are put in a word, so that one instruction takes the column. It is included
 * after the functions of avx512.c, and gives the bytes of slide.h in under half of its
 * instructions. */
#ifndef LEAT_KERNELS_CPU_BYTES_SLIDE_VNNI_H
#define LEAT_KERNELS_CPU_BYTES_SLIDE_VNNI_H

#include "kernels/cpu/bytes/slide.h"

#include <limits.h>

enum {
    SIDE = 3
};

/* A word for each of TILE_COLUMNS channels. */
typedef struct column {
    vec of[TILE_VECTORS];
} column;

/* Those channels of the filter, and what becomes of their sums. */
typedef struct filter {
    column weights[SIDE];
    vec starts[TILE_VECTORS]; /* for the input's zero */
    slide_ends ends[TILE_VECTORS];
} filter;

static void load_filter(filter *f, const leat_sliding_rows *rows, const slide_ends *ends,
                        size_t channel, size_t count) {
    for (size_t v = 0; v * LANES < count; v++, channel += LANES) {
        const int32_t *weights = (const int32_t *)rows->weights + channel;
        const size_t lanes = leat_min_size(LANES, count - v * LANES);
        words total = {0};
        FOR_EACH_OF (across, SIDE) {
            words word = {0};
            FOR_EACH_OF (line, SIDE) {
                words tap = load_words(weights + (line * SIDE + across) * rows->weight_step, lanes);
                word |= (tap & UINT8_MAX) << (uint32_t)(line * CHAR_BIT);
                total += tap;
            }
            f->weights[across].of[v] = (vec)word;
        }

        f->starts[v] = (vec)(total * -(uint32_t)ends->padding[0]);
        f->ends[v] = *ends;
        aim_ends(&f->ends[v], rows, channel, lanes);
    }
}

/* The lines of the input under one row of the output. One that is padding has a mask of 0. */
typedef struct lines {
    const uint8_t *first[SIDE];
    __mmask64 masks[SIDE];
    size_t width, step;
    __m512i padding;
} lines;

/* `x` wraps round while it is in the left padding. A word's last byte meets a weight of 0. */
INLINE column load_column(const lines *in, size_t x) {
    if (x >= in->width)
        return (column){{(vec)in->padding, (vec)in->padding, (vec)in->padding, (vec)in->padding}};

    __m512i bytes[SIDE];
    FOR_EACH_OF (i, SIDE)
        bytes[i] = swap_quarters(
            _mm512_mask_loadu_epi8(in->padding, in->masks[i], in->first[i] + x * in->step));

    __m512i upper_low = _mm512_unpacklo_epi8(bytes[0], bytes[1]);
    __m512i upper_high = _mm512_unpackhi_epi8(bytes[0], bytes[1]);
    __m512i lower_low = _mm512_unpacklo_epi8(bytes[2], bytes[2]);
    __m512i lower_high = _mm512_unpackhi_epi8(bytes[2], bytes[2]);
    return (column){{(vec)_mm512_unpacklo_epi16(upper_low, lower_low),
                     (vec)_mm512_unpackhi_epi16(upper_low, lower_low),
                     (vec)_mm512_unpacklo_epi16(upper_high, lower_high),
                     (vec)_mm512_unpackhi_epi16(upper_high, lower_high)}};
}

/* `stride` and `vectors` are constants. */
INLINE void slide_row(const leat_sliding_rows *rows, const filter *f, lines in, uint8_t *y,
                      size_t count, size_t stride, size_t vectors) {
    const rounding how = f->ends[0].how;
    size_t x = -rows->left_pad;
    column left, middle = load_column(&in, x), right = load_column(&in, x + 1);
    if (stride == 2)
        right = middle;

    for (size_t pixel = 0; pixel < rows->output_width;
         pixel++, x += stride, y += rows->output_step) {
        left = stride == 1 ? middle : right;
        middle = stride == 1 ? right : load_column(&in, x + 1);
        right = load_column(&in, x + 2);

        vec scaled[TILE_VECTORS];
        FOR_EACH_OF (v, vectors) {
            vec sums = vec_dot(left.of[v], f->weights[0].of[v], f->starts[v]);
            sums = vec_dot(middle.of[v], f->weights[1].of[v], sums);
            sums = vec_dot(right.of[v], f->weights[2].of[v], sums);
            scaled[v] = vec_fma(to_floats((words)sums), f->ends[v].scales, f->ends[v].biases);
        }
        store_rounded(y, scaled, vectors, count, how);
    }
}

INLINE void slide_channels(const leat_sliding_rows *given, const slide_ends *ends, size_t channel,
                           size_t count, size_t vectors) {
    const leat_sliding_rows rows = *given; /* which no store can then be taken to change */
    filter f;
    load_filter(&f, given, ends, channel, count);

    lines in = {.width = rows.input_width,
                .step = rows.input_step,
                .padding = _mm512_set1_epi8((char)ends->padding[0])};
    for (size_t row = 0; row < rows.output_height; row++) {
        FOR_EACH_OF (i, SIDE) {
            size_t line = (size_t)rows.top + row * rows.stride + i;
            bool is_inside = line < rows.input_height;
            in.first[i] =
                (const uint8_t *)rows.input + (is_inside ? line * in.width * in.step : 0) + channel;
            in.masks[i] = is_inside ? first_bytes(count) : 0;
        }

        uint8_t *y = (uint8_t *)rows.output + row * rows.output_width * rows.output_step + channel;
        if (rows.stride == 1)
            slide_row(&rows, &f, in, y, count, 1, vectors);
        else
            slide_row(&rows, &f, in, y, count, 2, vectors);
    }
}

static void slide_by_dots(const leat_sliding_rows *rows,
                          const leat_sliding_quantization *quantization) {
    if (rows->side != SIDE || !quantization->has_small_weights) {
        slide(rows, quantization);
        return;
    }

    uint8_t padding[LANES];
    const slide_ends ends = ends_of(rows, quantization, padding);
    for (size_t channel = 0; channel < rows->channels; channel += TILE_COLUMNS) {
        size_t count = leat_min_size(TILE_COLUMNS, rows->channels - channel);
        UNROLLED
        for (size_t vectors = TILE_VECTORS; vectors > 0; vectors--)
            if (leat_divide_up(count, LANES) == vectors)
                slide_channels(rows, &ends, channel, count, vectors);
    }
}

#endif
