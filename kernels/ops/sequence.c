#include "kernels/op.h"

const leat_op leat_sequence_ops[] = {
    {0},
};
