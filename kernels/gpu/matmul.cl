/* MatMul and Gemm as products. The first two ints say which operands are transposed, and the reals
 * are alpha and beta. */

#define MATRIX(n, which, size) LEAT_INPUT(n) + leat_broadcast(leat.inputs[n], leat.outputs[0], which, 2) * size

#define DECLARE_PRODUCT(which)                                                                     \
    const LEAT_GLOBAL float *a = MATRIX(0, which, rows * depth);                                   \
    const LEAT_GLOBAL float *b = MATRIX(1, which, depth * columns);                                \
    const int first = (which) * rows * columns;                                                    \
    const bool adds = leat.inputs[2].count > 0 && leat.reals[1] != 0

#define LEFT(row, step) a[leat.ints[0] ? step * rows + row : row * depth + step]
#define RIGHT(step, column) b[leat.ints[1] ? column * depth + step : step * columns + column]
#define STORE(row, column, sum)                                                                    \
    LEAT_OUTPUT(0)[first + row * columns + column] =                                               \
        leat.reals[0] * sum + (adds ? leat.reals[1] * LEAT_AT(2, row * columns + column) : 0)
