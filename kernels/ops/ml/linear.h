/* Linear models, and what support vector machines take from them. */
#ifndef LEAT_KERNELS_OPS_ML_LINEAR_H
#define LEAT_KERNELS_OPS_ML_LINEAR_H

#include "kernels/ops/ml/predictor.h"

/* The start of the operator's params. */
typedef struct leat_linear {
    leat_predictor predictor;
    const float *vectors; /* one after another, each with a weight for every feature */
    size_t vector_count;
    const float *biases; /* by vector; or NULL */
    bool skips_zeros;    /* in rows that are mostly zeros */
} leat_linear;

/* Sets the vectors, and from their length the feature count. */
leat_status leat_linear_set_vectors(leat_config *config, const char *name, size_t vector_count);

size_t leat_linear_packed_bytes(const leat_call *call);
void leat_linear_pack(const leat_call *call, void *packed);

/* Each row of x times each vector. */
void leat_linear_multiply(const leat_call *call, const float *x, size_t row_count, float *products);

/* A tile is a block of rows, and scratch has room for their features and products. */
size_t leat_linear_block_rows(const leat_call *call);
void leat_linear_choose(const leat_call *call, leat_choice *choice);

#endif
