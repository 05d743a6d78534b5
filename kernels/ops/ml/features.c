#include "kernels/op.h"

const leat_op leat_features_ops[] = {
    {0},
};
