/* Configuring a node from its attributes. Operators read them as leat/op.h says. */
#ifndef LEAT_KERNELS_ATTRIBUTE_H
#define LEAT_KERNELS_ATTRIBUTE_H

#include "devices/tensor.h"

#include <leat/op.h>

/* A reader like the others, of an attribute that is required. */
const struct leat_graph *leat_config_graph(leat_config *config, const char *name);

/* Another, of an element type by ONNX's number for it. */
leat_dtype leat_config_dtype(leat_config *config, const char *name, leat_dtype fallback,
                             leat_dtypes allowed);

/* Calls the operator's `configure`, and reports what the readers above have found. */
leat_status leat_configure(leat_config *config);

/* A `configure` that takes any attributes, and reads none. */
static inline leat_status leat_configure_anyhow(leat_config *config) {
    config->read = UINT64_MAX;
    return LEAT_OK;
}

#endif
