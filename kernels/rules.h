/* The checks and steps that many shape rules share. */
#ifndef LEAT_KERNELS_RULES_H
#define LEAT_KERNELS_RULES_H

#include "kernels/op.h"

/* An input that is left out passes these three. */
leat_status leat_expect_dtype(leat_inference *node, size_t input, leat_dtypes allowed);
leat_status leat_expect_same_dtype(leat_inference *node, size_t input, size_t other);
leat_status leat_expect_rank(leat_inference *node, size_t input, int least, int most);

/* For a rank that an output is about to get. */
leat_status leat_expect_output_rank(leat_inference *node, int64_t rank);

/* Checks an axis, which may count from the end, and gives it from the start. */
leat_status leat_expect_axis(leat_inference *node, int64_t axis, int rank, int *resolved);

/* For an axis that has been checked. */
static inline int leat_resolve_axis(int64_t axis, int rank) {
    return (int)(axis < 0 ? axis + rank : axis);
}

/* Gives output 0 the dtype and shape of an input. */
void leat_output_like(leat_inference *node, size_t input);

/* Widens the shape in `result` by NumPy's rule to take in `rank` more dimensions. */
leat_status leat_broadcast(leat_inference *node, leat_type *result, const leat_dim *dims, int rank);

/* Call it once output 0 has its dtype and shape. If that output's elements can be followed, the
 * result is where to write them, all unknown so far; otherwise NULL. */
leat_dim *leat_track_output(leat_inference *node);

/* The `records` rule of an operator that broadcasts its inputs and mixes nothing. */
int leat_records_broadcast(const leat_inference *node, size_t input, int axis);

#endif
