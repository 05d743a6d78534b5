/* Llama, for one pass over a text; and Qwen2 and Qwen3, which differ from it in small ways. */
#include "graph/formats/checkpoint/architectures/architectures.h"
#include "graph/formats/checkpoint/blocks/rotary.h"
#include "graph/formats/checkpoint/blocks/tokens.h"

typedef struct decoder {
    leat_transformer model;
    int64_t vocabulary_size, position_count;
    leat_bias output_bias, feed_forward_bias;
    bool normalises_heads;
    bool may_slide; /* the config may give some layers a window */

    leat_tokens tokens;
    leat_rotation rotation;
} decoder;

/* In place of the family's defaults. */
static void read_model(leat_net *net, decoder *llama) {
    leat_transformer *model = &llama->model;
    model->layer_count = model->head_count = 32;
    model->width = 4096;
    leat_read_transformer_sizes(net, model);
    model->head_depth = leat_size_setting(net, "head_dim", model->head_depth);
    if (model->head_depth == 0)
        model->head_depth = leat_head_depth(net, model, "num_attention_heads");
    model->key_head_count = leat_size_setting(net, "num_key_value_heads", model->head_count);
    if (model->head_count % model->key_head_count != 0)
        leat_refuse_setting(net, "num_key_value_heads", "a count that divides that of the heads");

    model->epsilon = (float)leat_real_setting(net, "rms_norm_eps", 1e-6);
    model->activation = leat_nonlinearity_setting(net, "hidden_act", "silu");
    model->is_causal = leat_flag_setting(net, "is_causal", true);
    llama->vocabulary_size = leat_size_setting(net, "vocab_size", llama->vocabulary_size);
    llama->position_count =
        leat_size_setting(net, "max_position_embeddings", llama->position_count);
}

static leat_rotation make_rotation(leat_net *net, const decoder *llama) {
    const cJSON *parameters = leat_part_setting(net, "rope_scaling");
    parameters = parameters ? parameters : leat_part_setting(net, "rope_parameters");
    leat_require_unset(net, "original_max_position_embeddings");
    leat_value *positions =
        leat_check_positions(net, llama->tokens.positions, llama->position_count);
    return leat_make_rotation(net, parameters, leat_real_setting(net, "rope_theta", 10000),
                              positions, llama->model.head_depth);
}

/* NULL if the config asks for no window. */
static leat_value *make_window_bias(leat_net *net, const decoder *llama, leat_value *padding) {
    if (!llama->may_slide || !leat_flag_setting(net, "use_sliding_window", false) ||
        leat_is_null_setting(net, "sliding_window"))
        return NULL;
    leat_require_flag(net, "is_causal", true);
    return leat_window_bias(net, &llama->tokens, padding,
                            leat_size_setting(net, "sliding_window", 4096) - 1);
}

/* ---- Layers ---- */

static leat_value *rotated(leat_net *net, const decoder *llama, const char *module,
                           const char *norm, int64_t head_count, leat_value *x) {
    const leat_transformer *model = &llama->model;
    x = leat_linear(net, module, x, head_count * model->head_depth, model->query_bias);
    x = LEAT_RESHAPE(net, x, 0, 0, head_count, model->head_depth);
    if (llama->normalises_heads)
        x = leat_rms_norm(net, norm, x, model->epsilon);
    return leat_rotate(net, &llama->rotation, x);
}

static leat_value *attend(leat_net *net, const decoder *llama, leat_value *x) {
    const leat_transformer *model = &llama->model;
    leat_value *queries =
        rotated(net, llama, "self_attn.q_proj", "self_attn.q_norm", model->head_count, x);
    leat_value *keys =
        rotated(net, llama, "self_attn.k_proj", "self_attn.k_norm", model->key_head_count, x);
    leat_value *values =
        leat_linear(net, "self_attn.v_proj", x, leat_width_of(keys), model->query_bias);
    x = leat_attend(net, model, queries, keys, values);
    return leat_linear(net, "self_attn.o_proj", x, model->width, llama->output_bias);
}

static leat_value *feed_forward(leat_net *net, const decoder *llama, leat_value *x) {
    const leat_transformer *model = &llama->model;
    const leat_bias bias = llama->feed_forward_bias;
    leat_value *gate = leat_linear(net, "mlp.gate_proj", x, model->inner_width, bias);
    gate = leat_nonlinear(net, model->activation, gate);
    x = LEAT_NODE(net, "Mul", gate, leat_linear(net, "mlp.up_proj", x, model->inner_width, bias));
    return leat_linear(net, "mlp.down_proj", x, model->width, bias);
}

static leat_value *add_layer(leat_net *net, const decoder *llama, leat_value *x) {
    const leat_transformer *model = &llama->model;
    leat_value *normal = leat_rms_norm(net, "input_layernorm", x, model->epsilon);
    x = LEAT_NODE(net, "Add", attend(net, llama, normal), x);
    normal = leat_rms_norm(net, "post_attention_layernorm", x, model->epsilon);
    return LEAT_NODE(net, "Add", feed_forward(net, llama, normal), x);
}

static leat_value *decode(leat_net *net, decoder *llama) {
    leat_transformer *model = &llama->model;
    leat_value *x = leat_embed_tokens(net, "embed_tokens", &llama->tokens, llama->vocabulary_size,
                                      model->width);
    llama->rotation = make_rotation(net, llama);
    leat_value *padding = leat_padding_bias(net, &llama->tokens);
    leat_value *window = make_window_bias(net, llama, padding);

    int64_t first_sliding = leat_whole_setting(net, "max_window_layers", 28);
    for (int64_t layer = 0; layer < model->layer_count && leat_net_ok(net); layer++) {
        bool slides =
            llama->may_slide && leat_layer_slides(net, layer, window && layer >= first_sliding);
        if (slides && !window)
            leat_refuse_setting(net, "layer_types", "\"full_attention\" where there is no window");
        model->bias = slides ? window : padding;
        leat_net_enter_layer(net, "layers", layer);
        x = add_layer(net, llama, x);
    }
    leat_net_leave_layer(net);
    return leat_net_name(net, LEAT_STATES_NAME, leat_rms_norm(net, "norm", x, model->epsilon));
}

/* ---- Heads ---- */

/* Without a padding id, transformers takes only a lone text. The mask serves for many. */
static leat_value *last_token(leat_net *net, const leat_tokens *tokens, leat_value *states) {
    leat_value *is_real =
        leat_net_setting(net, "pad_token_id")
            ? leat_ids_other_than(net, tokens->ids, leat_whole_setting(net, "pad_token_id", 0))
            : leat_ids_other_than(net, tokens->mask, 0);
    return leat_best_token(net, states, LEAT_NODE(net, "Mul", is_real, tokens->positions));
}

static void build(leat_net *net, leat_head head, decoder llama) {
    read_model(net, &llama);
    leat_net_enter_base(net, "model.");
    llama.tokens = leat_token_inputs(net, "batch");

    leat_value *states = decode(net, &llama);
    if (head == LEAT_SEQUENCE_HEAD)
        leat_give_logits(net, "score", last_token(net, &llama.tokens, states), LEAT_UNBIASED);
    else if (head == LEAT_TOKEN_HEAD)
        leat_give_logits(net, "score", states,
                         leat_bias_setting(net, "token_classification_bias", LEAT_BIASED));
    else
        leat_give_states(net, states, NULL);
}

/* ---- The three families ---- */

static void build_llama(leat_net *net, leat_head head) {
    decoder llama = {{.inner_width = 11008}, .vocabulary_size = 32000, .position_count = 2048};
    llama.model.query_bias = llama.output_bias =
        leat_bias_setting(net, "attention_bias", LEAT_UNBIASED);
    llama.feed_forward_bias = leat_bias_setting(net, "mlp_bias", LEAT_UNBIASED);
    build(net, head, llama);
}

static const decoder qwen_defaults = {
    {.inner_width = 22016}, .vocabulary_size = 151936, .position_count = 32768, .may_slide = true};

static void build_qwen2(leat_net *net, leat_head head) {
    decoder qwen = qwen_defaults;
    qwen.model.query_bias = LEAT_BIASED;
    build(net, head, qwen);
}

static void build_qwen3(leat_net *net, leat_head head) {
    decoder qwen = qwen_defaults;
    qwen.model.head_depth = 128;
    qwen.model.query_bias = qwen.output_bias =
        leat_bias_setting(net, "attention_bias", LEAT_UNBIASED);
    qwen.normalises_heads = true;
    build(net, head, qwen);
}

const leat_architecture leat_llama = {{"llama"}, {"Llama"}, LEAT_TEXT_HEADS, build_llama};
const leat_architecture leat_qwen2 = {{"qwen2"}, {"Qwen2"}, LEAT_TEXT_HEADS, build_qwen2};
const leat_architecture leat_qwen3 = {{"qwen3"}, {"Qwen3"}, LEAT_TEXT_HEADS, build_qwen3};
