#include "kernels/op.h"

const leat_op leat_sampling_ops[] = {
    {0},
};
