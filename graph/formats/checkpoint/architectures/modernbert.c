/* ModernBERT: norms first, rotary positions, a gated feed-forward, and a window in most layers. */
#include "graph/formats/checkpoint/architectures/architectures.h"
#include "graph/formats/checkpoint/blocks/rotary.h"
#include "graph/formats/checkpoint/blocks/tokens.h"

/* What the layers of one type share. */
typedef struct layer_type {
    leat_rotation rotation;
    leat_value *bias;
} layer_type;

typedef struct modernbert {
    leat_transformer model;
    leat_bias norm_bias, feed_forward_bias;
    leat_tokens tokens;
    layer_type full, sliding;
} modernbert;

static void read_model(leat_net *net, modernbert *bert) {
    leat_transformer *model = &bert->model;
    *model =
        (leat_transformer){.layer_count = 22, .width = 768, .head_count = 12, .inner_width = 1152};
    leat_read_transformer_sizes(net, model);
    model->head_depth = leat_head_depth(net, model, "num_attention_heads");
    model->epsilon = (float)leat_real_setting(net, "norm_eps", 1e-5);
    model->activation = leat_nonlinearity_setting(net, "hidden_activation", "gelu");
    model->query_bias = leat_bias_setting(net, "attention_bias", LEAT_UNBIASED);
    bert->norm_bias = leat_bias_setting(net, "norm_bias", LEAT_UNBIASED);
    bert->feed_forward_bias = leat_bias_setting(net, "mlp_bias", LEAT_UNBIASED);
    leat_require_flag(net, "is_causal", false);
    leat_require_unset(net, "rope_scaling");
}

static void make_layer_types(leat_net *net, modernbert *bert) {
    const cJSON *config = net->config;
    net->config = leat_part_setting(net, "rope_parameters");
    const cJSON *full = leat_part_setting(net, "full_attention");
    const cJSON *sliding = leat_part_setting(net, "sliding_attention");
    net->config = config;

    double full_theta = leat_real_setting(net, "global_rope_theta", 160000);
    double sliding_theta =
        leat_real_setting(net, "local_rope_theta",
                          leat_is_null_setting(net, "local_rope_theta") ? full_theta : 10000);

    int64_t depth = bert->model.head_depth;
    leat_value *positions = leat_check_positions(
        net, bert->tokens.positions, leat_size_setting(net, "max_position_embeddings", 8192));
    bert->full.rotation = leat_make_rotation(net, full, full_theta, positions, depth);
    bert->sliding.rotation = leat_make_rotation(net, sliding, sliding_theta, positions, depth);

    int64_t reach = leat_size_setting(net, "local_attention", 128) / 2;
    reach = leat_size_setting(net, "sliding_window", reach);
    bert->full.bias = leat_padding_bias(net, &bert->tokens);
    bert->sliding.bias = leat_window_bias(net, &bert->tokens, bert->full.bias, reach);
}

/* ---- Layers ---- */

static leat_value *normalise(leat_net *net, const modernbert *bert, const char *module,
                             leat_value *x) {
    return leat_layer_norm(net, module, x, bert->model.epsilon, bert->norm_bias);
}

static leat_value *attend(leat_net *net, leat_transformer model, const layer_type *type,
                          leat_value *x) {
    leat_value *operands[3];
    for (int i = 0; i < 3; i++)
        operands[i] = leat_linear_share(net, "attn.Wqkv", (leat_share){i, 3}, x, model.width,
                                        model.query_bias);
    for (int i = 0; i < 2; i++)
        operands[i] =
            leat_rotate(net, &type->rotation,
                        LEAT_RESHAPE(net, operands[i], 0, 0, model.head_count, model.head_depth));

    model.bias = type->bias;
    x = leat_attend(net, &model, operands[0], operands[1], operands[2]);
    return leat_linear(net, "attn.Wo", x, model.width, model.query_bias);
}

static leat_value *feed_forward(leat_net *net, const modernbert *bert, leat_value *x) {
    const leat_transformer *model = &bert->model;
    leat_value *halves[2];
    for (int i = 0; i < 2; i++)
        halves[i] = leat_linear_share(net, "mlp.Wi", (leat_share){i, 2}, x, model->inner_width,
                                      bert->feed_forward_bias);
    x = LEAT_NODE(net, "Mul", leat_nonlinear(net, model->activation, halves[0]), halves[1]);
    return leat_linear(net, "mlp.Wo", x, model->width, bert->feed_forward_bias);
}

static leat_value *encode(leat_net *net, const modernbert *bert) {
    leat_value *x =
        leat_embed_tokens(net, "embeddings.tok_embeddings", &bert->tokens,
                          leat_size_setting(net, "vocab_size", 50368), bert->model.width);
    x = normalise(net, bert, "embeddings.norm", x);

    int64_t period = leat_size_setting(net, "global_attn_every_n_layers", 3);
    for (int64_t layer = 0; layer < bert->model.layer_count && leat_net_ok(net); layer++) {
        bool slides = leat_layer_slides(net, layer, layer % period != 0);
        leat_net_enter_layer(net, "layers", layer);
        leat_value *y = layer > 0 ? normalise(net, bert, "attn_norm", x) : x;
        y = attend(net, bert->model, slides ? &bert->sliding : &bert->full, y);
        x = LEAT_NODE(net, "Add", y, x);
        y = feed_forward(net, bert, normalise(net, bert, "mlp_norm", x));
        x = LEAT_NODE(net, "Add", y, x);
    }
    leat_net_leave_layer(net);
    return leat_net_name(net, LEAT_STATES_NAME, normalise(net, bert, "final_norm", x));
}

/* ---- Heads ---- */

static leat_value *sum_tokens(leat_net *net, leat_value *x) {
    return LEAT_NODE_WITH(net, "ReduceSum", LEAT_WITH(LEAT_INT("keepdims", 0)), x,
                          LEAT_SIZES(net, 1));
}

static leat_value *pool(leat_net *net, const modernbert *bert, leat_value *states) {
    if (!leat_choice_setting(net, "classifier_pooling", "cls", "mean"))
        return leat_first_token(net, states);

    leat_value *weights = leat_token_weights(net, &bert->tokens);
    leat_value *sums = sum_tokens(net, LEAT_NODE(net, "Mul", states, weights));
    return LEAT_NODE(net, "Div", sums, sum_tokens(net, weights));
}

static void classify(leat_net *net, const modernbert *bert, leat_value *x) {
    leat_net_enter_head(net);
    x = leat_linear(net, "head.dense", x, bert->model.width,
                    leat_bias_setting(net, "classifier_bias", LEAT_UNBIASED));
    x = leat_nonlinear(net, leat_nonlinearity_setting(net, "classifier_activation", "gelu"), x);
    leat_give_logits(net, "classifier", normalise(net, bert, "head.norm", x), LEAT_BIASED);
}

static void build(leat_net *net, leat_head head) {
    modernbert bert;
    read_model(net, &bert);
    leat_net_enter_base(net, "model.");
    bert.tokens = leat_token_inputs(net, "batch");
    make_layer_types(net, &bert);

    leat_value *states = encode(net, &bert);
    if (head == LEAT_NO_HEAD)
        leat_give_states(net, states, NULL);
    else
        classify(net, &bert, head == LEAT_TOKEN_HEAD ? states : pool(net, &bert, states));
}

const leat_architecture leat_modernbert = {{"modernbert"}, {"ModernBert"}, LEAT_TEXT_HEADS, build};
