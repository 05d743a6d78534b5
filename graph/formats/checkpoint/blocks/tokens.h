/* What a network of texts does before its layers: inputs, embeddings, positions and masks. */
#ifndef LEAT_GRAPH_FORMATS_CHECKPOINT_BLOCKS_TOKENS_H
#define LEAT_GRAPH_FORMATS_CHECKPOINT_BLOCKS_TOKENS_H

#include "graph/formats/checkpoint/blocks/layers.h"

/* The inputs are int64 [batch, sequence]. */
typedef struct leat_tokens {
    leat_value *ids, *mask;
    leat_value *positions; /* 0, 1, ... along the sequence */
} leat_tokens;

/* Adds input_ids and attention_mask. `batch` names their first axis. */
leat_tokens leat_token_inputs(leat_net *net, const char *batch);

/* ---- Embeddings. A run fails on an index that is outside its table. ---- */

leat_value *leat_embed_tokens(leat_net *net, const char *module, const leat_tokens *tokens,
                              int64_t vocabulary_size, int64_t width);

/* These two add their embeddings to x. With more than one type, token_type_ids is an input. */
leat_value *leat_add_token_types(leat_net *net, const char *module, const leat_tokens *tokens,
                                 int64_t type_count, leat_value *x);
leat_value *leat_add_positions(leat_net *net, const char *module, leat_value *positions,
                               int64_t position_count, leat_value *x);

/* The same positions, for a network that has no table of them. */
leat_value *leat_check_positions(leat_net *net, leat_value *positions, int64_t position_count);

/* 1 for each id that is not `other`, and else 0. */
leat_value *leat_ids_other_than(leat_net *net, leat_value *ids, int64_t other);

/* Positions as fairseq has them: padding is at `pad_id`, and the rest count on from there. */
leat_value *leat_positions_past_padding(leat_net *net, const leat_tokens *tokens, int64_t pad_id);

/* ---- Masks ---- */

/* To be added to attention's scores, as [batch, 1, 1, keys]. */
leat_value *leat_padding_bias(leat_net *net, const leat_tokens *tokens);

/* The key's position less the query's, as [queries, keys]. */
leat_value *leat_distances(leat_net *net, const leat_tokens *tokens);

/* Where each lies in a table from -`before` to `after`, whose ends serve for all beyond them. */
leat_value *leat_distance_places(leat_net *net, leat_value *distances, int64_t before,
                                 int64_t after);

/* A bias that also hides the keys that are more than `reach` from their query. */
leat_value *leat_window_bias(leat_net *net, const leat_tokens *tokens, leat_value *bias,
                             int64_t reach);

/* Whether the config gives that layer a window; `fallback` if it has no list of layer types. */
bool leat_layer_slides(leat_net *net, int64_t layer, bool fallback);

/* The mask as float32 [batch, sequence, 1]. */
leat_value *leat_token_weights(leat_net *net, const leat_tokens *tokens);

#endif
