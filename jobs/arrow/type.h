/* Arrow's types, as a tree that has been checked and outlives its ArrowSchema. */
#ifndef LEAT_JOBS_ARROW_TYPE_H
#define LEAT_JOBS_ARROW_TYPE_H

#include "base/region.h"
#include "devices/dtype.h"

#include <leat/arrow.h>

typedef enum leat_arrow_kind {
    LEAT_ARROW_UNKNOWN, /* a union, run-end encoding, or what Arrow adds later */
    LEAT_ARROW_NULL,
    LEAT_ARROW_BOOL,

    /* Each value takes `width` bytes. */
    LEAT_ARROW_NUMBER,
    LEAT_ARROW_DECIMAL,
    LEAT_ARROW_DATE,
    LEAT_ARROW_TIME,
    LEAT_ARROW_TIMESTAMP,
    LEAT_ARROW_DURATION,
    LEAT_ARROW_FIXED_BYTES, /* intervals too */

    /* Each offset takes `width` bytes. */
    LEAT_ARROW_STRING,
    LEAT_ARROW_BINARY,
    LEAT_ARROW_LIST, /* maps too */

    LEAT_ARROW_FIXED_LIST, /* of `width` items */
    LEAT_ARROW_STRUCT,
    LEAT_ARROW_DICTIONARY, /* its one child is the values; each index takes `width` bytes */
} leat_arrow_kind;

typedef struct leat_arrow_type {
    const char *format;
    leat_arrow_kind kind;
    size_t width;
    leat_dtype dtype; /* of a number, or a dictionary's index */
    int scale;        /* the decimal places of a decimal, or of a time in seconds */
    bool is_view;

    const char *name;
    const char *metadata; /* in the ABI's encoding, or NULL */
    size_t metadata_bytes;
    int64_t flags;
    struct leat_arrow_type *children;
    size_t child_count;

    const leat_array *tensor; /* see leat_arrow_read_tensor_shape */
} leat_arrow_type;

/* All that the result points to is copied into the region. */
leat_status leat_arrow_type_import(const struct ArrowSchema *schema, leat_region *region,
                                   leat_arrow_type *type, leat_error *error);

/* The schema owns copies of all that it points to. False when memory runs out. */
bool leat_arrow_type_export(const leat_arrow_type *type, struct ArrowSchema *schema);

/* Sets the first group of fields. The format is borrowed. */
void leat_arrow_type_set_format(leat_arrow_type *type, const char *format);

/* Of numbers, bools or strings; NULL for a type that Arrow lacks. */
const char *leat_arrow_format_of(leat_dtype dtype);

static inline bool leat_arrow_is_fixed(const leat_arrow_type *type) {
    return type->kind >= LEAT_ARROW_NUMBER && type->kind <= LEAT_ARROW_FIXED_BYTES;
}

static inline bool leat_arrow_is_bytes(const leat_arrow_type *type) {
    return type->kind == LEAT_ARROW_STRING || type->kind == LEAT_ARROW_BINARY;
}

static inline bool leat_arrow_is_list(const leat_arrow_type *type) {
    return type->kind == LEAT_ARROW_LIST || type->kind == LEAT_ARROW_FIXED_LIST;
}

/* That of a dictionary's values; any other is itself. */
static inline const leat_arrow_type *leat_arrow_decoded(const leat_arrow_type *type) {
    while (type->kind == LEAT_ARROW_DICTIONARY)
        type = type->children;
    return type;
}

/* That of the elements within all its lists. `depth` receives the count of those. */
const leat_arrow_type *leat_arrow_leaf(const leat_arrow_type *type, int *depth);

/* Whether Leat can read all its parts. */
bool leat_arrow_is_known(const leat_arrow_type *type);

/* Whether their arrays are laid out alike, whatever their names. */
bool leat_arrow_is_same(const leat_arrow_type *type, const leat_arrow_type *other);

/* Whether a column of the first type can hold each value of the second, as the same value. */
bool leat_arrow_holds(const leat_arrow_type *type, const leat_arrow_type *other);

/* Such as "list<float32>". */
leat_phrase leat_arrow_type_phrase(const leat_arrow_type *type);

#endif
