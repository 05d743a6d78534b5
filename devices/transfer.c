/* Tensors on devices, and copies between them. */
#include "base/error.h"
#include "devices/queue.h"
#include "devices/tensor.h"

static void free_block(void *block) {
    leat_block_destroy(block);
}

leat_status leat_tensor_create_on(leat_device *device, leat_dtype dtype, int rank,
                                  const int64_t *dims, leat_tensor **tensor, leat_error *error) {
    *tensor = NULL;
    if (device == leat_host_device())
        return leat_tensor_create(dtype, rank, dims, tensor, error);

    leat_array array;
    leat_block *block;
    LEAT_TRY(leat_expect_accelerator(device, error));
    LEAT_TRY(leat_expect_numbers(dtype, error));
    LEAT_TRY(leat_array_init(&array, dtype, rank, dims, error));
    LEAT_TRY(leat_block_create(device, leat_array_bytes(&array), &block, error));

    leat_status status = leat_tensor_adopt(&array, free_block, block, tensor, error);
    if (status == LEAT_OK)
        (*tensor)->block = block;
    else
        leat_block_destroy(block);
    return status;
}

leat_device *leat_tensor_device(const leat_tensor *tensor) {
    return tensor->block ? tensor->block->device : leat_host_device();
}

static leat_address address_of(const leat_tensor *tensor) {
    return (leat_address){tensor->block ? tensor->block->memory : tensor->array.data, 0};
}

/* One of the two, at least, is on the host. */
static leat_status transfer(leat_tensor *to, const leat_tensor *from, leat_error *error) {
    size_t size_bytes = leat_array_bytes(&to->array);
    leat_queue queue;
    LEAT_TRY(leat_queue_init(&queue, leat_tensor_device(to->block ? to : from), error));

    leat_status status =
        to->block
            ? leat_queue_upload(&queue, address_of(to), from->array.data, size_bytes, error)
            : leat_queue_download(&queue, to->array.data, address_of(from), size_bytes, error);
    status = leat_queue_finish(&queue, status, error);
    leat_queue_deinit(&queue);
    return status;
}

leat_status leat_tensor_copy(leat_tensor *to, const leat_tensor *from, leat_error *error) {
    const leat_array *a = &to->array, *b = &from->array;
    LEAT_TRY(leat_expect_numbers(a->dtype, error));
    if (!leat_same_shape(a, b))
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "cannot copy %s %s to %s %s",
                         leat_dtype_name(b->dtype), leat_dims_phrase(b->rank, b->dims).chars,
                         leat_dtype_name(a->dtype), leat_dims_phrase(a->rank, a->dims).chars);
    if (!to->block || !from->block)
        return transfer(to, from, error);

    leat_tensor *between;
    LEAT_TRY(leat_tensor_create(a->dtype, a->rank, a->dims, &between, error));
    leat_status status = transfer(between, from, error);
    if (status == LEAT_OK)
        status = transfer(to, between, error);
    leat_tensor_release(between);
    return status;
}
