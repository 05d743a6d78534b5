/* What the descriptors of composite operators share. */
#include "kernels/ops/composite/composite.h"

#include "kernels/ops/conv/conv.h"
#include "kernels/registry.h"

#include <inttypes.h>
#include <string.h>

/* ---- Settings ---- */

static void read_setting(leat_config *config, leat_attribute *setting) {
    const char *name = setting->name;
    if (setting->kind == LEAT_ATTRIBUTE_INT)
        setting->integer = leat_config_int(config, name, setting->integer);
    else if (setting->kind == LEAT_ATTRIBUTE_FLOAT)
        setting->real = leat_config_float(config, name, setting->real);
    else if (setting->kind == LEAT_ATTRIBUTE_STRING)
        setting->string = leat_config_string(config, name, setting->string);
    else if (setting->kind == LEAT_ATTRIBUTE_INTS)
        setting->ints = leat_config_ints(config, name);
    else
        setting->floats = leat_config_floats(config, name);
}

leat_status leat_configure_settings(leat_config *config) {
    leat_settings *settings = config->params;
    memcpy(settings->items, config->op->variant, sizeof settings->items);
    for (size_t i = 0; i < LEAT_MOST_SETTINGS && settings->items[i].name; i++) {
        settings->is_given[i] = leat_config_has(config, settings->items[i].name);
        read_setting(config, &settings->items[i]);
        settings->count++;
    }
    return LEAT_OK;
}

const leat_attribute *leat_composite_setting(const void *params, const char *name) {
    static const leat_attribute none;
    const leat_settings *settings = params;
    for (size_t i = 0; i < settings->count; i++)
        if (strcmp(settings->items[i].name, name) == 0)
            return &settings->items[i];
    return &none;
}

bool leat_setting_is_given(const void *params, const char *name) {
    const leat_settings *settings = params;
    const leat_attribute *setting = leat_composite_setting(params, name);
    return setting->name && settings->is_given[setting - settings->items];
}

bool leat_setting_is(const void *params, const char *name, const char *word) {
    const leat_attribute *setting = leat_composite_setting(params, name);
    return setting->name && strcmp(setting->string, word) == 0;
}

leat_settings leat_product_settings(const void *params) {
    static const char prefix[] = "activation";
    const leat_settings *all = params;
    leat_settings chosen = {0};
    for (size_t i = 0; i < all->count; i++)
        if (all->is_given[i] && strncmp(all->items[i].name, prefix, sizeof prefix - 1) != 0)
            chosen.items[chosen.count++] = all->items[i];
    return chosen;
}

/* ---- Checks ---- */

leat_status leat_expect_word(leat_inference *node, const char *name, const char *const *words) {
    leat_config config = {.error = node->error,
                          .attributes = leat_composite_setting(node->params, name),
                          .attribute_count = 1};
    leat_config_word(&config, name, words);
    return config.status;
}

leat_status leat_expect_at_least(leat_inference *node, const char *name, int64_t least) {
    int64_t value = leat_composite_setting(node->params, name)->integer;
    if (value >= least)
        return LEAT_OK;
    return LEAT_FAIL(node->error, LEAT_MALFORMED,
                     "attribute \"%s\" is %" PRId64 "; expected %" PRId64 " or more", name, value,
                     least);
}

leat_status leat_expect_dtype_setting(leat_inference *node, const char *name, leat_dtypes allowed,
                                      leat_dtype *dtype) {
    int64_t code = leat_composite_setting(node->params, name)->integer;
    code = code ? code : *dtype;
    if (code < 0 || code >= LEAT_SEQUENCE || !leat_dtype_in((leat_dtype)code, allowed))
        return LEAT_FAIL(node->error, LEAT_UNSUPPORTED,
                         "\"%s\" is ONNX's type %" PRId64 "; expected %s", name, code,
                         leat_dtypes_phrase(allowed).chars);
    *dtype = (leat_dtype)code;
    return LEAT_OK;
}

/* ---- Outputs ---- */

leat_status leat_shape_like_first(leat_inference *node) {
    LEAT_TRY(leat_expect_dtype(node, 0, LEAT_FLOATS));
    for (size_t input = 1; input < node->input_count; input++)
        LEAT_TRY(leat_expect_same_dtype(node, input, 0));
    leat_output_like(node, 0);
    return LEAT_OK;
}

leat_status leat_shape_as_product(leat_inference *node, const char *op_name,
                                  const leat_settings *settings, leat_type a, leat_type b) {
    const leat_op *op = leat_find_op("", op_name, LEAT_NEWEST_OPSET);
    leat_conv_params params = {0}; /* the largest of the three */
    LEAT_TRY(leat_configure(&(leat_config){op, LEAT_NEWEST_OPSET, &params, node->error,
                                           settings->items, .attribute_count = settings->count}));

    a.dtype = b.dtype = LEAT_FLOAT32;
    return op->shape(&(leat_inference){op, &params, (const leat_type *[]){&a, &b}, 2, node->outputs,
                                       1, .error = node->error});
}

void leat_output_optional(leat_inference *node, size_t output, leat_type type) {
    if (output < node->output_count)
        node->outputs[output] = type;
}
