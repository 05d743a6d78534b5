/* Reading Arrow arrays in place. An index counts from the array's own offset. All but
 * leat_arrow_check take for granted that the values which they read have been checked. */
#ifndef LEAT_JOBS_ARROW_COLUMN_H
#define LEAT_JOBS_ARROW_COLUMN_H

#include "jobs/arrow/type.h"

#include <string.h>

enum {
    /* An array's buffers. Strings and lists have their offsets, or their views, as values. */
    LEAT_ARROW_VALIDITY = 0,
    LEAT_ARROW_VALUES = 1,
    LEAT_ARROW_DATA = 2, /* the bytes of strings, or the sizes of a list view */
};

typedef struct leat_arrow_column {
    const leat_arrow_type *type;
    const struct ArrowArray *array;
} leat_arrow_column;

typedef struct leat_arrow_range {
    size_t begin, end;
} leat_arrow_range;

/* The least: strings that are views have any number of buffers of data, and then their sizes. */
static inline int64_t leat_arrow_buffer_count(const leat_arrow_type *type) {
    if (type->kind == LEAT_ARROW_NULL)
        return 0;
    if (type->kind == LEAT_ARROW_STRUCT || type->kind == LEAT_ARROW_FIXED_LIST)
        return 1;
    return leat_arrow_is_bytes(type) || type->is_view ? 3 : 2;
}

/* Checks all that reading those values would follow. The ABI gives no sizes of buffers, so those
 * that the length and the last offset imply are taken on trust. */
leat_status leat_arrow_check(leat_arrow_column column, leat_arrow_range range, leat_error *error);

static inline leat_arrow_column leat_arrow_child(leat_arrow_column column, size_t child) {
    bool is_dictionary = column.type->kind == LEAT_ARROW_DICTIONARY;
    return (leat_arrow_column){&column.type->children[child], is_dictionary
                                                                  ? column.array->dictionary
                                                                  : column.array->children[child]};
}

/* Where the value lies in the buffers; for a struct, that is its index in each child. */
static inline size_t leat_arrow_place(leat_arrow_column column, size_t index) {
    return (size_t)column.array->offset + index;
}

static inline bool leat_arrow_bit(leat_arrow_column column, int buffer, size_t index) {
    size_t place = leat_arrow_place(column, index);
    return ((const uint8_t *)column.array->buffers[buffer])[place / 8] >> place % 8 & 1;
}

static inline bool leat_arrow_may_have_nulls(leat_arrow_column column) {
    return column.type->kind == LEAT_ARROW_NULL ||
           (column.array->null_count != 0 && column.array->buffers[LEAT_ARROW_VALIDITY]);
}

static inline bool leat_arrow_is_null(leat_arrow_column column, size_t index) {
    return leat_arrow_may_have_nulls(column) &&
           (column.type->kind == LEAT_ARROW_NULL ||
            !leat_arrow_bit(column, LEAT_ARROW_VALIDITY, index));
}

/* The `width` bytes of a value, an offset, a view or an index. They may not be aligned. */
static inline const char *leat_arrow_slot(leat_arrow_column column, int buffer, size_t index) {
    size_t offset = leat_arrow_place(column, index) * column.type->width;
    return column.type->width > 0 ? (const char *)column.array->buffers[buffer] + offset : "";
}

/* An offset, a size or a time. */
static inline int64_t leat_arrow_integer(leat_arrow_column column, int buffer, size_t index) {
    int32_t narrow;
    int64_t wide;
    if (column.type->width == sizeof narrow)
        return *(int32_t *)memcpy(&narrow, leat_arrow_slot(column, buffer, index), sizeof narrow);
    return *(int64_t *)memcpy(&wide, leat_arrow_slot(column, buffer, index), sizeof wide);
}

typedef struct leat_arrow_element {
    _Alignas(double) char bytes[sizeof(double)];
} leat_arrow_element;

/* An aligned copy of a number, or of a dictionary's index. */
static inline leat_arrow_element leat_arrow_element_at(leat_arrow_column column, size_t index) {
    leat_arrow_element element = {0};
    memcpy(element.bytes, leat_arrow_slot(column, LEAT_ARROW_VALUES, index), column.type->width);
    return element;
}

/* A string of at most LEAT_ARROW_INLINE_BYTES follows its length, in place of the other fields. */
typedef struct leat_arrow_view {
    int32_t length, prefix, buffer, offset;
} leat_arrow_view;

enum {
    LEAT_ARROW_INLINE_BYTES = sizeof(leat_arrow_view) - sizeof(int32_t)
};

leat_arrow_view leat_arrow_view_at(leat_arrow_column column, size_t index);

/* Into a dictionary's values. */
int64_t leat_arrow_code(leat_arrow_column column, size_t index);

/* Follows dictionaries to the value. False if it is null. */
static inline bool leat_arrow_find(leat_arrow_column *column, size_t *index) {
    while (!leat_arrow_is_null(*column, *index)) {
        if (column->type->kind != LEAT_ARROW_DICTIONARY)
            return true;
        *index = (size_t)leat_arrow_code(*column, *index);
        *column = leat_arrow_child(*column, 0);
    }
    return false;
}

/* Of a string, a binary value, or any value of a fixed width. They are unterminated. */
const char *leat_arrow_bytes(leat_arrow_column column, size_t index, size_t *length);

/* Within a list's child. */
leat_arrow_range leat_arrow_items(leat_arrow_column column, size_t index);

/* The same for a range of lists, which are not views. */
leat_arrow_range leat_arrow_all_items(leat_arrow_column column, leat_arrow_range lists);

/* About what those values take, once any dictionary is decoded. */
size_t leat_arrow_size_bytes(leat_arrow_column column, leat_arrow_range range);

#endif
