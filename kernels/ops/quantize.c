#include "kernels/op.h"

const leat_op leat_quantize_ops[] = {
    {0},
};
