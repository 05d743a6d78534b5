#include "graph/formats/checkpoint/blocks/transformer.h"

#include <math.h>

void leat_read_transformer_sizes(leat_net *net, leat_transformer *model) {
    model->layer_count = leat_size_setting(net, "num_hidden_layers", model->layer_count);
    model->width = leat_size_setting(net, "hidden_size", model->width);
    model->inner_width = leat_size_setting(net, "intermediate_size", model->inner_width);
    model->head_count = leat_size_setting(net, "num_attention_heads", model->head_count);
}

void leat_read_transformer(leat_net *net, leat_transformer *model, const char *activation) {
    leat_read_transformer_sizes(net, model);
    model->head_depth = leat_head_depth(net, model, "num_attention_heads");
    model->epsilon = (float)leat_real_setting(net, "layer_norm_eps", model->epsilon);
    model->activation = leat_nonlinearity_setting(net, "hidden_act", activation);
    model->query_bias = LEAT_BIASED;
}

int64_t leat_head_depth(leat_net *net, const leat_transformer *model, const char *key) {
    if (model->width % model->head_count == 0)
        return model->width / model->head_count;
    leat_refuse_setting(net, key, "a count that divides the model's width");
    return 1;
}

/* ---- The halves of a layer ---- */

leat_value *leat_attend(leat_net *net, const leat_transformer *model, leat_value *queries,
                        leat_value *keys, leat_value *values) {
    int64_t key_head_count = model->key_head_count ? model->key_head_count : model->head_count;
    float scale = model->scale > 0 ? model->scale : (float)(1 / sqrt((double)model->head_depth));
    return LEAT_NODE_WITH(net, "Attention",
                          LEAT_WITH(LEAT_INT("q_num_heads", model->head_count),
                                    LEAT_INT("kv_num_heads", key_head_count),
                                    LEAT_INT("is_causal", model->is_causal),
                                    LEAT_REAL("scale", scale)),
                          queries, keys, values, model->bias);
}

leat_value *leat_self_attention(leat_net *net, const leat_transformer *model, leat_value *x) {
    const leat_layer_names *names = model->names;
    leat_value *queries = leat_linear(net, names->query, x, model->width, model->query_bias);
    leat_value *keys = leat_linear(net, names->key, x, model->width, model->query_bias);
    leat_value *values = leat_linear(net, names->value, x, model->width, model->query_bias);
    x = leat_attend(net, model, queries, keys, values);
    return leat_linear(net, names->attention_output, x, model->width, LEAT_BIASED);
}

leat_value *leat_feed_forward(leat_net *net, const leat_transformer *model, leat_value *x) {
    x = leat_linear(net, model->names->up, x, model->inner_width, LEAT_BIASED);
    x = leat_nonlinear(net, model->activation, x);
    return leat_linear(net, model->names->down, x, model->width, LEAT_BIASED);
}

/* ---- Layers ---- */

leat_value *leat_normalise(leat_net *net, const leat_transformer *model, const char *module,
                           leat_value *x) {
    return leat_layer_norm(net, module, x, model->epsilon, LEAT_BIASED);
}

leat_value *leat_finish_post_norm_layer(leat_net *net, const leat_transformer *model, leat_value *x,
                                        leat_value *attended) {
    x = LEAT_NODE(net, "Add", attended, x);
    x = leat_normalise(net, model, model->names->attention_norm, x);
    x = LEAT_NODE(net, "Add", leat_feed_forward(net, model, x), x);
    return leat_normalise(net, model, model->names->feed_forward_norm, x);
}

leat_value *leat_post_norm_layers(leat_net *net, const leat_transformer *model, leat_value *x) {
    for (int64_t layer = 0; layer < model->layer_count && leat_net_ok(net); layer++) {
        leat_net_enter_layer(net, model->names->list, layer);
        x = leat_finish_post_norm_layer(net, model, x, leat_self_attention(net, model, x));
    }
    leat_net_leave_layer(net);
    return x;
}

leat_value *leat_pre_norm_layers(leat_net *net, const leat_transformer *model, leat_value *x) {
    for (int64_t layer = 0; layer < model->layer_count && leat_net_ok(net); layer++) {
        leat_net_enter_layer(net, model->names->list, layer);
        leat_value *normal = leat_normalise(net, model, model->names->attention_norm, x);
        x = LEAT_NODE(net, "Add", leat_self_attention(net, model, normal), x);
        normal = leat_normalise(net, model, model->names->feed_forward_norm, x);
        x = LEAT_NODE(net, "Add", leat_feed_forward(net, model, normal), x);
    }
    leat_net_leave_layer(net);
    return x;
}
