#include "kernels/op.h"

const leat_op leat_resize_ops[] = {
    {0},
};
