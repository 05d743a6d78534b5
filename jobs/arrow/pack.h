/* Values of any Arrow type as bytes, one after the other, so that a row can wait in a file until
 * its table is written. Checkpoints store them, so this must never change.
 *
 * A value is a tag and what that says. Lengths and counts are uint32. The bytes do not say the
 * type, nor depend on a dictionary, or on which kind of string or list an array has. */
#ifndef LEAT_JOBS_ARROW_PACK_H
#define LEAT_JOBS_ARROW_PACK_H

#include "jobs/arrow/column.h"

typedef enum leat_packed_tag {
    LEAT_PACKED_NULL = 0,

    /* A bool is a byte, and a value of a fixed width is as Arrow has it. Strings have their length
     * first, and lists their count. A struct is its members. */
    LEAT_PACKED_VALUE = 1,

    LEAT_PACKED_DENSE = 2, /* a list's count, then items of a fixed width that have no tags */
    LEAT_PACKED_JSON = 3,  /* the source of a value that is no string, as a string is packed */
} leat_packed_tag;

static inline void leat_pack_tag(leat_text *packed, leat_packed_tag tag) {
    char *place = leat_text_extend(packed, 1);
    if (place)
        *place = (char)tag;
}

/* The start of a list. A count past uint32 makes a row that is past the limit, and is refused. */
void leat_pack_count(leat_text *packed, leat_packed_tag tag, size_t count);

void leat_pack_string(leat_text *packed, leat_packed_tag tag, const char *string, size_t length);
void leat_pack_value(leat_text *packed, leat_arrow_column column, size_t index);

/* As a list for each axis, of elements of the type leat_packed_dtype. */
void leat_pack_array(leat_text *packed, const leat_array *array);
void leat_pack_element(leat_text *packed, const leat_array *array, size_t index);

static inline leat_dtype leat_packed_dtype(leat_dtype dtype) {
    return dtype == LEAT_BFLOAT16 ? LEAT_FLOAT32 : dtype;
}

#endif
