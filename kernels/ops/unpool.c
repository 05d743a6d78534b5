#include "kernels/op.h"

const leat_op leat_unpool_ops[] = {
    {0},
};
