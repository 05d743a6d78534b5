#include "kernels/op.h"

const leat_op leat_conv_transpose_ops[] = {
    {0},
};
