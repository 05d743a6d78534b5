/* The modules of torch.nn that networks are made of. Each works on the last axis of x, and is given
 * the name under which its weights were saved. */
#ifndef LEAT_GRAPH_FORMATS_CHECKPOINT_BLOCKS_LAYERS_H
#define LEAT_GRAPH_FORMATS_CHECKPOINT_BLOCKS_LAYERS_H

#include "graph/formats/checkpoint/net/settings.h"
#include "graph/formats/checkpoint/net/weights.h"

typedef enum leat_bias {
    LEAT_UNBIASED,
    LEAT_BIASED
} leat_bias;

leat_bias leat_bias_setting(leat_net *net, const char *key, leat_bias fallback);

leat_value *leat_linear(leat_net *net, const char *module, leat_value *x, int64_t width,
                        leat_bias bias);

/* One of several results, each of that width, which the module gives side by side. */
leat_value *leat_linear_share(leat_net *net, const char *module, leat_share share, leat_value *x,
                              int64_t width, leat_bias bias);

leat_value *leat_layer_norm(leat_net *net, const char *module, leat_value *x, float epsilon,
                            leat_bias bias);
leat_value *leat_rms_norm(leat_net *net, const char *module, leat_value *x, float epsilon);

/* ---- Activations ---- */

typedef struct leat_nonlinearity leat_nonlinearity;

/* By its name in transformers. Never NULL, even after a refusal. */
const leat_nonlinearity *leat_nonlinearity_setting(leat_net *net, const char *key,
                                                   const char *fallback);
leat_value *leat_nonlinear(leat_net *net, const leat_nonlinearity *function, leat_value *x);

/* ---- Shapes ---- */

/* A 0 keeps that axis as it is. */
#define LEAT_RESHAPE(net, x, ...) LEAT_NODE(net, "Reshape", x, LEAT_SIZES(net, __VA_ARGS__))
#define LEAT_UNSQUEEZE(net, x, ...) LEAT_NODE(net, "Unsqueeze", x, LEAT_SIZES(net, __VA_ARGS__))
#define LEAT_PERMUTE(net, x, ...)                                                                  \
    LEAT_NODE_WITH(net, "Transpose", LEAT_WITH(LEAT_INT_LIST("perm", __VA_ARGS__)), x)

/* The sizes of those axes, as an int64 vector. */
leat_value *leat_sizes_of(leat_net *net, leat_value *x, int begin, int end);

/* Makes one axis of `axis` and the next. */
leat_value *leat_join_axes(leat_net *net, leat_value *x, int axis);

leat_value *leat_concat(leat_net *net, int axis, leat_value *a, leat_value *b);
leat_value *leat_cast(leat_net *net, leat_value *x, leat_dtype dtype);

#endif
