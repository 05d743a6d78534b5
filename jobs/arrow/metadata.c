#include "jobs/arrow/metadata.h"

#include "base/alloc.h"
#include "devices/tensor.h"
#include "graph/formats/common/json.h"

#include <string.h>

#define EXTENSION_KEY "ARROW:extension:name"
#define PARAMETERS_KEY "ARROW:extension:metadata"

/* ---- Entries ---- */

static int32_t take_length(const char **at) {
    int32_t length;
    memcpy(&length, *at, sizeof length);
    *at += sizeof length;
    return length;
}

size_t leat_arrow_measure_metadata(const char *metadata) {
    const char *at = metadata;
    int64_t text_count = 2 * (int64_t)take_length(&at);
    for (int64_t i = 0; i < text_count; i++) {
        int32_t length = take_length(&at);
        if (length < 0)
            return SIZE_MAX;
        at += length;
    }
    return text_count < 0 ? SIZE_MAX : (size_t)(at - metadata);
}

static bool is_text(const char *text, size_t length, const char *wanted) {
    return length == strlen(wanted) && memcmp(text, wanted, length) == 0;
}

/* The value is unterminated; NULL if there is none. */
static const char *find_entry(const leat_arrow_type *type, const char *key, size_t *length) {
    const char *at = type->metadata;
    for (int32_t count = at ? take_length(&at) : 0; count > 0; count--) {
        size_t key_length = (size_t)take_length(&at);
        bool is_found = is_text(at, key_length, key);
        at += key_length;
        *length = (size_t)take_length(&at);
        if (is_found)
            return at;
        at += *length;
    }
    return NULL;
}

leat_phrase leat_arrow_extension(const leat_arrow_type *type) {
    leat_phrase name = {0};
    size_t length;
    const char *own = find_entry(type, EXTENSION_KEY, &length);
    if (own)
        leat_phrase_append(&name, "%.*s", (int)length, own);
    return name;
}

bool leat_arrow_is_extension(const leat_arrow_type *type, const char *name) {
    size_t length;
    const char *own = find_entry(type, EXTENSION_KEY, &length);
    return own && is_text(own, length, name);
}

leat_status leat_arrow_read_entry(const leat_arrow_type *type, const char *key, cJSON **value,
                                  leat_error *error) {
    size_t length;
    const char *text = find_entry(type, key, &length);
    *value = NULL;
    if (!text)
        return LEAT_OK;

    char *terminated = leat_alloc(length + 1, 1);
    leat_status status =
        terminated ? leat_json_read_tree(memcpy(terminated, text, length), value, NULL, error)
                   : leat_out_of_memory(error);
    leat_free(terminated);
    return status;
}

static char *put_length(char *at, size_t length) {
    return mempcpy(at, &(int32_t){(int32_t)length}, sizeof(int32_t));
}

bool leat_arrow_set_entry(leat_arrow_type *type, const char *key, const char *value,
                          leat_region *region) {
    type->metadata_bytes = 3 * sizeof(int32_t) + strlen(key) + strlen(value);
    char *at = leat_region_alloc(region, type->metadata_bytes + 1, 1);
    type->metadata = at;
    if (!at)
        return false;

    at = stpcpy(put_length(put_length(at, 1), strlen(key)), key);
    stpcpy(put_length(at, strlen(value)), value);
    return true;
}

/* ---- Fixed-shape tensors ---- */

static bool keeps_axes(const cJSON *permutation) {
    size_t expected = 0, axis;
    const cJSON *item;
    cJSON_ArrayForEach(item, permutation) {
        if (!leat_json_whole(item, &axis) || axis != expected++)
            return false;
    }
    return true;
}

static leat_status read_shape(const leat_arrow_type *type, const cJSON *parameters,
                              leat_array *shape, leat_error *error) {
    if (!keeps_axes(leat_json_member(parameters, "permutation")))
        return LEAT_FAIL(
            error, LEAT_UNSUPPORTED,
            "the tensors of column \"%s\" have their axes permuted; expected row-major order",
            type->name);

    if (type->kind != LEAT_ARROW_FIXED_LIST ||
        leat_arrow_is_list(leat_arrow_decoded(type->children)) ||
        !leat_json_shape(leat_json_member(parameters, "shape"), LEAT_UINT8, shape) ||
        shape->count != type->width)
        return LEAT_FAIL(
            error, LEAT_MALFORMED,
            "the tensors of column \"%s\" have no shape of at most %d axes that fits their %s",
            type->name, LEAT_MAX_RANK, leat_arrow_type_phrase(type).chars);
    return LEAT_OK;
}

leat_status leat_arrow_read_tensor_shape(leat_arrow_type *type, leat_region *region,
                                         leat_error *error) {
    if (!leat_arrow_is_extension(type, "arrow.fixed_shape_tensor"))
        return LEAT_OK;
    leat_array *shape = leat_region_alloc(region, 1, sizeof *shape);
    if (!shape)
        return leat_out_of_memory(error);

    cJSON *parameters;
    LEAT_TRY(leat_arrow_read_entry(type, PARAMETERS_KEY, &parameters, error));
    leat_status status = read_shape(type, parameters, shape, error);
    cJSON_Delete(parameters);
    type->tensor = shape;
    return status;
}
