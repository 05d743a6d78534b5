#include "jobs/arrow/type.h"

#include "base/alloc.h"
#include "base/error.h"
#include "base/sizes.h"
#include "jobs/arrow/metadata.h"
#include "jobs/tuning.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum {
    USUAL_DECIMAL_BITS = 128
};

/* ---- Formats ---- */

/* A format that ends in a colon is followed by parameters. */
static const struct known_format {
    const char *format, *title;
    leat_arrow_kind kind;
    size_t width;
    leat_dtype dtype;
    int scale;
} formats[] = {
    {"n", "null", .kind = LEAT_ARROW_NULL},
    {"b", "bool", LEAT_ARROW_BOOL, .dtype = LEAT_BOOL},
    {"c", "int8", LEAT_ARROW_NUMBER, 1, .dtype = LEAT_INT8},
    {"C", "uint8", LEAT_ARROW_NUMBER, 1, .dtype = LEAT_UINT8},
    {"s", "int16", LEAT_ARROW_NUMBER, 2, .dtype = LEAT_INT16},
    {"S", "uint16", LEAT_ARROW_NUMBER, 2, .dtype = LEAT_UINT16},
    {"i", "int32", LEAT_ARROW_NUMBER, 4, .dtype = LEAT_INT32},
    {"I", "uint32", LEAT_ARROW_NUMBER, 4, .dtype = LEAT_UINT32},
    {"l", "int64", LEAT_ARROW_NUMBER, 8, .dtype = LEAT_INT64},
    {"L", "uint64", LEAT_ARROW_NUMBER, 8, .dtype = LEAT_UINT64},
    {"e", "float16", LEAT_ARROW_NUMBER, 2, .dtype = LEAT_FLOAT16},
    {"f", "float32", LEAT_ARROW_NUMBER, 4, .dtype = LEAT_FLOAT32},
    {"g", "float64", LEAT_ARROW_NUMBER, 8, .dtype = LEAT_FLOAT64},
    {"d:", "decimal", .kind = LEAT_ARROW_DECIMAL},
    {"tdD", "date32", LEAT_ARROW_DATE, .width = 4},
    {"tdm", "date64", LEAT_ARROW_DATE, 8, .scale = 3},
    {"tts", "time32[s]", LEAT_ARROW_TIME, .width = 4},
    {"ttm", "time32[ms]", LEAT_ARROW_TIME, 4, .scale = 3},
    {"ttu", "time64[us]", LEAT_ARROW_TIME, 8, .scale = 6},
    {"ttn", "time64[ns]", LEAT_ARROW_TIME, 8, .scale = 9},
    {"tss:", "timestamp[s]", LEAT_ARROW_TIMESTAMP, .width = 8},
    {"tsm:", "timestamp[ms]", LEAT_ARROW_TIMESTAMP, 8, .scale = 3},
    {"tsu:", "timestamp[us]", LEAT_ARROW_TIMESTAMP, 8, .scale = 6},
    {"tsn:", "timestamp[ns]", LEAT_ARROW_TIMESTAMP, 8, .scale = 9},
    {"tDs", "duration[s]", LEAT_ARROW_DURATION, .width = 8},
    {"tDm", "duration[ms]", LEAT_ARROW_DURATION, 8, .scale = 3},
    {"tDu", "duration[us]", LEAT_ARROW_DURATION, 8, .scale = 6},
    {"tDn", "duration[ns]", LEAT_ARROW_DURATION, 8, .scale = 9},
    {"tiM", "month_interval", LEAT_ARROW_FIXED_BYTES, .width = 4},
    {"tiD", "day_time_interval", LEAT_ARROW_FIXED_BYTES, .width = 8},
    {"tin", "month_day_nano_interval", LEAT_ARROW_FIXED_BYTES, .width = 16},
    {"w:", "fixed_size_binary", .kind = LEAT_ARROW_FIXED_BYTES},
    {"u", "string", LEAT_ARROW_STRING, 4, .dtype = LEAT_STRING},
    {"U", "large_string", LEAT_ARROW_STRING, .width = 8},
    {"vu", "string_view", LEAT_ARROW_STRING, .width = 16},
    {"z", "binary", LEAT_ARROW_BINARY, .width = 4},
    {"Z", "large_binary", LEAT_ARROW_BINARY, .width = 8},
    {"vz", "binary_view", LEAT_ARROW_BINARY, .width = 16},
    {"+l", "list", LEAT_ARROW_LIST, .width = 4},
    {"+L", "large_list", LEAT_ARROW_LIST, .width = 8},
    {"+vl", "list_view", LEAT_ARROW_LIST, .width = 4},
    {"+vL", "large_list_view", LEAT_ARROW_LIST, .width = 8},
    {"+m", "map", LEAT_ARROW_LIST, .width = 4},
    {"+w:", "fixed_size_list", .kind = LEAT_ARROW_FIXED_LIST},
    {"+s", "struct", .kind = LEAT_ARROW_STRUCT},
    {"+r", "run_end_encoded", .kind = LEAT_ARROW_UNKNOWN},
    {"+ud:", "dense_union", .kind = LEAT_ARROW_UNKNOWN},
    {"+us:", "sparse_union", .kind = LEAT_ARROW_UNKNOWN},
};

static const struct known_format *find_format(const char *format) {
    size_t length = strcspn(format, ":") + 1; /* with its colon or its terminator */
    for (size_t i = 0; i < LEAT_COUNT_OF(formats); i++)
        if (strncmp(formats[i].format, format, length) == 0)
            return &formats[i];
    return NULL;
}

/* Up to three, between commas. Gives their count, or 0 if the text is anything else. */
static int read_parameters(const char *text, int numbers[static 3]) {
    for (int count = 1; count <= 3; count++) {
        char *end;
        long number = strtol(text, &end, 10);
        if (end == text || number < -INT_MAX || number > INT_MAX || (*end && *end != ','))
            return 0;
        numbers[count - 1] = (int)number;
        if (!*end)
            return count;
        text = end + 1;
    }
    return 0;
}

/* A decimal has a precision, a scale and perhaps its bits; the two of a fixed size have that. */
static bool take_parameters(leat_arrow_type *type, const char *text) {
    int numbers[3] = {0, 0, USUAL_DECIMAL_BITS}, count = read_parameters(text, numbers);
    if (type->kind != LEAT_ARROW_DECIMAL) {
        type->width = (size_t)numbers[0];
        return count == 1 && numbers[0] >= 0;
    }

    int bits = numbers[2];
    type->scale = numbers[1];
    type->width = (size_t)bits / CHAR_BIT;
    return count >= 2 && (bits == 32 || bits == 64 || bits == 128 || bits == 256);
}

void leat_arrow_type_set_format(leat_arrow_type *type, const char *format) {
    static const struct known_format unknown = {.kind = LEAT_ARROW_UNKNOWN};
    const struct known_format *known = find_format(format) ? find_format(format) : &unknown;
    const char *colon = strchr(format, ':');
    type->format = format;
    type->kind = known->kind;
    type->width = known->width;
    type->dtype = known->dtype;
    type->scale = known->scale;
    type->is_view = !colon && strchr(format, 'v');
    if (colon && type->width == 0 && !take_parameters(type, colon + 1))
        type->kind = LEAT_ARROW_UNKNOWN;
}

const char *leat_arrow_format_of(leat_dtype dtype) {
    for (size_t i = 0; dtype != LEAT_DTYPE_UNKNOWN && i < LEAT_COUNT_OF(formats); i++)
        if (formats[i].dtype == dtype)
            return formats[i].format;
    return NULL;
}

/* ---- Importing ---- */

static bool has_its_children(const leat_arrow_type *type) {
    if (type->kind == LEAT_ARROW_UNKNOWN || type->kind == LEAT_ARROW_STRUCT)
        return true;
    return type->child_count == (leat_arrow_is_list(type) || type->kind == LEAT_ARROW_DICTIONARY);
}

static bool copy_texts(const struct ArrowSchema *schema, leat_region *region,
                       leat_arrow_type *type) {
    const char *name = schema->name ? schema->name : "";
    type->name = leat_region_string(region, name, strlen(name));
    type->format = leat_region_string(region, schema->format, strlen(schema->format));
    if (schema->metadata)
        type->metadata = leat_region_copy(region, schema->metadata, type->metadata_bytes, 1);
    return type->name && type->format && (type->metadata || !schema->metadata);
}

static leat_status refuse_schema(const struct ArrowSchema *schema, leat_error *error) {
    return LEAT_FAIL(error, LEAT_MALFORMED, "its schema breaks Arrow's rules at \"%s\"",
                     schema && schema->name ? schema->name : "");
}

static leat_status import(const struct ArrowSchema *schema, int depth, leat_region *region,
                          leat_arrow_type *type, leat_error *error) {
    if (depth > LEAT_MOST_TYPE_DEPTH)
        return LEAT_FAIL(error, LEAT_UNSUPPORTED, "its types are nested more than %d deep",
                         LEAT_MOST_TYPE_DEPTH);
    if (!schema || !schema->format || schema->n_children < 0 ||
        (schema->n_children > 0 && !schema->children))
        return refuse_schema(schema, error);

    *type = (leat_arrow_type){
        .metadata_bytes = schema->metadata ? leat_arrow_measure_metadata(schema->metadata) : 0,
        .flags = schema->flags,
        .child_count = schema->dictionary ? 1 : (size_t)schema->n_children,
    };
    if (type->metadata_bytes == SIZE_MAX)
        return refuse_schema(schema, error);
    type->children = leat_region_alloc(region, type->child_count, sizeof *type->children);
    if (!type->children || !copy_texts(schema, region, type))
        return leat_out_of_memory(error);

    leat_arrow_type_set_format(type, type->format);
    type->kind = schema->dictionary ? LEAT_ARROW_DICTIONARY : type->kind;
    if (!has_its_children(type) ||
        (schema->dictionary && !leat_dtype_in(type->dtype, LEAT_SIGNED | LEAT_UNSIGNED)))
        return refuse_schema(schema, error);

    for (size_t i = 0; i < type->child_count; i++)
        LEAT_TRY(import(schema->dictionary ? schema->dictionary : schema->children[i], depth + 1,
                        region, &type->children[i], error));
    return LEAT_OK;
}

leat_status leat_arrow_type_import(const struct ArrowSchema *schema, leat_region *region,
                                   leat_arrow_type *type, leat_error *error) {
    return import(schema, 0, region, type, error);
}

/* ---- Exporting. Each schema has a region of its own, since a consumer may move a child. ---- */

static void release_schema(struct ArrowSchema *schema) {
    for (int64_t i = 0; i < schema->n_children; i++)
        if (schema->children[i]->release)
            schema->children[i]->release(schema->children[i]);
    if (schema->dictionary && schema->dictionary->release)
        schema->dictionary->release(schema->dictionary);

    leat_region_deinit(schema->private_data);
    leat_free(schema->private_data);
    schema->release = NULL;
}

static bool fill_schema(const leat_arrow_type *type, leat_region *region,
                        struct ArrowSchema *schema) {
    struct ArrowSchema *children = leat_region_alloc(region, type->child_count, sizeof *children);
    schema->children = leat_region_alloc(region, type->child_count, sizeof *schema->children);
    schema->format = leat_region_string(region, type->format, strlen(type->format));
    schema->name = leat_region_string(region, type->name, strlen(type->name));
    if (type->metadata)
        schema->metadata = leat_region_copy(region, type->metadata, type->metadata_bytes, 1);

    bool is_whole = children && schema->children && schema->format && schema->name &&
                    (schema->metadata || !type->metadata);
    for (size_t i = 0; is_whole && i < type->child_count; i++) {
        if (type->kind == LEAT_ARROW_DICTIONARY)
            schema->dictionary = &children[i];
        else
            schema->children[schema->n_children++] = &children[i];
        is_whole = leat_arrow_type_export(&type->children[i], &children[i]);
    }
    return is_whole;
}

bool leat_arrow_type_export(const leat_arrow_type *type, struct ArrowSchema *schema) {
    leat_region *region = leat_alloc(1, sizeof *region);
    *schema = (struct ArrowSchema){.flags = type->flags, .private_data = region};
    if (!region)
        return false;

    schema->release = release_schema;
    if (!fill_schema(type, region, schema))
        release_schema(schema);
    return schema->release != NULL;
}

/* ---- Questions ---- */

const leat_arrow_type *leat_arrow_leaf(const leat_arrow_type *type, int *depth) {
    for (*depth = 0; leat_arrow_is_list(type = leat_arrow_decoded(type)); ++*depth)
        type = type->children;
    return type;
}

bool leat_arrow_is_known(const leat_arrow_type *type) {
    for (size_t i = 0; i < type->child_count; i++)
        if (!leat_arrow_is_known(&type->children[i]))
            return false;
    return type->kind != LEAT_ARROW_UNKNOWN;
}

bool leat_arrow_is_same(const leat_arrow_type *type, const leat_arrow_type *other) {
    bool is_same = type->kind == other->kind && strcmp(type->format, other->format) == 0 &&
                   type->child_count == other->child_count;
    for (size_t i = 0; is_same && i < type->child_count; i++)
        is_same = leat_arrow_is_same(&type->children[i], &other->children[i]);
    return is_same;
}

static bool is_map(const leat_arrow_type *type) {
    return strcmp(type->format, "+m") == 0;
}

static bool has_same_form(const leat_arrow_type *type, const leat_arrow_type *other) {
    if (type->kind == LEAT_ARROW_LIST)
        return leat_arrow_is_list(other) && is_map(type) == is_map(other);
    if (leat_arrow_is_bytes(type))
        return type->kind == other->kind;
    return strcmp(type->format, other->format) == 0 && type->child_count == other->child_count;
}

bool leat_arrow_holds(const leat_arrow_type *type, const leat_arrow_type *other) {
    type = leat_arrow_decoded(type);
    other = leat_arrow_decoded(other);
    if (other->kind == LEAT_ARROW_NULL)
        return true;

    bool holds = has_same_form(type, other);
    for (size_t i = 0; holds && i < type->child_count; i++) {
        const leat_arrow_type *own = &type->children[i], *others = &other->children[i];
        holds = !(others->flags & ~own->flags & ARROW_FLAG_NULLABLE) &&
                (type->kind != LEAT_ARROW_STRUCT || strcmp(own->name, others->name) == 0) &&
                leat_arrow_holds(own, others);
    }
    return holds;
}

static void describe(const leat_arrow_type *type, leat_phrase *phrase) {
    if (leat_arrow_extension(type).chars[0])
        leat_phrase_append(phrase, "%s as ", leat_arrow_extension(type).chars);

    const struct known_format *known = find_format(type->format);
    const char *parameters = known ? type->format + strlen(known->format) : "";
    leat_phrase_append(phrase, *parameters ? "%s(%s)" : "%s%s", known ? known->title : type->format,
                       parameters);

    for (size_t i = 0; i < type->child_count; i++) {
        const leat_arrow_type *child = &type->children[i];
        leat_phrase_append(phrase, "%s", i == 0 ? "<" : ", ");
        if (type->kind == LEAT_ARROW_STRUCT)
            leat_phrase_append(phrase, "%s: ", child->name);
        describe(leat_arrow_decoded(child), phrase);
        leat_phrase_append(phrase, "%s%s", child->flags & ARROW_FLAG_NULLABLE ? "" : " not null",
                           i + 1 == type->child_count ? ">" : "");
    }
}

leat_phrase leat_arrow_type_phrase(const leat_arrow_type *type) {
    leat_phrase phrase = {0};
    describe(leat_arrow_decoded(type), &phrase);
    return phrase;
}
