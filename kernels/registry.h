/* Finding operators by name. */
#ifndef LEAT_KERNELS_REGISTRY_H
#define LEAT_KERNELS_REGISTRY_H

#include "kernels/op.h"

/* The domain of the operators that passes make. Files cannot name them. */
#define LEAT_OWN_DOMAIN "leat"

/* That of Leat's operators which files may name, as the pack of a checkpoint does. */
#define LEAT_PUBLIC_DOMAIN "ai.leat"

enum {
    LEAT_OLDEST_OPSET = 7,
    LEAT_NEWEST_OPSET = 29
};

/* Each file in ops/ defines one family, which ends with a descriptor that has no name. */
extern const leat_op *const leat_op_families[];

/* NULL if there is none for that opset. ONNX's own domain is "". */
const leat_op *leat_find_op(const char *domain, const char *name, int opset);

/* Whether the descriptor is that operator's. */
bool leat_op_matches(const leat_op *op, const char *domain, const char *name, int opset);

#endif
