/* What follows a network's layers: ways to make one vector of a sequence, and the outputs. */
#ifndef LEAT_GRAPH_FORMATS_CHECKPOINT_BLOCKS_HEADS_H
#define LEAT_GRAPH_FORMATS_CHECKPOINT_BLOCKS_HEADS_H

#include "graph/formats/checkpoint/blocks/layers.h"

#define LEAT_STATES_NAME "last_hidden_state"
#define LEAT_POOLED_NAME "pooler_output"

/* ---- From [batch, sequence, width] to [batch, width] ---- */

leat_value *leat_first_token(leat_net *net, leat_value *states);

/* Each record's first token with the largest of `scores`, which are [batch, sequence]. */
leat_value *leat_best_token(leat_net *net, leat_value *states, leat_value *scores);

leat_value *leat_mean_after_first(leat_net *net, leat_value *states);

/* The first token through a square linear module and tanh. */
leat_value *leat_tanh_pooler(leat_net *net, const char *module, leat_value *states);

/* ---- Outputs ---- */

/* Those of a bare model, which have been named. `pooled` may be NULL. */
void leat_give_states(leat_net *net, leat_value *states, leat_value *pooled);

/* Gives "logits", from a linear module outside the base model. */
void leat_give_logits(leat_net *net, const char *module, leat_value *x, leat_bias bias);

#endif
