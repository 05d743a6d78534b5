/* What the turns of a body give for one output: slices of one shape, or items of any. A zeroed pile
 * is empty; free its bytes with leat_free. */
#ifndef LEAT_GRAPH_RUN_PILE_H
#define LEAT_GRAPH_RUN_PILE_H

#include "devices/tensor.h"

typedef struct leat_pile {
    leat_array slice; /* the first one's type and shape */
    size_t count;
    leat_text bytes; /* the slices, or pointers to the items, end to end */
} leat_pile;

leat_status leat_pile_add_slice(leat_pile *pile, const leat_array *slice, leat_error *error);

/* Joins one slice or more on a new axis, for which their rank leaves room. */
leat_status leat_pile_stack(const leat_pile *pile, int axis, bool is_reversed, leat_tensor **whole,
                            leat_error *error);

/* The items, and the sequence that the tensor points to, are put in the store. */
leat_status leat_pile_add_item(leat_pile *pile, const leat_array *item, leat_store *store,
                               leat_error *error);
leat_status leat_pile_to_sequence(const leat_pile *pile, leat_store *store, leat_tensor **sequence,
                                  leat_error *error);

#endif
