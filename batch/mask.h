/* An input whose trailing zeros mark padding: dropping that from a record's inputs, and putting it
 * back in its outputs. Immutable. */
#ifndef LEAT_BATCH_MASK_H
#define LEAT_BATCH_MASK_H

#include "graph/model/model.h"

typedef struct leat_mask {
    leat_program *program;
    size_t input;
    int length_axis; /* its other axis is the batch's */
    leat_dim length; /* a symbol */
} leat_mask;

leat_status leat_mask_init(leat_mask *mask, leat_program *program, const char *name,
                           leat_error *error);

/* Checks a padded batch, and counts its records. With a mask, a model whose batch is fixed at 1
 * takes any number. `one` receives the shapes of one of them. */
leat_status leat_mask_check_batch(const leat_mask *mask, const leat_model *model,
                                  const leat_array *inputs, leat_array *one, size_t *record_count,
                                  leat_error *error);

/* `shapes` are those of the piece with its padding. Every axis that has the mask's length is cut
 * after the last position that is not zero in any of its rows, if there is one. */
void leat_mask_trim(const leat_mask *mask, const leat_piece *piece, leat_array *shapes);

/* The shapes of a record's outputs, in `padded`, for the shapes that its `inputs` have with their
 * padding. The model may refuse that length and yet take the record's own; they then come from
 * `trimmed`, which has a record's arrays by slot, or is NULL. */
leat_status leat_mask_pad_shapes(const leat_mask *mask, const leat_array *inputs,
                                 const leat_array *trimmed, leat_array *padded, leat_error *error);

/* Copies an output of a trimmed record into `whole`, and fills the rest of its padded shape with
 * zeros. The place is given as for leat_part_scatter. */
leat_status leat_mask_pad(const leat_mask *mask, size_t output, const leat_array *trimmed,
                          const leat_array *padded, const leat_array *whole, int axis, size_t first,
                          leat_error *error);

#endif
