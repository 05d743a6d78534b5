/* Leat's own operators for numbers of 2, 4 or 8 bits that are quantised in blocks. */
#ifndef LEAT_KERNELS_OPS_INTEGER_BLOCKS_H
#define LEAT_KERNELS_OPS_INTEGER_BLOCKS_H

#include "kernels/cpu/blocks.h"
#include "kernels/ops/common/fused.h"

#include <leat/op.h>

/* How a file has such a tensor, whatever the shapes that it gives its parts.
 *
 * The numbers lie end to end in bytes, with the first in the low bits, as [..., length, inner]. The
 * scales are float32, as [..., blocks, inner], with one for each `block` positions of the length.
 * The zeros are optional, and are [..., zero_count, inner]: float32, or bytes like the numbers. */
typedef struct leat_block_format {
    size_t bits, length, inner, block, zero_count;
    bool is_signed;
    bool starts_high;      /* a byte's first number is in its high bits after all */
    bool starts_at_zero;   /* unsigned numbers without zeros have 0 for one, and not their middle */
    const float *codebook; /* as in leat_block_layout */
} leat_block_format;

/* BlockDense is a Dense whose weights are such numbers, with these inputs too. With `takes_bytes`,
 * x is from a QuantizeBlocks, which makes the rows of blocks.h, and whose params are the layout. */
enum {
    LEAT_BLOCK_DENSE_SCALES = LEAT_PRODUCT_INPUT_COUNT,
    LEAT_BLOCK_DENSE_ZEROS,
    LEAT_BLOCK_DENSE_INPUT_COUNT
};

typedef struct leat_block_dense_params {
    leat_epilogue epilogue;
    leat_block_format format;
    size_t columns, column_stride, depth_stride; /* among the numbers */
    leat_block_layout layout;
    bool takes_bytes;
} leat_block_dense_params;

/* BlockGather is a Gather that dequantises what it picks. Its inputs lie as those of ONNX Runtime's
 * GatherBlockQuantized. */
enum leat_block_gather_input {
    LEAT_TABLE_NUMBERS,
    LEAT_TABLE_INDICES,
    LEAT_TABLE_SCALES,
    LEAT_TABLE_ZEROS,
    LEAT_TABLE_INPUT_COUNT
};

typedef struct leat_block_gather_params {
    leat_block_format format;
    leat_array table; /* only its shape */
    int axis;
    bool pads; /* an index outside the table gives zeros, and does not fail */
} leat_block_gather_params;

#endif
