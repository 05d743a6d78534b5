/* Rotary position embeddings, in which an element's partner is half a head further on. */
#ifndef LEAT_GRAPH_FORMATS_CHECKPOINT_BLOCKS_ROTARY_H
#define LEAT_GRAPH_FORMATS_CHECKPOINT_BLOCKS_ROTARY_H

#include "graph/formats/checkpoint/blocks/layers.h"

/* Each is [sequence, 1, depth]. The first half of the sines is negated. */
typedef struct leat_rotation {
    leat_value *cosines, *sines;
} leat_rotation;

/* `parameters` is the part of the config that says how, or NULL; `theta` serves unless it has its
 * own. The positions have been checked against the config's count of them. */
leat_rotation leat_make_rotation(leat_net *net, const cJSON *parameters, double theta,
                                 leat_value *positions, int64_t head_depth);

/* From [batch, sequence, heads, depth] to [batch, sequence, heads * depth]. */
leat_value *leat_rotate(leat_net *net, const leat_rotation *rotation, leat_value *heads);

#endif
