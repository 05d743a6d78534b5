/* CLIP: a tower for texts and one for images, together or alone. */
#include "graph/formats/checkpoint/architectures/architectures.h"
#include "graph/formats/checkpoint/blocks/patches.h"
#include "graph/formats/checkpoint/blocks/tokens.h"

#include <string.h>

enum {
    /* Old configs give this as the last token's id. It is then the largest in the vocabulary. */
    WRONG_END_ID = 2
};

static const leat_layer_names names = {
    .list = "encoder.layers",
    .query = "self_attn.q_proj",
    .key = "self_attn.k_proj",
    .value = "self_attn.v_proj",
    .attention_output = "self_attn.out_proj",
    .attention_norm = "layer_norm1",
    .up = "mlp.fc1",
    .down = "mlp.fc2",
    .feed_forward_norm = "layer_norm2",
};

typedef struct tower_outputs {
    leat_value *states, *pooled;
} tower_outputs;

/* ---- Towers ---- */

static tower_outputs encode_texts(leat_net *net, const char *batch) {
    leat_transformer model = {&names,           .layer_count = 12,   .width = 512,
                              .head_count = 8,  .inner_width = 2048, .epsilon = 1e-5f,
                              .is_causal = true};
    leat_read_transformer(net, &model, "quick_gelu");
    leat_require_flag(net, "is_causal", true);

    leat_tokens tokens = leat_token_inputs(net, batch);
    leat_value *x = leat_embed_tokens(net, "embeddings.token_embedding", &tokens,
                                      leat_size_setting(net, "vocab_size", 49408), model.width);
    x = leat_add_positions(net, "embeddings.position_embedding", tokens.positions,
                           leat_size_setting(net, "max_position_embeddings", 77), x);
    model.bias = leat_padding_bias(net, &tokens);
    x = leat_normalise(net, &model, "final_layer_norm", leat_pre_norm_layers(net, &model, x));

    int64_t end_id = leat_whole_setting(net, "eos_token_id", 49407);
    leat_value *scores = end_id == WRONG_END_ID
                             ? tokens.ids
                             : LEAT_NODE(net, "Neg", leat_ids_other_than(net, tokens.ids, end_id));
    return (tower_outputs){x, leat_best_token(net, x, scores)};
}

static tower_outputs encode_images(leat_net *net, const char *batch) {
    leat_transformer model = {&names,           .layer_count = 12,   .width = 768,
                              .head_count = 12, .inner_width = 3072, .epsilon = 1e-5f};
    leat_read_transformer(net, &model, "quick_gelu");
    leat_require_flag(net, "is_causal", false);

    leat_patches patches = leat_read_patches(net, 32);
    leat_value *x = leat_pixel_input(net, batch, patches.image);
    x = leat_embed_patches(net, "embeddings.patch_embedding", &patches, x, model.width,
                           LEAT_UNBIASED);
    x = leat_patch_sequence(net, LEAT_WEIGHT(net, "embeddings", "class_embedding", model.width), x);
    x = LEAT_NODE(net, "Add", x,
                  LEAT_WEIGHT(net, "embeddings.position_embedding", "weight",
                              leat_patch_token_count(&patches), model.width));

    x = leat_pre_norm_layers(net, &model, leat_normalise(net, &model, "pre_layrnorm", x));
    return (tower_outputs){x,
                           leat_normalise(net, &model, "post_layernorm", leat_first_token(net, x))};
}

typedef struct tower {
    tower_outputs (*encode)(leat_net *net, const char *batch);
    const char *config, *old_config; /* in a config of both; the second goes first */
    const char *root, *projection;
    const char *batch, *features, *embeds;
} tower;

static const tower text_tower = {
    encode_texts,      "text_config", "text_config_dict", "text_model.",
    "text_projection", "text_batch",  "text_features",    "text_embeds",
};

static const tower image_tower = {
    encode_images,       "vision_config", "vision_config_dict", "vision_model.",
    "visual_projection", "image_batch",   "image_features",     "image_embeds",
};

/* NULL for all the defaults. */
static const cJSON *config_of(leat_net *net, const tower *kind) {
    if (strcmp(leat_word_setting(net, "model_type", ""), "clip") != 0)
        return net->config;
    return leat_part_setting(net, leat_net_setting(net, kind->old_config) ? kind->old_config
                                                                          : kind->config);
}

static tower_outputs add_tower(leat_net *net, const tower *kind, const char *batch) {
    const cJSON *whole = net->config;
    net->config = config_of(net, kind);
    leat_require_unset(net, "pruned_heads");
    tower_outputs outputs = kind->encode(net, batch);
    net->config = whole;
    return outputs;
}

static leat_value *project(leat_net *net, const tower *kind, leat_value *pooled) {
    leat_net_enter_head(net);
    int64_t width = leat_size_setting(net, "projection_dim", 512);
    return leat_net_name(net, kind->features,
                         leat_linear(net, kind->projection, pooled, width, LEAT_UNBIASED));
}

/* ---- Classes ---- */

static void build_alone(leat_net *net, leat_head head, const tower *kind) {
    leat_net_enter_base(net, kind->root);
    tower_outputs outputs = add_tower(net, kind, "batch");
    leat_value *states = leat_net_name(net, LEAT_STATES_NAME, outputs.states);
    leat_value *pooled = leat_net_name(net, LEAT_POOLED_NAME, outputs.pooled);
    if (head == LEAT_NO_HEAD) {
        leat_give_states(net, states, pooled);
    } else if (head == LEAT_IMAGE_HEAD) {
        leat_give_logits(net, "classifier", leat_mean_after_first(net, states), LEAT_BIASED);
    } else {
        leat_net_output(net, leat_net_name(net, kind->embeds, project(net, kind, pooled)));
        leat_net_output(net, states);
    }
}

static void build_text(leat_net *net, leat_head head) {
    build_alone(net, head, &text_tower);
}

static void build_vision(leat_net *net, leat_head head) {
    build_alone(net, head, &image_tower);
}

static leat_value *unit_vectors(leat_net *net, const tower *kind) {
    net->root = kind->root;
    leat_value *features = project(net, kind, add_tower(net, kind, kind->batch).pooled);
    return leat_net_name(net, kind->embeds, LEAT_NODE(net, "LpNormalization", features));
}

static void build_both(leat_net *net, leat_head head) {
    if (head == LEAT_IMAGE_HEAD) {
        build_vision(net, head);
        return;
    }
    leat_value *texts = unit_vectors(net, &text_tower), *images = unit_vectors(net, &image_tower);
    leat_value *cosines =
        LEAT_NODE_WITH(net, "Gemm", LEAT_WITH(LEAT_INT("transB", 1)), texts, images);
    leat_value *log_scale = leat_take_weight(net, "", "logit_scale", LEAT_WHOLE, NULL, 0);
    leat_value *logits = LEAT_NODE(net, "Mul", cosines, LEAT_NODE(net, "Exp", log_scale));

    leat_net_output(net, leat_net_name(net, "logits_per_image", LEAT_PERMUTE(net, logits, 1, 0)));
    leat_net_output(net, leat_net_name(net, "logits_per_text", logits));
    leat_net_output(net, texts);
    leat_net_output(net, images);
}

const leat_architecture leat_clip = {{"clip"}, {"CLIP"}, LEAT_IMAGE_HEAD, build_both};

const leat_architecture leat_clip_text = {
    {"clip_text_model", "clip"}, {"CLIPText"}, LEAT_PROJECTION_HEAD, build_text};

const leat_architecture leat_clip_vision = {
    {"clip_vision_model", "clip"}, {"CLIPVision"}, LEAT_PROJECTION_HEAD, build_vision};
