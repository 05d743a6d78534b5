/* ConvTranspose, and OverlapAdd, which ends one that has moved to channels last.
 *
 * Each output pixel gathers what falls on it. Pixels of a line that are a stride apart get the same
 * taps, from input pixels that follow each other, which makes them a run of a depthwise window. */
#include "kernels/ops/conv/conv.h"

#include "kernels/registry.h"
#include "kernels/tuning.h"

static leat_status configure(leat_config *config) {
    leat_conv_params *params = config->params;
    params->window.transposed = true;
    return leat_conv_configure(config);
}

static leat_status shape(leat_inference *node) {
    const leat_conv_params *params = node->params;
    const leat_type *x = node->inputs[LEAT_PRODUCT_X];
    const leat_type *weights = node->inputs[LEAT_PRODUCT_WEIGHTS];
    LEAT_TRY(leat_expect_dtype(node, LEAT_PRODUCT_X, LEAT_FLOATS));
    LEAT_TRY(leat_expect_same_dtype(node, LEAT_PRODUCT_WEIGHTS, LEAT_PRODUCT_X));
    LEAT_TRY(leat_expect_same_dtype(node, LEAT_PRODUCT_BIAS, LEAT_PRODUCT_X));
    LEAT_TRY(leat_expect_images(node, &params->window));
    LEAT_TRY(leat_expect_rank(node, LEAT_PRODUCT_WEIGHTS, x->rank, x->rank));

    if (leat_dim_differs(x->dims[1], weights->dims[0]))
        return LEAT_REFUSE(node, "input 0 has %s channels; expected %s, for weights of shape %s",
                           leat_dim_phrase(x->dims[1]).chars,
                           leat_dim_phrase(weights->dims[0]).chars,
                           leat_shape_phrase(weights).chars);
    LEAT_TRY(leat_expect_groups(node, weights->dims[0], "channels", params->groups));

    LEAT_TRY(leat_window_shape(node, &params->window, &weights->dims[2]));
    node->outputs[0].dims[1] = leat_dim_mul(weights->dims[1], leat_dim_of(params->groups));
    return leat_expect_per_column(node, LEAT_PRODUCT_BIAS, node->outputs[0].dims[1]);
}

/* ---- OverlapAdd ---- */

/* The pass has made the weights to suit x, unless that is ConvTranspose's own. */
static leat_status overlap_shape(leat_inference *node) {
    const leat_conv_params *params = node->params;
    const leat_type *weights = node->inputs[LEAT_PRODUCT_WEIGHTS];
    LEAT_TRY(leat_expect_images(node, &params->window));
    LEAT_TRY(leat_expect_rank(node, LEAT_PRODUCT_X, weights->rank, weights->rank));
    LEAT_TRY(leat_window_shape(node, &params->window, &weights->dims[2]));

    leat_dim *channels = &node->outputs[0].dims[weights->rank - 1];
    if (!params->has_patches && leat_dim_differs(*channels, weights->dims[0]))
        return LEAT_REFUSE(node, "input 0 has %s channels; expected %s",
                           leat_dim_phrase(*channels).chars,
                           leat_dim_phrase(weights->dims[0]).chars);
    *channels = weights->dims[0];
    return leat_expect_fused_inputs(node);
}

/* Offsets and strides count floats. */
typedef struct overlap {
    const leat_call *call;
    leat_window window;
    const leat_window_axis *width;
    size_t taps, channels;
    size_t groups, tap_stride, pixel_stride; /* of x */
    size_t *input_offsets, *weight_offsets;  /* in scratch */
} overlap;

/* Lists the taps that fall on a pixel, and cuts the run where they change. */
static void find_taps(const overlap *o, size_t line, size_t position, leat_window_run *run) {
    const leat_window_axis *width = o->width;
    run->taps = 0;
    for (size_t line_tap = 0; line_tap < o->taps / width->kernel; line_tap++) {
        int64_t source = leat_window_source(&o->window, o->window.axis_count - 1, line, line_tap);
        for (int64_t tap = 0; source >= 0 && tap < width->kernel; tap++) {
            int64_t reach = (int64_t)position + width->pad_before - tap * width->dilation;
            int64_t at = reach / width->stride;
            if (reach % width->stride != 0 || at >= width->input)
                continue;
            run->pixels = leat_min_size(run->pixels, at < 0 ? -at : width->input - at);
            if (at < 0)
                continue;

            size_t index = line_tap * width->kernel + tap;
            o->input_offsets[run->taps] =
                (source * width->input + at) * o->pixel_stride + index * o->tap_stride;
            o->weight_offsets[run->taps++] = index * o->channels;
        }
    }
}

static void add_groups(const overlap *o, size_t pixel, leat_window_run *run) {
    const leat_call *call = o->call;
    const float *packed = call->packed, *residual = leat_fused_input(call, LEAT_PRODUCT_RESIDUAL);
    for (size_t channel = 0; channel < o->channels; channel += run->channels) {
        size_t offset = pixel * o->channels + channel;
        leat_depthwise_filter filter = {
            .weights = packed + o->channels + channel,
            .weight_offsets = o->weight_offsets,
            .bias = packed + channel,
            .residual = residual ? residual + offset : NULL,
            .activation = ((const leat_epilogue *)call->params)->activation,
        };
        run->input = run->taps ? leat_fused_input(call, LEAT_PRODUCT_X) + channel * o->taps : NULL;
        run->output = (float *)call->outputs[0]->data + offset;
        call->cpu->depthwise(run, &filter);
    }
}

static void add_line(const overlap *o, size_t line, leat_span positions) {
    size_t stride = (size_t)o->width->stride;
    leat_window_run run = {
        .channels = o->channels / o->groups,
        .input_offsets = o->input_offsets,
        .input_stride = o->pixel_stride,
        .output_stride = stride * o->channels,
    };

    size_t last_start = leat_min_size(positions.begin + stride, positions.end);
    for (size_t start = positions.begin; start < last_start; start++) {
        for (size_t position = start; position < positions.end; position += run.pixels * stride) {
            run.pixels = leat_divide_up(positions.end - position, stride);
            find_taps(o, line, position, &run);
            add_groups(o, line * o->width->output + position, &run);
        }
    }
}

static size_t channel_count(const leat_call *call) {
    return (size_t)call->inputs[LEAT_PRODUCT_WEIGHTS]->dims[0];
}

static size_t tile_pixels(const leat_call *call) {
    return leat_divide_up(LEAT_TILE_WINDOW_READS, channel_count(call));
}

static size_t tiles(const leat_call *call) {
    return leat_divide_up(call->outputs[0]->count / channel_count(call), tile_pixels(call));
}

static void run(const leat_call *call, const leat_work *work) {
    const leat_conv_params *params = call->params;
    leat_product_size size = leat_conv_size(call);
    overlap o = {call, leat_conv_window(call), .taps = size.taps, .channels = channel_count(call)};
    o.width = &o.window.axes[o.window.axis_count - 1];
    o.groups = params->has_patches ? size.groups : 1;
    o.tap_stride = params->has_patches ? size.columns : 0;
    o.pixel_stride = o.channels * (params->has_patches ? o.taps : 1);
    o.input_offsets = work->scratch;
    o.weight_offsets = o.input_offsets + o.taps;

    /* A tile at a time, so that its patches are still in the cache for the last of its runs. */
    size_t line_pixels = (size_t)o.width->output;
    leat_span left = leat_work_span(work, tile_pixels(call), call->outputs[0]->count / o.channels);
    for (size_t count; left.begin < left.end; left.begin += count) {
        size_t position = left.begin % line_pixels;
        count = leat_min_size(leat_min_size(line_pixels - position, left.end - left.begin),
                              tile_pixels(call));
        add_line(&o, left.begin / line_pixels, (leat_span){position, position + count});
    }
}

static size_t scratch_bytes(const leat_call *call) {
    return leat_saturating_mul(leat_conv_size(call).taps, 2 * sizeof(size_t));
}

static const leat_conv_method overlap_method = {scratch_bytes, leat_depthwise_packed_bytes,
                                                leat_depthwise_pack, tiles, run};

const leat_op leat_conv_transpose_ops[] = {
    {
        .name = "ConvTranspose",
        .max_inputs = 3,
        .configure = configure,
        .shape = shape,
        LEAT_CONVOLUTION(2),
    },
    {
        .name = "OverlapAdd",
        .max_inputs = LEAT_PRODUCT_INPUT_COUNT,
        .packed_inputs = LEAT_FUSED_PACKED_INPUTS,
        .variant = &overlap_method,
        .shape = overlap_shape,
        LEAT_PACKED_CONVOLUTION,
    },
    {0},
};
