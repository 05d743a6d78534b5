/* Making Arrow arrays of packed values. For one thread at a time. */
#ifndef LEAT_JOBS_ARROW_BUILDER_H
#define LEAT_JOBS_ARROW_BUILDER_H

#include "base/list.h"
#include "base/table.h"
#include "jobs/arrow/pack.h"

/* Bytes that may be damaged. */
typedef struct leat_packed_row {
    const char *at, *end;
    size_t filler_bytes; /* that nulls have taken in the arrays, besides their own */
} leat_packed_row;

/* One for all of a column's arrays, since an Arrow file allows no more. */
typedef struct leat_arrow_dictionary {
    leat_table places; /* the values, by their bytes */
    LEAT_LIST_OF(struct leat_arrow_word *) values;
    leat_region region;
    size_t seeded_count;
} leat_arrow_dictionary;

typedef struct leat_arrow_builder {
    leat_arrow_type *type; /* borrowed; it has no views, and a dictionary's values are strings or of
                              a fixed width */
    struct leat_arrow_builder *children;
    leat_arrow_dictionary dictionary;
    unsigned json_kinds; /* of the values that a column of strings has been given */

    /* Of the next array. */
    size_t length, null_count;
    leat_text buffers[LEAT_ARROW_DATA + 1];
} leat_arrow_builder;

/* False when memory runs out. Deinit it either way; that accepts a zeroed one. */
bool leat_arrow_builder_init(leat_arrow_builder *builder, leat_arrow_type *type);
void leat_arrow_builder_deinit(leat_arrow_builder *builder);

/* Passes the members of a struct that has no tag, and adds it; at the end of the bytes they are
 * nulls. False if the bytes are damaged. A lack of memory shows when the array is taken. */
bool leat_arrow_builder_add_members(leat_arrow_builder *builder, leat_packed_row *packed);

/* Moves all that has been added to `array`, which owns it. False when memory has run out. */
bool leat_arrow_builder_take(leat_arrow_builder *builder, struct ArrowArray *array);

/* Starts a dictionary with all the values of another, in their order. */
leat_status leat_arrow_builder_seed(leat_arrow_builder *builder, leat_arrow_column dictionary,
                                    leat_error *error);

/* Once all of a column's values have been added and taken, fits its type to them: a dictionary's
 * index to their number, and strings to what JSON had. They are then to be added again. */
void leat_arrow_builder_settle(leat_arrow_builder *builder);

#endif
