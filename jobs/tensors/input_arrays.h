/* Which array of which file goes to which input of a model. */
#ifndef LEAT_JOBS_TENSORS_INPUT_ARRAYS_H
#define LEAT_JOBS_TENSORS_INPUT_ARRAYS_H

#include "base/spelling.h"
#include "jobs/tensors/array_reader.h"

typedef struct leat_input_arrays {
    const leat_model *model;
    leat_array_reader *items; /* by input */
    size_t count;
    leat_phrase passed; /* the arrays that no input took */
    leat_phrase hint;   /* one of them that is nearly an input's name */
} leat_input_arrays;

/* From the tensor files among the sources, which are borrowed. Deinit the arrays whether or not
 * this succeeds; that accepts zeroed ones. */
leat_status leat_input_arrays_init(leat_input_arrays *inputs, const leat_model *model,
                                   const leat_sources *sources, leat_error *error);
void leat_input_arrays_deinit(leat_input_arrays *inputs);

/* Refuses an input that has no array. */
leat_status leat_input_arrays_check_all(const leat_input_arrays *inputs, leat_error *error);

/* The input's element type; or, if it declares none, its first array's. */
leat_dtype leat_input_arrays_dtype(const leat_input_arrays *inputs, size_t input);

/* For the whole of an input, in that type. Shards are joined along `axis`; with LEAT_NO_AXIS they
 * must all be equal. The second fills `whole->data`. */
leat_status leat_input_arrays_shape(const leat_input_arrays *inputs, size_t input, int axis,
                                    leat_array *whole, leat_error *error);
leat_status leat_input_arrays_read(const leat_input_arrays *inputs, size_t input, int axis,
                                   const leat_array *whole, leat_error *error);

#endif
