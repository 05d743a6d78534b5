#include "graph/run/pile.h"

#include "base/error.h"
#include "graph/run/part.h"

#include <string.h>

static leat_status add(leat_pile *pile, const leat_array *array, const void *bytes,
                       size_t size_bytes, leat_error *error) {
    if (leat_dtype_is_container(array->dtype))
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "it is of type %s; expected a tensor",
                         leat_dtype_name(array->dtype));
    if (pile->count++ == 0)
        pile->slice = *array;
    leat_text_add(&pile->bytes, bytes, size_bytes);
    return pile->bytes.failed ? leat_out_of_memory(error) : LEAT_OK;
}

static leat_status refuse_change(const leat_pile *pile, const leat_array *array,
                                 leat_error *error) {
    const leat_array *first = &pile->slice;
    return LEAT_FAIL(
        error, LEAT_INVALID_ARGUMENT, "it is %s %s, but was %s %s at first",
        leat_dtype_name(array->dtype), leat_dims_phrase(array->rank, array->dims).chars,
        leat_dtype_name(first->dtype), leat_dims_phrase(first->rank, first->dims).chars);
}

/* ---- Slices ---- */

leat_status leat_pile_add_slice(leat_pile *pile, const leat_array *slice, leat_error *error) {
    if (pile->count > 0 && !leat_same_shape(slice, &pile->slice))
        return refuse_change(pile, slice, error);
    return add(pile, slice, slice->data, leat_array_bytes(slice), error);
}

leat_status leat_pile_stack(const leat_pile *pile, int axis, bool is_reversed, leat_tensor **whole,
                            leat_error *error) {
    leat_array part = pile->slice;
    leat_insert_axis(&part, axis);
    part.dims[axis] = (int64_t)pile->count;
    LEAT_TRY(leat_tensor_create(part.dtype, part.rank, part.dims, whole, error));

    part.dims[axis] = 1;
    for (size_t i = 0; i < pile->count && part.count > 0; i++) {
        part.data = pile->bytes.chars + i * leat_array_bytes(&part);
        leat_part_scatter(&part, &(*whole)->array, axis, is_reversed ? pile->count - 1 - i : i);
    }
    return LEAT_OK;
}

/* ---- Items ---- */

leat_status leat_pile_add_item(leat_pile *pile, const leat_array *item, leat_store *store,
                               leat_error *error) {
    if (pile->count > 0 && item->dtype != pile->slice.dtype)
        return refuse_change(pile, item, error);
    const leat_array *copy = leat_store_array(store, item);
    return copy ? add(pile, item, &copy, sizeof(leat_array *), error) : leat_out_of_memory(error);
}

leat_status leat_pile_to_sequence(const leat_pile *pile, leat_store *store, leat_tensor **sequence,
                                  leat_error *error) {
    leat_sequence *made = leat_store_alloc(store, 1, sizeof *made);
    void *items = leat_store_alloc(store, pile->bytes.length, 1);
    if (!made || !items)
        return leat_out_of_memory(error);
    if (pile->count > 0)
        memcpy(items, pile->bytes.chars, pile->bytes.length);
    *made = (leat_sequence){items, .count = pile->count};

    LEAT_TRY(leat_tensor_create(LEAT_SEQUENCE, 0, NULL, sequence, error));
    *(const leat_sequence **)(*sequence)->array.data = made;
    return LEAT_OK;
}
