#include "kernels/op.h"

const leat_op leat_signal_ops[] = {
    {0},
};
