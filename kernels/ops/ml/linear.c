#include "kernels/op.h"

const leat_op leat_linear_ops[] = {
    {0},
};
