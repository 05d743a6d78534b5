/* Depthwise convolutions with a square window, a band of rows at a time; and the same after a
 * pointwise convolution that expands the channels. The expansion is computed for a band and one
 * panel of channels, and is used while it is in the cache. */
#include "kernels/ops/conv/conv.h"
#include "kernels/tuning.h"

/* Bands are numbered on from one image to the next. */
typedef struct banding {
    leat_window window;
    size_t rows, count; /* of a band; of an image's bands */
} banding;

static banding banding_of(const leat_call *call, size_t most_rows) {
    banding bands = {.window = leat_conv_window(call)};
    size_t height = (size_t)bands.window.axes[0].output;
    bands.rows = leat_divide_up(height, leat_divide_up(height, leat_max_size(most_rows, 1)));
    bands.count = leat_divide_up(height, bands.rows);
    return bands;
}

static size_t band_count(const leat_call *call, const banding *bands) {
    return (size_t)call->outputs[0]->dims[0] * bands->count;
}

/* With all channels, and the whole image of x as its input. An expansion's may be of words. */
static leat_sliding_rows rows_of(const leat_call *call, const banding *bands, size_t band) {
    const leat_conv_params *params = call->params;
    const leat_window_axis *down = &bands->window.axes[0], *across = &bands->window.axes[1];
    const leat_array *x = call->inputs[LEAT_PRODUCT_X], *y = call->outputs[0];
    size_t image = band / bands->count, row = band % bands->count * bands->rows;
    size_t channels = (size_t)params->groups, x_channels = (size_t)x->dims[3];

    return (leat_sliding_rows){
        .side = (size_t)down->kernel,
        .stride = (size_t)down->stride,
        .channels = channels,
        .input = leat_element_at(x, image * bands->window.input_pixels * x_channels),
        .input_width = (size_t)across->input,
        .input_height = (size_t)down->input,
        .input_step = x_channels,
        .top = leat_window_reach(down, row, 0),
        .left_pad = (size_t)across->pad_before,
        .output = leat_element_at(
            y, (image * bands->window.output_pixels + row * (size_t)across->output) * channels),
        .output_width = (size_t)across->output,
        .output_height = leat_min_size(bands->rows, (size_t)down->output - row),
        .output_step = channels,
        .weights = (const float *)call->packed + channels,
        .weight_step = channels,
        .bias = call->packed,
        .activation = params->epilogue.activation,
    };
}

/* ---- Alone ---- */

static banding plain_bands(const leat_call *call) {
    size_t row_reads = leat_array_span(call->outputs[0], 2, 4) * leat_conv_size(call).taps;
    bool is_bytes = call->outputs[0]->dtype == LEAT_UINT8;
    return banding_of(call,
                      (is_bytes ? LEAT_TILE_WINDOW_BYTES : LEAT_TILE_WINDOW_READS) / row_reads);
}

static size_t no_scratch(const leat_call *call) {
    (void)call;
    return 0;
}

static size_t filter_bytes(const leat_call *call) {
    return leat_conv_depthwise.packed_bytes(call);
}

static void pack_filters(const leat_call *call, float *packed) {
    leat_conv_depthwise.pack(call, packed);
}

size_t leat_sliding_tiles(const leat_call *call) {
    banding bands = plain_bands(call);
    return band_count(call, &bands);
}

leat_sliding_rows leat_sliding_tile(const leat_call *call, size_t tile) {
    banding bands = plain_bands(call);
    return rows_of(call, &bands, tile);
}

static void run(const leat_call *call, const leat_work *work) {
    for (size_t tile = work->begin; tile < work->end; tile++) {
        leat_sliding_rows rows = leat_sliding_tile(call, tile);
        call->cpu->slide(&rows);
    }
}

const leat_conv_method leat_conv_sliding = {no_scratch, filter_bytes, pack_filters,
                                            leat_sliding_tiles, run};

/* ---- After an expansion, whose weights are packed after the filters ---- */

static leat_product_size expansion_size(const leat_call *call) {
    const int64_t *dims = call->inputs[LEAT_EXPANSION_WEIGHTS]->dims;
    return leat_fused_size(call,
                           (leat_product_size){1, (size_t)dims[0], 1, .depth = (size_t)dims[1]});
}

static const leat_product_kernels *expansion_kernels(const leat_call *call) {
    return leat_kernels_for(call->cpu, expansion_size(call));
}

static size_t expansion_offset(const leat_call *call) {
    return leat_round_up(filter_bytes(call), LEAT_CACHE_LINE) / sizeof(float);
}

static size_t expanded_bytes(const leat_call *call) {
    return leat_saturating_add(expansion_offset(call) * sizeof(float),
                               leat_product_packed_bytes(call->cpu, expansion_size(call)));
}

static void pack_expanded(const leat_call *call, float *packed) {
    leat_product_size size = expansion_size(call);
    size_t channels = (size_t)call->inputs[LEAT_EXPANSION_WEIGHTS]->dims[1];
    leat_weights weights = {{leat_fused_input(call, LEAT_EXPANSION_WEIGHTS), 1, channels},
                            leat_fused_input(call, LEAT_EXPANSION_SCALE),
                            leat_fused_input(call, LEAT_EXPANSION_BIAS)};
    pack_filters(call, packed);
    leat_product_pack(call->cpu, size, &weights, packed + expansion_offset(call));
}

/* Lines that two bands share are expanded twice, so a band is never lower than a few windows. */
static banding expanded_bands(const leat_call *call) {
    const leat_array *x = call->inputs[LEAT_PRODUCT_X];
    leat_window_axis down = leat_conv_window(call).axes[0];
    size_t line_bytes = (size_t)x->dims[2] *
                        ((size_t)x->dims[3] + expansion_kernels(call)->panel_columns) *
                        sizeof(float);
    size_t lines =
        call->cpu->l2_bytes / 100 * LEAT_EXPANSION_L2_PERCENT / leat_max_size(line_bytes, 1);
    size_t least_lines = LEAT_LINES_PER_SHARED_LINE * (size_t)(down.kernel - down.stride);
    return banding_of(call, leat_max_size(lines, least_lines) / (size_t)down.stride);
}

static size_t panel_count(const leat_call *call) {
    return leat_divide_up(expansion_size(call).columns, expansion_kernels(call)->panel_columns);
}

static size_t expanded_scratch(const leat_call *call) {
    banding bands = expanded_bands(call);
    const leat_window_axis *down = &bands.window.axes[0];
    size_t lines = (bands.rows - 1) * (size_t)down->stride + (size_t)down->kernel;
    return expansion_kernels(call)->scratch_bytes + lines * (size_t)bands.window.axes[1].input *
                                                        expansion_kernels(call)->panel_columns *
                                                        sizeof(float);
}

static size_t expanded_tiles(const leat_call *call) {
    banding bands = expanded_bands(call);
    return band_count(call, &bands) * panel_count(call);
}

/* Makes the lines of x that the band covers its whole input. */
static void crop_input(leat_sliding_rows *rows) {
    ptrdiff_t height = (ptrdiff_t)rows->input_height;
    ptrdiff_t first = rows->top < 0 ? 0 : rows->top < height ? rows->top : height;
    ptrdiff_t end = rows->top + (ptrdiff_t)((rows->output_height - 1) * rows->stride + rows->side);
    rows->input = (const float *)rows->input + (size_t)first * rows->input_width * rows->input_step;
    rows->input_height = end < first ? 0 : (size_t)((end < height ? end : height) - first);
    rows->top -= first;
}

static void run_panel(const leat_call *call, leat_sliding_rows rows, size_t panel, float *scratch) {
    const leat_conv_params *params = call->params;
    float *expanded = leat_scratch_after(expansion_kernels(call), scratch);
    const float *biases = (const float *)call->packed + expansion_offset(call);
    size_t width = expansion_kernels(call)->panel_columns, channel = panel * width,
           depth = rows.input_step;
    const float *b = biases + panel_count(call) * width + channel * depth;

    rows.channels = leat_min_size(width, rows.channels - channel);
    expansion_kernels(call)->multiply(&(leat_gemm_block){
        rows.input_height * rows.input_width, rows.channels, 1, depth, .a = rows.input,
        .a_stride = depth, .b = b, .next_b = b + width * depth, .c = expanded, .c_stride = width,
        .bias = biases + channel, .activation = params->expansion, .scratch = scratch});
    rows.input = expanded;
    rows.input_step = width;
    rows.output = (float *)rows.output + channel;
    rows.weights = (const float *)rows.weights + channel;
    rows.bias += channel;
    call->cpu->slide(&rows);
}

static void run_expanded(const leat_call *call, const leat_work *work) {
    banding bands = expanded_bands(call);
    size_t panels = panel_count(call);
    leat_enter_products(expansion_kernels(call));
    for (size_t tile = work->begin; tile < work->end; tile++) {
        leat_sliding_rows rows = rows_of(call, &bands, tile / panels);
        crop_input(&rows);
        run_panel(call, rows, tile % panels, work->scratch);
    }
    leat_leave_products(expansion_kernels(call));
}

const leat_conv_method leat_conv_expanded = {expanded_scratch, expanded_bytes, pack_expanded,
                                             expanded_tiles, run_expanded};
