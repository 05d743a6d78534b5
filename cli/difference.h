/* How far an output is from the same output in float32. */
#ifndef LEAT_CLI_DIFFERENCE_H
#define LEAT_CLI_DIFFERENCE_H

#include <leat/leat.h>

/* A NaN on one side alone makes each of these a NaN. */
typedef struct float_difference {
    double relative_l2; /* the norm of the errors, over that of the exact values */
    double largest;
    double worst_cosine; /* of a record */
    bool has_cosine;     /* a record of one number has no direction to compare */
} float_difference;

bool have_same_shape(const leat_tensor *ours, const leat_tensor *exact);
bool holds_floats(const leat_tensor *tensor);

/* For both of these, the tensors have the same type and shape. An output whose first axis is not
 * `record_count` long counts as one record. */
float_difference compare_floats(const leat_tensor *ours, const leat_tensor *exact,
                                size_t record_count);
size_t count_differing(const leat_tensor *ours, const leat_tensor *exact);

#endif
