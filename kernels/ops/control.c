#include "kernels/op.h"

const leat_op leat_control_ops[] = {
    {0},
};
