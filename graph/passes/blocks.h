/* Shorthand for the rules that make Leat's operators for numbers in blocks. As in editor.h, each
 * function accepts the NULL that a failure leaves. */
#ifndef LEAT_GRAPH_PASSES_BLOCKS_H
#define LEAT_GRAPH_PASSES_BLOCKS_H

#include "graph/passes/emit.h"
#include "kernels/ops/integer/blocks.h"

/* The numbers and zeros may also be of a type of nibbles. */
typedef struct leat_blocks {
    leat_block_format format;
    leat_value *numbers, *scales, *zeros; /* the last may be NULL */
} leat_blocks;

/* For numbers of a type of nibbles or bytes, whose blocks lie along that axis of a static shape. */
leat_block_format leat_block_format_of(const leat_type *type, int axis, size_t block);

typedef struct leat_block_matrix {
    leat_blocks blocks;
    size_t depth, columns, depth_stride, column_stride;
} leat_block_matrix;

/* A BlockDense, which quantises x if `may_quantize` or the precision is int8. It gives NULL, and
 * adds nothing, unless the matrix is constant and has whole runs in its blocks. */
leat_value *leat_try_block_product(leat_editor *editor, leat_value *x,
                                   const leat_block_matrix *matrix, bool may_quantize);

/* A BlockGather from numbers of that static shape. */
leat_value *leat_emit_block_gather(leat_editor *editor, const leat_blocks *blocks,
                                   const leat_type *table, leat_value *indices, int axis,
                                   bool pads);

#endif
