/* The operators that pick, join and name columns, which belong to the family in features.c. */
#ifndef LEAT_KERNELS_OPS_ML_COLUMNS_H
#define LEAT_KERNELS_OPS_ML_COLUMNS_H

#include "kernels/ops/common/moves.h"
#include "kernels/ops/ml/attributes.h"

/* ArrayFeatureExtractor. */
leat_status leat_extractor_shape(leat_inference *node);
int leat_extractor_records(const leat_inference *node, size_t input, int axis);
leat_status leat_extractor_run(const leat_call *call, const leat_work *work);

/* FeatureVectorizer, whose params are the leat_ints of its inputs' widths. */
leat_status leat_configure_vectorizer(leat_config *config);
leat_status leat_vectorizer_shape(leat_inference *node);
leat_status leat_vectorizer_run(const leat_call *call, const leat_work *work);

/* ZipMap, whose params are the leat_array of its labels. Its output is its input. */
leat_status leat_configure_zip_map(leat_config *config);
leat_status leat_zip_map_shape(leat_inference *node);

/* ---- For any operator that works on whole rows of its output ---- */

static inline size_t leat_row_width(const leat_array *array) {
    return array->rank > 0 ? (size_t)array->dims[array->rank - 1] : 1;
}

static inline leat_span leat_output_rows(const leat_call *call, const leat_work *work) {
    return leat_work_rows(work, call->outputs[0], leat_row_width(call->outputs[0]));
}

static inline size_t leat_rows_at_once(const leat_call *call) {
    return leat_divide_up(LEAT_FEATURE_BLOCK_ELEMENTS, leat_row_width(call->outputs[0]));
}

#endif
