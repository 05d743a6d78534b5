/* A channels-first convolution of any type and rank, summed in double precision. A tile is some
 * filters of one group by some pixels of one image. */
#include "kernels/ops/conv.h"

enum {
    TILE_FILTERS = 32,
    TILE_PIXELS = 64,
};

typedef struct convolution {
    const leat_array *x, *weights, *bias, *y;
    leat_window window;
    leat_product_size size;
    size_t filter_tiles; /* in a group */
    size_t pixel_tiles;  /* in an image */
} convolution;

typedef struct tile {
    size_t first_input_plane, first_output_plane; /* counted over the batch */
    size_t first_filter, filters;
    size_t first_pixel, pixels;
    double sums[TILE_FILTERS][TILE_PIXELS];
} tile;

static convolution convolution_of(const leat_call *call) {
    convolution conv = {
        .x = call->inputs[LEAT_PRODUCT_X],
        .weights = call->inputs[LEAT_PRODUCT_WEIGHTS],
        .bias = leat_input(call, LEAT_PRODUCT_BIAS),
        .y = call->outputs[0],
        .window = leat_conv_window(call),
        .size = leat_conv_size(call),
    };
    conv.filter_tiles = leat_divide_up(conv.size.columns, TILE_FILTERS);
    conv.pixel_tiles = leat_divide_up(conv.window.output_pixels, TILE_PIXELS);
    return conv;
}

static void start_tile(const convolution *conv, size_t index, tile *part) {
    part->first_pixel = index % conv->pixel_tiles * TILE_PIXELS;
    part->pixels = leat_min_size(TILE_PIXELS, conv->window.output_pixels - part->first_pixel);
    index /= conv->pixel_tiles;

    size_t column = index % conv->filter_tiles * TILE_FILTERS;
    size_t group = index / conv->filter_tiles; /* counted over the batch */
    part->filters = leat_min_size(TILE_FILTERS, conv->size.columns - column);
    part->first_filter = group % conv->size.groups * conv->size.columns + column;
    part->first_input_plane = group * conv->size.depth;
    part->first_output_plane = group * conv->size.columns + column;

    const leat_array *bias = conv->bias;
    for (size_t filter = 0; filter < part->filters; filter++) {
        double start =
            bias ? leat_load_double(bias->dtype, bias->data, part->first_filter + filter) : 0;
        for (size_t pixel = 0; pixel < part->pixels; pixel++)
            part->sums[filter][pixel] = start;
    }
}

/* Adds one tap of one input channel, given the input pixel under that tap for each pixel. */
static void add_channel(const convolution *conv, size_t channel, size_t tap, const int64_t *sources,
                        tile *part) {
    leat_dtype dtype = conv->x->dtype;
    size_t plane = (part->first_input_plane + channel) * conv->window.input_pixels;

    double values[TILE_PIXELS] = {0};
    for (size_t pixel = 0; pixel < part->pixels; pixel++)
        if (sources[pixel] >= 0)
            values[pixel] = leat_load_double(dtype, conv->x->data, plane + sources[pixel]);

    for (size_t filter = 0; filter < part->filters; filter++) {
        size_t kernel = (part->first_filter + filter) * conv->size.depth + channel;
        double weight =
            leat_load_double(dtype, conv->weights->data, kernel * conv->size.taps + tap);
        for (size_t pixel = 0; pixel < part->pixels; pixel++)
            part->sums[filter][pixel] += weight * values[pixel];
    }
}

static void add_tap(const convolution *conv, size_t tap, tile *part) {
    const leat_window *window = &conv->window;
    int64_t sources[TILE_PIXELS] = {0};
    for (size_t pixel = 0; pixel < part->pixels; pixel++)
        sources[pixel] =
            leat_window_source(window, window->axis_count, part->first_pixel + pixel, tap);

    for (size_t channel = 0; channel < conv->size.depth; channel++)
        add_channel(conv, channel, tap, sources, part);
}

static void store_tile(const convolution *conv, const tile *part) {
    const leat_array *y = conv->y;
    for (size_t filter = 0; filter < part->filters; filter++) {
        size_t plane = (part->first_output_plane + filter) * conv->window.output_pixels;
        void *to = leat_element_at(y, plane + part->first_pixel);
        leat_convert(y->dtype, to, LEAT_FLOAT64, part->sums[filter], part->pixels);
    }
}

static size_t scratch_bytes(const leat_call *call) {
    (void)call;
    return sizeof(tile);
}

static size_t tiles(const leat_call *call) {
    convolution conv = convolution_of(call);
    return (size_t)conv.y->dims[0] * conv.size.groups * conv.filter_tiles * conv.pixel_tiles;
}

static void run(const leat_call *call, const leat_work *work) {
    convolution conv = convolution_of(call);
    tile *part = work->scratch;

    for (size_t index = work->begin; index < work->end; index++) {
        start_tile(&conv, index, part);
        for (size_t tap = 0; tap < conv.size.taps; tap++)
            add_tap(&conv, tap, part);
        store_tile(&conv, part);
    }
}

const leat_conv_method leat_conv_plain = {
    .scratch_bytes = scratch_bytes,
    .tiles = tiles,
    .run = run,
};
