/* Composite operators have attributes and a shape rule, but no `run`: graph/passes/expand/expand.c
 * writes each in terms of simpler ones. A rule checks what that expansion relies on, and may leave
 * the rest to the rules of the simpler operators. */
#ifndef LEAT_KERNELS_OPS_COMPOSITE_COMPOSITE_H
#define LEAT_KERNELS_OPS_COMPOSITE_COMPOSITE_H

#include "kernels/rules.h"

enum {
    LEAT_MOST_SETTINGS = 10
};

/* The params of each: its attributes, with defaults for those that are left out. */
typedef struct leat_settings {
    leat_attribute items[LEAT_MOST_SETTINGS];
    bool is_given[LEAT_MOST_SETTINGS];
    size_t count;
} leat_settings;

/* The attribute of that name; a zeroed one if the operator has none such. */
const leat_attribute *leat_composite_setting(const void *params, const char *name);

/* An integer among them, for a shape rule. */
static inline int64_t leat_rule_setting(const leat_inference *node, const char *name) {
    return leat_composite_setting(node->params, name)->integer;
}
bool leat_setting_is_given(const void *params, const char *name);
bool leat_setting_is(const void *params, const char *name, const char *word);

/* Those that are given, and are for the product at the operator's heart, not for its activation. */
leat_settings leat_product_settings(const void *params);

/* ---- Descriptors ---- */

leat_status leat_configure_settings(leat_config *config);

// clang-format off
#define LEAT_INT_SETTING(name, fallback) {(name), LEAT_ATTRIBUTE_INT, .integer = (fallback)}
#define LEAT_FLOAT_SETTING(name, fallback) {(name), LEAT_ATTRIBUTE_FLOAT, .real = (fallback)}
#define LEAT_STRING_SETTING(name, fallback) {(name), LEAT_ATTRIBUTE_STRING, .string = (fallback)}
#define LEAT_INTS_SETTING(name) {(name), LEAT_ATTRIBUTE_INTS, .ints = {0}}
#define LEAT_NO_SETTINGS {0}
// clang-format on

#define LEAT_CONV_SETTINGS                                                                         \
    LEAT_STRING_SETTING("auto_pad", "NOTSET"), LEAT_INT_SETTING("group", 1),                       \
        LEAT_INTS_SETTING("dilations"), LEAT_INTS_SETTING("kernel_shape"),                         \
        LEAT_INTS_SETTING("pads"), LEAT_INTS_SETTING("strides")

/* The last arguments are its settings. */
#define LEAT_COMPOSITE(rule, least_inputs, most_inputs, ...)                                       \
    .shape = (rule), .min_inputs = (least_inputs), .max_inputs = (most_inputs),                    \
    .params_bytes = sizeof(leat_settings), .configure = leat_configure_settings,                   \
    .variant = ((const leat_attribute[LEAT_MOST_SETTINGS]){__VA_ARGS__})

/* ---- For shape rules ---- */

/* `words` ends with NULL. */
leat_status leat_expect_word(leat_inference *node, const char *name, const char *const *words);
leat_status leat_expect_at_least(leat_inference *node, const char *name, int64_t least);

/* For a setting that names an element type. Where it is 0, `*dtype` stays, and is checked. */
leat_status leat_expect_dtype_setting(leat_inference *node, const char *name, leat_dtypes allowed,
                                      leat_dtype *dtype);

/* The rule for inputs that are floats of one type, and an output like the first. */
leat_status leat_shape_like_first(leat_inference *node);

/* The rule of CausalConvWithState, which ONNX Runtime has too. */
leat_status leat_shape_causal_conv(leat_inference *node);

/* Gives output 0 the shape that MatMul, Gemm or Conv gives for `a` and `b`, of any types. */
leat_status leat_shape_as_product(leat_inference *node, const char *op_name,
                                  const leat_settings *settings, leat_type a, leat_type b);

/* Sets an output, if the node has it. */
void leat_output_optional(leat_inference *node, size_t output, leat_type type);

#endif
