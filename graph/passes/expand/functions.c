/* Gates, norms and losses. */
#include "graph/passes/expand/expand.h"

#include <string.h>

static leat_value *expand_gated(leat_editor *editor, const leat_node *node) {
    bool is_swish = leat_node_is(node, "SwiGLU");
    leat_value *gate = leat_emit(editor, is_swish ? "Swish" : "Gelu", node->inputs, 1,
                                 node->attributes, node->attribute_count);
    return LEAT_APPLY(editor, "Mul", gate, node->inputs[1]);
}

/* ---- Norms ---- */

static leat_value *mean_square(leat_editor *editor, leat_value *x, leat_value *axes) {
    return LEAT_APPLY(editor, "ReduceMean", LEAT_APPLY(editor, "Mul", x, x), axes);
}

leat_value *leat_emit_inverse_rms(leat_editor *editor, leat_value *x, int first_axis,
                                  float epsilon) {
    int64_t axes[LEAT_MAX_RANK];
    size_t count = 0;
    for (int axis = first_axis; axis < leat_type_of(x)->rank; axis++)
        axes[count++] = axis;

    leat_value *square = mean_square(editor, x, leat_emit_ints(editor, axes, count));
    square = LEAT_APPLY(editor, "Add", square, leat_emit_number(editor, x, epsilon));
    return LEAT_APPLY(editor, "Reciprocal", LEAT_APPLY(editor, "Sqrt", square));
}

static leat_value *expand_simplified_norm(leat_editor *editor, const leat_node *node) {
    leat_value *x = node->inputs[0];
    int axis = leat_resolve_axis(leat_int_setting(node, "axis"), x->type.rank);
    if (leat_is_wanted(editor, 1))
        leat_give(editor, 1,
                  leat_emit_inverse_rms(editor, x, axis, leat_float_setting(node, "epsilon")));
    return leat_emit(editor, "RMSNormalization", node->inputs, 2, node->attributes,
                     node->attribute_count);
}

static leat_value *expand_mean_variance(leat_editor *editor, const leat_node *node) {
    leat_ints given = leat_composite_setting(node->params, "axes")->ints;
    leat_value *axes = leat_setting_is_given(node->params, "axes")
                           ? leat_emit_ints(editor, given.items, given.count)
                           : leat_emit_ints(editor, LEAT_INTS(0, 2, 3));

    leat_value *x = node->inputs[0];
    leat_value *centred = LEAT_APPLY(editor, "Sub", x, LEAT_APPLY(editor, "ReduceMean", x, axes));
    leat_value *deviation = LEAT_APPLY(editor, "Sqrt", mean_square(editor, centred, axes));
    leat_value *epsilon = leat_emit_number(editor, x, leat_float_setting(node, "epsilon"));
    return LEAT_APPLY(editor, "Div", centred, LEAT_APPLY(editor, "Add", deviation, epsilon));
}

static bool is_training(const leat_node *node) {
    return leat_node_int(node, "training_mode", 0) != 0;
}

static leat_value *blend(leat_editor *editor, leat_value *old, leat_value *recent, float momentum) {
    old = leat_emit_cast(editor, old, leat_type_of(recent)->dtype);
    old = LEAT_APPLY(editor, "Mul", old, leat_emit_number(editor, old, momentum));
    recent = LEAT_APPLY(editor, "Mul", recent, leat_emit_number(editor, old, 1.0 - momentum));
    return LEAT_APPLY(editor, "Add", old, recent);
}

/* The batch's own statistics take the place of the stored ones, and move them. */
static leat_value *expand_batch_norm(leat_editor *editor, const leat_node *node) {
    enum {
        X,
        SCALE,
        BIAS,
        MEAN,
        VARIANCE
    };
    leat_value *const *inputs = node->inputs, *x = inputs[X];
    int64_t all_but_channels[LEAT_MAX_RANK] = {0};
    size_t count = 1;
    for (int axis = 2; axis < x->type.rank; axis++)
        all_but_channels[count++] = axis;

    leat_value *axes = leat_emit_ints(editor, all_but_channels, count);
    leat_value *mean = LEAT_APPLY(editor, "ReduceMean", x, axes);
    leat_value *variance = mean_square(editor, LEAT_APPLY(editor, "Sub", x, mean), axes);
    mean = leat_emit_shaped_like(editor, mean, inputs[MEAN]);
    variance = leat_emit_shaped_like(editor, variance, inputs[VARIANCE]);

    float momentum = leat_node_float(node, "momentum", 0.9f);
    leat_give(editor, 1, blend(editor, inputs[MEAN], mean, momentum));
    leat_give(editor, 2, blend(editor, inputs[VARIANCE], variance, momentum));
    return leat_emit(
        editor, "BatchNormalization", LEAT_VALUES(x, inputs[SCALE], inputs[BIAS], mean, variance),
        LEAT_ATTRIBUTES(leat_float_attribute("epsilon", leat_node_float(node, "epsilon", 1e-5f))));
}

/* ---- Losses ---- */

/* Accepts NULL for `ignored`. */
static leat_value *zero_where(leat_editor *editor, leat_value *ignored, leat_value *x) {
    return ignored ? LEAT_APPLY(editor, "Where", ignored, leat_emit_number(editor, x, 0), x) : x;
}

static leat_value *reduce_losses(leat_editor *editor, const leat_node *node, leat_value *losses,
                                 leat_value *weights) {
    if (leat_setting_is(node->params, "reduction", "none"))
        return losses;
    if (leat_setting_is(node->params, "reduction", "sum"))
        return leat_emit_reduced(editor, "ReduceSum", losses, NULL);
    if (!weights)
        return leat_emit_reduced(editor, "ReduceMean", losses, NULL);
    return LEAT_APPLY(editor, "Div", leat_emit_reduced(editor, "ReduceSum", losses, NULL),
                      leat_emit_reduced(editor, "ReduceSum", weights, NULL));
}

static leat_value *emit_loss(leat_editor *editor, const leat_node *node, leat_value *logarithms) {
    leat_value *labels = leat_emit_cast(editor, node->inputs[1], LEAT_INT64), *ignored = NULL;
    if (leat_setting_is_given(node->params, "ignore_index"))
        ignored = LEAT_APPLY(editor, "Equal", labels,
                             leat_emit_int(editor, leat_int_setting(node, "ignore_index")));
    labels = leat_emit_checked(editor, zero_where(editor, ignored, labels), logarithms, 1);

    leat_value *class_axis = leat_emit_int(editor, 1);
    leat_value *picked = LEAT_ALONG(editor, "GatherElements", 1, logarithms,
                                    LEAT_APPLY(editor, "Unsqueeze", labels, class_axis));
    leat_value *losses =
        LEAT_APPLY(editor, "Neg", LEAT_APPLY(editor, "Squeeze", picked, class_axis));

    leat_value *weights = NULL;
    if (leat_node_input(node, 2)) {
        weights = LEAT_APPLY(editor, "Gather", node->inputs[2], labels);
        losses = LEAT_APPLY(editor, "Mul", losses, weights);
    } else if (ignored) {
        weights = leat_emit_number(editor, losses, 1);
    }
    return reduce_losses(editor, node, zero_where(editor, ignored, losses),
                         zero_where(editor, ignored, weights));
}

static leat_value *expand_likelihood(leat_editor *editor, const leat_node *node) {
    return emit_loss(editor, node, node->inputs[0]);
}

static leat_value *expand_cross_entropy(leat_editor *editor, const leat_node *node) {
    leat_value *logarithms = LEAT_ALONG(editor, "LogSoftmax", 1, node->inputs[0]);
    leat_give(editor, 1, logarithms);
    return emit_loss(editor, node, logarithms);
}

const leat_expansion leat_function_expansions[] = {
    {"SwiGLU", .expand = expand_gated},
    {"GeGLU", .expand = expand_gated},
    {"SimplifiedLayerNormalization", .expand = expand_simplified_norm},
    {"MeanVarianceNormalization", .expand = expand_mean_variance},
    {"BatchNormalization", .expand = expand_batch_norm, .is_needed = is_training},
    {"NegativeLogLikelihoodLoss", .expand = expand_likelihood},
    {"SoftmaxCrossEntropyLoss", .expand = expand_cross_entropy},
    {0},
};
