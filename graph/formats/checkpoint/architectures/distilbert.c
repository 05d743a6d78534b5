/* DistilBERT: BERT's layers under other names, without token types or a pooler. */
#include "graph/formats/checkpoint/architectures/architectures.h"
#include "graph/formats/checkpoint/blocks/tokens.h"

static const leat_layer_names names = {
    .list = "transformer.layer",
    .query = "attention.q_lin",
    .key = "attention.k_lin",
    .value = "attention.v_lin",
    .attention_output = "attention.out_lin",
    .attention_norm = "sa_layer_norm",
    .up = "ffn.lin1",
    .down = "ffn.lin2",
    .feed_forward_norm = "output_layer_norm",
};

/* The usual names are aliases of its own, and go before them. */
static leat_transformer read_model(leat_net *net) {
    leat_transformer model = {&names, .epsilon = 1e-12f, .query_bias = LEAT_BIASED};
    model.layer_count =
        leat_size_setting(net, "num_hidden_layers", leat_size_setting(net, "n_layers", 6));
    model.width = leat_size_setting(net, "hidden_size", leat_size_setting(net, "dim", 768));
    model.inner_width = leat_size_setting(net, "hidden_dim", 3072);
    model.head_count =
        leat_size_setting(net, "num_attention_heads", leat_size_setting(net, "n_heads", 12));
    model.head_depth = leat_head_depth(net, &model, "n_heads");
    model.activation = leat_nonlinearity_setting(net, "activation", "gelu");
    leat_require_flag(net, "is_causal", false);
    return model;
}

static leat_value *encode(leat_net *net) {
    leat_transformer model = read_model(net);
    leat_tokens tokens = leat_token_inputs(net, "batch");
    leat_value *x = leat_embed_tokens(net, "embeddings.word_embeddings", &tokens,
                                      leat_size_setting(net, "vocab_size", 30522), model.width);
    x = leat_add_positions(net, "embeddings.position_embeddings", tokens.positions,
                           leat_size_setting(net, "max_position_embeddings", 512), x);
    x = leat_normalise(net, &model, "embeddings.LayerNorm", x);

    model.bias = leat_padding_bias(net, &tokens);
    return leat_net_name(net, LEAT_STATES_NAME, leat_post_norm_layers(net, &model, x));
}

static leat_value *pool(leat_net *net, leat_value *states) {
    leat_net_enter_head(net);
    leat_value *x = leat_first_token(net, states);
    x = leat_linear(net, "pre_classifier", x, leat_width_of(x), LEAT_BIASED);
    return LEAT_NODE(net, "Relu", x);
}

static void build(leat_net *net, leat_head head) {
    leat_net_enter_base(net, "distilbert.");
    leat_value *states = encode(net);
    if (head == LEAT_NO_HEAD)
        leat_give_states(net, states, NULL);
    else
        leat_give_logits(net, "classifier", head == LEAT_TOKEN_HEAD ? states : pool(net, states),
                         LEAT_BIASED);
}

const leat_architecture leat_distilbert = {{"distilbert"}, {"DistilBert"}, LEAT_TEXT_HEADS, build};
