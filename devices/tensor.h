/* Tensors from the inside. */
#ifndef LEAT_DEVICES_TENSOR_H
#define LEAT_DEVICES_TENSOR_H

#include "base/refcount.h"
#include "devices/store.h"

#include <leat/tensor.h>

/* Describes an array that has no data yet. This is where shapes are checked: afterwards no product
 * of its dimensions, nor its size in bytes, can overflow. */
leat_status leat_array_init(leat_array *array, leat_dtype dtype, int rank, const int64_t *dims,
                            leat_error *error);

static inline size_t leat_array_bytes(const leat_array *array) {
    return array->count * leat_dtype_size(array->dtype);
}

static inline void *leat_element_at(const leat_array *array, size_t index) {
    return (char *)array->data + index * leat_dtype_size(array->dtype);
}

/* The product of dimensions [begin, end). */
static inline size_t leat_array_span(const leat_array *array, int begin, int end) {
    size_t product = 1;
    for (int axis = begin; axis < end; axis++)
        product *= (size_t)array->dims[axis];
    return product;
}

bool leat_same_shape(const leat_array *a, const leat_array *b);

/* These add or take away an axis of size 1. The first needs a rank below LEAT_MAX_RANK; the second
 * does nothing if there is no such axis. */
void leat_insert_axis(leat_array *array, int axis);
void leat_remove_axis(leat_array *array, int axis);

/* Such as "[2, 3]". */
leat_phrase leat_dims_phrase(int rank, const int64_t *dims);

/* Makes its strings, sequence or optional empty. Other types are left alone. */
void leat_array_blank(const leat_array *array);

/* The same for a tensor, which lets go of what it owned. */
void leat_tensor_blank(leat_tensor *tensor);

/* Gives the tensor copies of all that its elements point to. After a failure it is blank. */
leat_status leat_tensor_own(leat_tensor *tensor, leat_error *error);

/* A copy that points to nothing of the array's. */
leat_status leat_tensor_of_array(const leat_array *array, leat_tensor **tensor, leat_error *error);

struct leat_contents;

/* Accepts NULL. */
void leat_contents_destroy(struct leat_contents *held);

struct leat_tensor {
    leat_array array;
    leat_refcount references;
    leat_release_fn *release;
    void *release_context;
    struct leat_contents *contents; /* what its elements point to, if it owns that; or NULL */
    struct leat_block *block;       /* on an accelerator, in place of the array's data */
    bool starts_inside;             /* it is a view, and its storage starts earlier */
};

/* A tensor over `array`'s data. If this fails, `release` is not called. */
leat_status leat_tensor_adopt(const leat_array *array, leat_release_fn *release, void *context,
                              leat_tensor **tensor, leat_error *error);

/* Refuses strings, sequences and optionals, for something that handles only bytes. */
leat_status leat_expect_numbers(leat_dtype dtype, leat_error *error);

/* Refuses one on an accelerator; accepts NULL. `role` and `name` are for the message. */
leat_status leat_expect_host(const leat_tensor *tensor, const char *role, const char *name,
                             leat_error *error);

#endif
