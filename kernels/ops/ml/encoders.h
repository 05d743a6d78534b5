/* The operators that look values up, which belong to the family in features.c. */
#ifndef LEAT_KERNELS_OPS_ML_ENCODERS_H
#define LEAT_KERNELS_OPS_ML_ENCODERS_H

#include "kernels/ops/ml/attributes.h"

/* A hash table of the places of `keys`. Of equal keys the last counts, and NaN equals NaN. */
typedef struct leat_dictionary {
    leat_array keys;
    size_t *places; /* each plus 1, or 0 where it is free */
    int bits;       /* of an index into them */
} leat_dictionary;

typedef struct leat_mapping {
    leat_dictionary dictionary;
    leat_array values;
    uint64_t fallback; /* room for one more value, which unknown keys get */
} leat_mapping;

/* The input's type chooses between the two, where there is a second. */
typedef struct leat_encoder {
    leat_mapping ways[2];
} leat_encoder;

leat_status leat_configure_class_encoder(leat_config *config);
leat_status leat_configure_label_encoder(leat_config *config);
leat_status leat_configure_category_mapper(leat_config *config);
leat_status leat_encoder_shape(leat_inference *node);
leat_status leat_encoder_run(const leat_call *call, const leat_work *work);

typedef struct leat_one_hot_encoder {
    leat_dictionary dictionary;
    bool allows_unknown;
} leat_one_hot_encoder;

leat_status leat_configure_one_hot_encoder(leat_config *config);
leat_status leat_one_hot_encoder_shape(leat_inference *node);
leat_status leat_one_hot_encoder_run(const leat_call *call, const leat_work *work);

/* For both kinds. */
int leat_encoder_records(const leat_inference *node, size_t input, int axis);
size_t leat_encoder_tiles(const leat_call *call, int phase);

#endif
