#include "kernels/ops/conv/runs.h"

#include "kernels/tuning.h"

#include <string.h>

size_t leat_run_pixels(const leat_call *call, size_t pixel_bytes) {
    const leat_conv_params *params = call->params;
    const leat_array *weights = call->inputs[LEAT_PRODUCT_WEIGHTS];
    leat_ints dilations = params->window.dilations;
    bool is_dense = dilations.count == 0 || dilations.items[dilations.count - 1] == 1;
    bool merges = params->groups == 1 && weights->count > 0 && is_dense &&
                  pixel_bytes < (size_t)LEAT_MERGED_TAPS_WORDS * LEAT_WORD_BYTES;
    return merges ? (size_t)weights->dims[weights->rank - 1] : 1;
}

static const leat_window_axis *width_of(const leat_window *window) {
    return &window->axes[window->axis_count - 1];
}

leat_run_finder leat_run_finder_of(const leat_call *call, size_t pixel_bytes, size_t run_pixels) {
    leat_run_finder finder = {
        .window = leat_conv_window(call),
        .x = call->inputs[LEAT_PRODUCT_X]->data,
        .pixel_bytes = pixel_bytes,
        .run_bytes = leat_round_up(run_pixels * pixel_bytes, LEAT_WORD_BYTES),
        .run_pixels = run_pixels,
    };
    finder.line_runs = (size_t)width_of(&finder.window)->kernel / run_pixels;
    return finder;
}

bool leat_is_pointwise(const leat_window *window) {
    bool is_so = true;
    for (const leat_window_axis *axis = window->axes; axis < window->axes + window->axis_count;
         axis++)
        is_so &= axis->kernel == 1 && axis->stride == 1 && axis->input == axis->output;
    return is_so;
}

/* ---- Scratch ---- */

static size_t most_entries(const leat_product *product) {
    const leat_product_kernels *kernels = leat_kernels_for(product->cpu, product->size);
    return leat_saturating_mul(leat_product_block_rows(kernels), product->size.taps);
}

size_t leat_run_scratch_bytes(const leat_product *product) {
    const leat_run_finder *finder = product->context;
    bool has_edges = finder->run_bytes > finder->pixel_bytes;
    size_t entry_bytes = sizeof(void *) + (has_edges ? finder->run_bytes : 0);
    return leat_saturating_add(leat_saturating_mul(most_entries(product), entry_bytes),
                               finder->run_bytes);
}

void leat_run_finder_start(leat_run_finder *finder, const leat_product *product, uint8_t fill,
                           void *scratch) {
    finder->runs = scratch;
    finder->padding = (char *)(finder->runs + most_entries(product));
    finder->edges = finder->padding + finder->run_bytes;
    memset(finder->padding, fill, finder->run_bytes);
}

/* ---- Finding ---- */

/* The run that starts at `at` in a line, and is not wholly inside it. */
static const char *padded_run(const leat_run_finder *finder, const char *line, int64_t at,
                              size_t entry) {
    int64_t line_pixels = width_of(&finder->window)->input, past = at + (int64_t)finder->run_pixels;
    int64_t begin = at > 0 ? at : 0, end = past < line_pixels ? past : line_pixels;
    if (begin >= end)
        return finder->padding;

    char *copy =
        memcpy(finder->edges + entry * finder->run_bytes, finder->padding, finder->run_bytes);
    memcpy(copy + (size_t)(begin - at) * finder->pixel_bytes,
           line + (size_t)begin * finder->pixel_bytes, (size_t)(end - begin) * finder->pixel_bytes);
    return copy;
}

/* Fills every `step`th entry, from `entry` on, with one tap of some pixels of an output line. */
static void find_tap(const leat_run_finder *finder, size_t output_line, leat_span positions,
                     size_t tap, size_t entry, size_t step) {
    const leat_window *window = &finder->window;
    const leat_window_axis *width = width_of(window);
    const size_t end = entry + leat_span_length(positions) * step;
    const void **runs = finder->runs;

    int64_t input_line =
        leat_window_source(window, window->axis_count - 1, output_line, tap / finder->line_runs);
    if (input_line < 0) {
        for (; entry < end; entry += step)
            runs[entry] = finder->padding;
        return;
    }

    const int64_t pixel_bytes = (int64_t)finder->pixel_bytes, stride = width->stride;
    const int64_t last_inside =
        width->input - (int64_t)leat_divide_up(finder->run_bytes, finder->pixel_bytes);
    const char *line = finder->x + input_line * width->input * pixel_bytes;
    int64_t at = leat_window_reach(width, positions.begin, tap % finder->line_runs);
    for (; entry < end && at < 0; entry += step, at += stride)
        runs[entry] = padded_run(finder, line, at, entry);
    for (; entry < end && at <= last_inside; entry += step, at += stride)
        runs[entry] = line + at * pixel_bytes;
    for (; entry < end; entry += step, at += stride)
        runs[entry] = padded_run(finder, line, at, entry);
}

const void *const *leat_find_runs(const void *context, leat_span rows, leat_span taps) {
    const leat_run_finder *finder = context;
    size_t line_pixels = (size_t)width_of(&finder->window)->output;
    size_t tap_count = leat_span_length(taps);

    for (size_t row = rows.begin; row < rows.end;) {
        size_t position = row % line_pixels;
        size_t count = leat_min_size(line_pixels - position, rows.end - row);
        size_t entry = (row - rows.begin) * tap_count;
        for (size_t tap = taps.begin; tap < taps.end; tap++)
            find_tap(finder, row / line_pixels, (leat_span){position, position + count}, tap,
                     entry++, tap_count);
        row += count;
    }
    return finder->runs;
}
