/* Puts a text record's values together, straight into the columns of one of its chunk's batches.
 *
 * It keeps a record's first fault, and takes the rest of its values all the same, so that a bad
 * record still has its kept columns. */
#ifndef LEAT_JOBS_TEXT_ASSEMBLY_H
#define LEAT_JOBS_TEXT_ASSEMBLY_H

#include "base/number.h"
#include "jobs/rows/layout.h"
#include "jobs/text/json_scan.h"

typedef struct leat_assembly {
    const leat_feed *feed;
    const leat_layout *layout;
    leat_chunk *chunk;
    leat_record_batch *batch;

    struct leat_assembled {
        leat_dtype dtype;
        size_t item_bytes;
        size_t record_width;
    } * inputs;
    leat_array *shapes; /* by input; zeroed until it has a value */
    bool *is_given;     /* by field */
    leat_text scratch;
    size_t first_gap; /* the record's, among the chunk's */
    bool has_blank;   /* among its texts for an encoder */

    leat_error fault; /* its status is LEAT_OK while there is none */
} leat_assembly;

/* Deinit it whether or not this succeeds. */
leat_status leat_assembly_init(leat_assembly *assembly, const leat_feed *feed, leat_chunk *chunk,
                               leat_error *error);
void leat_assembly_deinit(leat_assembly *assembly);

/* Around each record. They fail only when memory runs out. */
leat_status leat_assembly_begin(leat_assembly *assembly, leat_error *error);
leat_status leat_assembly_end(leat_assembly *assembly, leat_error *error);

/* Where to write a fault: NULL if there has been one. */
static inline leat_error *leat_assembly_fault(leat_assembly *assembly) {
    return assembly->fault.status == LEAT_OK ? &assembly->fault : NULL;
}

/* A field's value, for its input. The first passes it and is true, unless that is a fault. */
bool leat_assembly_take_json(leat_assembly *assembly, const leat_field *field, leat_json *json);
void leat_assembly_take_cell(leat_assembly *assembly, const leat_field *field, const char *cell,
                             size_t length);

/* A field's text, for its kept column. */
void leat_assembly_keep(leat_assembly *assembly, const leat_field *field, const char *text,
                        size_t length);

/* Whether all of the text is a number, or true or false. `mark` is the decimal mark. */
bool leat_read_cell(const char *cell, size_t length, char mark, leat_number *number);

/* Whether it is empty, NA or null, which stand for NaN. */
bool leat_cell_is_missing(const char *cell, size_t length);

/* "1,234" may be a thousand and more; "1,23", "0,234" and "1234,567" may not. */
bool leat_could_be_grouped(const char *cell, size_t length, char mark);

#endif
