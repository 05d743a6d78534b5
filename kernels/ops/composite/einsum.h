/* Einsum's equations. */
#ifndef LEAT_KERNELS_OPS_COMPOSITE_EINSUM_H
#define LEAT_KERNELS_OPS_COMPOSITE_EINSUM_H

#include "kernels/op.h"

enum {
    LEAT_MOST_EINSUM_OPERANDS = 64
};

/* A label for each axis of a tensor. Letters come first among the labels, in ASCII's order; then
 * the axes that an ellipsis stands for, lined up from the last. All are below 64. */
typedef struct leat_subscripts {
    int rank;
    uint8_t labels[LEAT_MAX_RANK];
} leat_subscripts;

/* A set of labels, a bit each. */
typedef uint64_t leat_labels;

static inline leat_labels leat_label(int label) {
    return (leat_labels)1 << label;
}

leat_labels leat_labels_of(const leat_subscripts *subscripts);

typedef struct leat_equation {
    leat_subscripts inputs[LEAT_MOST_EINSUM_OPERANDS], output;
} leat_equation;

/* The caller has set the rank of each input. */
leat_status leat_equation_parse(leat_equation *equation, const char *text, size_t input_count,
                                leat_error *error);

leat_status leat_einsum_shape(leat_inference *node);

#endif
