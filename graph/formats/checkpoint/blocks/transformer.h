/* Attention, and the two orders in which most transformers put a layer's parts. States are
 * [batch, sequence, width]. */
#ifndef LEAT_GRAPH_FORMATS_CHECKPOINT_BLOCKS_TRANSFORMER_H
#define LEAT_GRAPH_FORMATS_CHECKPOINT_BLOCKS_TRANSFORMER_H

#include "graph/formats/checkpoint/blocks/layers.h"

/* The modules of a layer. */
typedef struct leat_layer_names {
    const char *list; /* of the layers */
    const char *query, *key, *value, *attention_output, *attention_norm;
    const char *up, *down, *feed_forward_norm;
} leat_layer_names;

typedef struct leat_transformer {
    const leat_layer_names *names;
    int64_t layer_count, width, inner_width;
    int64_t head_count, head_depth;
    int64_t key_head_count; /* or 0 for as many */
    float epsilon;
    const leat_nonlinearity *activation;
    leat_bias query_bias; /* and the keys' and values' */

    float scale;      /* of the scores; or 0 for 1 / sqrt(head_depth) */
    leat_value *bias; /* added to them after that; or NULL */
    bool is_causal;
} leat_transformer;

/* These read what most configs name alike, in place of the defaults that they are given: the two
 * counts and the two widths; or all that BERT has. */
void leat_read_transformer_sizes(leat_net *net, leat_transformer *model);
void leat_read_transformer(leat_net *net, leat_transformer *model, const char *activation);

/* The width divided among the heads, whose count the setting `key` gave. */
int64_t leat_head_depth(leat_net *net, const leat_transformer *model, const char *key);

/* The heads lie side by side in each operand, and in the result. */
leat_value *leat_attend(leat_net *net, const leat_transformer *model, leat_value *queries,
                        leat_value *keys, leat_value *values);

/* The two halves of the layer that is in scope, without their norms and residuals. */
leat_value *leat_self_attention(leat_net *net, const leat_transformer *model, leat_value *x);
leat_value *leat_feed_forward(leat_net *net, const leat_transformer *model, leat_value *x);

/* A layer norm with a bias, and the model's epsilon. */
leat_value *leat_normalise(leat_net *net, const leat_transformer *model, const char *module,
                           leat_value *x);

/* The rest of a layer that normalises after each half, given what its attention made of x. */
leat_value *leat_finish_post_norm_layer(leat_net *net, const leat_transformer *model, leat_value *x,
                                        leat_value *attended);

/* All the layers, with norms after each half or before it. */
leat_value *leat_post_norm_layers(leat_net *net, const leat_transformer *model, leat_value *x);
leat_value *leat_pre_norm_layers(leat_net *net, const leat_transformer *model, leat_value *x);

#endif
