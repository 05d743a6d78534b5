/* ViT, for images of the one size that its config gives. */
#include "graph/formats/checkpoint/architectures/architectures.h"
#include "graph/formats/checkpoint/blocks/patches.h"

static const leat_layer_names names = {
    .list = "encoder.layer",
    .query = "attention.attention.query",
    .key = "attention.attention.key",
    .value = "attention.attention.value",
    .attention_output = "attention.output.dense",
    .attention_norm = "layernorm_before",
    .up = "intermediate.dense",
    .down = "output.dense",
    .feed_forward_norm = "layernorm_after",
};

static leat_value *encode(leat_net *net) {
    leat_transformer model = {&names,           .layer_count = 12,   .width = 768,
                              .head_count = 12, .inner_width = 3072, .epsilon = 1e-12f};
    leat_read_transformer(net, &model, "gelu");
    model.query_bias = leat_bias_setting(net, "qkv_bias", LEAT_BIASED);
    leat_require_flag(net, "is_causal", false);

    leat_patches patches = leat_read_patches(net, 16);
    leat_value *x = leat_pixel_input(net, "batch", patches.image);
    x = leat_embed_patches(net, "embeddings.patch_embeddings.projection", &patches, x, model.width,
                           LEAT_BIASED);
    x = leat_patch_sequence(net, LEAT_WEIGHT(net, "embeddings", "cls_token", 1, 1, model.width), x);
    x = LEAT_NODE(net, "Add", x,
                  LEAT_WEIGHT(net, "embeddings", "position_embeddings", 1,
                              leat_patch_token_count(&patches), model.width));

    x = leat_pre_norm_layers(net, &model, x);
    return leat_net_name(net, LEAT_STATES_NAME, leat_normalise(net, &model, "layernorm", x));
}

/* NULL if it was saved without a pooler. */
static leat_value *pool(leat_net *net, leat_value *states) {
    if (!leat_has_weight(net, "pooler.dense", "weight"))
        return NULL;
    int64_t width = leat_size_setting(net, "pooler_output_size", leat_width_of(states));
    leat_value *x =
        leat_linear(net, "pooler.dense", leat_first_token(net, states), width, LEAT_BIASED);
    x = leat_nonlinear(net, leat_nonlinearity_setting(net, "pooler_act", "tanh"), x);
    return leat_net_name(net, LEAT_POOLED_NAME, x);
}

static void build(leat_net *net, leat_head head) {
    leat_net_enter_base(net, "vit.");
    leat_value *states = encode(net);
    if (head == LEAT_NO_HEAD)
        leat_give_states(net, states, pool(net, states));
    else
        leat_give_logits(net, "classifier", leat_first_token(net, states), LEAT_BIASED);
}

const leat_architecture leat_vit = {{"vit"}, {"ViT"}, LEAT_IMAGE_HEAD, build};
