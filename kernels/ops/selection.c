#include "kernels/op.h"

const leat_op leat_selection_ops[] = {
    {0},
};
