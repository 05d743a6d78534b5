/* Tensors from the inside. */
#ifndef LEAT_DEVICES_TENSOR_H
#define LEAT_DEVICES_TENSOR_H

#include "base/refcount.h"
#include "devices/dtype.h"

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

struct leat_tensor {
    leat_array array;
    leat_refcount references;
    leat_release_fn *release;
    void *release_context;
    struct leat_block *block; /* on an accelerator, in place of the array's data */
    bool starts_inside;       /* it is a view, and its storage starts earlier */
};

/* A tensor over `array`'s data. If this fails, `release` is not called. */
leat_status leat_tensor_adopt(const leat_array *array, leat_release_fn *release, void *context,
                              leat_tensor **tensor, leat_error *error);

/* Refuses one on an accelerator; accepts NULL. `role` and `name` are for the message. */
leat_status leat_expect_host(const leat_tensor *tensor, const char *role, const char *name,
                             leat_error *error);

#endif
