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

/* Such as "[2, 3]". */
leat_phrase leat_dims_phrase(int rank, const int64_t *dims);

/* Makes its strings, sequence or optional empty. Other types are left alone. */
void leat_array_blank(const leat_array *array);

/* Gives the tensor copies of all that its elements point to. After a failure it is blank. */
leat_status leat_tensor_own(leat_tensor *tensor, leat_error *error);

/* A copy that points to nothing of the array's. */
leat_status leat_tensor_of_array(const leat_array *array, leat_tensor **tensor, leat_error *error);

/* Accepts NULL. */
struct leat_contents;
void leat_contents_destroy(struct leat_contents *held);

struct leat_tensor {
    leat_array array;
    leat_refcount references;
    leat_release_fn *release;
    void *release_context;
    struct leat_contents *contents; /* what its elements point to, if it owns that; or NULL */
};

#endif
