/* (x - mean(x)) / sqrt(mean((x - mean(x))^2) + epsilon), along the last axis. The scale and bias
 * that follow it are taken in later, as a product's are. */
#include "graph/passes/match.h"
#include "graph/passes/passes.h"
#include "graph/tuning.h"

/* The x of a mean along the last axis that keeps the rank. */
static leat_value *match_mean(const leat_value *value) {
    const leat_node *mean = leat_made_by(value, "ReduceMean");
    if (!mean || !leat_node_int(mean, "keepdims", 1) || value->type.rank == 0)
        return NULL;
    return leat_reduced_axes(mean) == 1u << (value->type.rank - 1) ? mean->inputs[0] : NULL;
}

static leat_value *match_centred(const leat_value *value) {
    const leat_node *sub = leat_made_by(value, "Sub");
    return sub && match_mean(sub->inputs[1]) == sub->inputs[0] ? sub->inputs[0] : NULL;
}

static leat_value *match_square(const leat_value *value) {
    const leat_node *mul = leat_made_by(value, "Mul");
    return mul && mul->inputs[0] == mul->inputs[1] ? mul->inputs[0]
                                                   : leat_match_with(value, "Pow", 2);
}

static leat_value *match_deviation(const leat_value *value, float *epsilon) {
    const leat_node *add = leat_made_by(leat_match_unary(value, "Sqrt"), "Add");
    for (size_t side = 0; add && side < 2; side++)
        if (leat_match_scalar(add->inputs[side], epsilon))
            return match_centred(match_square(match_mean(add->inputs[1 - side])));
    return NULL;
}

void leat_fuse_norm(leat_editor *editor, const leat_node *node) {
    if (!leat_node_is(node, "Div"))
        return;

    float epsilon = 0, *unused;
    leat_value *x = match_centred(node->inputs[0]), *output = node->outputs[0];
    if (!x || x != match_deviation(node->inputs[1], &epsilon) || x->type.rank != output->type.rank)
        return;

    leat_dim width = x->type.dims[x->type.rank - 1];
    if (!leat_dim_is_number(width) || width.number == 0 ||
        width.number > LEAT_FOLD_GROWTH_BYTES / (int)sizeof(float))
        return;

    leat_value *ones = leat_emit_vector(editor, (size_t)width.number, 1, &unused);
    leat_replace(editor, output,
                 leat_emit(editor, "LayerNormalization", LEAT_VALUES(x, ones),
                           LEAT_ATTRIBUTES({"epsilon", LEAT_ATTRIBUTE_FLOAT, .real = epsilon})));
}
