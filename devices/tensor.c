#include "devices/tensor.h"

#include "base/alloc.h"
#include "base/error.h"
#include "base/sizes.h"
#include "devices/tuning.h"

#include <inttypes.h>

/* Small enough that sizes in bytes, and sums of many of them, stay far from overflow. */
#define MOST_ELEMENTS (SIZE_MAX >> 16)

leat_phrase leat_dims_phrase(int rank, const int64_t *dims) {
    leat_phrase phrase = {"["};
    for (int axis = 0; axis < rank; axis++)
        leat_phrase_append(&phrase, "%s%" PRId64, axis ? ", " : "", dims[axis]);
    leat_phrase_append(&phrase, "]");
    return phrase;
}

leat_status leat_array_init(leat_array *array, leat_dtype dtype, int rank, const int64_t *dims,
                            leat_error *error) {
    if (leat_dtype_size(dtype) == 0)
        return LEAT_FAIL(error, LEAT_UNSUPPORTED, "element type %d is not supported", (int)dtype);
    if (rank < 0 || rank > LEAT_MAX_RANK)
        return LEAT_FAIL(error, LEAT_UNSUPPORTED, "rank %d is outside 0..%d", rank, LEAT_MAX_RANK);
    if (leat_dtype_is_container(dtype) && rank > 0)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "type %s has rank %d; expected 0",
                         leat_dtype_name(dtype), rank);

    *array = (leat_array){.dtype = dtype, .rank = rank};
    size_t bound = 1; /* the product without zeros, which bounds every partial product */
    for (int axis = 0; axis < rank; axis++) {
        if (dims[axis] < 0)
            return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "shape %s has a negative dimension",
                             leat_dims_phrase(rank, dims).chars);
        array->dims[axis] = dims[axis];
        bound = leat_saturating_mul(bound, leat_max_size((size_t)dims[axis], 1));
    }
    if (bound > MOST_ELEMENTS)
        return LEAT_FAIL(error, LEAT_UNSUPPORTED, "shape %s is past the limit of %zu elements",
                         leat_dims_phrase(rank, dims).chars, MOST_ELEMENTS);

    array->count = leat_array_span(array, 0, rank);
    return LEAT_OK;
}

leat_status leat_tensor_adopt(const leat_array *array, leat_release_fn *release, void *context,
                              leat_tensor **tensor, leat_error *error) {
    *tensor = leat_alloc(1, sizeof **tensor);
    if (!*tensor)
        return leat_out_of_memory(error);
    **tensor = (leat_tensor){*array, 1, release, .release_context = context};
    return LEAT_OK;
}

static void free_elements(void *context) {
    const leat_array *array = context;
    if (leat_array_bytes(array) >= LEAT_RETURNED_TENSOR_BYTES)
        leat_free_pages(array->data, leat_array_bytes(array));
    else
        leat_free(array->data);
}

leat_status leat_tensor_create(leat_dtype dtype, int rank, const int64_t *dims,
                               leat_tensor **tensor, leat_error *error) {
    *tensor = NULL;
    leat_array array;
    LEAT_TRY(leat_array_init(&array, dtype, rank, dims, error));

    array.data = leat_alloc_aligned(leat_array_bytes(&array));
    if (!array.data)
        return LEAT_FAIL(error, LEAT_OUT_OF_MEMORY, "out of memory for %s %s (%zu bytes)",
                         leat_dtype_name(dtype), leat_dims_phrase(rank, dims).chars,
                         leat_array_bytes(&array));
    leat_array_blank(&array);

    leat_status status = leat_tensor_adopt(&array, free_elements, NULL, tensor, error);
    if (status == LEAT_OK)
        (*tensor)->release_context = &(*tensor)->array;
    else
        leat_free(array.data);
    return status;
}

leat_status leat_tensor_wrap(leat_dtype dtype, int rank, const int64_t *dims, void *data,
                             leat_release_fn *release, void *context, leat_tensor **tensor,
                             leat_error *error) {
    static max_align_t nothing; /* so that even an empty tensor has an address */

    *tensor = NULL;
    leat_array array;
    LEAT_TRY(leat_array_init(&array, dtype, rank, dims, error));
    if (leat_dtype_is_container(dtype))
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "type %s has no elements to wrap",
                         leat_dtype_name(dtype));

    array.data = array.count > 0 ? data : &nothing;
    if (!array.data || ((uintptr_t)array.data & (leat_dtype_size(dtype) - 1)) != 0)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "%s data is at %p; expected an address aligned to %zu bytes",
                         leat_dtype_name(dtype), data, leat_dtype_size(dtype));
    return leat_tensor_adopt(&array, release, context, tensor, error);
}

leat_status leat_expect_host(const leat_tensor *tensor, const char *role, const char *name,
                             leat_error *error) {
    if (!tensor || !tensor->block)
        return LEAT_OK;
    return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                     "%s%s%s%s is on an accelerator; expected host memory", role, name ? " \"" : "",
                     name ? name : "", name ? "\"" : "");
}

leat_status leat_expect_numbers(leat_dtype dtype, leat_error *error) {
    if (!leat_dtype_is_indirect(dtype))
        return LEAT_OK;
    return LEAT_FAIL(error, LEAT_UNSUPPORTED, "the tensor is of type %s; expected numbers or bools",
                     leat_dtype_name(dtype));
}

static void release_whole(void *whole) {
    leat_tensor_release(whole);
}

leat_status leat_tensor_view(leat_tensor *whole, int64_t begin, int64_t end, leat_tensor **view,
                             leat_error *error) {
    *view = NULL;
    leat_array part = whole->array;
    LEAT_TRY(leat_expect_host(whole, "the tensor", NULL, error));
    LEAT_TRY(leat_expect_numbers(part.dtype, error));
    if (part.rank == 0 || begin < 0 || end < begin || end > part.dims[0])
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "[%" PRId64 ", %" PRId64 ") is no part of the first axis of %s", begin,
                         end, leat_dims_phrase(part.rank, part.dims).chars);

    part.data = leat_element_at(&part, (size_t)begin * leat_array_span(&part, 1, part.rank));
    part.dims[0] = end - begin;
    part.count = leat_array_span(&part, 0, part.rank);
    LEAT_TRY(leat_tensor_adopt(&part, release_whole, whole, view, error));
    (*view)->starts_inside = whole->starts_inside || begin > 0;
    leat_tensor_retain(whole);
    return LEAT_OK;
}

leat_tensor *leat_tensor_retain(leat_tensor *tensor) {
    if (tensor)
        leat_refcount_retain(&tensor->references);
    return tensor;
}

void leat_tensor_release(leat_tensor *tensor) {
    if (!tensor || !leat_refcount_release(&tensor->references))
        return;
    if (tensor->release)
        tensor->release(tensor->release_context);
    leat_contents_destroy(tensor->contents);
    leat_free(tensor);
}

leat_dtype leat_tensor_dtype(const leat_tensor *tensor) {
    return tensor->array.dtype;
}

int leat_tensor_rank(const leat_tensor *tensor) {
    return tensor->array.rank;
}

const int64_t *leat_tensor_dims(const leat_tensor *tensor) {
    return tensor->array.dims;
}

size_t leat_tensor_element_count(const leat_tensor *tensor) {
    return tensor->array.count;
}

size_t leat_tensor_size_bytes(const leat_tensor *tensor) {
    return leat_array_bytes(&tensor->array);
}

void *leat_tensor_data(const leat_tensor *tensor) {
    return tensor->array.data;
}
