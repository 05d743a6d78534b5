/* Taking a checkpoint's tensors as constants, which stay in their files until they are needed.
 *
 * A tensor is named by the net's root and scope, a `module` such as "attention.output.dense", which
 * may be empty, and a `leaf` such as "bias". */
#ifndef LEAT_GRAPH_FORMATS_CHECKPOINT_NET_WEIGHTS_H
#define LEAT_GRAPH_FORMATS_CHECKPOINT_NET_WEIGHTS_H

#include "graph/formats/checkpoint/net/net.h"

/* One of several equal stretches of a tensor's first axis. */
typedef struct leat_share {
    int64_t index, count;
} leat_share;

#define LEAT_WHOLE ((leat_share){0, 1})

bool leat_has_weight(const leat_net *net, const char *module, const char *leaf);

/* As float32, however it was saved. `dims` is the shape of the share. */
leat_value *leat_take_weight(leat_net *net, const char *module, const char *leaf, leat_share share,
                             const int64_t *dims, size_t rank);

#define LEAT_WEIGHT(net, module, leaf, ...)                                                        \
    leat_take_weight(net, module, leaf, LEAT_WHOLE, LEAT_ITEMS(int64_t, __VA_ARGS__))

/* A module's "weight" in the type that it was saved in, for a table that is never packed. */
leat_value *leat_take_table(leat_net *net, const char *module, int64_t rows, int64_t width);

/* For one that may have been saved, although its class never reads it. */
void leat_skip_weight(leat_net *net, const char *module, const char *leaf);

/* Refuses a tensor that has not been taken, if it is in one of the top modules, such as "encoder"
 * or "classifier", from which others have. Any other belongs to a head that is not wanted. */
void leat_check_left_over(leat_net *net);

#endif
