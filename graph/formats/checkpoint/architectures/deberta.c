/* DeBERTa-v2 and v3. Beside its key, each query meets an embedding of the distance to that key
 * ("c2p"); and so does each key ("p2c"). Both terms go to attention as its bias. */
#include "graph/formats/checkpoint/architectures/architectures.h"
#include "graph/formats/checkpoint/blocks/tokens.h"

#include <float.h>
#include <math.h>

static const leat_layer_names names = {
    .list = "encoder.layer",
    .query = "attention.self.query_proj",
    .key = "attention.self.key_proj",
    .value = "attention.self.value_proj",
    .attention_output = "attention.output.dense",
    .attention_norm = "attention.output.LayerNorm",
    .up = "intermediate.dense",
    .down = "output.dense",
    .feed_forward_norm = "output.LayerNorm",
};

/* One of the two terms. */
typedef struct term {
    const char *module; /* which projects the distances' embeddings */
    leat_value *places; /* [queries, keys], in a head's flattened [sequence, distances]; or NULL */
} term;

typedef struct deberta {
    leat_transformer model;
    leat_tokens tokens;
    leat_value *token_weights;
    leat_value *is_seen;             /* [batch, 1, queries, keys] */
    leat_value *distance_embeddings; /* [distances, width] */
    term of_queries, of_keys;
} deberta;

/* ---- Distances ---- */

/* Up to half the buckets, a distance is its own. The rest grow by a constant factor, and the last
 * has `farthest` - 1. */
static leat_value *to_buckets(leat_net *net, leat_value *distances, int64_t bucket_count,
                              int64_t farthest) {
    const int64_t exact = bucket_count / 2;
    if (exact < 2 || farthest - 1 <= exact) {
        leat_refuse_setting(net, "position_buckets", "from 4 to twice the relative positions");
        return NULL;
    }
    const float ratio = (float)((double)(farthest - 1) / (double)exact);
    leat_value *edge = leat_net_float(net, (float)exact);
    distances = leat_cast(net, distances, LEAT_FLOAT32);
    leat_value *gaps = LEAT_NODE(net, "Abs", distances);

    leat_value *far = LEAT_NODE(net, "Log", LEAT_NODE(net, "Div", gaps, edge));
    far = LEAT_NODE(net, "Div", far, LEAT_NODE(net, "Log", leat_net_float(net, ratio)));
    far = LEAT_NODE(net, "Mul", far, leat_net_float(net, (float)(exact - 1)));
    far = LEAT_NODE(net, "Add", LEAT_NODE(net, "Ceil", far), edge);
    far = LEAT_NODE(net, "Mul", far, LEAT_NODE(net, "Sign", distances));

    leat_value *is_near = LEAT_NODE(net, "LessOrEqual", gaps, edge);
    return leat_cast(net, LEAT_NODE(net, "Where", is_near, distances, far), LEAT_INT64);
}

static void embed_distances(leat_net *net, deberta *bert, bool of_queries, bool of_keys) {
    int64_t farthest = leat_whole_setting(net, "max_relative_positions", -1);
    if (farthest < 1)
        farthest = leat_size_setting(net, "max_position_embeddings", 512);
    int64_t bucket_count = leat_whole_setting(net, "position_buckets", -1);
    int64_t span = bucket_count > 0 ? bucket_count : farthest;

    leat_value *table =
        LEAT_WEIGHT(net, "encoder.rel_embeddings", "weight", 2 * span, bert->model.width);
    if (leat_setting_lists(net, "norm_rel_ebd", "layer_norm"))
        table = leat_normalise(net, &bert->model, "encoder.LayerNorm", table);
    bert->distance_embeddings = table;

    leat_value *distances = LEAT_NODE(net, "Neg", leat_distances(net, &bert->tokens));
    if (bucket_count > 0)
        distances = to_buckets(net, distances, bucket_count, farthest);
    leat_value *columns = leat_distance_places(net, distances, span, span - 1);
    leat_value *rows =
        LEAT_NODE(net, "Mul", bert->tokens.positions, leat_net_integer(net, 2 * span));

    bool shares = leat_flag_setting(net, "share_att_key", false);
    if (of_queries)
        bert->of_queries = (term){shares ? names.key : "attention.self.pos_key_proj",
                                  LEAT_NODE(net, "Add", columns, LEAT_UNSQUEEZE(net, rows, 1))};
    if (of_keys)
        bert->of_keys = (term){shares ? names.query : "attention.self.pos_query_proj",
                               LEAT_NODE(net, "Add", columns, rows)};
}

/* Adds the term to `sum`, which may be NULL. x is the queries or the keys. */
static leat_value *add_term(leat_net *net, const deberta *bert, const term *kind, leat_value *x,
                            leat_value *sum) {
    const leat_transformer *model = &bert->model;
    if (!kind->places)
        return sum;

    leat_value *table =
        leat_linear(net, kind->module, bert->distance_embeddings, model->width, LEAT_BIASED);
    table = LEAT_NODE(net, "Mul", table, leat_net_float(net, model->scale));
    table = LEAT_RESHAPE(net, table, 0, model->head_count, model->head_depth);
    table = LEAT_PERMUTE(net, table, 1, 2, 0);

    x = LEAT_RESHAPE(net, x, 0, 0, model->head_count, model->head_depth);
    x = LEAT_NODE(net, "MatMul", LEAT_PERMUTE(net, x, 0, 2, 1, 3), table);
    x = leat_join_axes(net, x, 2);
    x = LEAT_NODE_WITH(net, "Gather", LEAT_WITH(LEAT_INT("axis", 2)), x, kind->places);
    return sum ? LEAT_NODE(net, "Add", sum, x) : x;
}

/* ---- Layers ---- */

static leat_value *attend(leat_net *net, const deberta *bert, leat_value *x) {
    leat_transformer model = bert->model;
    leat_value *queries = leat_linear(net, names.query, x, model.width, LEAT_BIASED);
    leat_value *keys = leat_linear(net, names.key, x, model.width, LEAT_BIASED);
    leat_value *values = leat_linear(net, names.value, x, model.width, LEAT_BIASED);

    leat_value *bias = add_term(net, bert, &bert->of_queries, queries, NULL);
    bias = add_term(net, bert, &bert->of_keys, keys, bias);
    bias = bias ? bias : leat_net_float(net, 0);
    model.bias = LEAT_NODE(net, "Where", bert->is_seen, bias, leat_net_float(net, -FLT_MAX));

    x = leat_attend(net, &model, queries, keys, values);
    return leat_linear(net, names.attention_output, x, model.width, LEAT_BIASED);
}

/* v2 adds a convolution of the embeddings to what the first layer gives. */
static leat_value *add_convolution(leat_net *net, const deberta *bert, leat_value *embedded,
                                   leat_value *x) {
    const int64_t taps = leat_whole_setting(net, "conv_kernel_size", 0), width = bert->model.width;
    if (taps <= 0)
        return x;
    if (taps % 2 == 0)
        leat_refuse_setting(net, "conv_kernel_size", "an odd size");

    int64_t groups = leat_size_setting(net, "conv_groups", 1);
    leat_value *filters =
        LEAT_WEIGHT(net, "encoder.conv.conv", "weight", width, width / groups, taps);
    leat_value *shift = LEAT_WEIGHT(net, "encoder.conv.conv", "bias", width);
    leat_value *y = LEAT_NODE_WITH(
        net, "Conv",
        LEAT_WITH(LEAT_INT("group", groups), LEAT_INT_LIST("pads", taps / 2, taps / 2)),
        LEAT_PERMUTE(net, embedded, 0, 2, 1), filters, shift);
    y = leat_nonlinear(net, leat_nonlinearity_setting(net, "conv_act", "tanh"),
                       LEAT_PERMUTE(net, y, 0, 2, 1));

    y = leat_normalise(net, &bert->model, "encoder.conv.LayerNorm", LEAT_NODE(net, "Add", x, y));
    return LEAT_NODE(net, "Mul", y, bert->token_weights);
}

static leat_value *embed(leat_net *net, const deberta *bert) {
    static const char positions[] = "embeddings.position_embeddings";
    int64_t width = leat_size_setting(net, "embedding_size", bert->model.width);
    leat_value *x = leat_embed_tokens(net, "embeddings.word_embeddings", &bert->tokens,
                                      leat_size_setting(net, "vocab_size", 128100), width);
    if (leat_flag_setting(net, "position_biased_input", true))
        x = leat_add_positions(net, positions, bert->tokens.positions,
                               leat_size_setting(net, "max_position_embeddings", 512), x);

    /* v3's pre-training leaves these behind. */
    leat_skip_weight(net, positions, "weight");
    leat_skip_weight(net, positions, "_weight");
    leat_skip_weight(net, "embeddings.word_embeddings", "_weight");

    int64_t type_count = leat_whole_setting(net, "type_vocab_size", 0);
    if (type_count > 0)
        x = leat_add_token_types(net, "embeddings.token_type_embeddings", &bert->tokens, type_count,
                                 x);
    if (width != bert->model.width)
        x = leat_linear(net, "embeddings.embed_proj", x, bert->model.width, LEAT_UNBIASED);
    x = leat_normalise(net, &bert->model, "embeddings.LayerNorm", x);
    return LEAT_NODE(net, "Mul", x, bert->token_weights);
}

static leat_value *encode(leat_net *net, deberta *bert) {
    leat_transformer *model = &bert->model;
    bool of_queries = leat_setting_lists(net, "pos_att_type", "c2p");
    bool of_keys = leat_setting_lists(net, "pos_att_type", "p2c");
    model->scale = (float)(1 / sqrt((double)(model->head_depth * (1 + of_queries + of_keys))));
    if (leat_flag_setting(net, "relative_attention", false))
        embed_distances(net, bert, of_queries, of_keys);

    leat_value *is_real = leat_cast(net, bert->tokens.mask, LEAT_BOOL);
    leat_value *is_key = LEAT_UNSQUEEZE(net, is_real, 1, 2);
    bert->is_seen = LEAT_NODE(net, "And", is_key, LEAT_UNSQUEEZE(net, is_real, 1, 3));
    bert->token_weights = leat_token_weights(net, &bert->tokens);

    leat_value *embedded = embed(net, bert), *x = embedded;
    for (int64_t layer = 0; layer < model->layer_count && leat_net_ok(net); layer++) {
        leat_net_enter_layer(net, names.list, layer);
        x = leat_finish_post_norm_layer(net, model, x, attend(net, bert, x));
        leat_net_leave_layer(net);
        if (layer == 0)
            x = add_convolution(net, bert, embedded, x);
    }
    return leat_net_name(net, LEAT_STATES_NAME, x);
}

/* ---- Heads ---- */

static leat_value *pool(leat_net *net, leat_value *states) {
    leat_net_enter_head(net);
    leat_value *x = leat_first_token(net, states);
    x = leat_linear(net, "pooler.dense", x, leat_width_of(x), LEAT_BIASED);
    return leat_nonlinear(net, leat_nonlinearity_setting(net, "pooler_hidden_act", "gelu"), x);
}

static void build(leat_net *net, leat_head head) {
    deberta bert = {.model = {&names, .layer_count = 24, .width = 1536, .head_count = 24,
                              .inner_width = 6144, .epsilon = 1e-7f}};
    leat_read_transformer(net, &bert.model, "gelu");
    leat_net_enter_base(net, "deberta.");
    bert.tokens = leat_token_inputs(net, "batch");

    leat_value *states = encode(net, &bert);
    if (head == LEAT_NO_HEAD)
        leat_give_states(net, states, NULL);
    else
        leat_give_logits(net, "classifier", head == LEAT_TOKEN_HEAD ? states : pool(net, states),
                         LEAT_BIASED);
}

const leat_architecture leat_deberta = {{"deberta-v2"}, {"DebertaV2"}, LEAT_TEXT_HEADS, build};
