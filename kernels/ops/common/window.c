#include "kernels/ops/common/window.h"

#include "kernels/ops/common/fused.h"

#include <inttypes.h>

/* The most that a kernel size, stride, dilation or pad may be, so that their products fit. */
enum {
    MAX_STEP = INT32_MAX
};

static leat_status read_list(leat_config *config, const char *name, int least, leat_ints *list) {
    *list = leat_config_ints(config, name);
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i] < least || list->items[i] > MAX_STEP)
            return LEAT_FAIL(config->error, LEAT_MALFORMED,
                             "attribute \"%s\" holds %" PRId64 "; expected %d to %d", name,
                             list->items[i], least, MAX_STEP);
    return LEAT_OK;
}

leat_status leat_window_configure(leat_config *config, leat_window_params *params) {
    static const char *const modes[] = {
        [LEAT_PAD_EXPLICIT] = "NOTSET",
        [LEAT_PAD_VALID] = "VALID",
        [LEAT_PAD_SAME_UPPER] = "SAME_UPPER",
        [LEAT_PAD_SAME_LOWER] = "SAME_LOWER",
        NULL,
    };
    params->auto_pad = (leat_auto_pad)leat_config_word(config, "auto_pad", modes);

    LEAT_TRY(read_list(config, "kernel_shape", 1, &params->kernel));
    LEAT_TRY(read_list(config, "strides", 1, &params->strides));
    LEAT_TRY(read_list(config, "dilations", 1, &params->dilations));
    LEAT_TRY(read_list(config, "pads", 0, &params->pads));
    if (params->transposed) {
        LEAT_TRY(read_list(config, "output_padding", 0, &params->output_padding));
        LEAT_TRY(read_list(config, "output_shape", 1, &params->output_shape));
    }

    for (size_t i = 0; i < params->pads.count; i++)
        if (params->pads.items[i] != 0 && params->auto_pad != LEAT_PAD_EXPLICIT)
            return LEAT_FAIL(config->error, LEAT_MALFORMED,
                             "it has both \"pads\" and \"auto_pad\" %s; expected one of them",
                             modes[params->auto_pad]);
    return LEAT_OK;
}

static leat_status expect_length(leat_inference *node, const char *name, leat_ints list,
                                 int length) {
    if (list.count == 0 || list.count == (size_t)length)
        return LEAT_OK;
    return LEAT_REFUSE(node,
                       "attribute \"%s\" has %zu values; expected %d for an input of shape %s",
                       name, list.count, length, leat_shape_phrase(node->inputs[0]).chars);
}

leat_status leat_expect_images(leat_inference *node, const leat_window_params *params) {
    int most_axes = params->channels_last ? LEAT_MAX_TUNED_SPATIAL_AXES : LEAT_MAX_SPATIAL_AXES;
    LEAT_TRY(leat_expect_rank(node, 0, 3, 2 + most_axes));

    int axis_count = node->inputs[0]->rank - 2;
    LEAT_TRY(expect_length(node, "kernel_shape", params->kernel, axis_count));
    LEAT_TRY(expect_length(node, "strides", params->strides, axis_count));
    LEAT_TRY(expect_length(node, "dilations", params->dilations, axis_count));
    LEAT_TRY(expect_length(node, "output_padding", params->output_padding, axis_count));
    if (params->output_shape.count != (size_t)axis_count + 2) /* some name batch and channels too */
        LEAT_TRY(expect_length(node, "output_shape", params->output_shape, axis_count));
    return expect_length(node, "pads", params->pads, 2 * axis_count);
}

static int first_spatial_axis(const leat_window_params *params) {
    return params->channels_last ? 1 : 2;
}

static bool pads_to_same(const leat_window_params *params) {
    return params->auto_pad == LEAT_PAD_SAME_UPPER || params->auto_pad == LEAT_PAD_SAME_LOWER;
}

static int64_t item_or(leat_ints list, size_t index, int64_t fallback) {
    return list.count ? list.items[index] : fallback;
}

/* As much of an axis as the attributes say. */
static leat_window_axis stated_axis(const leat_window_params *params, int index) {
    return (leat_window_axis){
        .kernel = item_or(params->kernel, index, 1),
        .stride = item_or(params->strides, index, 1),
        .dilation = item_or(params->dilations, index, 1),
        .pad_before = item_or(params->pads, index, 0),
        .pad_after = item_or(params->pads, params->pads.count / 2 + index, 0),
    };
}

static leat_dim count_positions(const leat_window_params *params, const leat_window_axis *axis,
                                leat_dim input, leat_dim kernel) {
    leat_dim stride = leat_dim_of(axis->stride);
    if (pads_to_same(params))
        return leat_dim_div_up(input, stride);

    /* A window starts before `start_limit`, counted from the start of the padding. */
    leat_dim last_tap =
        leat_dim_mul(leat_dim_sub(kernel, leat_dim_of(1)), leat_dim_of(axis->dilation));
    leat_dim slack = leat_dim_sub(leat_dim_of(axis->pad_after), last_tap);
    if (params
            ->ceil_mode) /* The last may overhang by less than a stride, but starts in the image. */
        slack = leat_dim_min(leat_dim_add(slack, leat_dim_of(axis->stride - 1)), leat_dim_of(0));

    leat_dim start_limit = leat_dim_add(leat_dim_add(input, leat_dim_of(axis->pad_before)), slack);
    return leat_dim_div_up(start_limit, stride);
}

/* The size that a transposed window covers, before its padding is cut off. */
static leat_dim spread_size(const leat_window_params *params, int index, leat_dim input,
                            leat_dim kernel) {
    leat_window_axis axis = stated_axis(params, index);
    leat_dim one = leat_dim_of(1);
    leat_dim last_start = leat_dim_mul(leat_dim_sub(input, one), leat_dim_of(axis.stride));
    leat_dim last_tap = leat_dim_mul(leat_dim_sub(kernel, one), leat_dim_of(axis.dilation));
    return leat_dim_add(leat_dim_add(last_start, last_tap),
                        leat_dim_of(1 + item_or(params->output_padding, index, 0)));
}

static leat_status transposed_shape(leat_inference *node, const leat_window_params *params,
                                    int index, leat_dim input, leat_dim kernel, leat_dim *output) {
    leat_window_axis axis = stated_axis(params, index);
    leat_dim spread = spread_size(params, index, input, kernel);
    if (leat_dim_is_number(input) && leat_dim_is_number(kernel) && !leat_dim_is_number(spread))
        return LEAT_REFUSE(node, "a dimension of the result does not fit 64 bits");

    leat_ints stated = params->output_shape;
    if (stated.count)
        *output = leat_dim_of(stated.items[stated.count + 2 - node->inputs[0]->rank + index]);
    else if (pads_to_same(params))
        *output = leat_dim_mul(input, leat_dim_of(axis.stride));
    else
        *output = leat_dim_sub(spread, leat_dim_of(axis.pad_before + axis.pad_after));

    if (leat_dim_is_number(*output) && output->number < 0)
        return LEAT_REFUSE(node,
                           "spatial axis %d spreads to a size of %s; expected room for \"pads\"",
                           index, leat_dim_phrase(spread).chars);
    return LEAT_OK;
}

static leat_status axis_shape(leat_inference *node, const leat_window_params *params, int index,
                              const leat_dim *kernel, leat_dim *output) {
    leat_window_axis axis = stated_axis(params, index);
    leat_dim size = kernel ? kernel[index] : leat_dim_of(axis.kernel);
    if (params->kernel.count && leat_dim_differs(size, leat_dim_of(axis.kernel)))
        return LEAT_REFUSE(node,
                           "the weights have %s taps on spatial axis %d; expected %" PRId64
                           ", as in \"kernel_shape\"",
                           leat_dim_phrase(size).chars, index, axis.kernel);
    if (leat_dim_is_number(size) && (size.number < 1 || size.number > MAX_STEP))
        return LEAT_REFUSE(node,
                           "the window has %" PRId64 " taps on spatial axis %d; expected 1 to %d",
                           size.number, index, MAX_STEP);

    leat_dim input = node->inputs[0]->dims[first_spatial_axis(params) + index];
    if (params->transposed)
        return transposed_shape(node, params, index, input, size, output);

    *output = count_positions(params, &axis, input, size);
    if (leat_dim_is_number(*output) && output->number < 1 && !pads_to_same(params))
        return LEAT_REFUSE(node,
                           "spatial axis %d has size %s; expected room, with its padding, for %s "
                           "taps at a dilation of %" PRId64,
                           index, leat_dim_phrase(input).chars, leat_dim_phrase(size).chars,
                           axis.dilation);
    return LEAT_OK;
}

leat_status leat_window_shape(leat_inference *node, const leat_window_params *params,
                              const leat_dim *kernel) {
    leat_output_like(node, 0);

    leat_dim *sizes = &node->outputs[0].dims[first_spatial_axis(params)];
    for (int index = 0; index < node->inputs[0]->rank - 2; index++) {
        if (params->global)
            sizes[index] = leat_dim_of(1);
        else
            LEAT_TRY(axis_shape(node, params, index, kernel, &sizes[index]));
    }
    return LEAT_OK;
}

/* By how much the windows, all together, are longer than the image that they slide over. */
static int64_t overhang_of(const leat_window_params *params, int index,
                           const leat_window_axis *axis) {
    int64_t windows = params->transposed ? axis->input : axis->output;
    int64_t image = params->transposed ? axis->output : axis->input;
    return (windows - 1) * axis->stride - image + (axis->kernel - 1) * axis->dilation + 1 +
           item_or(params->output_padding, index, 0);
}

static void share_padding(leat_window_axis *axis, int64_t overhang, leat_auto_pad mode) {
    int64_t total = overhang > 0 ? overhang : 0;
    axis->pad_before = mode == LEAT_PAD_SAME_UPPER ? total / 2 : total - total / 2;
    axis->pad_after = total - axis->pad_before;
}

leat_window leat_window_of(const leat_call *call, const leat_window_params *params,
                           const int64_t *kernel) {
    const leat_array *x = call->inputs[0];
    const leat_array *y = call->outputs[0];
    int first = first_spatial_axis(params);

    leat_window window = {.axis_count = x->rank - 2, .transposed = params->transposed};
    window.input_pixels = leat_array_span(x, first, first + window.axis_count);
    window.output_pixels = leat_array_span(y, first, first + window.axis_count);
    if (params->global)
        kernel = &x->dims[first];

    for (int index = 0; index < window.axis_count; index++) {
        leat_window_axis *axis = &window.axes[index];
        *axis = stated_axis(params, index);
        axis->input = x->dims[first + index];
        axis->output = y->dims[first + index];
        if (kernel)
            axis->kernel = kernel[index];
        if (pads_to_same(params) || params->output_shape.count)
            share_padding(axis, overhang_of(params, index, axis), params->auto_pad);
    }
    return window;
}

/* The input position that a tap spreads to an output position; negative if there is none. */
static int64_t origin_of(const leat_window_axis *axis, size_t position, size_t tap) {
    int64_t start = (int64_t)position + axis->pad_before - (int64_t)tap * axis->dilation;
    return start % axis->stride == 0 ? start / axis->stride : -1;
}

int64_t leat_window_source(const leat_window *window, int axis_count, size_t pixel, size_t tap) {
    int64_t source = 0;
    int64_t step = 1;
    for (int index = axis_count - 1; index >= 0; index--) {
        const leat_window_axis *axis = &window->axes[index];
        size_t position = pixel % axis->output, place = tap % axis->kernel;
        int64_t at = window->transposed ? origin_of(axis, position, place)
                                        : leat_window_reach(axis, position, place);
        if (at < 0 || at >= axis->input)
            return -1;

        source += at * step;
        step *= axis->input;
        pixel /= axis->output;
        tap /= axis->kernel;
    }
    return (int64_t)pixel * step + source;
}
