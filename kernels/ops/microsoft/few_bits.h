/* The inputs of ONNX Runtime's operators on weights of a few bits. */
#ifndef LEAT_KERNELS_OPS_MICROSOFT_FEW_BITS_H
#define LEAT_KERNELS_OPS_MICROSOFT_FEW_BITS_H

/* MatMulNBits, after the first four of BlockDense. */
enum leat_few_bits_input {
    LEAT_FEW_BITS_ORDER = 4,
    LEAT_FEW_BITS_BIAS
};

#endif
