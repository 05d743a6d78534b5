/* ai.onnx.ml keeps a model's weights in attributes, and has a name for each type of one list. */
#ifndef LEAT_KERNELS_OPS_ML_ATTRIBUTES_H
#define LEAT_KERNELS_OPS_ML_ATTRIBUTES_H

#include "kernels/op.h"

#define LEAT_ML_DOMAIN "ai.onnx.ml"

enum {
    LEAT_LABEL_DTYPES = LEAT_ONLY(LEAT_INT64) | LEAT_ONLY(LEAT_STRING)
};

/* Whichever of the named attributes has elements, as a vector that borrows them, be it a list, a
 * tensor or one value. It is zeroed if none has. Like the other readers it needs no check. */
#define LEAT_CONFIG_LIST(config, allowed, ...)                                                     \
    leat_config_list(config, allowed, (const char *const[]){__VA_ARGS__, NULL})

leat_array leat_config_list(leat_config *config, leat_dtypes allowed, const char *const *names);

/* Fails the node afterwards, unless something has already. */
void leat_config_expect_count(leat_config *config, const char *name, size_t count, size_t expected);

/* Fails `configure` at once. */
#define LEAT_REJECT(config, ...) LEAT_FAIL((config)->error, LEAT_MALFORMED, __VA_ARGS__)

#endif
