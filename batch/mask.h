/* An input whose trailing zeros mark padding. Immutable. */
#ifndef LEAT_BATCH_MASK_H
#define LEAT_BATCH_MASK_H

#include "graph/plan/program.h"

typedef struct leat_mask {
    const leat_program *program;
    size_t input;
    int length_axis; /* its other axis is the batch's */
    leat_dim length; /* a symbol */
} leat_mask;

leat_status leat_mask_init(leat_mask *mask, const leat_program *program, const char *name,
                           leat_error *error);

/* Up to the last position that is not zero in any of those rows; or all, if there is none. */
size_t leat_mask_length(const leat_mask *mask, const leat_array *inputs, size_t first_row,
                        size_t row_count);

/* Gives that size to every axis of the inputs that has the mask's length. */
void leat_mask_trim(const leat_mask *mask, leat_array *inputs, size_t length);

/* Whether an output of a trimmed record fits in the shape that it has for the padded one. `padded`
 * is zeroed if that depends on data. */
leat_status leat_mask_check_output(const leat_mask *mask, size_t output, const leat_array *trimmed,
                                   const leat_array *padded, leat_error *error);

/* The shapes of a record's outputs, in `padded`, for the shapes that its `inputs` have with their
 * padding. The model may refuse that length and yet take the record's own; they then come from
 * `trimmed`, which has the record's arrays by slot. A shape that depends on data is zeroed. */
leat_status leat_mask_pad_shapes(const leat_mask *mask, leat_program *program,
                                 const leat_array *inputs, const leat_array *trimmed,
                                 leat_array *padded, leat_error *error);

#endif
