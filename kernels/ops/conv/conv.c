/* Conv, DeformConv and ChannelsLastConv: their rules, and the choice of a way to compute them. */
#include "kernels/ops/conv/conv.h"

#include "kernels/registry.h"
#include "kernels/rules.h"

#include <inttypes.h>

static leat_status read_groups(leat_config *config, const char *name, int64_t *groups) {
    *groups = leat_config_int(config, name, 1);
    if (*groups < 1 || *groups > INT32_MAX)
        return LEAT_FAIL(config->error, LEAT_MALFORMED,
                         "attribute \"%s\" is %" PRId64 "; expected 1 to %d", name, *groups,
                         INT32_MAX);
    return LEAT_OK;
}

leat_status leat_conv_configure(leat_config *config) {
    leat_conv_params *params = config->params;
    LEAT_TRY(read_groups(config, "group", &params->groups));
    return leat_window_configure(config, &params->window);
}

static leat_status configure_deformed(leat_config *config) {
    leat_conv_params *params = config->params;
    LEAT_TRY(read_groups(config, "offset_group", &params->offset_groups));
    return leat_conv_configure(config);
}

static leat_status configure_channels_last(leat_config *config) {
    leat_conv_params *params = config->params;
    params->window.channels_last = true;
    return leat_conv_configure(config);
}

leat_status leat_expect_groups(leat_inference *node, leat_dim count, const char *what,
                               int64_t groups) {
    if (leat_dim_is_number(count) && count.number % groups != 0)
        return LEAT_REFUSE(
            node, "there are %" PRId64 " %s; expected a multiple of the %" PRId64 " groups",
            count.number, what, groups);
    return LEAT_OK;
}

static leat_status expect_channels(leat_inference *node, leat_dim channels) {
    const leat_conv_params *params = node->params;
    const leat_type *weights = node->inputs[LEAT_PRODUCT_WEIGHTS];
    LEAT_TRY(leat_expect_groups(node, weights->dims[0], "filters", params->groups));

    leat_dim per_group = weights->dims[1];
    leat_dim expected =
        leat_dim_mul(leat_stored_depth(node, per_group), leat_dim_of(params->groups));
    bool overflows = leat_dim_is_number(per_group) && !leat_dim_is_number(expected);
    if (overflows || leat_dim_differs(channels, expected))
        return LEAT_REFUSE(node, "input 0 has %s channels; expected %s, for weights of shape %s",
                           leat_dim_phrase(channels).chars, leat_dim_phrase(expected).chars,
                           leat_shape_phrase(weights).chars);
    return LEAT_OK;
}

leat_status leat_conv_shape(leat_inference *node) {
    const leat_conv_params *params = node->params;
    const leat_type *x = node->inputs[LEAT_PRODUCT_X];
    const leat_type *weights = node->inputs[LEAT_PRODUCT_WEIGHTS];
    LEAT_TRY(leat_expect_images(node, &params->window));
    LEAT_TRY(leat_expect_rank(node, LEAT_PRODUCT_WEIGHTS, x->rank, x->rank));

    int channel_axis = leat_channel_axis(&params->window, x->rank);
    LEAT_TRY(expect_channels(node, x->dims[channel_axis]));
    LEAT_TRY(leat_window_shape(node, &params->window, &weights->dims[2]));
    node->outputs[0].dims[channel_axis] = weights->dims[0];
    return LEAT_OK;
}

static leat_status shape(leat_inference *node) {
    LEAT_TRY(leat_expect_dtype(node, LEAT_PRODUCT_X, LEAT_FLOATS));
    LEAT_TRY(leat_expect_same_dtype(node, LEAT_PRODUCT_WEIGHTS, LEAT_PRODUCT_X));
    LEAT_TRY(leat_expect_same_dtype(node, LEAT_PRODUCT_BIAS, LEAT_PRODUCT_X));
    LEAT_TRY(leat_conv_shape(node));
    return leat_expect_per_column(node, LEAT_PRODUCT_BIAS, node->outputs[0].dims[1]);
}

static leat_status shape_deformed(leat_inference *node) {
    const leat_conv_params *params = node->params;
    const leat_type *x = node->inputs[LEAT_PRODUCT_X];
    LEAT_TRY(leat_expect_dtype(node, LEAT_PRODUCT_X, LEAT_FLOATS));
    for (size_t i = LEAT_PRODUCT_WEIGHTS; i < node->input_count; i++)
        LEAT_TRY(leat_expect_same_dtype(node, i, LEAT_PRODUCT_X));
    LEAT_TRY(leat_conv_shape(node));
    if (x->rank != 4)
        return LEAT_FAIL(node->error, LEAT_UNSUPPORTED,
                         "it has %d spatial axes; only 2 are supported", x->rank - 2);
    LEAT_TRY(leat_expect_groups(node, x->dims[1], "channels", params->offset_groups));

    leat_type planes = node->outputs[0];
    planes.dims[1] =
        leat_dim_mul(leat_dim_of(params->offset_groups),
                     leat_dim_product(&node->inputs[LEAT_PRODUCT_WEIGHTS]->dims[2], 2));
    LEAT_TRY(leat_expect_shape(node, LEAT_DEFORM_MASK, &planes));
    planes.dims[1] = leat_dim_add(planes.dims[1], planes.dims[1]);
    LEAT_TRY(leat_expect_shape(node, LEAT_DEFORM_OFFSETS, &planes));
    return leat_expect_per_column(node, LEAT_DEFORM_BIAS, node->outputs[0].dims[1]);
}

static leat_status shape_channels_last(leat_inference *node) {
    LEAT_TRY(leat_conv_shape(node));
    return leat_expect_fused_inputs(node);
}

/* The pass has checked the weights against each other. */
static leat_status shape_expanded(leat_inference *node) {
    const leat_conv_params *params = node->params;
    const leat_type *x = node->inputs[LEAT_PRODUCT_X],
                    *weights = node->inputs[LEAT_PRODUCT_WEIGHTS];
    LEAT_TRY(leat_expect_fused_x(node));
    LEAT_TRY(leat_expect_images(node, &params->window));

    leat_dim channels = x->dims[x->rank - 1],
             expected = node->inputs[LEAT_EXPANSION_WEIGHTS]->dims[1];
    if (leat_dim_differs(channels, leat_stored_depth(node, expected)))
        return LEAT_REFUSE(node, "input 0 has %s channels; expected %s",
                           leat_dim_phrase(channels).chars, leat_dim_phrase(expected).chars);
    LEAT_TRY(leat_window_shape(node, &params->window, &weights->dims[2]));
    node->outputs[0].dtype = LEAT_FLOAT32;
    node->outputs[0].dims[x->rank - 1] = weights->dims[0];
    return LEAT_OK;
}

static int deformed_records(const leat_inference *node, size_t input, int axis) {
    const leat_type *mask = leat_input_type(node, LEAT_DEFORM_MASK);
    leat_dim batch = node->outputs[0].dims[0];
    bool follow = leat_dim_equal(node->inputs[LEAT_DEFORM_OFFSETS]->dims[0], batch) &&
                  (!mask || leat_dim_equal(mask->dims[0], batch));
    bool is_shared = input == LEAT_PRODUCT_WEIGHTS || input == LEAT_DEFORM_BIAS;
    return axis == 0 && follow && !is_shared ? 0 : LEAT_MIXES;
}

int leat_conv_records(const leat_inference *node, size_t input, int axis) {
    if (((const leat_conv_params *)node->params)->offset_groups)
        return deformed_records(node, input, axis);
    return axis == 0 ? leat_fused_records(node, input, axis) : LEAT_MIXES;
}

leat_product_size leat_conv_size(const leat_call *call) {
    const leat_conv_params *params = call->params;
    const leat_array *weights = call->inputs[LEAT_PRODUCT_WEIGHTS];
    size_t divided = (size_t)(weights->dims[0] / params->groups), whole = (size_t)weights->dims[1];
    bool is_turned = params->window.transposed && !params->window.channels_last;

    /* Empty weights may claim any number of taps, none of which has anything to add. */
    return (leat_product_size){
        .groups = params->groups,
        .columns = is_turned ? whole : divided,
        .taps = weights->count ? leat_array_span(weights, 2, weights->rank) : 1,
        .depth = is_turned ? divided : whole,
    };
}

leat_walk leat_conv_walk(const leat_call *call) {
    const leat_conv_params *params = call->params;
    return leat_walk_of(call, &params->window, leat_conv_kernel(call));
}

leat_window leat_conv_window(const leat_call *call) {
    const leat_conv_params *params = call->params;
    return leat_window_of(call, &params->window, leat_conv_kernel(call));
}

/* Whether every item is that number. An empty list stands for ones. */
static bool are_all(leat_ints list, int64_t number) {
    for (size_t i = 0; i < list.count; i++)
        if (list.items[i] != number)
            return false;
    return list.count > 0 || number == 1;
}

static bool is_dense_square(const leat_conv_params *params, const int64_t *kernel, int axis_count,
                            int64_t side) {
    return axis_count == 2 && kernel[0] == side && kernel[1] == side &&
           are_all(params->window.dilations, 1);
}

bool leat_conv_suits_winograd(const leat_conv_params *params, const int64_t *kernel,
                              int axis_count) {
    return is_dense_square(params, kernel, axis_count, 3) && are_all(params->window.strides, 1);
}

bool leat_conv_slides(const leat_conv_params *params, const int64_t *kernel, int axis_count) {
    return (is_dense_square(params, kernel, axis_count, 3) ||
            is_dense_square(params, kernel, axis_count, 5)) &&
           (are_all(params->window.strides, 1) || are_all(params->window.strides, 2));
}

/* The params and the weights' shape alone decide it, so weights are never packed in two ways. */
static const leat_conv_method *method_of(const leat_call *call) {
    const leat_conv_params *params = call->params;
    if (!params->window.channels_last)
        return &leat_conv_plain;

    if (call->op->variant)
        return call->op->variant;
    if (params->patch_side > 0)
        return &leat_conv_winograd;

    leat_product_size size = leat_conv_size(call);
    if (size.columns != 1 || size.depth != 1)
        return &leat_conv_indirect;

    /* These two pack alike. */
    bool slides = leat_conv_slides(params, leat_conv_kernel(call),
                                   call->inputs[LEAT_PRODUCT_WEIGHTS]->rank - 2);
    return slides && !leat_input(call, LEAT_PRODUCT_RESIDUAL) ? &leat_conv_sliding
                                                              : &leat_conv_depthwise;
}

void leat_conv_choose(const leat_call *call, leat_choice *choice) {
    choice->scratch_bytes = method_of(call)->scratch_bytes(call);
}

size_t leat_conv_packed_bytes(const leat_call *call) {
    return method_of(call)->packed_bytes(call);
}

void leat_conv_pack(const leat_call *call, void *packed) {
    method_of(call)->pack(call, packed);
}

size_t leat_conv_tiles(const leat_call *call, int phase) {
    (void)phase;
    return method_of(call)->tiles(call);
}

leat_status leat_conv_run(const leat_call *call, const leat_work *work) {
    method_of(call)->run(call, work);
    return LEAT_OK;
}

const leat_op leat_conv_ops[] = {
    {
        .name = "Conv",
        .max_inputs = 3,
        .configure = leat_conv_configure,
        .shape = shape,
        LEAT_CONVOLUTION(2),
    },
    {
        .name = "DeformConv",
        .since = 19,
        .max_inputs = LEAT_DEFORM_INPUT_COUNT,
        .configure = configure_deformed,
        .shape = shape_deformed,
        LEAT_CONVOLUTION(3),
    },
    {
        .name = "ChannelsLastConv",
        .max_inputs = LEAT_PRODUCT_INPUT_COUNT,
        .packed_inputs = LEAT_FUSED_PACKED_INPUTS,
        .configure = configure_channels_last,
        .shape = shape_channels_last,
        LEAT_PACKED_CONVOLUTION,
    },
    {
        .name = "ExpandedDepthwise",
        .max_inputs = LEAT_EXPANSION_INPUT_COUNT,
        .packed_inputs = ~(LEAT_INPUT(LEAT_PRODUCT_X) | LEAT_INPUT(LEAT_PRODUCT_RESIDUAL)),
        .variant = &leat_conv_expanded,
        .shape = shape_expanded,
        LEAT_PACKED_CONVOLUTION,
    },
    {0},
};
