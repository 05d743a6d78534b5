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

/* The x of 1 + erf(x / sqrt(2)). */
static leat_value *match_gelu_gate(const leat_value *value) {
    const leat_value *scaled = leat_match_unary(leat_match_with(value, "Add", 1), "Erf");
    leat_value *x = leat_match_with(scaled, "Div", (float)M_SQRT2);
    return x ? x : leat_match_with(scaled, "Mul", (float)M_SQRT1_2);
}

static leat_value *match_halved(const leat_value *value) {
    leat_value *x = leat_match_with(value, "Mul", 0.5f);
    return x ? x : leat_match_with(value, "Div", 2);
}

/* x * gate(x) / 2, with the half on any of its three places. */
static leat_value *match_gelu(const leat_value *value, leat_activation *activation) {
    *activation = (leat_activation){.kind = LEAT_GELU};
    const leat_value *doubled = match_halved(value);
    const leat_node *mul = leat_made_by(doubled ? doubled : value, "Mul");

    for (size_t side = 0; mul && side < 2; side++) {
        leat_value *x = mul->inputs[side], *gate = mul->inputs[1 - side];
        if (x == match_gelu_gate(doubled ? gate : match_halved(gate)))
            return x;
        if (!doubled && match_halved(x) && match_halved(x) == match_gelu_gate(gate))
            return match_halved(x);
    }
    return NULL;
}

/* x * sigmoid(x), or x * hard_sigmoid(x). */
static leat_value *match_swish(const leat_node *node, leat_activation *activation) {
    for (size_t side = 0; leat_node_is(node, "Mul") && side < 2; side++) {
        leat_value *x = node->inputs[side], *gate = node->inputs[1 - side];
        if (x == leat_match_unary(gate, "Sigmoid")) {
            *activation = (leat_activation){.kind = LEAT_SWISH, .alpha = 1};
            return x;
        }
        const leat_node *hard = leat_made_by(gate, "HardSigmoid");
        if (hard && x == hard->inputs[0]) {
            *activation = *(const leat_activation *)hard->params;
            activation->kind = LEAT_HARD_SWISH;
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
    x = x ? x : match_swish(node, &activation);
    if (!x || x->type.rank != output->type.rank) /* a scalar of high rank may have added axes */
        return;

    leat_value *fused = leat_emit(editor, "Activation", LEAT_VALUES(x), LEAT_NO_ATTRIBUTES);
    if (fused)
        *(leat_activation *)fused->producer->params = activation;
    leat_replace(editor, output, fused);
}
