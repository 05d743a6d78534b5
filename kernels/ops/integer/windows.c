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

/* One line of one window. `line` is NULL if it lies in the padding. */
static void unfold_line(const leat_byte_images *images, const leat_window_axis *width,
                        const uint8_t *line, int64_t at, uint8_t *to) {
    size_t channels = images->channels;
    if (line && channels == images->pixel_bytes && width->dilation == 1 && at >= 0 &&
        at + width->kernel <= width->input) {
        memcpy(to, line + (size_t)at * channels, (size_t)width->kernel * channels);
        return;
    }

    for (int64_t tap = 0; tap < width->kernel; tap++, at += width->dilation, to += channels) {
        if (line && at >= 0 && at < width->input)
            memcpy(to, line + (size_t)at * images->pixel_bytes, channels);
        else
            memset(to, images->padding, channels);
    }
}

void leat_unfold_bytes(const leat_byte_images *images, leat_span pixels, uint8_t *rows,
                       size_t row_stride) {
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
            for (size_t p = 0; p < count; p++)
                unfold_line(images, width, line, leat_window_reach(width, position + p, 0),
                            to + p * row_stride);
        }
        rows += count * row_stride;
    }
}
