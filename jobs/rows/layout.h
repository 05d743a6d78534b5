/* Which column of a file goes where. Once it is made, any thread may read it. */
#ifndef LEAT_JOBS_ROWS_LAYOUT_H
#define LEAT_JOBS_ROWS_LAYOUT_H

#include "jobs/feed/feed.h"
#include "jobs/rows/names.h"

typedef enum leat_content {
    LEAT_HOLDS_NOTHING, /* only missing values */
    LEAT_HOLDS_TEXT,
    LEAT_HOLDS_NUMBERS,
    LEAT_HOLDS_LISTS
} leat_content;

/* A column of CSV or of a table, or a key of JSON. */
typedef struct leat_field {
    const char *name;     /* NULL in a file without a header */
    leat_content content; /* going by the first records */
    bool is_margin;       /* it has no name and no values */
    bool is_row_number;   /* as pandas and R write them, first and without a name */
    bool is_key;          /* of a partition or an index, so it is no feature unless it is named */
    bool is_string;       /* by its type, in a table */

    size_t input;    /* or LEAT_NONE */
    size_t position; /* among the input's elements; LEAT_NONE if the field holds them all */
    size_t kept;     /* an index into the kept columns, or LEAT_NONE */
} leat_field;

typedef enum leat_row_format {
    LEAT_FORMAT_JSON,
    LEAT_FORMAT_CSV,
    LEAT_FORMAT_PROSE, /* CSV, for an encoder */
    LEAT_FORMAT_LINES,
    LEAT_FORMAT_TABLE,
    LEAT_FORMAT_MEMBERS
} leat_row_format;

/* The member "path" of a table's column of files, if that is a struct. */
typedef struct leat_inner_paths {
    const struct leat_arrow_type *type; /* of the member; NULL if there is none */
    size_t field, member;
} leat_inner_paths;

typedef struct leat_layout {
    leat_shared shared; /* release it with leat_shared_release */
    leat_row_format format;
    LEAT_LIST_OF(leat_field) fields;
    leat_names names;  /* of the fields */
    size_t *widths;    /* by input: the fields that hold one element each, or 0 */
    size_t only_input; /* if the file has just one to give; else LEAT_NONE */
    bool is_inferred;  /* its features are all of its numeric columns, or are known by number */

    const char *path; /* of its file; borrowed */
    uint64_t hash;    /* of all that decides how a record is read; see jobs/feed/digest.h */

    char delimiter;                /* of CSV; else 0 */
    bool takes_point, takes_comma; /* as decimal marks */
    bool doubts_point;             /* it may be a thousands separator */

    struct leat_arrow_type *table; /* a struct with a child for each field; NULL for text */
    leat_inner_paths paths;
    size_t kept_paths; /* which of the kept columns they are, or LEAT_NONE */
} leat_layout;

/* NULL when memory runs out. */
leat_layout *leat_layout_create(const leat_feed *feed);

/* Forgets the fields and the marks, after a survey that failed. */
void leat_layout_clear(leat_layout *layout, const leat_feed *feed);

/* The name, which may be NULL, is copied. */
leat_status leat_layout_add(leat_layout *layout, const char *name, size_t length,
                            leat_content content, leat_error *error);

/* Of the fields, where they go, and the marks. */
uint64_t leat_layout_hash(const leat_layout *layout);

/* The field that has exactly that name, or else one that matches it; or NULL. It looks at the field
 * `likely` first. */
const leat_field *leat_layout_find(const leat_layout *layout, const char *name, size_t length,
                                   size_t likely);

static inline bool leat_layout_has_names(const leat_layout *layout) {
    return layout && layout->fields.count > 0 && layout->fields.items[0].name;
}

/* Whether a column of that name would be taken by name, for an input or to be kept. */
bool leat_layout_wants(const leat_feed *feed, const char *name);

/* Whether the fields so far name every input and kept column. */
bool leat_layout_is_complete(const leat_layout *layout, const leat_feed *feed);

/* Decides where each field goes. `earlier`, which may be NULL, is of the first shard. */
leat_status leat_layout_assign(leat_layout *layout, const leat_feed *feed,
                               const leat_layout *earlier, leat_error *error);

static inline bool leat_feed_takes_strings(const leat_feed *feed, size_t input) {
    return feed->ports[input].dtype == LEAT_STRING;
}

/* The elements in a record of the input, or 0 if that is not fixed. */
size_t leat_record_width(const leat_feed *feed, size_t input);

/* Whether a record is one string and nothing else. */
static inline bool leat_feed_takes_one_string(const leat_feed *feed) {
    return feed->port_count == 1 && leat_feed_takes_strings(feed, 0) &&
           leat_record_width(feed, 0) == 1;
}

/* Where a chunk's rows go: to its inputs; or, for an encoder, to what it has stored. */
static inline leat_record_batch *leat_row_batch(const leat_feed *feed, leat_chunk *chunk) {
    return feed->options->encoder ? &chunk->stored : &chunk->inputs;
}

/* The type in which rows give the input. */
static inline leat_dtype leat_record_dtype(const leat_feed *feed, size_t input) {
    leat_dtype dtype = feed->ports[input].dtype;
    return dtype == LEAT_DTYPE_UNKNOWN ? LEAT_FLOAT32 : dtype;
}

/* Turns the shape of a row's value into that of its input, as leat_feed_fit does. A list of
 * `width` elements, which is the record's, takes the input's shape; a lone number is a list. */
bool leat_record_fit(const leat_feed *feed, size_t input, size_t width, leat_array *shape);

#endif
