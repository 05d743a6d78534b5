/* Reading numbers in blocks as a file has them: into floats, or into panels. */
#ifndef LEAT_KERNELS_OPS_INTEGER_BLOCK_WEIGHTS_H
#define LEAT_KERNELS_OPS_INTEGER_BLOCK_WEIGHTS_H

#include "kernels/ops/integer/blocks.h"

typedef struct leat_block_tensor {
    const leat_block_format *format;
    const leat_array *numbers, *scales, *zeros; /* the last may be NULL */
} leat_block_tensor;

/* The floats that `count` numbers, from `first` on, stand for. */
void leat_dequantize_blocks(const leat_block_tensor *tensor, size_t first, size_t count, float *y);

/* All the panels of a BlockDense, which have that width. */
void leat_pack_blocks(const leat_call *call, size_t panel_columns, void *packed);

#endif
