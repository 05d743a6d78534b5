/* What is known of a value before it is computed. */
#ifndef LEAT_KERNELS_TYPE_H
#define LEAT_KERNELS_TYPE_H

#include "devices/tensor.h"
#include "kernels/dim.h"

/* It borrows the array's data. */
leat_type leat_type_of_array(const leat_array *array);

/* An array for a static type, with the type's data if it has any. */
leat_status leat_array_of_type(const leat_type *type, leat_array *array, leat_error *error);

/* The number of elements. */
static inline leat_dim leat_type_count(const leat_type *type) {
    return leat_dim_product(type->dims, type->rank);
}

/* The same where every dimension is a plain number. */
static inline size_t leat_static_count(const leat_type *type) {
    return (size_t)leat_type_count(type).number;
}

/* The dtype and every dimension are known: as expressions, or as plain numbers. */
bool leat_type_is_known(const leat_type *type);
bool leat_type_is_static(const leat_type *type);

/* The dimensions are certainly equal. */
bool leat_type_same_shape(const leat_type *a, const leat_type *b);

/* Small enough, and of a type, to have its elements followed. */
bool leat_type_is_trackable(const leat_type *type);

/* An element of an integer or bool tensor, from `elements` or `data`; otherwise unknown. */
leat_dim leat_type_element(const leat_type *type, size_t index);

/* Such as "[batch, 3]". */
leat_phrase leat_shape_phrase(const leat_type *type);

#endif
