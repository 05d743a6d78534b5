/* What Dense and ChannelsLastConv share: the inputs and epilogue that fused.h describes. */
#ifndef LEAT_KERNELS_OPS_PRODUCT_EPILOGUE_H
#define LEAT_KERNELS_OPS_PRODUCT_EPILOGUE_H

#include "kernels/ops/common/fused.h"
#include "kernels/ops/product/product.h"

enum {
    LEAT_FUSED_PACKED_INPUTS = LEAT_INPUT(LEAT_PRODUCT_WEIGHTS) | LEAT_INPUT(LEAT_PRODUCT_BIAS) |
                               LEAT_INPUT(LEAT_PRODUCT_SCALE)
};

/* Checks its dtype. */
leat_status leat_expect_fused_x(leat_inference *node);

/* Call these once output 0 has its shape. The first checks an optional bias or scale; the second,
 * all but the shapes of x and the weights. */
leat_status leat_expect_per_column(leat_inference *node, size_t input, leat_dim columns);
leat_status leat_expect_fused_inputs(leat_inference *node);

/* What x has on its last axis for each group, where the weights have that depth. */
leat_dim leat_stored_depth(const leat_inference *node, leat_dim depth);

/* The `records` rule, for an axis that the product itself keeps apart. */
int leat_fused_records(const leat_inference *node, size_t input, int axis);

/* NULL if it is left out. */
const float *leat_fused_input(const leat_call *call, size_t input);

leat_weights leat_fused_weights(const leat_call *call, size_t row_stride, size_t column_stride);

/* The size as it is packed and multiplied, given that of the weights. */
leat_product_size leat_fused_size(const leat_call *call, leat_product_size size);

/* The product of the packed weights and x, taken as a matrix; and the scratch that it needs. */
leat_product leat_fused_product(const leat_call *call, leat_product_size size);
size_t leat_fused_scratch_bytes(const leat_call *call);

#endif
