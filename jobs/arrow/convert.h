/* From the values of an Arrow column to the elements of an input. */
#ifndef LEAT_JOBS_ARROW_CONVERT_H
#define LEAT_JOBS_ARROW_CONVERT_H

#include "devices/store.h"
#include "jobs/arrow/column.h"

typedef struct leat_conversion {
    const char *name; /* of the column */
    leat_dtype dtype;
    char *elements;
    size_t stride_bytes;
    leat_store *store; /* for strings */

    /* Is told the index of each element for which NaN stands. */
    void (*on_gap)(void *context, size_t element);
    void *context;

    size_t count; /* so far */
} leat_conversion;

/* Adds the elements of those values, in which no list is null. It stops before one that does not
 * suit the input, and says why. */
leat_status leat_arrow_convert(leat_conversion *conversion, leat_arrow_column column,
                               leat_arrow_range range, leat_error *error);

#endif
