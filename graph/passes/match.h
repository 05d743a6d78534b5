/* Looking for patterns. Each function accepts NULL for a value, and then finds nothing. */
#ifndef LEAT_GRAPH_PASSES_MATCH_H
#define LEAT_GRAPH_PASSES_MATCH_H

#include "graph/ir/graph.h"

/* The node that gives `value` as its first output, if it has that operator. */
const leat_node *leat_made_by(const leat_value *value, const char *op_name);

/* The first input of that node. */
leat_value *leat_match_unary(const leat_value *value, const char *op_name);

/* The input of a Reshape, a Squeeze or their like, if both types are known. */
leat_value *leat_match_view(const leat_value *value);

/* The same if it only adds or drops axes of size 1. `axes` receives, for each of the value's, the
 * input's that it is; or -1 for one of size 1. */
leat_value *leat_match_squeezing(const leat_value *value, int axes[LEAT_MAX_RANK]);

/* The int64 value that a Cast has made this one of, with only views between. Sizes are followed in
 * int64 alone, but come to some operators in other types. */
leat_value *leat_match_cast_size(const leat_value *value);

/* The input of a Split or Slice that gives `value` as a stretch of one axis, of a fixed size. */
leat_value *leat_match_cut(const leat_value *value, int *axis, int64_t *start);

/* Unknown unless the value has one element, and that has been followed. */
leat_dim leat_lone_element(const leat_value *value);

/* Whether it is a float32 constant of one element. */
bool leat_match_scalar(const leat_value *value, float *number);

/* The x of `x op number`, or for Add and Mul also of `number op x`. The number may have been
 * rounded by an exporter. */
leat_value *leat_match_with(const leat_value *value, const char *op_name, float number);

/* Whether it is a float32 constant that, broadcast against `type`, leaves the shape as it is and
 * varies along the last axis at most. That axis has a fixed size. */
bool leat_is_per_column(const leat_value *value, const leat_type *type);

/* Whether it is a float32 layer or RMS norm of the last axis, with one output, and with such
 * constants for its scale and bias. */
bool leat_is_plain_norm(const leat_node *node);

/* The axes that a reduction names, a bit each; 0 unless they are constant and named. */
unsigned leat_reduced_axes(const leat_node *node);

/* The permutation of a Transpose; false if the node is none, or its rank is unknown. */
bool leat_match_transpose(const leat_node *node, int64_t perm[LEAT_MAX_RANK], int *rank);

#endif
