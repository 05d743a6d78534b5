#include "kernels/op.h"

const leat_op leat_microsoft_ops[] = {
    {0},
};
