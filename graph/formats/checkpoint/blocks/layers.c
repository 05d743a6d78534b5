#include "graph/formats/checkpoint/blocks/layers.h"

#include <string.h>

leat_bias leat_bias_setting(leat_net *net, const char *key, leat_bias fallback) {
    return leat_flag_setting(net, key, fallback == LEAT_BIASED) ? LEAT_BIASED : LEAT_UNBIASED;
}

/* Gemm, unlike MatMul, takes the weights as torch lays them out, so they are packed straight from
 * the file. The passes take away the two views around it. */
leat_value *leat_linear_share(leat_net *net, const char *module, leat_share share, leat_value *x,
                              int64_t width, leat_bias bias) {
    leat_value *weights =
        leat_take_weight(net, module, "weight", share, (int64_t[]){width, leat_width_of(x)}, 2);
    leat_value *shift = bias ? leat_take_weight(net, module, "bias", share, &width, 1) : NULL;
    if (!x || x->type.rank == 2)
        return LEAT_NODE_WITH(net, "Gemm", LEAT_WITH(LEAT_INT("transB", 1)), x, weights, shift);

    leat_value *rows = LEAT_NODE_WITH(net, "Flatten", LEAT_WITH(LEAT_INT("axis", -1)), x);
    rows = LEAT_NODE_WITH(net, "Gemm", LEAT_WITH(LEAT_INT("transB", 1)), rows, weights, shift);
    leat_value *leading = leat_sizes_of(net, x, 0, -1);
    return LEAT_NODE_WITH(net, "Reshape", LEAT_WITH(LEAT_INT("allowzero", 1)), rows,
                          leat_concat(net, 0, leading, LEAT_SIZES(net, width)));
}

leat_value *leat_linear(leat_net *net, const char *module, leat_value *x, int64_t width,
                        leat_bias bias) {
    return leat_linear_share(net, module, LEAT_WHOLE, x, width, bias);
}

/* Checkpoints that came from TensorFlow have its names. */
leat_value *leat_layer_norm(leat_net *net, const char *module, leat_value *x, float epsilon,
                            leat_bias bias) {
    bool is_old = leat_has_weight(net, module, "gamma");
    int64_t width = leat_width_of(x);
    leat_value *scale = LEAT_WEIGHT(net, module, is_old ? "gamma" : "weight", width);
    leat_value *shift = bias ? LEAT_WEIGHT(net, module, is_old ? "beta" : "bias", width) : NULL;
    return LEAT_NODE_WITH(net, "LayerNormalization", LEAT_WITH(LEAT_REAL("epsilon", epsilon)), x,
                          scale, shift);
}

leat_value *leat_rms_norm(leat_net *net, const char *module, leat_value *x, float epsilon) {
    return LEAT_NODE_WITH(net, "RMSNormalization", LEAT_WITH(LEAT_REAL("epsilon", epsilon)), x,
                          LEAT_WEIGHT(net, module, "weight", leat_width_of(x)));
}

/* ---- Activations ---- */

struct leat_nonlinearity {
    const char *name, *op;
    leat_attribute attributes[2]; /* the last has no name */
};

static const leat_nonlinearity nonlinearities[] = {
    {"gelu", .op = "Gelu"},
    {"gelu_python", .op = "Gelu"},
    {"gelu_new", "Gelu", {LEAT_WORD("approximate", "tanh")}},
    {"gelu_fast", "Gelu", {LEAT_WORD("approximate", "tanh")}},
    {"gelu_pytorch_tanh", "Gelu", {LEAT_WORD("approximate", "tanh")}},
    {"quick_gelu", "Swish", {LEAT_REAL("alpha", 1.702f)}},
    {"silu", .op = "Swish"},
    {"swish", .op = "Swish"},
    {"hardswish", .op = "HardSwish"},
    {"mish", .op = "Mish"},
    {"relu", .op = "Relu"},
    {"leaky_relu", .op = "LeakyRelu"},
    {"sigmoid", .op = "Sigmoid"},
    {"tanh", .op = "Tanh"},
    {"linear", .op = "Identity"},
};

const leat_nonlinearity *leat_nonlinearity_setting(leat_net *net, const char *key,
                                                   const char *fallback) {
    const char *name = leat_word_setting(net, key, fallback);
    leat_phrase known = {"one of "};
    for (size_t i = 0; i < LEAT_COUNT_OF(nonlinearities); i++) {
        if (strcmp(name, nonlinearities[i].name) == 0)
            return &nonlinearities[i];
        leat_phrase_append(&known, "%s%s", i > 0 ? ", " : "", nonlinearities[i].name);
    }
    leat_refuse_setting(net, key, known.chars);
    return nonlinearities;
}

leat_value *leat_nonlinear(leat_net *net, const leat_nonlinearity *function, leat_value *x) {
    return LEAT_NODE_WITH(net, function->op, function->attributes, x);
}

/* ---- Shapes ---- */

leat_value *leat_sizes_of(leat_net *net, leat_value *x, int begin, int end) {
    return LEAT_NODE_WITH(net, "Shape", LEAT_WITH(LEAT_INT("start", begin), LEAT_INT("end", end)),
                          x);
}

leat_value *leat_join_axes(leat_net *net, leat_value *x, int axis) {
    leat_value *before = leat_sizes_of(net, x, 0, axis);
    leat_value *outer = leat_sizes_of(net, x, axis, axis + 1);
    leat_value *joined = LEAT_NODE(net, "Mul", outer, leat_sizes_of(net, x, axis + 1, axis + 2));
    leat_value *shape = LEAT_NODE_WITH(net, "Concat", LEAT_WITH(LEAT_INT("axis", 0)), before,
                                       joined, leat_sizes_of(net, x, axis + 2, LEAT_MAX_RANK));
    return LEAT_NODE_WITH(net, "Reshape", LEAT_WITH(LEAT_INT("allowzero", 1)), x, shape);
}

leat_value *leat_concat(leat_net *net, int axis, leat_value *a, leat_value *b) {
    return LEAT_NODE_WITH(net, "Concat", LEAT_WITH(LEAT_INT("axis", axis)), a, b);
}

leat_value *leat_cast(leat_net *net, leat_value *x, leat_dtype dtype) {
    if (!x || x->type.dtype == dtype)
        return x;
    return LEAT_NODE_WITH(net, "Cast", LEAT_WITH(LEAT_INT("to", dtype)), x);
}
