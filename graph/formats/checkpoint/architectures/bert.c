/* BERT; and RoBERTa, which differs in its positions and its heads. */
#include "graph/formats/checkpoint/architectures/architectures.h"
#include "graph/formats/checkpoint/blocks/tokens.h"

static const leat_layer_names names = {
    .list = "encoder.layer",
    .query = "attention.self.query",
    .key = "attention.self.key",
    .value = "attention.self.value",
    .attention_output = "attention.output.dense",
    .attention_norm = "attention.output.LayerNorm",
    .up = "intermediate.dense",
    .down = "output.dense",
    .feed_forward_norm = "output.LayerNorm",
};

static leat_value *encode(leat_net *net, const leat_tokens *tokens, leat_value *positions,
                          int64_t default_vocabulary_size) {
    leat_transformer model = {&names,           .layer_count = 12,   .width = 768,
                              .head_count = 12, .inner_width = 3072, .epsilon = 1e-12f};
    leat_read_transformer(net, &model, "gelu");
    leat_require_flag(net, "is_decoder", false);
    leat_require_flag(net, "is_causal", false);
    leat_require_word(net, "position_embedding_type", "absolute");

    leat_value *x = leat_embed_tokens(net, "embeddings.word_embeddings", tokens,
                                      leat_size_setting(net, "vocab_size", default_vocabulary_size),
                                      model.width);
    x = leat_add_token_types(net, "embeddings.token_type_embeddings", tokens,
                             leat_size_setting(net, "type_vocab_size", 2), x);
    x = leat_add_positions(net, "embeddings.position_embeddings", positions,
                           leat_size_setting(net, "max_position_embeddings", 512), x);
    x = leat_normalise(net, &model, "embeddings.LayerNorm", x);

    model.bias = leat_padding_bias(net, tokens);
    return leat_net_name(net, LEAT_STATES_NAME, leat_post_norm_layers(net, &model, x));
}

static leat_value *pool(leat_net *net, leat_value *states) {
    return leat_net_name(net, LEAT_POOLED_NAME, leat_tanh_pooler(net, "pooler.dense", states));
}

static void finish_bert(leat_net *net, leat_head head, leat_value *states) {
    if (head == LEAT_SEQUENCE_HEAD)
        leat_give_logits(net, "classifier", pool(net, states), LEAT_BIASED);
    else if (head == LEAT_TOKEN_HEAD)
        leat_give_logits(net, "classifier", states, LEAT_BIASED);
    else
        leat_give_states(net, states,
                         leat_has_weight(net, "pooler.dense", "weight") ? pool(net, states) : NULL);
}

void leat_finish_roberta(leat_net *net, leat_head head, leat_value *states) {
    if (head != LEAT_SEQUENCE_HEAD) {
        finish_bert(net, head, states);
        return;
    }
    leat_net_enter_head(net);
    leat_value *pooled = leat_tanh_pooler(net, "classifier.dense", states);
    leat_give_logits(net, "classifier.out_proj", pooled, LEAT_BIASED);
}

static void build_bert(leat_net *net, leat_head head) {
    leat_net_enter_base(net, "bert.");
    leat_tokens tokens = leat_token_inputs(net, "batch");
    finish_bert(net, head, encode(net, &tokens, tokens.positions, 30522));
}

static void build_roberta(leat_net *net, leat_head head) {
    leat_net_enter_base(net, "roberta.");
    leat_tokens tokens = leat_token_inputs(net, "batch");
    leat_value *positions =
        leat_positions_past_padding(net, &tokens, leat_whole_setting(net, "pad_token_id", 1));
    leat_finish_roberta(net, head, encode(net, &tokens, positions, 50265));
}

const leat_architecture leat_bert = {{"bert"}, {"Bert"}, LEAT_TEXT_HEADS, build_bert};

const leat_architecture leat_roberta = {
    {"roberta", "xlm-roberta", "camembert"},
    {"Roberta", "XLMRoberta", "Camembert"},
    LEAT_TEXT_HEADS,
    build_roberta,
};
