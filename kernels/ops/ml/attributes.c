#include "kernels/ops/ml/attributes.h"

#include <string.h>

static leat_array vector_of(leat_dtype dtype, const void *items, size_t count) {
    return (leat_array){(void *)items, count, dtype, 1, {(int64_t)count}};
}

static leat_array as_vector(const leat_attribute *attribute) {
    switch (attribute->kind) {
    case LEAT_ATTRIBUTE_INT:
        return vector_of(LEAT_INT64, &attribute->integer, 1);
    case LEAT_ATTRIBUTE_FLOAT:
        return vector_of(LEAT_FLOAT32, &attribute->real, 1);
    case LEAT_ATTRIBUTE_STRING:
        return vector_of(LEAT_STRING, &attribute->string, 1);
    case LEAT_ATTRIBUTE_INTS:
        return vector_of(LEAT_INT64, attribute->ints.items, attribute->ints.count);
    case LEAT_ATTRIBUTE_FLOATS:
        return vector_of(LEAT_FLOAT32, attribute->floats.items, attribute->floats.count);
    case LEAT_ATTRIBUTE_STRINGS:
        return vector_of(LEAT_STRING, attribute->strings.items, attribute->strings.count);
    case LEAT_ATTRIBUTE_TENSOR:
        return vector_of(attribute->tensor->dtype, attribute->tensor->data,
                         attribute->tensor->count);
    default:
        return vector_of(LEAT_DTYPE_UNKNOWN, NULL, 1); /* which no reader allows */
    }
}

static leat_array take_vector(leat_config *config, const char *name) {
    leat_config_ignore(config, name);
    for (size_t i = 0; i < config->attribute_count; i++)
        if (strcmp(config->attributes[i].name, name) == 0)
            return as_vector(&config->attributes[i]);
    return (leat_array){0};
}

leat_array leat_config_list(leat_config *config, leat_dtypes allowed, const char *const *names) {
    leat_array found = {0};
    const char *found_name = NULL;
    for (; *names; names++) {
        leat_array list = take_vector(config, *names);
        if (list.count == 0 || config->status != LEAT_OK)
            continue;

        if (found_name) {
            config->status = LEAT_REJECT(config, "it has both \"%s\" and \"%s\"; expected one",
                                         found_name, *names);
        } else if (!leat_dtype_in(list.dtype, allowed)) {
            config->status =
                LEAT_REJECT(config, "attribute \"%s\" holds %s; expected %s", *names,
                            leat_dtype_name(list.dtype), leat_dtypes_phrase(allowed).chars);
        } else {
            found = list;
            found_name = *names;
        }
    }
    return found;
}

void leat_config_expect_count(leat_config *config, const char *name, size_t count,
                              size_t expected) {
    if (config->status == LEAT_OK && count != expected)
        config->status = LEAT_REJECT(config, "attribute \"%s\" has %zu elements; expected %zu",
                                     name, count, expected);
}
