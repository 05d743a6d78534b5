/* Telling whether two models are the same, wherever their files lie. */
#ifndef LEAT_GRAPH_FINGERPRINT_H
#define LEAT_GRAPH_FINGERPRINT_H

#include "graph/version.h"

/* A hash of the graph, the chosen outputs and that version's weights, which it reads. */
leat_status leat_model_fingerprint(const leat_model *model, const leat_model_version *version,
                                   uint64_t *fingerprint, leat_error *error);

#endif
