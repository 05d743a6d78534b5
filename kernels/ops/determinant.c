#include "kernels/op.h"

const leat_op leat_determinant_ops[] = {
    {0},
};
