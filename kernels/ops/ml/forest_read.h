/* The two ways in which attributes describe trees. Each function builds a forest that has its
 * aggregate and its target count already. */
#ifndef LEAT_KERNELS_OPS_ML_FOREST_READ_H
#define LEAT_KERNELS_OPS_ML_FOREST_READ_H

#include "kernels/ops/ml/forest.h"

/* The attributes that list the leaves' votes. */
typedef struct leat_vote_names {
    const char *trees, *nodes, *targets, *weights, *weights_as_tensor;
} leat_vote_names;

/* Nodes are named by a tree's id and their own, and leaves are among them. */
leat_status leat_forest_read_named(leat_config *config, const leat_vote_names *names,
                                   leat_forest *forest);

/* TreeEnsemble's: nodes and leaves are in two lists, and known by their places. */
leat_status leat_forest_read_indexed(leat_config *config, leat_forest *forest);

#endif
