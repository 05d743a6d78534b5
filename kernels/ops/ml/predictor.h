/* What classifiers and regressors share. Each takes a table with a row of features for each record,
 * and gives a row of scores; a classifier gives a label first. */
#ifndef LEAT_KERNELS_OPS_ML_PREDICTOR_H
#define LEAT_KERNELS_OPS_ML_PREDICTOR_H

#include "kernels/ops/ml/attributes.h"

/* The numbers are those of TreeEnsemble's attribute. */
typedef enum leat_transform {
    LEAT_NO_TRANSFORM,
    LEAT_SOFTMAX,
    LEAT_LOGISTIC,
    LEAT_SOFTMAX_ZERO, /* scores of zero take no part */
    LEAT_PROBIT,
} leat_transform;

/* The start of the operator's params. */
typedef struct leat_predictor {
    size_t feature_count;
    bool allows_more_features;
    size_t score_count;
    bool keeps_dtype; /* the scores have the input's type, and not float32 */
    leat_transform transform;
    leat_array labels; /* zeroed for a regressor */
} leat_predictor;

leat_transform leat_config_transform(leat_config *config);

/* From "classlabels_strings", or from the attribute that has them as integers. */
leat_status leat_config_labels(leat_config *config, const char *ints_name, leat_array *labels);

leat_status leat_predictor_shape(leat_inference *node);
int leat_predictor_records(const leat_inference *node, size_t input, int axis);

static inline const leat_array *leat_scores_of(const leat_call *call) {
    return call->outputs[call->output_count - 1];
}

/* A vector is one row. */
static inline size_t leat_row_count(const leat_call *call) {
    return (size_t)leat_scores_of(call)->dims[0];
}

/* How many rows to take at once, if each needs so much scratch. */
size_t leat_block_rows(size_t row_bytes);

/* Those rows of the input, as they lie or in `buffer`. */
const float *leat_float_rows(const leat_call *call, leat_span rows, float *buffer);

void leat_set_label(const leat_call *call, size_t row, size_t class_index);

/* Both go by the scores in the output. The first of equal ones wins. */
void leat_label_highest(const leat_call *call, leat_span rows);
void leat_transform_scores(const leat_call *call, leat_span rows);

#define LEAT_PREDICTOR(op_name, output_count, params_type)                                         \
    .name = (op_name), .domain = LEAT_ML_DOMAIN, .min_inputs = 1, .max_inputs = 1,                 \
    .max_outputs = (output_count), .facts = LEAT_OP_PURE | LEAT_OP_STRINGS,                        \
    .params_bytes = sizeof(params_type), .shape = leat_predictor_shape,                            \
    .records = leat_predictor_records

#endif
