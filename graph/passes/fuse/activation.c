/* Activations that are written as several nodes, or with their bounds as inputs. Each matcher
 * gives the x that the value is a function of, and describes that function. */
#include "graph/passes/match.h"
#include "graph/passes/passes.h"
#include "kernels/cpu/cpu.h"

#include <float.h>
#include <math.h>

static leat_value *match_clip(const leat_node *node, leat_activation *activation) {
    *activation = (leat_activation){LEAT_CLAMP, -FLT_MAX, FLT_MAX};
    if (!leat_node_is(node, "Clip") || node->op->facts & LEAT_OP_ACTIVATION)
        return NULL;

    const leat_value *least = leat_node_input(node, 1), *most = leat_node_input(node, 2);
    bool constant = (!least || leat_match_scalar(least, &activation->alpha)) &&
                    (!most || leat_match_scalar(most, &activation->beta));
    return constant && activation->alpha <= activation->beta ? node->inputs[0] : NULL;
}

static leat_value *match_cube(const leat_value *value) {
    const leat_node *mul = leat_made_by(value, "Mul");
    for (size_t side = 0; mul && side < 2; side++) {
        const leat_node *square = leat_made_by(mul->inputs[side], "Mul");
        leat_value *x = mul->inputs[1 - side];
        if (square && square->inputs[0] == x && square->inputs[1] == x)
            return x;
    }
    return leat_match_with(value, "Pow", 3);
}

/* The x of sqrt(2 / pi) (x + 0.044715 x^3). */
static leat_value *match_gelu_cubic(const leat_value *value) {
    const leat_node *add =
        leat_made_by(leat_match_with(value, "Mul", (float)(M_2_SQRTPI * M_SQRT1_2)), "Add");
    for (size_t side = 0; add && side < 2; side++)
        if (add->inputs[side] ==
            match_cube(leat_match_with(add->inputs[1 - side], "Mul", 0.044715f)))
            return add->inputs[side];
    return NULL;
}

/* The x of 1 + erf(x / sqrt(2)), or of its approximation by tanh. */
static leat_value *match_gelu_gate(const leat_value *value, leat_activation *activation) {
    const leat_value *curve = leat_match_with(value, "Add", 1),
                     *scaled = leat_match_unary(curve, "Erf");
    *activation = (leat_activation){.kind = scaled ? LEAT_GELU : LEAT_GELU_TANH};
    if (!scaled)
        return match_gelu_cubic(leat_match_unary(curve, "Tanh"));

    leat_value *x = leat_match_with(scaled, "Div", (float)M_SQRT2);
    return x ? x : leat_match_with(scaled, "Mul", (float)M_SQRT1_2);
}

static leat_value *match_halved(const leat_value *value) {
    leat_value *x = leat_match_with(value, "Mul", 0.5f);
    return x ? x : leat_match_with(value, "Div", 2);
}

/* x * gate(x) / 2, with the half on any of its three places. */
static leat_value *match_gelu(const leat_value *value, leat_activation *activation) {
    const leat_value *doubled = match_halved(value);
    const leat_node *mul = leat_made_by(doubled ? doubled : value, "Mul");

    for (size_t side = 0; mul && side < 2; side++) {
        leat_value *x = mul->inputs[side], *gate = mul->inputs[1 - side];
        if (x == match_gelu_gate(doubled ? gate : match_halved(gate), activation))
            return x;
        if (!doubled && match_halved(x) && match_halved(x) == match_gelu_gate(gate, activation))
            return match_halved(x);
    }
    return NULL;
}

/* NULL unless the value is an activation of that kind. */
static const leat_activation *match_kind(const leat_value *value, leat_activation_kind kind) {
    const leat_node *node = value ? value->producer : NULL;
    const leat_activation *found =
        node && node->op->facts & LEAT_OP_ACTIVATION ? node->params : NULL;
    return found && found->kind == kind ? found : NULL;
}

/* The x of clip(x + 3, 0, 6). */
static leat_value *match_ramp(const leat_value *value) {
    const leat_activation *clamp = match_kind(value, LEAT_CLAMP);
    return clamp && clamp->alpha == 0 && clamp->beta == 6
               ? leat_match_with(value->producer->inputs[0], "Add", 3)
               : NULL;
}

/* A sixth of that ramp, or of x times it: older opsets' hard sigmoid and hard-swish. */
static leat_value *match_sixth(const leat_value *value, leat_activation *activation) {
    const leat_value *whole = leat_match_with(value, "Div", 6);
    whole = whole ? whole : leat_match_with(value, "Mul", 1.0f / 6);
    const leat_node *mul = leat_made_by(whole, "Mul");

    *activation = (leat_activation){mul ? LEAT_HARD_SWISH : LEAT_HARD_SIGMOID, 1.0f / 6, 0.5f};
    for (size_t side = 0; mul && side < 2; side++)
        if (mul->inputs[side] == match_ramp(mul->inputs[1 - side]))
            return mul->inputs[side];
    return match_ramp(whole);
}

/* x * sigmoid(x), or x * hard_sigmoid(x). */
static leat_value *match_swish(const leat_node *node, leat_activation *activation) {
    for (size_t side = 0; leat_node_is(node, "Mul") && side < 2; side++) {
        leat_value *x = node->inputs[side], *gate = node->inputs[1 - side];
        if (x == leat_match_unary(gate, "Sigmoid")) {
            *activation = (leat_activation){.kind = LEAT_SWISH, .alpha = 1};
            return x;
        }
        const leat_activation *hard = match_kind(gate, LEAT_HARD_SIGMOID);
        if (hard && x == gate->producer->inputs[0]) {
            *activation = (leat_activation){LEAT_HARD_SWISH, hard->alpha, hard->beta};
            return x;
        }
    }
    return NULL;
}

void leat_fuse_activation(leat_editor *editor, const leat_node *node) {
    leat_value *output = node->outputs[0];
    if (output->type.dtype != LEAT_FLOAT32)
        return;

    leat_activation activation;
    leat_value *x = match_clip(node, &activation);
    x = x ? x : match_gelu(output, &activation);
    x = x ? x : match_sixth(output, &activation);
    x = x ? x : match_swish(node, &activation);
    if (!x || x->type.rank != output->type.rank) /* a scalar of high rank may have added axes */
        return;

    leat_value *fused = leat_emit(editor, "Activation", LEAT_VALUES(x), LEAT_NO_ATTRIBUTES);
    if (fused)
        *(leat_activation *)fused->producer->params = activation;
    leat_replace(editor, output, fused);
}
