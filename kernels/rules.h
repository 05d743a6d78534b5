/* The checks and steps that many shape rules share. */
#ifndef LEAT_KERNELS_RULES_H
#define LEAT_KERNELS_RULES_H

#include "kernels/op.h"

/* For a rank that an output is about to get. */
leat_status leat_expect_output_rank(leat_inference *node, int64_t rank);

/* For an axis that has been checked. */
static inline int leat_resolve_axis(int64_t axis, int rank) {
    return (int)(axis < 0 ? axis + rank : axis);
}

/* Call it once output 0 has its dtype and shape. If that output's elements can be followed, the
 * result is where to write them, all unknown so far; otherwise NULL. */
leat_dim *leat_track_output(leat_inference *node);

#endif
