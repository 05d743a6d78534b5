#include "kernels/ops/common/walk.h"

#include "kernels/tuning.h"

leat_walk leat_walk_of(const leat_call *call, const leat_window_params *params,
                       const int64_t *kernel) {
    const leat_array *y = call->outputs[0];
    int pixel_axes = params->channels_last ? y->rank - 1 : y->rank;
    return (leat_walk){
        .window = leat_window_of(call, params, kernel),
        .channels = leat_array_span(y, pixel_axes, y->rank),
        .remaining = {0, leat_array_span(y, 0, pixel_axes)},
    };
}

static size_t most_taps(const leat_window *window) {
    size_t taps = 1;
    for (int index = 0; index < window->axis_count; index++) {
        const leat_window_axis *axis = &window->axes[index];
        taps *= leat_max_size(leat_min_size(axis->kernel, axis->input), 1);
    }
    return taps;
}

size_t leat_walk_scratch_bytes(const leat_walk *walk) {
    return leat_saturating_mul(most_taps(&walk->window), 2 * sizeof(size_t));
}

static size_t tile_pixels(const leat_walk *walk) {
    size_t reads = leat_saturating_mul(most_taps(&walk->window), walk->channels);
    return leat_divide_up(LEAT_TILE_WINDOW_READS, leat_max_size(reads, 1));
}

size_t leat_walk_tiles(const leat_walk *walk) {
    return leat_divide_up(walk->remaining.end, tile_pixels(walk));
}

void leat_walk_start(leat_walk *walk, const leat_work *work) {
    walk->remaining = leat_work_span(work, tile_pixels(walk), walk->remaining.end);
    walk->input_offsets = work->scratch;
    walk->weight_offsets = walk->input_offsets + most_taps(&walk->window);
}

/* How many of the taps at a position fall before `limit`. */
static size_t taps_before(const leat_window_axis *axis, size_t position, int64_t limit) {
    int64_t room = limit - leat_window_reach(axis, position, 0);
    if (room <= 0)
        return 0;
    if (room > (axis->kernel - 1) * axis->dilation)
        return axis->kernel;
    return leat_divide_up(room, axis->dilation);
}

/* How many positions, from this one on, have the same taps inside the image. */
static size_t count_alike(const leat_window_axis *axis, size_t position) {
    int64_t room = axis->input - 1 - leat_window_reach(axis, position, axis->kernel - 1);
    if (leat_window_reach(axis, position, 0) < 0 || room < 0)
        return 1;
    return leat_min_size(room / axis->stride + 1, axis->output - position);
}

/* Widens a table of offsets, which covers the axes further in, by the taps of one more axis. */
static void repeat_offsets(size_t *offsets, size_t count, size_t times, size_t step) {
    for (size_t i = count; i < count * times; i++)
        offsets[i] = offsets[i - count] + step;
}

static void find_taps(leat_walk *walk, size_t pixel) {
    size_t input_step = walk->channels;
    size_t weight_step = walk->channels;
    size_t first_weight = 0;
    walk->taps = 1;
    walk->padded_taps = 1;
    walk->input = 0;
    walk->input_offsets[0] = 0;
    walk->weight_offsets[0] = 0;

    for (int index = walk->window.axis_count - 1; index >= 0; index--) {
        const leat_window_axis *axis = &walk->window.axes[index];
        size_t position = pixel % axis->output;
        size_t first = taps_before(axis, position, 0);
        size_t count = taps_before(axis, position, axis->input) - first;

        repeat_offsets(walk->input_offsets, walk->taps, count, axis->dilation * input_step);
        repeat_offsets(walk->weight_offsets, walk->taps, count, weight_step);
        walk->taps *= count;
        walk->padded_taps *= (double)taps_before(axis, position, axis->input + axis->pad_after);
        walk->input += leat_window_reach(axis, position, first) * input_step;
        first_weight += first * weight_step;

        input_step *= axis->input;
        weight_step *= axis->kernel;
        pixel /= axis->output;
    }

    walk->input = walk->taps ? walk->input + pixel * input_step : 0;
    for (size_t tap = 0; tap < walk->taps; tap++)
        walk->weight_offsets[tap] += first_weight;
}

bool leat_walk_next(leat_walk *walk) {
    size_t pixel = walk->remaining.begin;
    if (pixel == walk->remaining.end)
        return false;

    const leat_window_axis *width = &walk->window.axes[walk->window.axis_count - 1];
    size_t alike = count_alike(width, pixel % width->output);
    walk->pixels = leat_min_size(alike, walk->remaining.end - pixel);
    walk->remaining.begin += walk->pixels;

    find_taps(walk, pixel);
    walk->input_stride = walk->taps ? width->stride * walk->channels : 0;
    walk->output = pixel * walk->channels;
    return true;
}

leat_window_run leat_walk_run(const leat_walk *walk, const leat_call *call) {
    const float *x = call->inputs[0]->data;
    float *y = call->outputs[0]->data;
    return (leat_window_run){
        .pixels = walk->pixels,
        .channels = walk->channels,
        .taps = walk->taps,
        .input = x + walk->input,
        .input_offsets = walk->input_offsets,
        .input_stride = walk->input_stride,
        .output = y + walk->output,
        .output_stride = walk->channels,
    };
}
