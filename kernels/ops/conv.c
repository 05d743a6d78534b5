/* Conv and ChannelsLastConv: their rules, and the choice of a way to compute them. */
#include "kernels/ops/conv.h"

#include "kernels/registry.h"
#include "kernels/rules.h"

#include <inttypes.h>

static leat_status configure(leat_config *config) {
    leat_conv_params *params = config->params;
    params->groups = leat_config_int(config, "group", 1);
    if (params->groups < 1 || params->groups > INT32_MAX)
        return LEAT_FAIL(config->error, LEAT_MALFORMED,
                         "attribute \"group\" is %" PRId64 "; expected 1 to %d", params->groups,
                         INT32_MAX);
    return leat_window_configure(config, &params->window);
}

static leat_status configure_channels_last(leat_config *config) {
    leat_conv_params *params = config->params;
    params->window.channels_last = true;
    return configure(config);
}

static leat_status expect_channels(leat_inference *node, leat_dim channels) {
    const leat_conv_params *params = node->params;
    const leat_type *weights = node->inputs[LEAT_PRODUCT_WEIGHTS];

    leat_dim filters = weights->dims[0];
    if (leat_dim_is_number(filters) && filters.number % params->groups != 0)
        return LEAT_REFUSE(node,
                           "the weights have %" PRId64
                           " filters; expected a multiple of the %" PRId64 " groups",
                           filters.number, params->groups);

    leat_dim per_group = weights->dims[1];
    leat_dim expected = leat_dim_mul(per_group, leat_dim_of(params->groups));
    bool overflows = leat_dim_is_number(per_group) && !leat_dim_is_number(expected);
    if (overflows || leat_dim_differs(channels, expected))
        return LEAT_REFUSE(node, "input 0 has %s channels; expected %s, for weights of shape %s",
                           leat_dim_phrase(channels).chars, leat_dim_phrase(expected).chars,
                           leat_shape_phrase(weights).chars);
    return LEAT_OK;
}

static leat_status convolved_shape(leat_inference *node) {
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
    LEAT_TRY(convolved_shape(node));
    return leat_expect_per_column(node, LEAT_PRODUCT_BIAS, node->outputs[0].dims[1]);
}

static leat_status shape_channels_last(leat_inference *node) {
    LEAT_TRY(convolved_shape(node));
    return leat_expect_fused_inputs(node);
}

static int records(const leat_inference *node, size_t input, int axis) {
    return axis == 0 ? leat_fused_records(node, input, axis) : LEAT_MIXES;
}

leat_product_size leat_conv_size(const leat_call *call) {
    const leat_conv_params *params = call->params;
    const leat_array *weights = call->inputs[LEAT_PRODUCT_WEIGHTS];

    /* Empty weights may claim any number of taps, none of which has anything to add. */
    return (leat_product_size){
        .groups = params->groups,
        .columns = weights->dims[0] / params->groups,
        .taps = weights->count ? leat_array_span(weights, 2, weights->rank) : 1,
        .depth = weights->dims[1],
    };
}

leat_window leat_conv_window(const leat_call *call) {
    const leat_conv_params *params = call->params;
    return leat_window_of(call, &params->window, leat_conv_kernel(call));
}

/* Algorithm 0 is packed before any input's shape is known, so the weights alone decide it. */
static const leat_conv_method *method_of(const leat_call *call) {
    const leat_conv_params *params = call->params;
    if (!params->window.channels_last)
        return &leat_conv_plain;

    leat_product_size size = leat_conv_size(call);
    return size.columns == 1 && size.depth == 1 ? &leat_conv_depthwise : &leat_conv_indirect;
}

static void choose(const leat_call *call, leat_choice *choice) {
    choice->scratch_bytes = method_of(call)->scratch_bytes(call);
}

static size_t packed_bytes(const leat_call *call) {
    return method_of(call)->packed_bytes(call);
}

static void pack(const leat_call *call, void *packed) {
    method_of(call)->pack(call, packed);
}

static size_t tiles(const leat_call *call, int phase) {
    (void)phase;
    return method_of(call)->tiles(call);
}

static leat_status run(const leat_call *call, const leat_work *work) {
    method_of(call)->run(call, work);
    return LEAT_OK;
}

#define CONVOLUTION                                                                                \
    .min_inputs = 2, .facts = LEAT_OP_PURE, .params_bytes = sizeof(leat_conv_params),              \
    .records = records, .choose = choose, .tiles = tiles, .run = run

const leat_op leat_conv_ops[] = {
    {.name = "Conv", .max_inputs = 3, .configure = configure, .shape = shape, CONVOLUTION},
    {
        .name = "ChannelsLastConv",
        .domain = LEAT_OWN_DOMAIN,
        .max_inputs = LEAT_PRODUCT_INPUT_COUNT,
        .packed_inputs = LEAT_FUSED_PACKED_INPUTS,
        .configure = configure_channels_last,
        .shape = shape_channels_last,
        .packed_bytes = packed_bytes,
        .pack = pack,
        CONVOLUTION,
    },
    {0},
};
