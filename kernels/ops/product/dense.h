/* What Dense shares with its forms for bytes and blocks. */
#ifndef LEAT_KERNELS_OPS_PRODUCT_DENSE_H
#define LEAT_KERNELS_OPS_PRODUCT_DENSE_H

#include "kernels/ops/product/epilogue.h"

typedef struct leat_dense_params {
    leat_epilogue epilogue;
    int depth_axis; /* of the weights */
} leat_dense_params;

leat_status leat_dense_configure(leat_config *config);

/* Checks the shapes of x and the weights, and gives output 0 its own and the dtype of x. */
leat_status leat_dense_shape(leat_inference *node);

int leat_dense_records(const leat_inference *node, size_t input, int axis);

/* It needs only the weights' shape. */
leat_product_size leat_dense_size(const leat_call *call);

#endif
