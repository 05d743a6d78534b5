/* Versions of a model's weights. Each has programs of its own, and lasts until its last run has
 * ended. Any thread may call these; release what they give with leat_shared_release. */
#ifndef LEAT_GRAPH_MODEL_VERSION_H
#define LEAT_GRAPH_MODEL_VERSION_H

#include "graph/model/model.h"

/* Apart from the programs, so that a user's frame can keep the one without the other. */
typedef struct leat_weight_set {
    leat_shared shared;
    uint64_t number;
    leat_tensor **tensors; /* by value, where they replace the graph's; NULL in version 0 */
    size_t value_count;
} leat_weight_set;

typedef struct leat_model_version {
    leat_shared shared;
    leat_weight_set *weights;
    leat_runner *declared; /* for inputs as they are declared; NULL if a rank is not */
    leat_cache runners; /* for others: by their element types and ranks, and the ties they break */
} leat_model_version;

/* Sets the model's first version, and compiles it if the inputs' types allow. */
leat_status leat_version_begin(leat_model *model, leat_error *error);

leat_model_version *leat_version_current(leat_model *model);

/* The runner for inputs like these, compiled now if need be. Without inputs it is the declared
 * one, or else any that has been compiled, or NULL. */
leat_status leat_version_runner(const leat_model *model, leat_model_version *version,
                                const leat_array *inputs, leat_runner **runner, leat_error *error);

#endif
