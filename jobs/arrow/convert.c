#include "jobs/arrow/convert.h"

#include "jobs/arrow/spell.h"
#include "jobs/files/narrow.h"
#include "jobs/text/assembly.h"

#include <math.h>

enum {
    BLOCK_LENGTH = 256,
    QUOTED_CHARS = 40,
};

/* ---- One value ---- */

static leat_status refuse(const leat_conversion *conversion, leat_arrow_column column, size_t index,
                          const char *expected, leat_error *error) {
    leat_text value = {0};
    leat_arrow_spell(column, index, &value);
    leat_status status =
        value.failed
            ? leat_out_of_memory(error)
            : LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "column \"%s\" has `%.*s`; expected %s",
                        conversion->name, (int)leat_min_size(value.length, QUOTED_CHARS),
                        value.chars, expected);
    leat_free(value.chars);
    return status;
}

static leat_status take_null(const leat_conversion *conversion, size_t element, void *place,
                             leat_error *error) {
    if (conversion->dtype == LEAT_STRING)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "column \"%s\" has a null; expected a string", conversion->name);
    if (!leat_dtype_in(conversion->dtype, LEAT_FLOATS))
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "column \"%s\" has a null; expected a number, since %s has no NaN to "
                         "stand for a missing one",
                         conversion->name, leat_dtype_name(conversion->dtype));

    conversion->on_gap(conversion->context, element);
    leat_narrow_number(conversion->dtype, place, &(leat_number){.real = NAN});
    return LEAT_OK;
}

static leat_status take_string(const leat_conversion *conversion, leat_arrow_column column,
                               size_t index, void *place, leat_error *error) {
    size_t length;
    const char *bytes = leat_arrow_bytes(column, index, &length);
    const char *string = leat_store_text(conversion->store, bytes, length);
    if (!string)
        return leat_out_of_memory(error);
    if (strlen(string) < length || !leat_is_utf8(string))
        return LEAT_FAIL(error, LEAT_MALFORMED, "column \"%s\" is not UTF-8%s", conversion->name,
                         strlen(string) < length ? " text, as it holds a null byte" : "");
    memcpy(place, &string, sizeof string);
    return LEAT_OK;
}

static leat_number number_of(leat_dtype dtype, const void *element) {
    double real = leat_load_double(dtype, element, 0);
    if (leat_dtype_in(dtype, LEAT_FLOATS)) {
        bool is_whole = real == floor(real) && fabs(real) < 0x1p64;
        return (leat_number){real, is_whole, .magnitude = is_whole ? (uint64_t)fabs(real) : 0};
    }
    uint64_t bits = (uint64_t)leat_load_int64(dtype, element, 0);
    return (leat_number){real, true, true, real < 0 ? -bits : bits};
}

/* A decimal is read from its digits, so that it is rounded once, and as in a text file. */
static bool read_number(leat_arrow_column column, size_t index, leat_number *number) {
    if (column.type->kind == LEAT_ARROW_DECIMAL) {
        leat_phrase digits = leat_arrow_decimal_phrase(column, index);
        return leat_read_cell(digits.chars, strlen(digits.chars), '.', number);
    }
    if (column.type->kind == LEAT_ARROW_STRING) {
        size_t length;
        const char *text = leat_arrow_bytes(column, index, &length);
        return leat_read_cell(text, length, '.', number);
    }

    if (column.type->kind == LEAT_ARROW_BOOL)
        *number =
            number_of(LEAT_BOOL, &(uint8_t){leat_arrow_bit(column, LEAT_ARROW_VALUES, index)});
    else
        *number = number_of(column.type->dtype, leat_arrow_element_at(column, index).bytes);
    return true;
}

static leat_status take_one(const leat_conversion *conversion, leat_arrow_column column,
                            size_t index, size_t element, void *place, leat_error *error) {
    if (!leat_arrow_find(&column, &index))
        return take_null(conversion, element, place, error);
    if (conversion->dtype == LEAT_STRING)
        return take_string(conversion, column, index, place, error);

    leat_number number;
    if (!read_number(column, index, &number))
        return refuse(conversion, column, index, "a number", error);
    if (leat_narrow_number(conversion->dtype, place, &number))
        return LEAT_OK;

    leat_phrase expected = {0};
    leat_phrase_append(&expected, "a value that %s holds", leat_dtype_name(conversion->dtype));
    return refuse(conversion, column, index, expected.chars, error);
}

/* ---- Many ---- */

static inline void scatter_items(char *to, size_t stride_bytes, const char *from, size_t item_bytes,
                                 size_t count) {
    for (size_t i = 0; i < count; i++)
        memcpy(to + i * stride_bytes, from + i * item_bytes, item_bytes);
}

/* With a constant size, each copy is one instruction. */
static void add_elements(leat_conversion *conversion, const char *block, size_t item_bytes,
                         size_t count) {
    char *to = conversion->elements + conversion->count * conversion->stride_bytes;
    if (conversion->stride_bytes == item_bytes)
        memcpy(to, block, count * item_bytes);
    else if (item_bytes == sizeof(float))
        scatter_items(to, conversion->stride_bytes, block, sizeof(float), count);
    else
        scatter_items(to, conversion->stride_bytes, block, item_bytes, count);
    conversion->count += count;
}

/* Numbers are converted all at once. Nulls, and whatever that would change, then go one by one. */
static leat_status take_block(leat_conversion *conversion, leat_arrow_column column, size_t first,
                              size_t count, leat_error *error) {
    _Alignas(LEAT_CACHE_LINE) char given[BLOCK_LENGTH * sizeof(double)], block[sizeof given];
    size_t item_bytes = leat_dtype_size(conversion->dtype), exact_count = 0;
    if (column.type->kind == LEAT_ARROW_NUMBER) {
        memcpy(given, leat_arrow_slot(column, LEAT_ARROW_VALUES, first),
               count * column.type->width);
        exact_count = leat_narrow(conversion->dtype, block, column.type->dtype, given, count);
    }

    leat_status status = LEAT_OK;
    size_t done_count = leat_arrow_may_have_nulls(column) ? 0 : exact_count;
    for (; done_count < count; done_count++) {
        if (done_count < exact_count &&
            leat_arrow_bit(column, LEAT_ARROW_VALIDITY, first + done_count))
            continue;
        status = take_one(conversion, column, first + done_count, conversion->count + done_count,
                          block + done_count * item_bytes, error);
        if (status != LEAT_OK)
            break;
    }
    add_elements(conversion, block, item_bytes, done_count);
    return status;
}

leat_status leat_arrow_convert(leat_conversion *conversion, leat_arrow_column column,
                               leat_arrow_range range, leat_error *error) {
    if (leat_arrow_is_list(column.type) && !column.type->is_view)
        return leat_arrow_convert(conversion, leat_arrow_child(column, 0),
                                  leat_arrow_all_items(column, range), error);

    bool has_lists = leat_arrow_is_list(leat_arrow_decoded(column.type));
    for (size_t i = range.begin; !has_lists && i < range.end; i += BLOCK_LENGTH)
        LEAT_TRY(
            take_block(conversion, column, i, leat_min_size(range.end - i, BLOCK_LENGTH), error));

    for (size_t i = range.begin; has_lists && i < range.end; i++) {
        leat_arrow_column lists = column;
        size_t index = i;
        leat_arrow_find(&lists, &index);
        LEAT_TRY(leat_arrow_convert(conversion, leat_arrow_child(lists, 0),
                                    leat_arrow_items(lists, index), error));
    }
    return LEAT_OK;
}
