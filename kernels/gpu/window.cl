/* A window over two spatial axes, each described by five ints. */
typedef struct {
    int size, kernel_size, stride, dilation, pad;
} window_axis;

#define WINDOW_AXIS(n)                                                                             \
    { leat.ints[5 * n], leat.ints[5 * n + 1], leat.ints[5 * n + 2], leat.ints[5 * n + 3], leat.ints[5 * n + 4] }

/* The input's pixel under a tap of the window of an output's pixel, or -1 in the padding. */
LEAT_FUNCTION int source_of(window_axis down, window_axis across, int width, int pixel, int tap) {
    int y = pixel / width * down.stride - down.pad + tap / across.kernel_size * down.dilation;
    int x = pixel % width * across.stride - across.pad + tap % across.kernel_size * across.dilation;
    return y >= 0 && y < down.size && x >= 0 && x < across.size ? y * across.size + x : -1;
}
