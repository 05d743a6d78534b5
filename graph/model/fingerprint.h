/* Telling whether two models are the same, wherever their files lie. These read those files, and
 * fail if one has been overwritten. Checkpoints store the hashes, so they must never change. */
#ifndef LEAT_GRAPH_MODEL_FINGERPRINT_H
#define LEAT_GRAPH_MODEL_FINGERPRINT_H

#include "graph/model/version.h"

/* Of the graph, the chosen outputs and that version's weights. It leaves out all that a build works
 * out for itself, such as the shapes of inner values. */
leat_status leat_model_fingerprint(const leat_model *model, const leat_model_version *version,
                                   uint64_t *fingerprint, leat_error *error);

/* Of the files of its plugins, TVM libraries and kernels; 0 if it has none. */
leat_status leat_plugin_fingerprint(const leat_model *model, uint64_t *fingerprint,
                                    leat_error *error);

/* As checkpoints of format 1 have it: with inner shapes, and with how the model was compiled. */
leat_status leat_compiled_fingerprint(const leat_model *model, const leat_model_version *version,
                                      leat_precision precision, int most_weight,
                                      uint64_t *fingerprint, leat_error *error);

#endif
