/* The header of a .npy file: magic bytes, a version, a length, then a Python dict as text. */
#ifndef LEAT_JOBS_FILES_NPY_HEADER_H
#define LEAT_JOBS_FILES_NPY_HEADER_H

#include "base/text.h"
#include "devices/tensor.h"

#include <stdbool.h>

#define LEAT_NPY_MAGIC "\x93NUMPY"

/* How the elements after a header are stored. */
typedef struct leat_npy_layout {
    leat_array array; /* without data */
    bool swapped;     /* in the byte order that this machine does not use */
    bool column_major;
} leat_npy_layout;

/* Reads the dict, given as a terminated string. */
leat_status leat_npy_parse_dict(const char *dict, leat_npy_layout *layout, leat_error *error);

leat_status leat_npy_check_dtype(leat_dtype dtype, leat_error *error);

typedef struct leat_npy_header {
    char bytes[320]; /* the longest: LEAT_MAX_RANK dimensions of 19 digits, padded */
    size_t size_bytes;
} leat_npy_header;

enum {
    LEAT_NPY_LONGEST_TYPE = 160 /* of a vector's elements, so that its header fits */
};

/* As a header spells them: one that leat_npy_check_dtype accepts; and text, in UTF-32 that is
 * padded with zeros. */
leat_phrase leat_npy_type(leat_dtype dtype);
leat_phrase leat_npy_text_type(size_t character_count);

/* All that comes before elements of that type, in the shape of `array`. Its length does not depend
 * on the first size. */
leat_npy_header leat_npy_make_header(const char *type, const leat_array *array);

#endif
