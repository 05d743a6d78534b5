/* Configuring a node from its attributes. Operators read them as leat/op.h says. */
#ifndef LEAT_KERNELS_ATTRIBUTE_H
#define LEAT_KERNELS_ATTRIBUTE_H

#include "devices/tensor.h"

#include <leat/op.h>

/* Calls the operator's `configure`, and reports what the readers above have found. */
leat_status leat_configure(leat_config *config);

/* A `configure` that takes any attributes, and reads none. */
static inline leat_status leat_configure_anyhow(leat_config *config) {
    config->read = UINT64_MAX;
    return LEAT_OK;
}

#endif
