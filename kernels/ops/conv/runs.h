/* The rows of a channels-last convolution, taken as a product. Each is a list of pointers to the
 * input pixels under its window, so that nothing is unfolded.
 *
 * Where channels are few, all the taps of a window's line are one run, since they lie side by side.
 * A run is copied if it crosses the edge of the image, or if its last word does. */
#ifndef LEAT_KERNELS_OPS_CONV_RUNS_H
#define LEAT_KERNELS_OPS_CONV_RUNS_H

#include "kernels/ops/conv/conv.h"

typedef struct leat_run_finder {
    leat_window window;
    const char *x;
    size_t pixel_bytes, run_bytes; /* the second are whole words */
    size_t run_pixels;
    size_t line_runs; /* in a line of the window */

    /* In scratch. */
    const void **runs;
    char *padding; /* one run */
    char *edges;   /* a run for each entry of `runs`, if they are longer than a pixel */
} leat_run_finder;

/* The taps in each run, for pixels of that size. It needs only the params and the weights' shape.
 */
size_t leat_run_pixels(const leat_call *call, size_t pixel_bytes);

leat_run_finder leat_run_finder_of(const leat_call *call, size_t pixel_bytes, size_t run_pixels);

/* Whether the input, as it stands, is the matrix of rows. */
bool leat_is_pointwise(const leat_window *window);

/* The finder is the context of the product, whose taps are the runs. Every byte of the padding is
 * `fill`. */
size_t leat_run_scratch_bytes(const leat_product *product);
void leat_run_finder_start(leat_run_finder *finder, const leat_product *product, uint8_t fill,
                           void *scratch);
leat_find_runs_fn leat_find_runs;

#endif
