#include "kernels/op.h"

const leat_op leat_recurrent_ops[] = {
    {0},
};
