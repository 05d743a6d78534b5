/* A channels-last convolution as a product with a row for each output pixel. The row is a list of
 * pointers to the input pixels under its window, so that nothing is unfolded.
 *
 * Where channels are few, all the taps of a window's line are one run, since they lie side by side.
 * Such a run is copied if it crosses the edge of the image. */
#include "kernels/ops/conv.h"

#include "kernels/tuning.h"

#include <string.h>

typedef struct row_finder {
    leat_window window;
    const float *x;
    size_t channels;
    int64_t run_pixels;
    size_t line_runs; /* in a line of the window */

    /* In scratch. */
    const float **runs;
    float *zeros; /* one run, for the padding */
    float *edges; /* a run for each entry of `runs`, if they are longer than a pixel */
} row_finder;

static const leat_window_axis *width_of(const leat_window *window) {
    return &window->axes[window->axis_count - 1];
}

static size_t run_floats(const row_finder *finder) {
    return finder->run_pixels * finder->channels;
}

/* The run that starts at `at` in a line, and is not wholly inside it. */
static const float *padded_run(const row_finder *finder, const float *line, int64_t at,
                               size_t entry) {
    int64_t line_pixels = width_of(&finder->window)->input;
    int64_t begin = at > 0 ? at : 0;
    int64_t end = at + finder->run_pixels < line_pixels ? at + finder->run_pixels : line_pixels;
    if (begin >= end)
        return finder->zeros;

    float *copy = finder->edges + entry * run_floats(finder);
    memset(copy, 0, run_floats(finder) * sizeof *copy);
    memcpy(copy + (begin - at) * finder->channels, line + begin * finder->channels,
           (end - begin) * finder->channels * sizeof *copy);
    return copy;
}

/* Fills every `step`th entry, from `entry` on, with one tap of some pixels of an output line. */
static void find_tap(const row_finder *finder, size_t output_line, leat_span positions, size_t tap,
                     size_t entry, size_t step) {
    const leat_window *window = &finder->window;
    const leat_window_axis *width = width_of(window);
    size_t end = entry + (positions.end - positions.begin) * step;

    int64_t input_line =
        leat_window_source(window, window->axis_count - 1, output_line, tap / finder->line_runs);
    if (input_line < 0) {
        for (; entry < end; entry += step)
            finder->runs[entry] = finder->zeros;
        return;
    }

    const float *line = finder->x + input_line * width->input * finder->channels;
    int64_t last_inside = width->input - finder->run_pixels;
    int64_t at = leat_window_reach(width, positions.begin, tap % finder->line_runs);
    for (; entry < end; entry += step, at += width->stride) {
        bool inside = at >= 0 && at <= last_inside;
        finder->runs[entry] =
            inside ? line + at * finder->channels : padded_run(finder, line, at, entry);
    }
}

static const float *const *find_runs(const void *context, leat_span rows, leat_span taps) {
    const row_finder *finder = context;
    size_t line_pixels = width_of(&finder->window)->output;
    size_t tap_count = taps.end - taps.begin;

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

static leat_product_size size_of(const leat_call *call) {
    return leat_fused_size(call, leat_conv_size(call));
}

static row_finder finder_of(const leat_call *call) {
    leat_product_size size = size_of(call);
    row_finder finder = {
        .window = leat_conv_window(call),
        .x = leat_fused_input(call, LEAT_PRODUCT_X),
        .channels = size.groups * size.depth,
    };

    const leat_window_axis *width = width_of(&finder.window);
    bool merges = size.groups == 1 && size.taps > 1 && width->dilation == 1 &&
                  finder.channels < LEAT_MERGED_TAPS_CHANNELS;
    finder.run_pixels = merges ? width->kernel : 1;
    finder.line_runs = merges ? 1 : width->kernel;
    return finder;
}

/* Whether the input, as it stands, is the matrix of rows. */
static bool is_matrix(const row_finder *finder) {
    bool pointwise = true;
    for (int index = 0; index < finder->window.axis_count; index++) {
        const leat_window_axis *axis = &finder->window.axes[index];
        pointwise &= axis->kernel == 1 && axis->stride == 1 && axis->input == axis->output;
    }
    return pointwise || finder->channels == 0;
}

/* Merging taps leaves the packed weights, and the order of each sum, as they were. */
static leat_product product_of(const leat_call *call, const row_finder *finder) {
    leat_product_size size = size_of(call);
    size.taps /= finder->run_pixels;
    size.depth *= finder->run_pixels;

    leat_product product = leat_fused_product(call, size);
    product.find_runs = is_matrix(finder) ? NULL : find_runs;
    product.context = finder;
    return product;
}

static size_t most_entries(const leat_product *product) {
    return leat_saturating_mul(leat_product_block_rows(product->cpu), product->size.taps);
}

static size_t scratch_bytes(const leat_call *call) {
    row_finder finder = finder_of(call);
    leat_product product = product_of(call, &finder);

    size_t run_bytes = run_floats(&finder) * sizeof(float);
    size_t entry_bytes = sizeof(float *) + (finder.run_pixels > 1 ? run_bytes : 0);
    return leat_saturating_add(leat_saturating_mul(most_entries(&product), entry_bytes), run_bytes);
}

static size_t packed_bytes(const leat_call *call) {
    return leat_product_packed_bytes(call->cpu, size_of(call));
}

static void pack(const leat_call *call, float *packed) {
    leat_product_size size = leat_conv_size(call);
    leat_weights weights = leat_fused_weights(call, size.taps, size.depth * size.taps);
    leat_product_pack(call->cpu, size_of(call), &weights, packed);
}

static size_t tiles(const leat_call *call) {
    row_finder finder = finder_of(call);
    leat_product product = product_of(call, &finder);
    return leat_product_tiles(&product);
}

static void run(const leat_call *call, const leat_work *work) {
    row_finder finder = finder_of(call);
    leat_product product = product_of(call, &finder);

    if (product.find_runs) {
        finder.runs = work->scratch;
        finder.zeros = (float *)(finder.runs + most_entries(&product));
        finder.edges = finder.zeros + run_floats(&finder);
        memset(finder.zeros, 0, run_floats(&finder) * sizeof(float));
    }
    leat_product_run(&product, (leat_span){work->begin, work->end}, NULL);
}

const leat_conv_method leat_conv_indirect = {
    .scratch_bytes = scratch_bytes,
    .packed_bytes = packed_bytes,
    .pack = pack,
    .tiles = tiles,
    .run = run,
};
