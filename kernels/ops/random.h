/* Random: a tensor of normal draws, of the shape in input 0. Each element is a function of the key
 * and of its own position, so no worker count changes it, and every run gives the same. */
#ifndef LEAT_KERNELS_OPS_RANDOM_H
#define LEAT_KERNELS_OPS_RANDOM_H

#include "kernels/op.h"

typedef struct leat_random_params {
    leat_dtype dtype;
    uint64_t key;
    double scale, shift;
} leat_random_params;

leat_status leat_random_shape(leat_inference *node);
leat_status leat_random_run(const leat_call *call, const leat_work *work);

#endif
