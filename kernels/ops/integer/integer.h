/* Leat's own operators for quantised values, which passes put in the place of ONNX's. Between them
 * a value is of unsigned bytes, with a leat_quantization that says what those stand for. */
#ifndef LEAT_KERNELS_OPS_INTEGER_INTEGER_H
#define LEAT_KERNELS_OPS_INTEGER_INTEGER_H

#include "kernels/ops/common/fused.h"

#include <leat/op.h>

/* IntegerDense and IntegerConv are Dense and ChannelsLastConv, with these inputs too. The weights
 * are bytes of either sign; or float32, which packing quantises column by column. Their epilogue
 * says what type the result has. Where that is bytes the residual may be too: the result is then
 * that of an IntegerAdd of the two. */
enum {
    /* The quantization of x, as float32 pairs: one for all of it, or one for each row. A
     * convolution takes the first for all. */
    LEAT_PRODUCT_QUANTIZATION = LEAT_PRODUCT_INPUT_COUNT,
    LEAT_PRODUCT_WEIGHT_ZEROS, /* of the weights' type: one, or one for each column; optional */
    LEAT_BYTE_PRODUCT_INPUT_COUNT
};

extern const leat_op *const leat_integer_dense;

enum {
    /* The deepest sum of products of bytes, less their zeros, that an int32 is sure to hold. */
    LEAT_DEEPEST_BYTE_SUM = INT32_MAX / (UINT8_MAX * UINT8_MAX),
    LEAT_SIGN_FLIP =
        128 /* a signed byte with its top bit flipped is an unsigned one, so much more */
};

/* Quantize, Dequantize and IntegerMean have a leat_quantization for their params, and IntegerAdd
 * has a leat_byte_sum. IntegerMean is a channels-last global pool that gives float32.
 * IntegerMaxPool has the leat_window_params of a channels-last one. FlipSign turns one kind of byte
 * into the other. Lookup has a leat_byte_table. SnapToGrid has a leat_grid, and is a quantising and
 * a dequantising in one, from float32 to float32.
 *
 * QuantizeWhole and QuantizeRuns choose the quantization as DynamicQuantizeLinear does, and give
 * the bytes and then the quantization, row by row. The first has the same for every row. For the
 * second a row is made of runs, each with a quantization of its own. */
typedef struct leat_run_lengths {
    int64_t row, run;
} leat_run_lengths;

#endif
