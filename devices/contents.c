/* Tensors that own what their elements point to: strings, sequences and optionals. */
#include "base/alloc.h"
#include "base/error.h"
#include "base/sizes.h"
#include "devices/tensor.h"

#include <string.h>

typedef struct leat_contents {
    leat_store strings;
    leat_sequence sequence;
    leat_tensor *items[]; /* the sequence's, each of which starts with its array */
} contents;

static contents *create(size_t item_count) {
    size_t list_bytes = leat_saturating_mul(item_count, sizeof(leat_tensor *));
    contents *made = leat_alloc(1, leat_saturating_add(sizeof *made, list_bytes));
    if (made)
        made->sequence =
            (leat_sequence){(const leat_array *const *)made->items, .count = item_count};
    return made;
}

void leat_contents_destroy(contents *held) {
    if (!held)
        return;
    for (size_t i = 0; i < held->sequence.count; i++)
        leat_tensor_release(held->items[i]);
    leat_store_deinit(&held->strings);
    leat_free(held);
}

void leat_array_blank(const leat_array *array) {
    for (size_t i = 0; array->dtype == LEAT_STRING && i < array->count; i++)
        ((const char **)array->data)[i] = "";
    if (leat_dtype_is_container(array->dtype))
        *(const leat_sequence **)array->data = &leat_empty_sequence;
}

void leat_tensor_blank(leat_tensor *tensor) {
    leat_contents_destroy(tensor->contents);
    tensor->contents = NULL;
    leat_array_blank(&tensor->array);
}

static void install(leat_tensor *tensor, contents *held) {
    leat_contents_destroy(tensor->contents);
    tensor->contents = held;
    if (leat_dtype_is_container(tensor->array.dtype))
        *(const leat_sequence **)tensor->array.data = &held->sequence;
}

/* ---- Copying ---- */

leat_status leat_tensor_own(leat_tensor *tensor, leat_error *error) {
    const leat_array *array = &tensor->array;
    if (!leat_dtype_is_indirect(array->dtype))
        return LEAT_OK;

    bool is_text = array->dtype == LEAT_STRING;
    const leat_sequence *sequence = is_text ? &leat_empty_sequence : leat_sequence_at(array->data);
    contents *held = create(sequence->count);
    leat_status status = held && (!is_text || leat_store_keep(&held->strings, LEAT_STRING,
                                                              array->data, array->count))
                             ? LEAT_OK
                             : leat_out_of_memory(error);
    for (size_t i = 0; status == LEAT_OK && i < sequence->count; i++)
        status = leat_tensor_of_array(sequence->items[i], &held->items[i], error);

    if (status == LEAT_OK) {
        install(tensor, held);
    } else {
        leat_contents_destroy(held);
        leat_tensor_blank(tensor);
    }
    return status;
}

leat_status leat_tensor_of_array(const leat_array *array, leat_tensor **tensor, leat_error *error) {
    LEAT_TRY(leat_tensor_create(array->dtype, array->rank, array->dims, tensor, error));
    if (array->count > 0)
        memcpy((*tensor)->array.data, array->data, leat_array_bytes(array));

    leat_status status = leat_tensor_own(*tensor, error);
    if (status != LEAT_OK) {
        leat_tensor_release(*tensor);
        *tensor = NULL;
    }
    return status;
}

/* ---- Strings ---- */

leat_status leat_tensor_set_string(leat_tensor *tensor, size_t index, const char *string,
                                   leat_error *error) {
    const leat_array *array = &tensor->array;
    if (array->dtype != LEAT_STRING)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "the tensor is %s; expected string",
                         leat_dtype_name(array->dtype));
    if (index >= array->count)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "a tensor of shape %s has no element %zu",
                         leat_dims_phrase(array->rank, array->dims).chars, index);
    if (!string || !leat_is_utf8(string))
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "string %zu is %s; expected UTF-8", index,
                         string ? "in another encoding" : "NULL");

    if (!tensor->contents)
        tensor->contents = create(0);
    if (!tensor->contents || !leat_store_keep(&tensor->contents->strings, LEAT_STRING, &string, 1))
        return leat_out_of_memory(error);
    ((const char **)array->data)[index] = string;
    return LEAT_OK;
}

/* ---- Sequences and optionals ---- */

static leat_status check_item(leat_dtype container, leat_tensor *const *items, size_t index,
                              leat_error *error) {
    if (!items || !items[index])
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "item %zu is NULL", index);

    LEAT_TRY(leat_expect_host(items[index], "an item", NULL, error));
    leat_dtype dtype = items[index]->array.dtype;
    if (dtype == container || dtype == LEAT_OPTIONAL)
        return LEAT_FAIL(error, LEAT_UNSUPPORTED, "item %zu is of type %s, which no %s can hold",
                         index, leat_dtype_name(dtype), leat_dtype_name(container));
    if (dtype != items[0]->array.dtype)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "item %zu is %s; expected %s, as item 0 is",
                         index, leat_dtype_name(dtype), leat_dtype_name(items[0]->array.dtype));
    return LEAT_OK;
}

static leat_status create_container(leat_dtype dtype, leat_tensor *const *items, size_t count,
                                    leat_tensor **tensor, leat_error *error) {
    *tensor = NULL;
    for (size_t i = 0; i < count; i++)
        LEAT_TRY(check_item(dtype, items, i, error));

    contents *held = create(count);
    if (!held)
        return leat_out_of_memory(error);
    for (size_t i = 0; i < count; i++)
        held->items[i] = leat_tensor_retain(items[i]);

    leat_status status = leat_tensor_create(dtype, 0, NULL, tensor, error);
    if (status == LEAT_OK)
        install(*tensor, held);
    else
        leat_contents_destroy(held);
    return status;
}

leat_status leat_tensor_create_sequence(leat_tensor *const *items, size_t item_count,
                                        leat_tensor **sequence, leat_error *error) {
    return create_container(LEAT_SEQUENCE, items, item_count, sequence, error);
}

leat_status leat_tensor_create_optional(leat_tensor *item, leat_tensor **optional,
                                        leat_error *error) {
    return create_container(LEAT_OPTIONAL, &item, item != NULL, optional, error);
}

size_t leat_tensor_item_count(const leat_tensor *tensor) {
    return tensor->contents ? tensor->contents->sequence.count : 0;
}

leat_tensor *leat_tensor_item(const leat_tensor *tensor, size_t index) {
    return index < leat_tensor_item_count(tensor) ? tensor->contents->items[index] : NULL;
}
