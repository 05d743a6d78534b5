/* The params of Random, which every random operator expands into. */
#ifndef LEAT_KERNELS_OPS_COMPOSITE_RANDOM_H
#define LEAT_KERNELS_OPS_COMPOSITE_RANDOM_H

#include "kernels/op.h"

typedef struct leat_random_params {
    leat_dtype dtype;
    bool is_normal; /* or else uniform, between 0 and 1 before it is scaled and shifted */
    double scale, shift;

    bool has_seed;
    uint64_t key; /* the seed; or else a number that no other node of the graph has */
} leat_random_params;

#endif
