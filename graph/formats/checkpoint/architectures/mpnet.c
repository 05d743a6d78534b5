/* MPNet: RoBERTa without token types, and with a learnt bias for each head and distance. */
#include "graph/formats/checkpoint/architectures/architectures.h"
#include "graph/formats/checkpoint/blocks/tokens.h"

#include <stdlib.h>

/* transformers fixes these, whatever the config says. */
enum {
    PAD_ID = 1,
    BUCKETS = 32,
    FARTHEST = 128,

    SIDE_BUCKETS = BUCKETS / 2,
    EXACT_BUCKETS = SIDE_BUCKETS / 2
};

static const leat_layer_names names = {
    .list = "encoder.layer",
    .query = "attention.attn.q",
    .key = "attention.attn.k",
    .value = "attention.attn.v",
    .attention_output = "attention.attn.o",
    .attention_norm = "attention.LayerNorm",
    .up = "intermediate.dense",
    .down = "output.dense",
    .feed_forward_norm = "output.LayerNorm",
};

/* Past the exact ones, each is wider than the last by a factor of the square root of 2. */
static int64_t bucket_of(int64_t distance) {
    int64_t gap = llabs(distance), bucket = gap < EXACT_BUCKETS ? gap : EXACT_BUCKETS;
    for (int64_t edge = 2 * EXACT_BUCKETS * EXACT_BUCKETS;
         gap * gap >= edge && bucket < SIDE_BUCKETS - 1; edge *= 2)
        bucket++;
    return bucket + (distance > 0 ? SIDE_BUCKETS : 0);
}

/* As [heads, queries, keys]. */
static leat_value *distance_bias(leat_net *net, const leat_tokens *tokens, int64_t head_count) {
    static const char key[] = "relative_attention_num_buckets";
    int64_t row_count = leat_size_setting(net, key, BUCKETS), buckets[2 * FARTHEST + 1];
    if (row_count < BUCKETS)
        leat_refuse_setting(net, key, "at least 32");
    for (int64_t distance = -FARTHEST; distance <= FARTHEST; distance++)
        buckets[FARTHEST + distance] = bucket_of(distance);

    leat_value *table =
        LEAT_WEIGHT(net, "encoder.relative_attention_bias", "weight", row_count, head_count);
    table = LEAT_NODE(net, "Gather", table,
                      leat_net_vector(net, LEAT_INT64, buckets, LEAT_COUNT_OF(buckets)));
    table = LEAT_PERMUTE(net, table, 1, 0);

    leat_value *places = leat_distance_places(net, leat_distances(net, tokens), FARTHEST, FARTHEST);
    return LEAT_NODE_WITH(net, "Gather", LEAT_WITH(LEAT_INT("axis", 1)), table, places);
}

static void build(leat_net *net, leat_head head) {
    leat_transformer model = {&names,           .layer_count = 12,   .width = 768,
                              .head_count = 12, .inner_width = 3072, .epsilon = 1e-12f};
    leat_read_transformer(net, &model, "gelu");
    leat_require_flag(net, "is_causal", false);

    leat_net_enter_base(net, "mpnet.");
    leat_tokens tokens = leat_token_inputs(net, "batch");
    leat_value *x = leat_embed_tokens(net, "embeddings.word_embeddings", &tokens,
                                      leat_size_setting(net, "vocab_size", 30527), model.width);
    x = leat_add_positions(net, "embeddings.position_embeddings",
                           leat_positions_past_padding(net, &tokens, PAD_ID),
                           leat_size_setting(net, "max_position_embeddings", 512), x);
    x = leat_normalise(net, &model, "embeddings.LayerNorm", x);

    model.bias = distance_bias(net, &tokens, model.head_count);
    model.bias = LEAT_NODE(net, "Add", model.bias, leat_padding_bias(net, &tokens));
    x = leat_post_norm_layers(net, &model, x);
    leat_finish_roberta(net, head, leat_net_name(net, LEAT_STATES_NAME, x));
}

const leat_architecture leat_mpnet = {{"mpnet"}, {"MPNet"}, LEAT_TEXT_HEADS, build};
