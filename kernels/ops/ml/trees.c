#include "kernels/op.h"

const leat_op leat_trees_ops[] = {
    {0},
};
