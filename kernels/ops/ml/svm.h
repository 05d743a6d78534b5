/* SVMClassifier and SVMRegressor, which belong to the family in linear.c. */
#ifndef LEAT_KERNELS_OPS_ML_SVM_H
#define LEAT_KERNELS_OPS_ML_SVM_H

#include "kernels/ops/ml/linear.h"

typedef enum leat_svm_kernel {
    LEAT_SVM_LINEAR,
    LEAT_SVM_POLYNOMIAL,
    LEAT_SVM_RADIAL,
    LEAT_SVM_SIGMOID,
} leat_svm_kernel;

typedef struct leat_svm {
    leat_linear linear; /* has the support vectors */
    leat_svm_kernel kernel;
    float gamma, offset, degree;
    const float *coefficients;
    const float *intercepts; /* by pair of classes */

    bool gives_signs;             /* of a regressor */
    size_t *class_starts;         /* among the vectors; and then their end */
    const float *slopes, *shifts; /* from a pair's decision to its probability; or NULL */
} leat_svm;

leat_status leat_svm_configure_classifier(leat_config *config);
leat_status leat_svm_configure_regressor(leat_config *config);
size_t leat_svm_packed_bytes(const leat_call *call);
void leat_svm_pack(const leat_call *call, void *packed);
void leat_svm_choose(const leat_call *call, leat_choice *choice);
leat_status leat_svm_run(const leat_call *call, const leat_work *work);

#endif
