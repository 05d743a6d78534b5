/* ResNet, for images of any size. Values are [batch, channels, height, width]. */
#include "graph/formats/checkpoint/architectures/architectures.h"
#include "graph/formats/checkpoint/blocks/patches.h"

enum {
    MOST_STAGES = 16,
    BOTTLENECK_REDUCTION = 4
};

typedef struct resnet {
    size_t stage_count;
    int64_t widths[MOST_STAGES], depths[MOST_STAGES];
    bool has_bottlenecks, strides_first_stage;
    bool strides_narrowing; /* in a bottleneck, rather than the 3 x 3 convolution after it */
    const leat_nonlinearity *activation;
} resnet;

static size_t read_stages(leat_net *net, const char *key, int64_t *sizes) {
    size_t count = leat_sizes_setting(net, key, sizes, MOST_STAGES);
    return count > 0 ? count : 4;
}

static resnet read_model(leat_net *net) {
    resnet model = {.widths = {256, 512, 1024, 2048}, .depths = {3, 4, 6, 3}};
    model.stage_count = read_stages(net, "hidden_sizes", model.widths);
    if (read_stages(net, "depths", model.depths) != model.stage_count)
        leat_refuse_setting(net, "depths", "one for each of \"hidden_sizes\"");

    model.has_bottlenecks = !leat_choice_setting(net, "layer_type", "bottleneck", "basic");
    model.strides_first_stage = leat_flag_setting(net, "downsample_in_first_stage", false);
    model.strides_narrowing = leat_flag_setting(net, "downsample_in_bottleneck", false);
    model.activation = leat_nonlinearity_setting(net, "hidden_act", "relu");
    return model;
}

static int64_t channels_of(const leat_value *x) {
    return x ? x->type.dims[1].number : 1;
}

/* A convolution and its batch norm. */
static leat_value *convolve(leat_net *net, const char *module, leat_value *x, int64_t width,
                            int64_t side, int64_t stride) {
    const int64_t pad = side / 2;
    x = LEAT_NODE_WITH(
        net, "Conv",
        LEAT_WITH(LEAT_INT_LIST("strides", stride, stride),
                  LEAT_INT_LIST("pads", pad, pad, pad, pad)),
        x, LEAT_WEIGHT(net, module, "convolution.weight", width, channels_of(x), side, side));

    leat_value *scale = LEAT_WEIGHT(net, module, "normalization.weight", width);
    leat_value *shift = LEAT_WEIGHT(net, module, "normalization.bias", width);
    leat_value *mean = LEAT_WEIGHT(net, module, "normalization.running_mean", width);
    leat_value *variance = LEAT_WEIGHT(net, module, "normalization.running_var", width);
    return LEAT_NODE(net, "BatchNormalization", x, scale, shift, mean, variance);
}

/* ---- Layers. Within a branch the activation is ReLU, whatever the config says. ---- */

static leat_value *basic_branch(leat_net *net, leat_value *x, int64_t width, int64_t stride) {
    x = LEAT_NODE(net, "Relu", convolve(net, "layer.0", x, width, 3, stride));
    return convolve(net, "layer.1", x, width, 3, 1);
}

static leat_value *bottleneck_branch(leat_net *net, const resnet *model, leat_value *x,
                                     int64_t width, int64_t stride) {
    const int64_t narrow = width / BOTTLENECK_REDUCTION;
    const int64_t first_stride = model->strides_narrowing ? stride : 1;
    x = LEAT_NODE(net, "Relu", convolve(net, "layer.0", x, narrow, 1, first_stride));
    x = LEAT_NODE(net, "Relu", convolve(net, "layer.1", x, narrow, 3, stride / first_stride));
    return convolve(net, "layer.2", x, width, 1, 1);
}

static leat_value *add_layer(leat_net *net, const resnet *model, leat_value *x, int64_t width,
                             int64_t stride) {
    leat_value *branch = model->has_bottlenecks ? bottleneck_branch(net, model, x, width, stride)
                                                : basic_branch(net, x, width, stride);
    if (channels_of(x) != width || stride != 1)
        x = convolve(net, "shortcut", x, width, 1, stride);
    return leat_nonlinear(net, model->activation, LEAT_NODE(net, "Add", branch, x));
}

static leat_value *add_stage(leat_net *net, const resnet *model, size_t stage, leat_value *x) {
    leat_phrase list = {0};
    leat_phrase_append(&list, "encoder.stages.%zu.layers", stage);
    for (int64_t layer = 0; layer < model->depths[stage] && leat_net_ok(net); layer++) {
        bool strides = layer == 0 && (stage > 0 || model->strides_first_stage);
        leat_net_enter_layer(net, list.chars, layer);
        x = add_layer(net, model, x, model->widths[stage], strides ? 2 : 1);
    }
    leat_net_leave_layer(net);
    return x;
}

static leat_value *encode(leat_net *net) {
    resnet model = read_model(net);
    leat_value *x = leat_pixel_input(net, "batch", NULL);
    x = convolve(net, "embedder.embedder", x, leat_size_setting(net, "embedding_size", 64), 7, 2);
    x = LEAT_NODE_WITH(net, "MaxPool",
                       LEAT_WITH(LEAT_INT_LIST("kernel_shape", 3, 3),
                                 LEAT_INT_LIST("strides", 2, 2), LEAT_INT_LIST("pads", 1, 1, 1, 1)),
                       leat_nonlinear(net, model.activation, x));

    for (size_t stage = 0; stage < model.stage_count; stage++)
        x = add_stage(net, &model, stage, x);
    return leat_net_name(net, LEAT_STATES_NAME, x);
}

static void build(leat_net *net, leat_head head) {
    leat_net_enter_base(net, "resnet.");
    leat_value *states = encode(net);
    leat_value *means =
        leat_net_name(net, LEAT_POOLED_NAME, LEAT_NODE(net, "GlobalAveragePool", states));
    leat_value *vector = leat_net_name(net, "pooled", LEAT_NODE(net, "Flatten", means));
    if (head == LEAT_NO_HEAD)
        leat_give_states(net, states, means);
    else
        leat_give_logits(net, "classifier.1", vector, LEAT_BIASED);
}

const leat_architecture leat_resnet = {{"resnet"}, {"ResNet"}, LEAT_IMAGE_HEAD, build};
