#include "jobs/files/npy_header.h"

#include "base/error.h"
#include "base/sizes.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define NATIVE_ORDER (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? '<' : '>')
#define FOREIGN_ORDER (NATIVE_ORDER == '<' ? '>' : '<')

enum {
    DATA_ALIGNMENT = 64,
    GROWTH_DIGITS = 21, /* room for the first size, as NumPy leaves it */
    QUOTED_CHARS = 24,  /* of a header that does not parse */
};

/* NumPy's kind and size in bytes. */
static const struct {
    const char *code;
    leat_dtype dtype;
} types[] = {
    {"b1", LEAT_BOOL},   {"i1", LEAT_INT8},    {"i2", LEAT_INT16},   {"i4", LEAT_INT32},
    {"i8", LEAT_INT64},  {"u1", LEAT_UINT8},   {"u2", LEAT_UINT16},  {"u4", LEAT_UINT32},
    {"u8", LEAT_UINT64}, {"f2", LEAT_FLOAT16}, {"f4", LEAT_FLOAT32}, {"f8", LEAT_FLOAT64},
};

/* ---- Reading ---- */

typedef struct parser {
    const char *next;
    leat_error *error;

    leat_dtype dtype;
    bool swapped;
    bool has_order, column_major;
    bool has_shape;
    int rank;
    int64_t dims[LEAT_MAX_RANK];
} parser;

static bool take(parser *p, const char *token) {
    while (isspace((unsigned char)*p->next))
        p->next++;
    if (strncmp(p->next, token, strlen(token)) != 0)
        return false;
    p->next += strlen(token);
    return true;
}

static leat_status unexpected(const parser *p, const char *expected) {
    return LEAT_FAIL(p->error, LEAT_MALFORMED, "its header is damaged: expected %s at \"%.*s\"",
                     expected, QUOTED_CHARS, p->next);
}

static leat_status parse_string(parser *p, leat_phrase *string) {
    const char *end = take(p, "'") || take(p, "\"") ? strchr(p->next, p->next[-1]) : NULL;
    if (!end)
        return unexpected(p, "a quoted string");

    *string = (leat_phrase){0};
    leat_phrase_append(string, "%.*s", (int)(end - p->next), p->next);
    p->next = end + 1;
    return LEAT_OK;
}

static const char *describe_kind(char kind) {
    switch (kind) {
    case 'O':
        return "Python objects, such as rows of different lengths";
    case 'S':
    case 'U':
        return "strings";
    case 'c':
        return "complex numbers";
    case 'M':
    case 'm':
        return "dates or times";
    case 'V':
        return "raw bytes, which is how NumPy saves bfloat16";
    default:
        return "elements of an unsupported type";
    }
}

static leat_status parse_type(parser *p) {
    static const char expected[] = "expected bools, integers, or floats of up to 64 bits";
    if (take(p, "["))
        return LEAT_FAIL(p->error, LEAT_UNSUPPORTED, "it holds a structured array; %s", expected);

    leat_phrase type;
    LEAT_TRY(parse_string(p, &type));
    p->swapped = type.chars[0] == FOREIGN_ORDER;

    const char *code = type.chars + (strspn(type.chars, "<>|=") > 0);
    for (size_t i = 0; i < LEAT_COUNT_OF(types); i++) {
        p->dtype = types[i].dtype;
        if (strcmp(code, types[i].code) == 0)
            return LEAT_OK;
    }
    return LEAT_FAIL(p->error, LEAT_UNSUPPORTED, "it holds %s (\"%s\"); %s", describe_kind(*code),
                     type.chars, expected);
}

static leat_status parse_order(parser *p) {
    p->column_major = take(p, "True");
    p->has_order = p->column_major || take(p, "False");
    return p->has_order ? LEAT_OK : unexpected(p, "True or False");
}

static leat_status parse_dimension(parser *p, int64_t *dimension) {
    if (!isdigit((unsigned char)*p->next))
        return unexpected(p, "a dimension");

    for (*dimension = 0; isdigit((unsigned char)*p->next); p->next++)
        if (__builtin_mul_overflow(*dimension, 10, dimension) ||
            __builtin_add_overflow(*dimension, *p->next - '0', dimension))
            return LEAT_FAIL(p->error, LEAT_MALFORMED, "its header has a dimension past 2^63");

    take(p, "L"); /* Python 2's suffix */
    return LEAT_OK;
}

static leat_status parse_shape(parser *p) {
    if (!take(p, "("))
        return unexpected(p, "a shape");

    for (p->rank = 0; !take(p, ")"); p->rank++) {
        if (p->rank == LEAT_MAX_RANK)
            return LEAT_FAIL(p->error, LEAT_UNSUPPORTED,
                             "it has more than %d dimensions, which is the limit", LEAT_MAX_RANK);
        LEAT_TRY(parse_dimension(p, &p->dims[p->rank]));
        if (!take(p, ",") && *p->next != ')')
            return unexpected(p, "a comma");
    }
    p->has_shape = true;
    return LEAT_OK;
}

static leat_status parse_entry(parser *p) {
    leat_phrase key;
    LEAT_TRY(parse_string(p, &key));
    if (!take(p, ":"))
        return unexpected(p, "a colon");

    if (strcmp(key.chars, "descr") == 0)
        return parse_type(p);
    if (strcmp(key.chars, "fortran_order") == 0)
        return parse_order(p);
    if (strcmp(key.chars, "shape") == 0)
        return parse_shape(p);
    return LEAT_FAIL(p->error, LEAT_MALFORMED, "its header has the unknown key \"%s\"", key.chars);
}

leat_status leat_npy_parse_dict(const char *dict, leat_npy_layout *layout, leat_error *error) {
    parser p = {.next = dict, .error = error};
    if (!take(&p, "{"))
        return unexpected(&p, "a dict");

    while (!take(&p, "}")) {
        LEAT_TRY(parse_entry(&p));
        if (!take(&p, ",") && *p.next != '}')
            return unexpected(&p, "a comma");
    }
    if (p.dtype == LEAT_DTYPE_UNKNOWN || !p.has_order || !p.has_shape)
        return LEAT_FAIL(error, LEAT_MALFORMED,
                         "its header lacks a key; expected descr, fortran_order and shape");

    *layout = (leat_npy_layout){.swapped = p.swapped, .column_major = p.column_major};
    return leat_array_init(&layout->array, p.dtype, p.rank, p.dims, error);
}

/* ---- Writing ---- */

static const char *type_code(leat_dtype dtype) {
    for (size_t i = 0; i < LEAT_COUNT_OF(types); i++)
        if (types[i].dtype == dtype)
            return types[i].code;
    return "";
}

leat_status leat_npy_check_dtype(leat_dtype dtype, leat_error *error) {
    if (*type_code(dtype))
        return LEAT_OK;
    return LEAT_FAIL(error, LEAT_UNSUPPORTED, "NumPy's files have no %s; write a .safetensors file",
                     leat_dtype_name(dtype));
}

leat_phrase leat_npy_type(leat_dtype dtype) {
    leat_phrase type = {0};
    leat_phrase_append(&type, "'%c%s'", leat_dtype_size(dtype) == 1 ? '|' : NATIVE_ORDER,
                       type_code(dtype));
    return type;
}

leat_phrase leat_npy_text_type(size_t character_count) {
    leat_phrase type = {0};
    leat_phrase_append(&type, "'%cU%zu'", NATIVE_ORDER, character_count);
    return type;
}

static leat_phrase dict_phrase(const char *type, const leat_array *array) {
    leat_phrase dict = {0};
    leat_phrase_append(&dict, "{'descr': %s, 'fortran_order': False, 'shape': (", type);
    for (int axis = 0; axis < array->rank; axis++)
        leat_phrase_append(&dict, "%s%" PRId64, axis ? ", " : "", array->dims[axis]);
    leat_phrase_append(&dict, "%s), }", array->rank == 1 ? "," : "");
    return dict;
}

leat_npy_header leat_npy_make_header(const char *type, const leat_array *array) {
    static const char start[] = LEAT_NPY_MAGIC "\x01\x00"; /* version 1.0 */
    const size_t length_offset = sizeof start - 1;
    const size_t dict_offset = length_offset + sizeof(uint16_t);

    leat_phrase dict = dict_phrase(type, array);
    size_t dict_bytes = strlen(dict.chars);
    size_t spare_bytes =
        array->rank > 0 ? GROWTH_DIGITS - (size_t)snprintf(NULL, 0, "%" PRId64, array->dims[0]) : 0;
    leat_npy_header header = {
        .size_bytes = leat_round_up(dict_offset + dict_bytes + spare_bytes + 1, DATA_ALIGNMENT)};
    size_t padded_bytes = header.size_bytes - dict_offset;

    memset(header.bytes, ' ', header.size_bytes);
    memcpy(header.bytes, start, length_offset);
    header.bytes[length_offset] = (char)(padded_bytes & UINT8_MAX);
    header.bytes[length_offset + 1] = (char)(padded_bytes >> 8);
    memcpy(header.bytes + dict_offset, dict.chars, dict_bytes);
    header.bytes[header.size_bytes - 1] = '\n';
    return header;
}
