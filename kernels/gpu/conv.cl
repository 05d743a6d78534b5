/* Conv as a product for each image and group, of its filters by its pixels' windows, which are
 * gathered as they are read. The int after the window's is the number of groups. */

LEAT_FUNCTION float read_window(const LEAT_GLOBAL float *planes, window_axis down, window_axis across,
                                int width, int step, int pixel) {
    int taps = down.kernel_size * across.kernel_size;
    int source = source_of(down, across, width, pixel, step % taps);
    return source < 0 ? 0 : planes[step / taps * down.size * across.size + source];
}

#define DECLARE_PRODUCT(which)                                                                     \
    const window_axis down = WINDOW_AXIS(0), across = WINDOW_AXIS(1);                              \
    const int first_filter = (which) % leat.ints[10] * rows, first = (which) * rows * columns;     \
    const LEAT_GLOBAL float *planes =                                                              \
        LEAT_INPUT(0) + (which) * LEAT_DIM(leat.inputs[1], 1) * down.size * across.size

#define LEFT(row, step) LEAT_INPUT(1)[(first_filter + row) * depth + step]
#define RIGHT(step, column) read_window(planes, down, across, LEAT_DIM(leat.outputs[0], -1), step, column)
#define STORE(row, column, sum)                                                                    \
    LEAT_OUTPUT(0)[first + row * columns + column] =                                               \
        sum + (leat.inputs[2].count > 0 ? LEAT_INPUT(2)[first_filter + row] : 0)
