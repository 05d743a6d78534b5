/* DINOv2: a ViT that scales each half of a layer, and stretches its positions to fit any image. */
#include "graph/formats/checkpoint/architectures/architectures.h"
#include "graph/formats/checkpoint/blocks/patches.h"

#include <math.h>

static const leat_layer_names names = {
    .list = "encoder.layer",
    .query = "attention.attention.query",
    .key = "attention.attention.key",
    .value = "attention.attention.value",
    .attention_output = "attention.output.dense",
    .attention_norm = "norm1",
    .up = "mlp.fc1",
    .down = "mlp.fc2",
    .feed_forward_norm = "norm2",
};

static leat_transformer read_model(leat_net *net, bool is_gated) {
    leat_transformer model = {&names, .layer_count = 12, .width = 768, .head_count = 12,
                              .epsilon = 1e-6f};
    leat_read_transformer(net, &model, "gelu");
    model.query_bias = leat_bias_setting(net, "qkv_bias", LEAT_BIASED);
    leat_require_flag(net, "is_causal", false);

    double inner_width = (double)model.width * leat_real_setting(net, "mlp_ratio", 4);
    if (inner_width < 2 || inner_width > INT32_MAX)
        leat_refuse_setting(net, "mlp_ratio", "one that gives a width within 32 bits");
    model.inner_width = (int64_t)fmin(inner_width, INT32_MAX);
    if (is_gated)
        model.inner_width = (int64_t)leat_round_up((size_t)model.inner_width * 2 / 3, 8);
    return model;
}

/* ---- Embeddings ---- */

static leat_value *cut_tokens(leat_net *net, leat_value *x, int64_t begin, int64_t end) {
    leat_value *starts = LEAT_SIZES(net, begin), *ends = LEAT_SIZES(net, end);
    return LEAT_NODE(net, "Slice", x, starts, ends, LEAT_SIZES(net, 1));
}

/* Those that were learnt, resized to the grid as torch's bicubic interpolation does. */
static leat_value *positions_for(leat_net *net, const leat_patches *patches, leat_value *grid) {
    const int64_t count = leat_patch_token_count(patches), width = leat_width_of(grid);
    if (patches->grid[0] != patches->grid[1])
        leat_refuse_setting(net, "image_size", "as many rows of patches as columns");
    leat_value *learnt = LEAT_WEIGHT(net, "embeddings", "position_embeddings", 1, count, width);

    leat_value *square = cut_tokens(net, learnt, 1, count);
    square = LEAT_RESHAPE(net, square, 1, patches->grid[0], patches->grid[1], width);
    leat_value *resized = LEAT_NODE_WITH(
        net, "Resize", LEAT_WITH(LEAT_WORD("mode", "cubic"), LEAT_INT_LIST("axes", 1, 2)), square,
        NULL, NULL, leat_sizes_of(net, grid, 1, 3));
    return leat_patch_sequence(net, cut_tokens(net, learnt, 0, 1), resized);
}

static leat_value *embed(leat_net *net, int64_t width) {
    leat_patches patches = leat_read_patches(net, 14);
    leat_value *grid = leat_embed_patches(net, "embeddings.patch_embeddings.projection", &patches,
                                          leat_pixel_input(net, "batch", NULL), width, LEAT_BIASED);
    leat_value *x =
        leat_patch_sequence(net, LEAT_WEIGHT(net, "embeddings", "cls_token", 1, 1, width), grid);
    return LEAT_NODE(net, "Add", x, positions_for(net, &patches, grid));
}

/* ---- Layers ---- */

static leat_value *gated_feed_forward(leat_net *net, const leat_transformer *model, leat_value *x) {
    leat_value *halves[2];
    for (int i = 0; i < 2; i++)
        halves[i] = leat_linear_share(net, "mlp.weights_in", (leat_share){i, 2}, x,
                                      model->inner_width, LEAT_BIASED);
    x = LEAT_NODE(net, "Mul", LEAT_NODE(net, "Swish", halves[0]), halves[1]);
    return leat_linear(net, "mlp.weights_out", x, model->width, LEAT_BIASED);
}

static leat_value *add_scaled(leat_net *net, const char *module, leat_value *y, leat_value *x) {
    y = LEAT_NODE(net, "Mul", y, LEAT_WEIGHT(net, module, "lambda1", leat_width_of(x)));
    return LEAT_NODE(net, "Add", y, x);
}

static leat_value *encode(leat_net *net) {
    bool is_gated = leat_flag_setting(net, "use_swiglu_ffn", false);
    leat_transformer model = read_model(net, is_gated);

    leat_value *x = embed(net, model.width);
    for (int64_t layer = 0; layer < model.layer_count && leat_net_ok(net); layer++) {
        leat_net_enter_layer(net, names.list, layer);
        leat_value *y = leat_normalise(net, &model, names.attention_norm, x);
        x = add_scaled(net, "layer_scale1", leat_self_attention(net, &model, y), x);

        y = leat_normalise(net, &model, names.feed_forward_norm, x);
        y = is_gated ? gated_feed_forward(net, &model, y) : leat_feed_forward(net, &model, y);
        x = add_scaled(net, "layer_scale2", y, x);
    }
    leat_net_leave_layer(net);
    return leat_net_name(net, LEAT_STATES_NAME, leat_normalise(net, &model, "layernorm", x));
}

static void build(leat_net *net, leat_head head) {
    leat_net_enter_base(net, "dinov2.");
    leat_value *states = encode(net);
    leat_value *first = leat_net_name(net, LEAT_POOLED_NAME, leat_first_token(net, states));
    if (head == LEAT_NO_HEAD)
        leat_give_states(net, states, first);
    else
        leat_give_logits(net, "classifier",
                         leat_concat(net, 1, first, leat_mean_after_first(net, states)),
                         LEAT_BIASED);
}

const leat_architecture leat_dinov2 = {{"dinov2"}, {"Dinov2"}, LEAT_IMAGE_HEAD, build};
