/* The inputs of ONNX Runtime's operators on weights of a few bits. Those of GatherBlockQuantized
 * are BlockGather's. */
#ifndef LEAT_KERNELS_OPS_MICROSOFT_FEW_BITS_H
#define LEAT_KERNELS_OPS_MICROSOFT_FEW_BITS_H

/* MatMulNBits; and MatMulBnb4, which has the first three. */
enum leat_few_bits_input {
    LEAT_FEW_BITS_X,
    LEAT_FEW_BITS_WEIGHTS,
    LEAT_FEW_BITS_SCALES,
    LEAT_FEW_BITS_ZEROS,
    LEAT_FEW_BITS_ORDER,
    LEAT_FEW_BITS_BIAS
};

enum {
    LEAT_CODEBOOK_COUNT = 2 /* that MatMulBnb4's `quant_type` can name */
};

#endif
