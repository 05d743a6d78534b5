#include "kernels/attribute.h"

#include "base/region.h"
#include "kernels/op.h"

#include <inttypes.h>
#include <string.h>

static const char *const kind_names[] = {
    [LEAT_ATTRIBUTE_OTHER] = "of an unsupported kind",
    [LEAT_ATTRIBUTE_INT] = "an integer",
    [LEAT_ATTRIBUTE_FLOAT] = "a float",
    [LEAT_ATTRIBUTE_STRING] = "a string",
    [LEAT_ATTRIBUTE_INTS] = "a list of integers",
    [LEAT_ATTRIBUTE_FLOATS] = "a list of floats",
    [LEAT_ATTRIBUTE_TENSOR] = "a tensor",
    [LEAT_ATTRIBUTE_STRINGS] = "a list of strings",
    [LEAT_ATTRIBUTE_GRAPH] = "a graph",
};

static size_t index_of(const leat_config *config, const char *name) {
    size_t index = 0;
    while (index < config->attribute_count && strcmp(config->attributes[index].name, name) != 0)
        index++;
    return index;
}

bool leat_config_has(const leat_config *config, const char *name) {
    return index_of(config, name) < config->attribute_count;
}

void leat_config_require(leat_config *config, const char *name) {
    if (config->status == LEAT_OK && !leat_config_has(config, name))
        config->status =
            LEAT_FAIL(config->error, LEAT_MALFORMED, "attribute \"%s\" is missing", name);
}

void leat_config_ignore(leat_config *config, const char *name) {
    if (leat_config_has(config, name))
        config->read |= (uint64_t)1 << index_of(config, name);
}

static const leat_attribute *take(leat_config *config, const char *name, leat_attribute_kind kind) {
    if (!leat_config_has(config, name))
        return NULL;

    leat_config_ignore(config, name);
    const leat_attribute *found = &config->attributes[index_of(config, name)];
    if (found->kind == kind)
        return found;
    if (config->status == LEAT_OK)
        config->status =
            LEAT_FAIL(config->error, LEAT_MALFORMED, "attribute \"%s\" is %s; expected %s", name,
                      kind_names[found->kind], kind_names[kind]);
    return NULL;
}

int64_t leat_config_int(leat_config *config, const char *name, int64_t fallback) {
    const leat_attribute *found = take(config, name, LEAT_ATTRIBUTE_INT);
    return found ? found->integer : fallback;
}

float leat_config_float(leat_config *config, const char *name, float fallback) {
    const leat_attribute *found = take(config, name, LEAT_ATTRIBUTE_FLOAT);
    return found ? found->real : fallback;
}

const char *leat_config_string(leat_config *config, const char *name, const char *fallback) {
    const leat_attribute *found = take(config, name, LEAT_ATTRIBUTE_STRING);
    return found ? found->string : fallback;
}

leat_ints leat_config_ints(leat_config *config, const char *name) {
    const leat_attribute *found = take(config, name, LEAT_ATTRIBUTE_INTS);
    return found ? found->ints : (leat_ints){0};
}

leat_floats leat_config_floats(leat_config *config, const char *name) {
    const leat_attribute *found = take(config, name, LEAT_ATTRIBUTE_FLOATS);
    return found ? found->floats : (leat_floats){0};
}

leat_strings leat_config_strings(leat_config *config, const char *name) {
    const leat_attribute *found = take(config, name, LEAT_ATTRIBUTE_STRINGS);
    return found ? found->strings : (leat_strings){0};
}

const struct leat_graph *leat_config_graph(leat_config *config, const char *name) {
    leat_config_require(config, name);
    const leat_attribute *found = take(config, name, LEAT_ATTRIBUTE_GRAPH);
    return found ? found->graph : NULL;
}

const leat_array *leat_config_tensor(leat_config *config, const char *name) {
    const leat_attribute *found = take(config, name, LEAT_ATTRIBUTE_TENSOR);
    return found ? found->tensor : NULL;
}

int leat_config_word(leat_config *config, const char *name, const char *const *words) {
    const char *word = leat_config_string(config, name, words[0]);
    leat_phrase choices = {0};
    for (int i = 0; words[i]; i++) {
        if (strcmp(words[i], word) == 0)
            return i;
        leat_phrase_append(&choices, "%s%s", i ? ", " : "", words[i]);
    }
    if (config->status == LEAT_OK)
        config->status =
            LEAT_FAIL(config->error, LEAT_UNSUPPORTED,
                      "attribute \"%s\" is \"%s\"; expected one of %s", name, word, choices.chars);
    return 0;
}

leat_dtype leat_config_dtype(leat_config *config, const char *name, leat_dtype fallback,
                             leat_dtypes allowed) {
    int64_t code = leat_config_int(config, name, fallback);
    if (code >= 0 && code < LEAT_SEQUENCE && leat_dtype_in((leat_dtype)code, allowed))
        return (leat_dtype)code;

    if (config->status == LEAT_OK)
        config->status = LEAT_FAIL(config->error, LEAT_UNSUPPORTED,
                                   "attribute \"%s\" is ONNX's type %" PRId64 "; expected %s", name,
                                   code, leat_dtypes_phrase(allowed).chars);
    return fallback;
}

void *leat_config_alloc(leat_config *config, size_t count, size_t item_bytes) {
    return leat_region_alloc(config->region, count, item_bytes);
}

leat_status leat_configure(leat_config *config) {
    if (config->attribute_count > LEAT_MAX_ATTRIBUTES)
        return LEAT_FAIL(config->error, LEAT_UNSUPPORTED, "it has %zu attributes; the limit is %d",
                         config->attribute_count, LEAT_MAX_ATTRIBUTES);

    leat_config_ignore(config, "consumed_inputs"); /* a hint that operators had before opset 6 */
    if (config->op->configure)
        LEAT_TRY(config->op->configure(config));
    LEAT_TRY(config->status);

    for (size_t i = 0; i < config->attribute_count; i++)
        if (!(config->read >> i & 1))
            return LEAT_FAIL(config->error, LEAT_UNSUPPORTED,
                             "attribute \"%s\" is not supported in opset %d",
                             config->attributes[i].name, config->opset);
    return LEAT_OK;
}
