/* y / sqrt(mean(y^2) + epsilon), along the last axis: a layer norm where y is x - mean(x), and
 * otherwise an RMS norm. The scale and bias that follow are taken in later, as a product's are. */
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

/* The y of sqrt(mean(y^2) + epsilon). */
static leat_value *match_deviation(const leat_value *value, float *epsilon) {
    const leat_node *add = leat_made_by(leat_match_unary(value, "Sqrt"), "Add");
    for (size_t side = 0; add && side < 2; side++)
        if (leat_match_scalar(add->inputs[side], epsilon))
            return match_square(match_mean(add->inputs[1 - side]));
    return NULL;
}

static leat_value *match_inverse(const leat_value *value) {
    float dividend;
    const leat_node *div = leat_made_by(value, "Div");
    return div && leat_match_scalar(div->inputs[0], &dividend) && dividend == 1
               ? div->inputs[1]
               : leat_match_unary(value, "Reciprocal");
}

/* The dividend of a quotient, which may be written as a product with an inverse. */
static leat_value *match_quotient(const leat_node *node, leat_value **divisor) {
    for (size_t side = 0; leat_node_is(node, "Mul") && side < 2; side++)
        if ((*divisor = match_inverse(node->inputs[1 - side])))
            return node->inputs[side];
    *divisor = leat_node_is(node, "Div") ? node->inputs[1] : NULL;
    return *divisor ? node->inputs[0] : NULL;
}

void leat_fuse_norm(leat_editor *editor, const leat_node *node) {
    float epsilon = 0, *unused;
    leat_value *divisor, *y = match_quotient(node, &divisor), *output = node->outputs[0];
    leat_value *squared = match_deviation(divisor, &epsilon), *x = match_centred(y);

    bool is_layer_norm = x && x == match_centred(squared);
    if (!is_layer_norm) /* no device has a kernel for the other */
        x = y == squared && node->place == LEAT_HOST ? y : NULL;
    if (!x || x->type.rank != output->type.rank)
        return;

    leat_dim width = x->type.dims[x->type.rank - 1];
    if (!leat_dim_is_number(width) || width.number == 0 ||
        width.number > LEAT_FOLD_GROWTH_BYTES / (int)sizeof(float))
        return;

    leat_value *ones = leat_emit_vector(editor, (size_t)width.number, 1, &unused);
    leat_replace(editor, output,
                 leat_emit(editor, is_layer_norm ? "LayerNormalization" : "RMSNormalization",
                           LEAT_VALUES(x, ones),
                           LEAT_ATTRIBUTES({"epsilon", LEAT_ATTRIBUTE_FLOAT, .real = epsilon})));
}
