#include "kernels/ops/integer/windows.h"

#include <string.h>

leat_byte_windows leat_walk_bytes(const leat_walk *walk, const leat_call *call) {
    return (leat_byte_windows){
        .pixels = walk->pixels,
        .channels = walk->channels,
        .taps = walk->taps,
        .input = (const uint8_t *)call->inputs[0]->data + walk->input,
        .input_offsets = walk->input_offsets,
        .input_stride = walk->input_stride,
    };
}

/* One group's channels of some images. */
typedef struct byte_images {
    const leat_window *window;
    const uint8_t *first_channel;
    size_t channels, pixel_bytes;
    uint8_t padding;
} byte_images;

/* A first layer's lines are so short that a call would cost more than the copy. */
static inline void copy_line(uint8_t *to, const uint8_t *from, size_t count) {
    enum {
        SHORT_LINE = 32
    };
    if (count < sizeof(uint64_t) || count > SHORT_LINE) {
        memcpy(to, from, count);
        return;
    }
    for (size_t i = 0; i + sizeof(uint64_t) < count; i += sizeof(uint64_t))
        memcpy(to + i, from + i, sizeof(uint64_t));
    memcpy(to + count - sizeof(uint64_t), from + count - sizeof(uint64_t), sizeof(uint64_t));
}

/* One line of one window. `line` is NULL if it lies in the padding. */
static void unfold_taps(const byte_images *images, const leat_window_axis *width,
                        const uint8_t *line, int64_t at, uint8_t *to) {
    size_t channels = images->channels;
    for (int64_t tap = 0; tap < width->kernel; tap++, at += width->dilation, to += channels) {
        if (line && at >= 0 && at < width->input)
            memcpy(to, line + (size_t)at * images->pixel_bytes, channels);
        else
            memset(to, images->padding, channels);
    }
}

/* The same line of some windows in a row. Most lie in one piece. */
static void unfold_lines(const byte_images *images, leat_window_axis width, const uint8_t *line,
                         leat_span positions, uint8_t *to, size_t row_stride) {
    const size_t channels = images->channels;
    const bool is_dense = line && channels == images->pixel_bytes && width.dilation == 1;
    int64_t at = leat_window_reach(&width, positions.begin, 0);
    for (size_t p = positions.begin; p < positions.end; p++, at += width.stride, to += row_stride) {
        if (is_dense && at >= 0 && at + width.kernel <= width.input)
            copy_line(to, line + (size_t)at * channels, (size_t)width.kernel * channels);
        else
            unfold_taps(images, &width, line, at, to);
    }
}

static void unfold(const byte_images *images, leat_span pixels, uint8_t *rows, size_t row_stride) {
    const leat_window *window = images->window;
    const leat_window_axis *width = &window->axes[window->axis_count - 1];
    size_t window_lines = 1, line_pixels = (size_t)width->output;
    for (int axis = 0; axis < window->axis_count - 1; axis++)
        window_lines *= (size_t)window->axes[axis].kernel;

    for (size_t pixel = pixels.begin, count; pixel < pixels.end; pixel += count) {
        size_t position = pixel % line_pixels;
        count = leat_min_size(line_pixels - position, pixels.end - pixel);

        for (size_t i = 0; i < window_lines; i++) {
            int64_t source =
                leat_window_source(window, window->axis_count - 1, pixel / line_pixels, i);
            const uint8_t *line =
                source < 0
                    ? NULL
                    : images->first_channel + (size_t)(source * width->input) * images->pixel_bytes;
            uint8_t *to = rows + i * (size_t)width->kernel * images->channels;
            unfold_lines(images, *width, line, (leat_span){position, position + count}, to,
                         row_stride);
        }
        rows += count * row_stride;
    }
}

static size_t run_bytes(const leat_byte_copier *copier) {
    return leat_round_up(copier->size.taps * copier->size.depth, LEAT_WORD_BYTES);
}

static size_t row_bytes(const leat_byte_copier *copier) {
    return leat_saturating_mul(copier->size.groups, run_bytes(copier));
}

size_t leat_copier_scratch_bytes(const leat_product *product) {
    return leat_saturating_mul(leat_product_block_rows(product->size.lowered),
                               leat_saturating_add(sizeof(void *), row_bytes(product->context)));
}

void leat_copier_start(leat_byte_copier *copier, const leat_product *product, uint8_t padding,
                       void *scratch) {
    size_t most_rows = leat_product_block_rows(product->size.lowered);
    copier->padding = padding;
    copier->runs = scratch;
    copier->rows = (uint8_t *)(copier->runs + most_rows);
    for (size_t row = 0; row < most_rows; row++)
        copier->runs[row] = copier->rows + row * row_bytes(copier);
}

const void *const *leat_copy_rows(const void *context, leat_span rows, leat_span taps) {
    const leat_byte_copier *copier = context;
    const size_t channels = copier->size.depth, groups = copier->size.groups;
    (void)taps;

    for (size_t group = 0; copier->window && group < groups; group++) {
        byte_images images = {copier->window, copier->x + group * channels, channels,
                              groups * channels, copier->padding};
        unfold(&images, rows, copier->rows + group * run_bytes(copier), row_bytes(copier));
    }
    for (size_t row = rows.begin; !copier->window && row < rows.end; row++)
        memcpy(copier->rows + (row - rows.begin) * row_bytes(copier), copier->x + row * channels,
               channels);
    return copier->runs;
}
