/* The literals of a text graph, as attributes. A bool is an integer, and so is a ScalarType that
 * Leat has: its leat_dtype. Other names are of a kind that no operator reads. */
#include "base/number.h"
#include "graph/formats/text/scanner.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define ATOM_CHARACTERS LEAT_WORD_CHARACTERS "+-.:{}"

typedef enum atom_kind {
    ATOM_BOOL,
    ATOM_INT,
    ATOM_FLOAT,
    ATOM_NAME
} atom_kind;

/* ---- Atoms ---- */

static const struct {
    const char *name;
    leat_dtype dtype;
} scalar_types[] = {
    {"BYTE", LEAT_UINT8},        {"CHAR", LEAT_INT8},      {"SHORT", LEAT_INT16},
    {"INT", LEAT_INT32},         {"LONG", LEAT_INT64},     {"HALF", LEAT_FLOAT16},
    {"FLOAT", LEAT_FLOAT32},     {"DOUBLE", LEAT_FLOAT64}, {"BOOL", LEAT_BOOL},
    {"BFLOAT16", LEAT_BFLOAT16},
};

/* What follows the prefix, if that is something; otherwise NULL. */
static const char *after(const char *text, const char *prefix) {
    size_t length = strlen(prefix);
    return strncmp(text, prefix, length) == 0 && text[length] ? text + length : NULL;
}

static bool is_device(const char *text) {
    const char *inside = after(text, "Device{");
    const char *colon = inside ? inside + strspn(inside, LEAT_WORD_CHARACTERS) : NULL;
    if (!inside || colon == inside || *colon != ':')
        return false;
    size_t digit_count = strspn(colon + 1, "0123456789");
    return digit_count > 0 && strcmp(colon + 1 + digit_count, "}") == 0;
}

static bool read_name(const char *text, leat_attribute *attribute) {
    const char *type = after(text, "ScalarType::");
    attribute->kind = LEAT_ATTRIBUTE_OTHER;
    for (size_t i = 0; type && i < LEAT_COUNT_OF(scalar_types); i++) {
        if (strcmp(type, scalar_types[i].name) == 0) {
            attribute->kind = LEAT_ATTRIBUTE_INT;
            attribute->integer = scalar_types[i].dtype;
        }
    }
    return type || after(text, "MemoryFormat::") || after(text, "Layout::") || is_device(text);
}

static bool read_atom(const char *text, leat_attribute *attribute, atom_kind *kind) {
    *kind = ATOM_NAME;
    if (read_name(text, attribute))
        return true;

    *kind = ATOM_BOOL;
    attribute->kind = LEAT_ATTRIBUTE_INT;
    attribute->integer = strcmp(text, "true") == 0;
    if (attribute->integer || strcmp(text, "false") == 0)
        return true;

    char *end;
    errno = 0;
    *kind = ATOM_INT;
    attribute->integer = strtoll(text, &end, 10);
    if (!*end)
        return errno == 0;

    double real;
    *kind = ATOM_FLOAT;
    attribute->kind = LEAT_ATTRIBUTE_FLOAT;
    bool is_number = leat_parse_double(text, &real);
    attribute->real = (float)real;
    return is_number;
}

static leat_status scan_atom(leat_scanner *scan, leat_attribute *attribute, atom_kind *kind,
                             const char **text) {
    static const char expected[] =
        "a %value, a 64-bit number, true, false, None, a string, a list, "
        "or a name such as ScalarType::FLOAT";
    const char *place = leat_scan_ahead(scan);
    LEAT_TRY(leat_scan_span(scan, ATOM_CHARACTERS, expected, text));
    if (read_atom(*text, attribute, kind))
        return LEAT_OK;

    scan->at = place;
    return leat_scan_refuse(scan, expected);
}

/* ---- Lists ---- */

typedef struct list {
    LEAT_LIST_OF(int64_t) ints;
    LEAT_LIST_OF(float) floats;
    leat_text spelling;
} list;

static leat_status scan_items(leat_scanner *scan, list *items) {
    atom_kind first_kind = ATOM_NAME;
    const char *separator = "";
    leat_text_append(&items->spelling, "[");

    while (!leat_scan_try(scan, "]")) {
        if (*separator)
            LEAT_TRY(leat_scan_try(scan, ",") ? LEAT_OK : leat_scan_refuse(scan, "\",\" or \"]\""));

        leat_attribute item = {0};
        atom_kind kind;
        const char *text, *place = leat_scan_ahead(scan);
        LEAT_TRY(scan_atom(scan, &item, &kind, &text));
        if (kind == ATOM_NAME || (*separator && kind != first_kind)) {
            scan->at = place;
            return leat_scan_refuse(scan, "a list that is all integers, all floats or all bools");
        }

        if (!(kind == ATOM_FLOAT ? LEAT_APPEND(items->floats, item.real)
                                 : LEAT_APPEND(items->ints, item.integer)))
            return leat_out_of_memory(scan->error);
        leat_text_append(&items->spelling, "%s%s", separator, text);
        first_kind = kind;
        separator = ", ";
    }
    leat_text_append(&items->spelling, "]");
    return items->spelling.failed ? leat_out_of_memory(scan->error) : LEAT_OK;
}

static leat_status keep_list(leat_scanner *scan, const list *items, leat_attribute *attribute,
                             const char **spelling) {
    leat_region *region = &scan->graph->region;
    const void *kept;
    if (items->floats.count > 0) {
        kept = leat_region_copy(region, items->floats.items, items->floats.count, sizeof(float));
        attribute->kind = LEAT_ATTRIBUTE_FLOATS;
        attribute->floats = (leat_floats){kept, items->floats.count};
    } else {
        kept = leat_region_copy(region, items->ints.items, items->ints.count, sizeof(int64_t));
        attribute->kind = LEAT_ATTRIBUTE_INTS;
        attribute->ints = (leat_ints){kept, items->ints.count};
    }
    *spelling = leat_region_string(region, items->spelling.chars, items->spelling.length);
    return kept && *spelling ? LEAT_OK : leat_out_of_memory(scan->error);
}

static leat_status scan_list(leat_scanner *scan, leat_attribute *attribute, const char **spelling) {
    list items = {0};
    leat_status status = scan_items(scan, &items);
    if (status == LEAT_OK)
        status = keep_list(scan, &items, attribute, spelling);
    leat_free(items.ints.items);
    leat_free(items.floats.items);
    leat_free(items.spelling.chars);
    return status;
}

/* ---- Strings. A backslash hides the next byte from the search for the end, and stays. ---- */

static leat_status scan_string(leat_scanner *scan, leat_attribute *attribute,
                               const char **spelling) {
    const char *open = scan->at, *close = open + 1;
    while (*close && *close != '"')
        close += *close == '\\' && close[1] ? 2 : 1;
    if (!*close)
        return leat_scan_blame(
            scan, open,
            LEAT_FAIL(scan->error, LEAT_MALFORMED, "the string that starts here never ends"));

    size_t length = (size_t)(close - open) - 1;
    attribute->kind = LEAT_ATTRIBUTE_STRING;
    attribute->string = leat_region_string(&scan->graph->region, open + 1, length);
    *spelling = leat_region_string(&scan->graph->region, open, length + 2);
    scan->at = close + 1;
    return attribute->string && *spelling ? LEAT_OK : leat_out_of_memory(scan->error);
}

leat_status leat_scan_literal(leat_scanner *scan, leat_attribute *attribute,
                              const char **spelling) {
    atom_kind kind;
    if (*leat_scan_ahead(scan) == '"')
        return scan_string(scan, attribute, spelling);
    if (leat_scan_try(scan, "["))
        return scan_list(scan, attribute, spelling);
    return scan_atom(scan, attribute, &kind, spelling);
}
