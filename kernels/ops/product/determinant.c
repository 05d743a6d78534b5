/* Det, by Gaussian elimination with partial pivoting, in double precision. A tile is one matrix. */
#include "kernels/op.h"

#include <math.h>

static leat_status shape(leat_inference *node) {
    const leat_type *x = node->inputs[0];
    LEAT_TRY(leat_expect_dtype(node, 0, LEAT_FLOATS));
    LEAT_TRY(leat_expect_rank(node, 0, 2, LEAT_MAX_RANK));
    if (leat_dim_differs(x->dims[x->rank - 2], x->dims[x->rank - 1]))
        return LEAT_REFUSE(node, "input 0 has shape %s; expected square matrices",
                           leat_shape_phrase(x).chars);

    node->outputs[0] = (leat_type){x->dtype, .rank = x->rank - 2};
    for (int axis = 0; axis < x->rank - 2; axis++)
        node->outputs[0].dims[axis] = x->dims[axis];
    return LEAT_OK;
}

static int records(const leat_inference *node, size_t input, int axis) {
    return axis < node->inputs[input]->rank - 2 ? axis : LEAT_MIXES;
}

static size_t side_of(const leat_call *call) {
    return (size_t)call->inputs[0]->dims[call->inputs[0]->rank - 1];
}

static void choose(const leat_call *call, leat_choice *choice) {
    choice->scratch_bytes = leat_saturating_mul(side_of(call) * side_of(call), sizeof(double));
}

static size_t tiles(const leat_call *call, int phase) {
    (void)phase;
    return call->outputs[0]->count;
}

/* Brings the largest of a column's remaining elements to the diagonal. True if rows were swapped.
 */
static bool pivot(double *matrix, size_t side, size_t column) {
    double *top = matrix + column * side, *best = top;
    for (double *row = top + side; row < matrix + side * side; row += side)
        if (fabs(row[column]) > fabs(best[column]) || isnan(row[column]))
            best = row;

    for (size_t i = column; i < side; i++) {
        double held = top[i];
        top[i] = best[i];
        best[i] = held;
    }
    return best != top;
}

static double eliminate(double *matrix, size_t side) {
    double product = 1;
    for (size_t column = 0; column < side; column++) {
        const double *top = matrix + column * side;
        product *= pivot(matrix, side, column) ? -top[column] : top[column];

        for (size_t below = column + 1; below < side && top[column] != 0; below++) {
            double *row = matrix + below * side, ratio = row[column] / top[column];
#pragma omp simd
            for (size_t i = column + 1; i < side; i++)
                row[i] -= ratio * top[i];
        }
    }
    return product;
}

static leat_status run(const leat_call *call, const leat_work *work) {
    const leat_array *x = call->inputs[0], *y = call->outputs[0];
    size_t side = side_of(call);
    for (size_t i = work->begin; i < work->end; i++) {
        if (side > 0)
            leat_convert(LEAT_FLOAT64, work->scratch, x->dtype, leat_element_at(x, i * side * side),
                         side * side);
        leat_store_double(y->dtype, y->data, i, eliminate(work->scratch, side));
    }
    return LEAT_OK;
}

const leat_op leat_determinant_ops[] = {
    {
        .name = "Det",
        .since = 11,
        .min_inputs = 1,
        .max_inputs = 1,
        .facts = LEAT_OP_PURE,
        .shape = shape,
        .records = records,
        .choose = choose,
        .tiles = tiles,
        .run = run,
    },
    {0},
};
