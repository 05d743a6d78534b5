/* The random operators, in terms of Random. */
#include "graph/passes/expand/expand.h"

#include "kernels/ops/composite/random.h"

#include <string.h>

/* Draws of that shape, under the node's seed if it has one. */
static leat_value *emit_draws(leat_editor *editor, const leat_node *node, leat_value *shape,
                              leat_random_params params) {
    float seed = leat_float_setting(node, "seed");
    uint32_t seed_bits;
    memcpy(&seed_bits, &seed, sizeof seed_bits);

    params.has_seed = leat_setting_is_given(node->params, "seed");
    params.key = params.has_seed ? seed_bits : node->outputs[0]->id;
    return leat_emit_with(editor, "Random", &shape, 1, &params);
}

static leat_value *emit_fractions(leat_editor *editor, const leat_node *node, leat_value *shape) {
    return emit_draws(editor, node, shape, (leat_random_params){LEAT_FLOAT64, .scale = 1});
}

/* That of input 0, or else of an attribute. */
static leat_value *emit_shape(leat_editor *editor, const leat_node *node) {
    leat_ints sizes = leat_composite_setting(node->params, "shape")->ints;
    return node->input_count > 0 ? LEAT_APPLY(editor, "Shape", node->inputs[0])
                                 : leat_emit_ints(editor, sizes.items, sizes.count);
}

static leat_value *expand_normal(leat_editor *editor, const leat_node *node) {
    leat_random_params params = {
        .dtype = node->outputs[0]->type.dtype,
        .is_normal = true,
        .scale = leat_float_setting(node, "scale"),
        .shift = leat_float_setting(node, "mean"),
    };
    return emit_draws(editor, node, emit_shape(editor, node), params);
}

static leat_value *expand_uniform(leat_editor *editor, const leat_node *node) {
    double low = leat_float_setting(node, "low"), high = leat_float_setting(node, "high");
    leat_random_params params = {node->outputs[0]->type.dtype, .scale = high - low, .shift = low};
    return emit_draws(editor, node, emit_shape(editor, node), params);
}

static leat_value *expand_bernoulli(leat_editor *editor, const leat_node *node) {
    leat_value *fractions = emit_fractions(editor, node, emit_shape(editor, node));
    leat_value *chances = leat_emit_cast(editor, node->inputs[0], LEAT_FLOAT64);
    return LEAT_APPLY(editor, "Less", fractions, chances);
}

static leat_value *expand_multinomial(leat_editor *editor, const leat_node *node) {
    leat_value *rows = leat_emit_size(editor, node->inputs[0], 0);
    leat_value *samples = leat_emit_int(editor, leat_int_setting(node, "sample_size"));
    leat_value *fractions =
        emit_fractions(editor, node, LEAT_ALONG(editor, "Concat", 0, rows, samples));
    return LEAT_APPLY(editor, "PickClasses", node->inputs[0], fractions);
}

const leat_expansion leat_random_expansions[] = {
    {"RandomNormal", .expand = expand_normal, .keeps_halves = true},
    {"RandomNormalLike", .expand = expand_normal, .keeps_halves = true},
    {"RandomUniform", .expand = expand_uniform, .keeps_halves = true},
    {"RandomUniformLike", .expand = expand_uniform, .keeps_halves = true},
    {"Bernoulli", .expand = expand_bernoulli},
    {"Multinomial", .expand = expand_multinomial},
    {0},
};
