/* Depthwise convolution and max pooling, of channels-last bytes. */
#ifndef LEAT_KERNELS_CPU_BYTES_WINDOW_H
#define LEAT_KERNELS_CPU_BYTES_WINDOW_H

#include "kernels/cpu/bytes/finish.h"

enum {
    WINDOW_PIXELS = 4 /* that share each load of weights */
};

/* One vector of the strip, for `pixels` of its rows from the `first`. The input's zero is taken
 * away once, times the sum of the weights that met a pixel. */
INLINE void sum_windows(const leat_byte_windows *windows, const leat_byte_filter *filter, strip *s,
                        size_t first, size_t pixels, size_t v, size_t lanes) {
    const size_t channel = s->column + v * LANES;
    const uint8_t *x = windows->input + (s->row + first) * windows->input_stride + channel;
    words sums[WINDOW_PIXELS] = {0}, total = {0};

    for (size_t tap = 0; tap < windows->taps; tap++) {
        words weights = load_words(filter->weights + filter->weight_offsets[tap] + channel, lanes);
        const uint8_t *under = x + windows->input_offsets[tap];
        total += weights;
        UNROLLED
        for (size_t p = 0; p < pixels; p++)
            sums[p] += load_bytes(under + p * windows->input_stride, lanes) * weights;
    }

    UNROLLED
    for (size_t p = 0; p < pixels; p++)
        s->sums[first + p][v] = sums[p] - total * (uint32_t)filter->input_quantization.zero;
}

INLINE void sum_window_strip(const leat_byte_windows *windows, const leat_byte_filter *filter,
                             strip *s, size_t v, size_t lanes) {
    size_t first = 0;
    for (; first + WINDOW_PIXELS <= s->rows; first += WINDOW_PIXELS)
        sum_windows(windows, filter, s, first, WINDOW_PIXELS, v, lanes);
    for (; first < s->rows; first++)
        sum_windows(windows, filter, s, first, 1, v, lanes);
}

static void depthwise(const leat_byte_windows *windows, const leat_byte_filter *filter,
                      const leat_byte_output *output) {
    strip s;
    init_strip(&s, output, &filter->input_quantization, 0);
    for (s.row = 0; s.row < windows->pixels; s.row += STRIP_ROWS) {
        s.rows = leat_min_size(STRIP_ROWS, windows->pixels - s.row);
        for (s.column = 0; s.column < windows->channels; s.column += TILE_COLUMNS) {
            s.columns = leat_min_size(TILE_COLUMNS, windows->channels - s.column);
            FOR_EACH_VECTOR(i, lanes, s.columns,
                            sum_window_strip(windows, filter, &s, i / LANES, lanes));
            finish_strip(&s, output);
        }
    }
}

static void max_pool(const leat_byte_windows *windows, uint8_t *y) {
    const size_t channels = windows->channels;
    for (size_t pixel = 0; pixel < windows->pixels; pixel++, y += channels) {
        memset(y, 0, channels);
        for (size_t tap = 0; tap < windows->taps; tap++) {
            const uint8_t *x =
                windows->input + pixel * windows->input_stride + windows->input_offsets[tap];
#pragma omp simd
            for (size_t c = 0; c < channels; c++)
                y[c] = x[c] > y[c] ? x[c] : y[c];
        }
    }
}

#endif
