#include "graph/formats/checkpoint/blocks/tokens.h"

#include "kernels/registry.h"

#include <math.h>
#include <string.h>

leat_tokens leat_token_inputs(leat_net *net, const char *batch) {
    leat_type type = {LEAT_INT64, 2,
                      .dims = {leat_net_symbol(net, batch), leat_net_symbol(net, "sequence")}};
    leat_tokens tokens;
    tokens.ids = leat_net_input(net, "input_ids", type);
    tokens.mask = leat_net_input(net, "attention_mask", type);

    leat_value *length = LEAT_NODE(net, "Squeeze", leat_sizes_of(net, tokens.ids, 1, 2));
    leat_value *zero = leat_net_integer(net, 0);
    tokens.positions = LEAT_NODE(net, "Range", zero, length, leat_net_integer(net, 1));
    return tokens;
}

/* ---- Embeddings ---- */

/* Gather alone would count a negative index from the end. Messages give the node's name. */
static leat_value *checked(leat_net *net, const char *name, leat_value *indices, int64_t count) {
    return leat_net_node(net, name, LEAT_PUBLIC_DOMAIN ".CheckIndices", NULL,
                         LEAT_ITEMS(leat_value *, indices, LEAT_SIZES(net, count)));
}

static leat_value *look_up(leat_net *net, leat_value *table, leat_value *indices) {
    return leat_cast(net, LEAT_NODE(net, "Gather", table, indices), LEAT_FLOAT32);
}

leat_value *leat_embed_tokens(leat_net *net, const char *module, const leat_tokens *tokens,
                              int64_t vocabulary_size, int64_t width) {
    leat_value *table = leat_take_table(net, module, vocabulary_size, width);
    return look_up(net, table, checked(net, "token_id", tokens->ids, vocabulary_size));
}

leat_value *leat_add_token_types(leat_net *net, const char *module, const leat_tokens *tokens,
                                 int64_t type_count, leat_value *x) {
    leat_value *table = LEAT_WEIGHT(net, module, "weight", type_count, leat_width_of(x));
    if (type_count == 1 || !table)
        return LEAT_NODE(net, "Add", x, table);

    leat_value *types = leat_net_input(net, "token_type_ids", tokens->ids->type);
    types = checked(net, "token_type", types, type_count);
    return LEAT_NODE(net, "Add", x, look_up(net, table, types));
}

leat_value *leat_check_positions(leat_net *net, leat_value *positions, int64_t position_count) {
    return checked(net, "position_in_sequence", positions, position_count);
}

leat_value *leat_add_positions(leat_net *net, const char *module, leat_value *positions,
                               int64_t position_count, leat_value *x) {
    leat_value *table = leat_take_table(net, module, position_count, leat_width_of(x));
    positions = leat_check_positions(net, positions, position_count);
    return LEAT_NODE(net, "Add", x, look_up(net, table, positions));
}

leat_value *leat_ids_other_than(leat_net *net, leat_value *ids, int64_t other) {
    leat_value *is_other = LEAT_NODE(net, "Equal", ids, leat_net_integer(net, other));
    return leat_cast(net, LEAT_NODE(net, "Not", is_other), LEAT_INT64);
}

leat_value *leat_positions_past_padding(leat_net *net, const leat_tokens *tokens, int64_t pad_id) {
    leat_value *is_real = leat_ids_other_than(net, tokens->ids, pad_id);
    leat_value *counts = LEAT_NODE(net, "CumSum", is_real, leat_net_integer(net, 1));
    counts = LEAT_NODE(net, "Mul", counts, is_real);
    return LEAT_NODE(net, "Add", counts, leat_net_integer(net, pad_id));
}

/* ---- Masks ---- */

static leat_value *hide_unless(leat_net *net, leat_value *is_seen, leat_value *bias) {
    return LEAT_NODE(net, "Where", is_seen, bias, leat_net_float(net, -INFINITY));
}

leat_value *leat_padding_bias(leat_net *net, const leat_tokens *tokens) {
    leat_value *is_seen = leat_cast(net, tokens->mask, LEAT_BOOL);
    leat_value *bias = hide_unless(net, is_seen, leat_net_float(net, 0));
    return LEAT_UNSQUEEZE(net, bias, 1, 2);
}

leat_value *leat_distances(leat_net *net, const leat_tokens *tokens) {
    return LEAT_NODE(net, "Sub", tokens->positions, LEAT_UNSQUEEZE(net, tokens->positions, 1));
}

leat_value *leat_distance_places(leat_net *net, leat_value *distances, int64_t before,
                                 int64_t after) {
    leat_value *places = LEAT_NODE(net, "Add", distances, leat_net_integer(net, before));
    leat_value *first = leat_net_integer(net, 0);
    return LEAT_NODE(net, "Clip", places, first, leat_net_integer(net, before + after));
}

leat_value *leat_window_bias(leat_net *net, const leat_tokens *tokens, leat_value *bias,
                             int64_t reach) {
    leat_value *gaps = LEAT_NODE(net, "Abs", leat_distances(net, tokens));
    return hide_unless(net, LEAT_NODE(net, "LessOrEqual", gaps, leat_net_integer(net, reach)),
                       bias);
}

bool leat_layer_slides(leat_net *net, int64_t layer, bool fallback) {
    const cJSON *types = leat_net_setting(net, "layer_types");
    if (!types)
        return fallback;

    const char *type = cJSON_GetStringValue(cJSON_GetArrayItem(types, (int)layer));
    bool slides = type && strcmp(type, "sliding_attention") == 0;
    if (!slides && (!type || strcmp(type, "full_attention") != 0))
        leat_refuse_setting(net, "layer_types",
                            "\"full_attention\" or \"sliding_attention\" for each layer");
    return slides;
}

leat_value *leat_token_weights(leat_net *net, const leat_tokens *tokens) {
    leat_value *weights = leat_cast(net, tokens->mask, LEAT_FLOAT32);
    return LEAT_UNSQUEEZE(net, weights, 2);
}
