#include "kernels/op.h"

const leat_op leat_composite_ops[] = {
    {0},
};
