#include "jobs/arrow/builder.h"

#include "base/error.h"
#include "base/number.h"
#include "base/sizes.h"
#include "jobs/files/narrow.h"
#include "jobs/tuning.h"

#include <float.h>
#include <limits.h>
#include <strings.h>

typedef struct leat_arrow_word {
    size_t index, length;
    char bytes[];
} word;

enum json_kind {
    JSON_TEXT = 1 << 0, /* a string, or what only its source can stand for */
    JSON_TRUTH = 1 << 1,
    JSON_REAL = 1 << 2,
    JSON_INTEGER = 1 << 3,
    JSON_LARGE_INTEGER = 1 << 4, /* that int64 holds, and float64 may not */
};

bool leat_arrow_builder_init(leat_arrow_builder *builder, leat_arrow_type *type) {
    *builder =
        (leat_arrow_builder){type, .children = leat_alloc(type->child_count, sizeof *builder)};
    bool is_whole = builder->children != NULL;
    for (size_t i = 0; is_whole && i < type->child_count; i++)
        is_whole = leat_arrow_builder_init(&builder->children[i], &type->children[i]);
    return is_whole;
}

void leat_arrow_builder_deinit(leat_arrow_builder *builder) {
    for (size_t i = 0; builder->children && i < builder->type->child_count; i++)
        leat_arrow_builder_deinit(&builder->children[i]);
    for (size_t i = 0; i < LEAT_COUNT_OF(builder->buffers); i++)
        leat_free(builder->buffers[i].chars);
    leat_free(builder->children);
    leat_table_deinit(&builder->dictionary.places);
    leat_free(builder->dictionary.values.items);
    leat_region_deinit(&builder->dictionary.region);
    *builder = (leat_arrow_builder){0};
}

/* ---- Buffers ---- */

static void add_bit(leat_text *bits, size_t index, bool is_set) {
    if (index % CHAR_BIT == 0)
        leat_text_add(bits, "", 1);
    if (!bits->failed)
        ((uint8_t *)bits->chars)[index / CHAR_BIT] |= (uint8_t)(is_set << index % CHAR_BIT);
}

/* Sets `count` bits, by whole bytes where it can. */
static void add_presence(leat_arrow_builder *builder, size_t count) {
    leat_text *bits = &builder->buffers[LEAT_ARROW_VALIDITY];
    for (; count > 0 && builder->length % CHAR_BIT != 0; count--)
        add_bit(bits, builder->length++, true);
    if (count == 0)
        return;

    size_t size_bytes = leat_divide_up(count, CHAR_BIT);
    uint8_t *bytes = (uint8_t *)leat_text_extend(bits, size_bytes);
    builder->length += count;
    if (!bytes)
        return;
    memset(bytes, UINT8_MAX, size_bytes);
    bytes[size_bytes - 1] >>= size_bytes * CHAR_BIT - count;
}

/* An offset, or a dictionary's index. Arrow and Leat are both little-endian here. */
static void add_integer(leat_arrow_builder *builder, size_t integer) {
    leat_text_add(&builder->buffers[LEAT_ARROW_VALUES], &(uint64_t){integer}, builder->type->width);
}

static bool has_offsets(const leat_arrow_type *type) {
    return leat_arrow_is_bytes(type) || type->kind == LEAT_ARROW_LIST;
}

/* Of the value that comes next, or of the array's end. */
static void add_offset(leat_arrow_builder *builder) {
    add_integer(builder, builder->type->kind == LEAT_ARROW_LIST
                             ? builder->children->length
                             : builder->buffers[LEAT_ARROW_DATA].length);
}

static void add_scalar(leat_arrow_builder *builder, const char *bytes, size_t length) {
    if (builder->type->kind == LEAT_ARROW_BOOL) {
        add_bit(&builder->buffers[LEAT_ARROW_VALUES], builder->length, *bytes);
    } else if (has_offsets(builder->type)) {
        add_offset(builder);
        leat_text_add(&builder->buffers[LEAT_ARROW_DATA], bytes, length);
    } else {
        leat_text_add(&builder->buffers[LEAT_ARROW_VALUES], bytes, length);
    }
    add_presence(builder, 1);
}

/* What lies under a null is zeros, and is no null itself, since its type may allow none. */
static void add_blank(leat_arrow_builder *builder, bool is_null, size_t *filler_bytes) {
    const leat_arrow_type *type = builder->type;
    if (type->kind == LEAT_ARROW_BOOL) {
        add_bit(&builder->buffers[LEAT_ARROW_VALUES], builder->length, false);
    } else if (has_offsets(type)) {
        add_offset(builder);
    } else if (type->kind == LEAT_ARROW_FIXED_LIST) {
        for (size_t i = 0; i < type->width; i++)
            add_blank(builder->children, false, filler_bytes);
    } else if (type->kind == LEAT_ARROW_STRUCT) {
        for (size_t i = 0; i < type->child_count; i++)
            add_blank(&builder->children[i], false, filler_bytes);
    } else {
        char *zeros = leat_text_extend(&builder->buffers[LEAT_ARROW_VALUES], type->width);
        if (zeros)
            memset(zeros, 0, type->width);
    }

    is_null |= type->kind == LEAT_ARROW_NULL;
    *filler_bytes += type->kind == LEAT_ARROW_FIXED_LIST ? 0 : type->width;
    builder->null_count += is_null;
    add_bit(&builder->buffers[LEAT_ARROW_VALIDITY], builder->length++, !is_null);
}

/* ---- Dictionaries ---- */

static bool is_full(const leat_arrow_dictionary *dictionary) {
    return dictionary->region.total_bytes > LEAT_MOST_DICTIONARY_BYTES;
}

/* A full dictionary gives 0, and is replaced before any array counts. */
static size_t intern(leat_arrow_builder *builder, const char *bytes, size_t length) {
    leat_arrow_dictionary *dictionary = &builder->dictionary;
    word *found = leat_table_find(&dictionary->places, bytes, length);
    if (found || is_full(dictionary))
        return found ? found->index : 0;

    found = leat_region_alloc(&dictionary->region, sizeof *found + length, 1);
    if (found) {
        *found = (word){dictionary->values.count, .length = length};
        memcpy(found->bytes, bytes, length);
    }
    bool is_noted = found && LEAT_APPEND(dictionary->values, found) &&
                    leat_table_put(&dictionary->places, found->bytes, length, found);
    builder->buffers[LEAT_ARROW_VALUES].failed |= !is_noted;
    return is_noted ? found->index : 0;
}

leat_status leat_arrow_builder_seed(leat_arrow_builder *builder, leat_arrow_column dictionary,
                                    leat_error *error) {
    leat_arrow_column values = leat_arrow_child(dictionary, 0);
    size_t count = (size_t)values.array->length;
    LEAT_TRY(leat_arrow_check(values, (leat_arrow_range){0, count}, error));

    for (size_t i = 0; i < count && !is_full(&builder->dictionary); i++) {
        leat_arrow_column column = values;
        size_t index = i, length;
        if (!leat_arrow_find(&column, &index))
            continue;
        const char *bytes = leat_arrow_bytes(column, index, &length);
        intern(builder, bytes, length);
    }
    builder->dictionary.seeded_count = builder->dictionary.values.count;
    return LEAT_OK;
}

static void settle_dictionary(leat_arrow_builder *builder) {
    leat_arrow_type *type = builder->type;
    size_t count = builder->dictionary.values.count;
    size_t index_bits = type->width * CHAR_BIT - leat_dtype_in(type->dtype, LEAT_SIGNED);
    if (is_full(&builder->dictionary)) {
        leat_arrow_builder_deinit(builder);
        *type = (leat_arrow_type){
            .format = type->children->format, .name = type->name, .flags = ARROW_FLAG_NULLABLE};
        leat_arrow_type_set_format(type, type->format);
        builder->type = type;
        return;
    }

    if (count > builder->dictionary.seeded_count) /* their order is only that of the rows */
        type->flags &= ~ARROW_FLAG_DICTIONARY_ORDERED;
    if (type->width < sizeof(int32_t) && count > (size_t)1 << index_bits) {
        leat_arrow_type_set_format(type, leat_arrow_format_of(LEAT_INT32));
        type->kind = LEAT_ARROW_DICTIONARY;
    }
}

/* ---- Values that JSON has given ---- */

/* Whether a number with a point or an exponent can be how a float64 was written. One with more
 * digits is an id or a decimal, which would lose them. */
static bool is_float64(const char *source, size_t length, leat_number number) {
    size_t end = 0, digit_count = 0, significant_count = 0;
    for (; end < length && source[end] != 'e' && source[end] != 'E'; end++) {
        bool is_significant = source[end] >= '1' && source[end] <= '9';
        digit_count += is_significant || (source[end] == '0' && digit_count > 0);
        significant_count = is_significant ? digit_count : significant_count;
    }

    number.is_integer = number.is_whole && end == length; /* as "3.0" is, to its last digit */
    if (number.is_integer)
        return leat_narrow_number(LEAT_FLOAT64, &(double){0}, &number);
    return significant_count <= (number.real == 0 ? 0 : DBL_DECIMAL_DIG);
}

static enum json_kind read_json(const char *source, size_t length, leat_number *number) {
    bool truth = length == strlen("true") && strncasecmp(source, "true", length) == 0;
    *number = (leat_number){truth, true, true, truth};
    if (truth || (length == strlen("false") && strncasecmp(source, "false", length) == 0))
        return JSON_TRUTH;
    if (leat_scan_number(source, source + length, '.', number) != source + length)
        return JSON_TEXT;

    if (!number->is_integer)
        return is_float64(source, length, *number) ? JSON_REAL : JSON_TEXT;
    if (!leat_narrow_number(LEAT_INT64, &(int64_t){0}, number))
        return JSON_TEXT;
    return leat_narrow_number(LEAT_FLOAT64, &(double){0}, number) ? JSON_INTEGER
                                                                  : JSON_LARGE_INTEGER;
}

static bool add_json(leat_arrow_builder *builder, const char *source, size_t length) {
    leat_number number;
    builder->json_kinds |= read_json(source, length, &number);
    if (builder->type->kind == LEAT_ARROW_STRING) {
        add_scalar(builder, source, length);
        return true;
    }

    leat_arrow_element element;
    bool is_number =
        builder->type->kind == LEAT_ARROW_NUMBER || builder->type->kind == LEAT_ARROW_BOOL;
    if (!is_number || !leat_narrow_number(builder->type->dtype, element.bytes, &number))
        return false;
    add_scalar(builder, element.bytes, builder->type->width);
    return true;
}

static leat_dtype find_json_dtype(unsigned kinds) {
    if (kinds == JSON_TRUTH)
        return LEAT_BOOL;
    if (!(kinds & ~(JSON_INTEGER | JSON_LARGE_INTEGER)))
        return LEAT_INT64;
    return kinds & ~(JSON_INTEGER | JSON_REAL) ? LEAT_STRING : LEAT_FLOAT64;
}

void leat_arrow_builder_settle(leat_arrow_builder *builder) {
    if (builder->type->kind == LEAT_ARROW_DICTIONARY)
        settle_dictionary(builder);
    else if (builder->json_kinds & ~JSON_TEXT)
        leat_arrow_type_set_format(builder->type,
                                   leat_arrow_format_of(find_json_dtype(builder->json_kinds)));
}

/* ---- Unpacking ---- */

/* NULL if there are not so many. */
static const char *take_bytes(leat_packed_row *packed, size_t size_bytes) {
    if (size_bytes > (size_t)(packed->end - packed->at))
        return NULL;
    packed->at += size_bytes;
    return packed->at - size_bytes;
}

/* Of things that each take a byte at least. */
static bool take_count(leat_packed_row *packed, size_t *count) {
    uint32_t narrow = 0;
    const char *bytes = take_bytes(packed, sizeof narrow);
    if (bytes)
        memcpy(&narrow, bytes, sizeof narrow);
    *count = narrow;
    return bytes && *count <= (size_t)(packed->end - packed->at);
}

static bool unpack_value(leat_arrow_builder *builder, leat_packed_row *packed);

static bool unpack_list(leat_arrow_builder *builder, char tag, leat_packed_row *packed) {
    leat_arrow_builder *items = builder->children;
    size_t count;
    if (!take_count(packed, &count) ||
        (builder->type->kind == LEAT_ARROW_FIXED_LIST && count != builder->type->width))
        return false;
    if (has_offsets(builder->type))
        add_offset(builder);
    add_presence(builder, 1);

    bool is_whole = true;
    for (size_t i = 0; tag == LEAT_PACKED_VALUE && is_whole && i < count; i++)
        is_whole = unpack_value(items, packed);
    if (tag == LEAT_PACKED_VALUE)
        return is_whole;

    const char *bytes = take_bytes(packed, count * items->type->width);
    if (tag != LEAT_PACKED_DENSE || !leat_arrow_is_fixed(items->type) || !bytes)
        return false;
    leat_text_add(&items->buffers[LEAT_ARROW_VALUES], bytes, count * items->type->width);
    add_presence(items, count);
    return true;
}

bool leat_arrow_builder_add_members(leat_arrow_builder *builder, leat_packed_row *packed) {
    add_presence(builder, 1);
    for (size_t i = 0; i < builder->type->child_count; i++)
        if (!unpack_value(&builder->children[i], packed))
            return false;
    return true;
}

static bool unpack_scalar(leat_arrow_builder *builder, char tag, leat_packed_row *packed) {
    const leat_arrow_type *type = leat_arrow_decoded(builder->type);
    size_t length = type->kind == LEAT_ARROW_BOOL ? 1 : type->width;
    if ((leat_arrow_is_bytes(type) || tag == LEAT_PACKED_JSON) && !take_count(packed, &length))
        return false;
    const char *bytes = take_bytes(packed, length);
    if (bytes && tag == LEAT_PACKED_JSON)
        return add_json(builder, bytes, length);
    if (!bytes || tag != LEAT_PACKED_VALUE || type->kind == LEAT_ARROW_NULL)
        return false;

    builder->json_kinds |= JSON_TEXT;
    if (builder->type->kind == LEAT_ARROW_DICTIONARY) {
        add_integer(builder, intern(builder, bytes, length));
        add_presence(builder, 1);
    } else {
        add_scalar(builder, bytes, length);
    }
    return true;
}

static bool unpack_value(leat_arrow_builder *builder, leat_packed_row *packed) {
    const char *tag = take_bytes(packed, 1);
    if (!tag || *tag == LEAT_PACKED_NULL) {
        add_blank(builder, true, &packed->filler_bytes);
        return true;
    }
    if (leat_arrow_is_list(builder->type))
        return unpack_list(builder, *tag, packed);
    if (builder->type->kind == LEAT_ARROW_STRUCT)
        return *tag == LEAT_PACKED_VALUE && leat_arrow_builder_add_members(builder, packed);
    return unpack_scalar(builder, *tag, packed);
}

/* ---- Arrays. Each owns its own memory, since a consumer may move a child. ---- */

typedef struct holdings {
    void *buffers[LEAT_ARROW_DATA + 1];
    size_t child_count;
    struct ArrowArray **pointers;
    struct ArrowArray children[]; /* or the dictionary */
} holdings;

static void release_array(struct ArrowArray *array) {
    holdings *held = array->private_data;
    for (size_t i = 0; i < held->child_count; i++)
        if (held->children[i].release)
            held->children[i].release(&held->children[i]);
    for (size_t i = 0; i < LEAT_COUNT_OF(held->buffers); i++)
        leat_free(held->buffers[i]);
    leat_free(held->pointers);
    leat_free(held);
    array->release = NULL;
}

static bool move_buffers(leat_arrow_builder *builder, holdings *held, struct ArrowArray *array) {
    if (has_offsets(builder->type))
        add_offset(builder);
    array->length = (int64_t)builder->length;
    array->null_count = (int64_t)builder->null_count;
    array->n_buffers = leat_arrow_buffer_count(builder->type);
    array->buffers = (const void **)held->buffers;

    bool is_whole = true;
    for (size_t i = 0; i < LEAT_COUNT_OF(held->buffers); i++) {
        is_whole &= leat_text_extend(&builder->buffers[i], 0) && !builder->buffers[i].failed;
        held->buffers[i] = builder->buffers[i].chars;
        builder->buffers[i] = (leat_text){0};
    }
    builder->length = builder->null_count = 0;
    return is_whole;
}

bool leat_arrow_builder_take(leat_arrow_builder *builder, struct ArrowArray *array) {
    size_t child_count = builder->type->child_count;
    holdings *held = leat_alloc(1, sizeof *held + child_count * sizeof *held->children);
    *array = (struct ArrowArray){.private_data = held};
    if (!held)
        return false;
    array->release = release_array;
    held->child_count = child_count;
    held->pointers = array->children = leat_alloc(child_count, sizeof *held->pointers);

    for (size_t i = 0; i < builder->dictionary.values.count; i++)
        add_scalar(builder->children, builder->dictionary.values.items[i]->bytes,
                   builder->dictionary.values.items[i]->length);

    bool is_whole = held->pointers && move_buffers(builder, held, array);
    for (size_t i = 0; is_whole && i < child_count; i++) {
        if (builder->type->kind == LEAT_ARROW_DICTIONARY)
            array->dictionary = &held->children[i];
        else
            array->children[array->n_children++] = &held->children[i];
        is_whole = leat_arrow_builder_take(&builder->children[i], &held->children[i]);
    }
    if (!is_whole)
        release_array(array);
    return is_whole;
}
