/* LabelEncoder, CategoryMapper and OneHotEncoder. */
#include "kernels/ops/ml/encoders.h"

#include "kernels/ops/common/lanes.h"
#include "kernels/rules.h"
#include "kernels/tuning.h"

#include <math.h>
#include <string.h>

enum {
    KEY_DTYPES = LEAT_NUMBERS | LEAT_ONLY(LEAT_STRING)
};

/* ---- Dictionaries ---- */

static const char *string_at(const leat_array *strings, size_t index) {
    return ((const char *const *)strings->data)[index];
}

/* FNV-1a. */
static uint64_t hash_string(const char *string) {
    uint64_t hash = UINT64_C(0xCBF29CE484222325);
    for (; *string; string++)
        hash = (hash ^ (unsigned char)*string) * UINT64_C(0x100000001B3);
    return hash;
}

/* An element as it is compared with such keys. Numbers with equal codes are equal. */
static uint64_t code_of(leat_dtype key_dtype, const leat_array *array, size_t index) {
    if (key_dtype == LEAT_STRING)
        return hash_string(string_at(array, index));
    if (array->dtype == LEAT_INT64)
        return ((const uint64_t *)array->data)[index];
    if (!leat_dtype_in(key_dtype, LEAT_FLOATS))
        return (uint64_t)leat_load_int64(array->dtype, array->data, index);

    double value = leat_load_double(array->dtype, array->data, index);
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return isnan(value) ? UINT64_MAX : value == 0 ? 0 : bits;
}

/* The entry that has that element of the array, or else the free one where it would go. */
static size_t *entry_for(const leat_dictionary *dictionary, const leat_array *array, size_t index) {
    const uint64_t golden_ratio = UINT64_C(0x9E3779B97F4A7C15);
    const leat_array *keys = &dictionary->keys;
    uint64_t code = code_of(keys->dtype, array, index);
    size_t mask = ((size_t)1 << dictionary->bits) - 1;

    for (size_t at = code * golden_ratio >> (64 - dictionary->bits);; at = (at + 1) & mask) {
        size_t place = dictionary->places[at];
        if (place == 0 || (keys->dtype == LEAT_STRING
                               ? strcmp(string_at(keys, place - 1), string_at(array, index)) == 0
                               : code_of(keys->dtype, keys, place - 1) == code))
            return &dictionary->places[at];
    }
}

/* It is at most half full. */
static leat_status build_dictionary(leat_config *config, leat_array keys,
                                    leat_dictionary *dictionary) {
    LEAT_TRY(config->status);
    if (keys.count == 0)
        return LEAT_REJECT(config, "it has no keys or categories");

    *dictionary = (leat_dictionary){.keys = keys};
    while ((size_t)1 << dictionary->bits < 2 * keys.count)
        dictionary->bits++;
    dictionary->places = leat_config_alloc(config, (size_t)1 << dictionary->bits, sizeof(size_t));
    if (!dictionary->places)
        return leat_out_of_memory(config->error);

    for (size_t i = 0; i < keys.count; i++)
        *entry_for(dictionary, &keys, i) = i + 1;
    return LEAT_OK;
}

/* The types that can be compared with such keys. */
static leat_dtypes kin_of(leat_dtype dtype) {
    if (leat_dtype_in(dtype, LEAT_NUMBERS))
        return leat_dtype_in(dtype, LEAT_FLOATS) ? LEAT_FLOATS : LEAT_INTEGERS;
    return dtype == LEAT_STRING ? LEAT_ONLY(LEAT_STRING) : 0;
}

/* ---- Mappings ---- */

static void read_fallback(leat_config *config, leat_mapping *mapping) {
    const char *string = leat_config_string(config, "default_string", "_Unused");
    int64_t integer = leat_config_int(config, "default_int64", -1);
    float real = leat_config_float(config, "default_float", -0.0F);
    leat_dtype dtype = mapping->values.dtype;
    leat_array given = LEAT_CONFIG_LIST(config, kin_of(dtype), "default_tensor");

    if (dtype == LEAT_STRING)
        memcpy(&mapping->fallback, given.count ? given.data : (const void *)&string, sizeof string);
    else if (given.count > 0)
        leat_convert(dtype, &mapping->fallback, given.dtype, given.data, 1);
    else if (leat_dtype_in(dtype, LEAT_FLOATS))
        leat_store_double(dtype, &mapping->fallback, 0, real);
    else
        leat_store_int64(dtype, &mapping->fallback, 0, integer);
}

static leat_status build_mapping(leat_config *config, leat_array keys, leat_array values,
                                 leat_mapping *mapping) {
    LEAT_TRY(build_dictionary(config, keys, &mapping->dictionary));
    if (values.count != keys.count)
        return LEAT_REJECT(config, "it has %zu keys, but %zu values", keys.count, values.count);
    mapping->values = values;
    read_fallback(config, mapping);
    return LEAT_OK;
}

static leat_status build_both_ways(leat_config *config, leat_array strings, leat_array integers) {
    leat_encoder *encoder = config->params;
    LEAT_TRY(build_mapping(config, strings, integers, &encoder->ways[0]));
    return build_mapping(config, integers, strings, &encoder->ways[1]);
}

/* LabelEncoder's first version, between strings and their places. */
leat_status leat_configure_class_encoder(leat_config *config) {
    leat_array strings = LEAT_CONFIG_LIST(config, LEAT_ONLY(LEAT_STRING), "classes_strings");
    int64_t *places = leat_config_alloc(config, strings.count, sizeof *places);
    if (!places)
        return leat_out_of_memory(config->error);
    for (size_t i = 0; i < strings.count; i++)
        places[i] = (int64_t)i;

    leat_array integers = strings;
    integers.dtype = LEAT_INT64;
    integers.data = places;
    return build_both_ways(config, strings, integers);
}

leat_status leat_configure_category_mapper(leat_config *config) {
    leat_array strings = LEAT_CONFIG_LIST(config, LEAT_ONLY(LEAT_STRING), "cats_strings");
    leat_array integers = LEAT_CONFIG_LIST(config, LEAT_ONLY(LEAT_INT64), "cats_int64s");
    return build_both_ways(config, strings, integers);
}

leat_status leat_configure_label_encoder(leat_config *config) {
    leat_array keys = LEAT_CONFIG_LIST(config, KEY_DTYPES, "keys_floats", "keys_int64s",
                                       "keys_strings", "keys_tensor");
    leat_array values = LEAT_CONFIG_LIST(config, KEY_DTYPES, "values_floats", "values_int64s",
                                         "values_strings", "values_tensor");
    return build_mapping(config, keys, values, ((leat_encoder *)config->params)->ways);
}

static const leat_mapping *way_for(const leat_encoder *encoder, leat_dtype dtype) {
    return &encoder->ways[leat_dtype_in(dtype, kin_of(encoder->ways[1].dictionary.keys.dtype))];
}

leat_status leat_encoder_shape(leat_inference *node) {
    const leat_mapping *mapping = way_for(node->params, node->inputs[0]->dtype);
    LEAT_TRY(leat_expect_dtype(node, 0, kin_of(mapping->dictionary.keys.dtype)));
    leat_output_like(node, 0);
    node->outputs[0].dtype = mapping->values.dtype;
    return LEAT_OK;
}

int leat_encoder_records(const leat_inference *node, size_t input, int axis) {
    (void)node;
    (void)input;
    return axis;
}

size_t leat_encoder_tiles(const leat_call *call, int phase) {
    (void)phase;
    return leat_divide_up(call->inputs[0]->count, LEAT_TILE_LOOKUPS);
}

leat_status leat_encoder_run(const leat_call *call, const leat_work *work) {
    const leat_array *x = call->inputs[0];
    const leat_mapping *mapping = way_for(call->params, x->dtype);
    const char *values = mapping->values.data;
    char *y = call->outputs[0]->data;
    size_t size = leat_dtype_size(mapping->values.dtype);

    leat_span span = leat_work_span(work, LEAT_TILE_LOOKUPS, x->count);
    for (size_t i = span.begin; i < span.end; i++) {
        size_t place = *entry_for(&mapping->dictionary, x, i);
        memcpy(y + i * size, place ? values + (place - 1) * size : (const char *)&mapping->fallback,
               size);
    }
    return LEAT_OK;
}

/* ---- OneHotEncoder. Floats are truncated. ---- */

leat_status leat_configure_one_hot_encoder(leat_config *config) {
    leat_one_hot_encoder *encoder = config->params;
    encoder->allows_unknown = leat_config_int(config, "zeros", 1) != 0;
    leat_array keys = LEAT_CONFIG_LIST(config, LEAT_LABEL_DTYPES, "cats_int64s", "cats_strings");
    return build_dictionary(config, keys, &encoder->dictionary);
}

leat_status leat_one_hot_encoder_shape(leat_inference *node) {
    const leat_array *keys = &((const leat_one_hot_encoder *)node->params)->dictionary.keys;
    LEAT_TRY(leat_expect_dtype(node, 0,
                               keys->dtype == LEAT_STRING ? LEAT_ONLY(LEAT_STRING) : LEAT_NUMBERS));
    LEAT_TRY(leat_expect_output_rank(node, node->inputs[0]->rank + 1));

    leat_type *output = &node->outputs[0];
    leat_output_like(node, 0);
    output->dtype = LEAT_FLOAT32;
    output->dims[output->rank++] = leat_dim_of((int64_t)keys->count);
    return LEAT_OK;
}

static leat_status refuse_category(const leat_work *work, const leat_array *x, size_t index) {
    if (x->dtype == LEAT_STRING)
        return LEAT_REFUSE(work, "\"%.100s\" is not among the categories", string_at(x, index));
    return LEAT_REFUSE(work, "%.17g is not among the categories",
                       leat_load_double(x->dtype, x->data, index));
}

leat_status leat_one_hot_encoder_run(const leat_call *call, const leat_work *work) {
    const leat_one_hot_encoder *encoder = call->params;
    const leat_array *x = call->inputs[0];
    size_t width = encoder->dictionary.keys.count;
    float *y = call->outputs[0]->data;

    leat_span span = leat_work_span(work, LEAT_TILE_LOOKUPS, x->count);
    memset(y + span.begin * width, 0, (span.end - span.begin) * width * sizeof *y);
    for (size_t i = span.begin; i < span.end; i++) {
        size_t place = leat_is_nan_at(x, i) ? 0 : *entry_for(&encoder->dictionary, x, i);
        if (place != 0)
            y[i * width + place - 1] = 1;
        else if (!encoder->allows_unknown)
            return refuse_category(work, x, i);
    }
    return LEAT_OK;
}
