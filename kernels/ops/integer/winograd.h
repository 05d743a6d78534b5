/* IntegerConv by Winograd's method, for a node whose `patch_side` is set. */
#ifndef LEAT_KERNELS_OPS_INTEGER_WINOGRAD_H
#define LEAT_KERNELS_OPS_INTEGER_WINOGRAD_H

#include "kernels/ops/integer/weights.h"

/* Of one panel's planes, which are made from its plain form and its columns' zeros. */
size_t leat_byte_planes_bytes(const leat_byte_weights *weights);
void leat_byte_planes_pack(const leat_byte_weights *weights, const int8_t *plain,
                           const int32_t *zeros, float *planes);

size_t leat_byte_winograd_scratch_bytes(const leat_call *call, const leat_byte_weights *weights);
size_t leat_byte_winograd_tiles(const leat_call *call, const leat_byte_weights *weights);

/* The product's output starts at the first pixel and column. */
void leat_byte_winograd_run(const leat_call *call, const leat_byte_weights *weights,
                            const leat_byte_product *product, const leat_work *work);

#endif
