/* The checks and steps that many shape rules share. */
#ifndef LEAT_KERNELS_RULES_H
#define LEAT_KERNELS_RULES_H

#include "kernels/op.h"

/* True only where that is certain. */
bool leat_shapes_differ(const leat_type *a, const leat_type *b);

/* For an input that the descriptor lets a node leave out. */
leat_status leat_expect_given(leat_inference *node, size_t input);

/* An input that is left out passes these three. An unknown dimension stands for any size. */
leat_status leat_expect_shape(leat_inference *node, size_t input, const leat_type *expected);

/* For an input that holds one element. */
leat_status leat_expect_scalar(leat_inference *node, size_t input);

/* The same for an integer, which it gives; that of an input that is left out is unknown. */
leat_status leat_expect_integer(leat_inference *node, size_t input, const char *name, int64_t least,
                                leat_dim *value);

/* For an input that is there, and has an axis. */
leat_status leat_expect_last_axis(leat_inference *node, size_t input, leat_dim size);

/* For a rank that an output is about to get. */
leat_status leat_expect_output_rank(leat_inference *node, int64_t rank);

/* For an axis that has been checked. */
static inline int leat_resolve_axis(int64_t axis, int rank) {
    return (int)(axis < 0 ? axis + rank : axis);
}

/* Call it once output 0 has its dtype and shape. If that output's elements can be followed, the
 * result is where to write them, all unknown so far; otherwise NULL. */
leat_dim *leat_track_output(leat_inference *node);

/* A `tiles` step, by the elements of output 0. */
size_t leat_tiles_of_output(const leat_call *call, int phase);

/* `records` rules: along the first axis of input 0 alone; along the first axis of all inputs at
 * once; and along any axis but the last. */
int leat_records_first_axis(const leat_inference *node, size_t input, int axis);
int leat_records_first_axis_of_all(const leat_inference *node, size_t input, int axis);
int leat_records_before_last_axis(const leat_inference *node, size_t input, int axis);

#endif
