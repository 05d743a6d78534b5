#include "kernels/type.h"

#include "base/error.h"

leat_type leat_type_of_array(const leat_array *array) {
    leat_type type = {.dtype = array->dtype, .rank = array->rank, .data = array->data};
    for (int axis = 0; axis < array->rank; axis++)
        type.dims[axis] = leat_dim_of(array->dims[axis]);
    return type;
}

leat_status leat_array_of_type(const leat_type *type, leat_array *array, leat_error *error) {
    if (!leat_type_is_static(type))
        return LEAT_FAIL(error, LEAT_UNSUPPORTED,
                         "the result's shape, %s, is too large to work out",
                         leat_shape_phrase(type).chars);

    int64_t dims[LEAT_MAX_RANK];
    for (int axis = 0; axis < type->rank; axis++)
        dims[axis] = type->dims[axis].number;
    LEAT_TRY(leat_array_init(array, type->dtype, type->rank, dims, error));
    array->data = (void *)type->data;
    return LEAT_OK;
}

bool leat_type_is_known(const leat_type *type) {
    for (int axis = 0; axis < type->rank; axis++)
        if (!leat_dim_is_known(type->dims[axis]))
            return false;
    return type->dtype != LEAT_DTYPE_UNKNOWN;
}

bool leat_type_is_static(const leat_type *type) {
    for (int axis = 0; axis < type->rank; axis++)
        if (!leat_dim_is_number(type->dims[axis]))
            return false;
    return type->dtype != LEAT_DTYPE_UNKNOWN;
}

bool leat_type_same_shape(const leat_type *a, const leat_type *b) {
    if (a->dtype == LEAT_DTYPE_UNKNOWN || b->dtype == LEAT_DTYPE_UNKNOWN || a->rank != b->rank)
        return false;
    for (int axis = 0; axis < a->rank; axis++)
        if (!leat_dim_equal(a->dims[axis], b->dims[axis]))
            return false;
    return true;
}

bool leat_type_is_trackable(const leat_type *type) {
    if (!leat_dtype_in(type->dtype, LEAT_INTEGERS | LEAT_ONLY(LEAT_BOOL)) ||
        !leat_type_is_static(type))
        return false;
    leat_dim count = leat_type_count(type);
    return leat_dim_is_number(count) && count.number >= 0 && count.number <= LEAT_MAX_TRACKED;
}

leat_dim leat_type_element(const leat_type *type, size_t index) {
    if (!type->data || !leat_dtype_in(type->dtype, LEAT_INTEGERS | LEAT_ONLY(LEAT_BOOL)))
        return type->elements ? type->elements[index] : leat_dim_unknown();

    int64_t number = leat_load_int64(type->dtype, type->data, index);
    return type->dtype == LEAT_UINT64 && number < 0 ? leat_dim_unknown() : leat_dim_of(number);
}

leat_phrase leat_shape_phrase(const leat_type *type) {
    if (type->dtype == LEAT_DTYPE_UNKNOWN)
        return (leat_phrase){"[...]"};

    leat_phrase phrase = {"["};
    for (int axis = 0; axis < type->rank; axis++)
        leat_phrase_append(&phrase, "%s%s", axis ? ", " : "",
                           leat_dim_phrase(type->dims[axis]).chars);
    leat_phrase_append(&phrase, "]");
    return phrase;
}
