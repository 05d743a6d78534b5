/* ONNX Runtime's fused activations, norms and products. A bias is added first and a residual next,
 * which is the order in which a product's epilogue takes them in again. */
#include "graph/passes/expand/expand.h"

#include "kernels/ops/microsoft/microsoft.h"

/* ---- Activations ---- */

static leat_value *expand_gelu(leat_editor *editor, const leat_node *node) {
    leat_value *x = leat_emit_add(editor, node->inputs[0], leat_node_input(node, 1));
    leat_attribute form = {"approximate", LEAT_ATTRIBUTE_STRING,
                           .string = leat_node_is(node, "FastGelu") ? "tanh" : "none"};
    return leat_emit(editor, "Gelu", &x, 1, &form, 1);
}

static leat_value *expand_quick_gelu(leat_editor *editor, const leat_node *node) {
    return leat_emit(editor, "Swish", node->inputs, 1,
                     leat_composite_setting(node->params, "alpha"), 1);
}

/* ---- Norms ---- */

static leat_value *normalised(leat_editor *editor, const leat_node *node, const char *op_name,
                              leat_value *x, leat_value *scale, leat_value *bias) {
    return leat_emit(editor, op_name, LEAT_VALUES(x, scale, bias),
                     leat_composite_setting(node->params, "epsilon"), 1);
}

static void give_moments(leat_editor *editor, const leat_node *node, leat_value *x, bool centres) {
    leat_value *mean = LEAT_APPLY(editor, "ReduceMean", x, leat_emit_int(editor, -1));
    if (!centres) /* an RMS norm takes nothing away */
        mean = LEAT_APPLY(editor, "ConstantOfShape", LEAT_APPLY(editor, "Shape", mean));
    leat_give(editor, LEAT_SKIP_MEAN, mean);
    leat_give(editor, LEAT_SKIP_INVERSE_DEVIATION,
              leat_emit_inverse_rms(editor, centres ? LEAT_APPLY(editor, "Sub", x, mean) : x,
                                    node->inputs[0]->type.rank - 1,
                                    leat_float_setting(node, "epsilon")));
}

static leat_value *expand_skip_norm(leat_editor *editor, const leat_node *node) {
    bool centres = leat_node_is(node, "SkipLayerNormalization");
    leat_value *sum =
        leat_emit_add(editor, node->inputs[0], leat_node_input(node, centres ? 4 : 3));
    sum = LEAT_APPLY(editor, "Add", sum, node->inputs[1]);
    leat_give(editor, LEAT_SKIP_SUM, sum);
    if (leat_is_wanted(editor, LEAT_SKIP_MEAN) ||
        leat_is_wanted(editor, LEAT_SKIP_INVERSE_DEVIATION))
        give_moments(editor, node, sum, centres);

    return normalised(editor, node, centres ? "LayerNormalization" : "RMSNormalization", sum,
                      node->inputs[2], centres ? leat_node_input(node, 3) : NULL);
}

/* The count of ones in each record's mask; zeros if there is no mask. */
static leat_value *token_counts(leat_editor *editor, const leat_node *node) {
    leat_value *mask = leat_node_input(node, LEAT_EMBED_MASK);
    if (!mask)
        return LEAT_APPLY(editor, "ConstantOfShape",
                          leat_emit_size(editor, node->inputs[LEAT_EMBED_WORDS], 0));

    leat_value *ones = LEAT_APPLY(editor, "Equal", mask, leat_emit_number(editor, mask, 1));
    return leat_emit_reduced(editor, "ReduceSum", leat_emit_cast(editor, ones, LEAT_INT32),
                             leat_emit_int(editor, 1));
}

leat_value *leat_expand_embed(leat_editor *editor, const leat_node *node) {
    leat_value *const *inputs = node->inputs, *words = inputs[LEAT_EMBED_WORDS];
    leat_value *positions = leat_node_input(node, LEAT_EMBED_POSITIONS);
    leat_value *places = inputs[LEAT_EMBED_POSITION_TABLE];

    leat_value *sum = leat_emit_rows(editor, inputs[LEAT_EMBED_WORD_TABLE], words);
    places = positions ? leat_emit_rows(editor, places, positions)
                       : LEAT_APPLY(editor, "Gather", places,
                                    leat_emit_positions(editor, leat_emit_size(editor, words, 1)));
    sum = LEAT_APPLY(editor, "Add", sum, places);
    if (inputs[LEAT_EMBED_SEGMENTS])
        sum = LEAT_APPLY(
            editor, "Add", sum,
            leat_emit_rows(editor, inputs[LEAT_EMBED_SEGMENT_TABLE], inputs[LEAT_EMBED_SEGMENTS]));

    leat_give(editor, 1, token_counts(editor, node));
    leat_give(editor, 2, sum);
    return normalised(editor, node, "LayerNormalization", sum, inputs[LEAT_EMBED_SCALE],
                      inputs[LEAT_EMBED_BIAS]);
}

/* ---- Products ---- */

static leat_value *transposed_operand(leat_editor *editor, const leat_node *node, size_t input) {
    leat_value *x = node->inputs[input];
    int64_t perm[LEAT_MAX_RANK];
    leat_fused_matmul_perm(node->params, input, x->type.rank, perm);
    for (int axis = 0; axis < x->type.rank; axis++)
        if (perm[axis] != axis)
            return leat_emit_transpose(editor, x, perm, x->type.rank);
    return x;
}

static leat_value *expand_fused_matmul(leat_editor *editor, const leat_node *node) {
    leat_value *a = transposed_operand(editor, node, 0), *b = transposed_operand(editor, node, 1);
    leat_value *y = LEAT_APPLY(editor, "MatMul", a, b);
    float alpha = leat_float_setting(node, "alpha");
    return alpha == 1 ? y : LEAT_APPLY(editor, "Mul", y, leat_emit_number(editor, y, alpha));
}

typedef struct activation {
    const char *op_name;
    const char *parameters[2];
    const char *settings[2]; /* FusedGemm's for them. FusedConv has one list. */
} activation;

static const activation activations[] = {
    {.op_name = "Relu"},
    {.op_name = "Sigmoid"},
    {.op_name = "Tanh"},
    {.op_name = "Softplus"},
    {.op_name = "Softsign"},
    {.op_name = "HardSwish"},
    {"Clip", .parameters = {"min", "max"}},
    {"LeakyRelu", {"alpha"}, {"activation_alpha"}},
    {"Elu", {"alpha"}, {"activation_alpha"}},
    {"Celu", {"alpha"}, {"activation_alpha"}},
    {"ThresholdedRelu", {"alpha"}, {"activation_alpha"}},
    {"HardSigmoid", {"alpha", "beta"}, {"activation_alpha", "activation_beta"}},
    {"Selu", {"alpha", "gamma"}, {"activation_alpha", "activation_gamma"}},
};

static leat_value *apply_activation(leat_editor *editor, const leat_node *node,
                                    const activation *kind, leat_value *x) {
    leat_floats listed = leat_composite_setting(node->params, "activation_params")->floats;
    leat_attribute given[LEAT_COUNT_OF(kind->parameters)];
    size_t count = 0;
    for (size_t i = 0; i < LEAT_COUNT_OF(given) && kind->parameters[i]; i++) {
        if (i < listed.count)
            given[count++] = leat_float_attribute(kind->parameters[i], listed.items[i]);
        else if (kind->settings[i] && leat_setting_is_given(node->params, kind->settings[i]))
            given[count++] = leat_float_attribute(kind->parameters[i],
                                                  leat_float_setting(node, kind->settings[i]));
    }
    if (!leat_setting_is(node->params, "activation", "Clip"))
        return leat_emit(editor, kind->op_name, &x, 1, given, count);

    leat_value *bounds[LEAT_COUNT_OF(given)] = {0};
    for (size_t i = 0; i < count; i++)
        bounds[i] = leat_emit_number(editor, x, given[i].real);
    return LEAT_APPLY(editor, "Clip", x, bounds[0], bounds[1]);
}

/* alpha * f(beta * x), for two operators that ONNX no longer has. */
static leat_value *apply_scaled(leat_editor *editor, const leat_node *node, const char *op_name,
                                leat_value *x) {
    leat_value *alpha = leat_emit_number(editor, x, leat_float_setting(node, "activation_alpha"));
    leat_value *beta = leat_emit_number(editor, x, leat_float_setting(node, "activation_beta"));
    x = LEAT_APPLY(editor, op_name, LEAT_APPLY(editor, "Mul", x, beta));
    return LEAT_APPLY(editor, "Mul", x, alpha);
}

static leat_value *expand_fused_product(leat_editor *editor, const leat_node *node) {
    enum {
        RESIDUAL = 3
    };
    leat_settings settings = leat_product_settings(node->params);
    leat_value *y =
        leat_emit(editor, leat_node_is(node, "FusedConv") ? "Conv" : "Gemm", node->inputs,
                  leat_min_size(node->input_count, RESIDUAL), settings.items, settings.count);
    y = leat_emit_add(editor, y, leat_node_input(node, RESIDUAL));

    const char *name = leat_composite_setting(node->params, "activation")->string;
    for (size_t i = 0; i < LEAT_COUNT_OF(activations); i++)
        if (leat_setting_is(node->params, "activation", activations[i].op_name))
            return apply_activation(editor, node, &activations[i], y);
    if (leat_setting_is(node->params, "activation", "ScaledTanh"))
        return apply_scaled(editor, node, "Tanh", y);
    if (leat_setting_is(node->params, "activation", "ParametricSoftplus"))
        return apply_scaled(editor, node, "Softplus", y);
    return name[0] ? leat_decline(editor, "activation \"%.100s\" is not supported", name) : y;
}

const leat_expansion leat_microsoft_expansions[] = {
    {"Gelu", .expand = expand_gelu},
    {"BiasGelu", .expand = expand_gelu},
    {"FastGelu", .expand = expand_gelu},
    {"QuickGelu", .expand = expand_quick_gelu},
    {"SkipLayerNormalization", .expand = expand_skip_norm},
    {"SkipSimplifiedLayerNormalization", .expand = expand_skip_norm},
    {"EmbedLayerNormalization", .expand = leat_expand_embed},
    {"FusedMatMul", .expand = expand_fused_matmul},
    {"FusedGemm", .expand = expand_fused_product},
    {"FusedConv", .expand = expand_fused_product},
    {0},
};
