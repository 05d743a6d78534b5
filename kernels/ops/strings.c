#include "kernels/op.h"

const leat_op leat_strings_ops[] = {
    {0},
};
