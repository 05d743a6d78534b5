#include "jobs/arrow/pack.h"

#include "devices/tensor.h"

void leat_pack_count(leat_text *packed, leat_packed_tag tag, size_t count) {
    leat_pack_tag(packed, tag);
    leat_text_add(packed, &(uint32_t){(uint32_t)count}, sizeof(uint32_t));
}

void leat_pack_string(leat_text *packed, leat_packed_tag tag, const char *string, size_t length) {
    leat_pack_count(packed, tag, length);
    leat_text_add(packed, string, length);
}

/* ---- From Arrow ---- */

static bool is_dense(leat_arrow_column column, leat_arrow_range items) {
    bool is_whole =
        leat_arrow_is_fixed(column.type) && column.type->width > 0 && items.begin < items.end;
    for (size_t i = items.begin; is_whole && leat_arrow_may_have_nulls(column) && i < items.end;
         i++)
        is_whole = !leat_arrow_is_null(column, i);
    return is_whole;
}

static void pack_list(leat_text *packed, leat_arrow_column column, leat_arrow_range items) {
    size_t count = items.end - items.begin;
    if (is_dense(column, items)) {
        leat_pack_count(packed, LEAT_PACKED_DENSE, count);
        leat_text_add(packed, leat_arrow_slot(column, LEAT_ARROW_VALUES, items.begin),
                      count * column.type->width);
        return;
    }

    leat_pack_count(packed, LEAT_PACKED_VALUE, count);
    for (size_t i = items.begin; i < items.end && !packed->failed; i++)
        leat_pack_value(packed, column, i);
}

void leat_pack_value(leat_text *packed, leat_arrow_column column, size_t index) {
    if (!leat_arrow_find(&column, &index)) {
        leat_pack_tag(packed, LEAT_PACKED_NULL);
        return;
    }
    if (leat_arrow_is_list(column.type)) {
        pack_list(packed, leat_arrow_child(column, 0), leat_arrow_items(column, index));
        return;
    }
    if (leat_arrow_is_bytes(column.type)) {
        size_t length;
        const char *bytes = leat_arrow_bytes(column, index, &length);
        leat_pack_string(packed, LEAT_PACKED_VALUE, bytes, length);
        return;
    }

    leat_pack_tag(packed, LEAT_PACKED_VALUE);
    if (column.type->kind == LEAT_ARROW_BOOL)
        leat_text_add(packed, &(uint8_t){leat_arrow_bit(column, LEAT_ARROW_VALUES, index)}, 1);
    else if (leat_arrow_is_fixed(column.type))
        leat_text_add(packed, leat_arrow_slot(column, LEAT_ARROW_VALUES, index),
                      column.type->width);
    for (size_t i = 0; i < column.type->child_count; i++)
        leat_pack_value(packed, leat_arrow_child(column, i), leat_arrow_place(column, index));
}

/* ---- From tensors ---- */

void leat_pack_element(leat_text *packed, const leat_array *array, size_t index) {
    if (array->dtype == LEAT_STRING) {
        const char *string = ((const char *const *)array->data)[index];
        leat_pack_string(packed, LEAT_PACKED_VALUE, string, strlen(string));
        return;
    }

    leat_pack_tag(packed, LEAT_PACKED_VALUE);
    if (array->dtype == LEAT_BFLOAT16)
        leat_text_add(packed, &(float){(float)leat_load_double(array->dtype, array->data, index)},
                      sizeof(float));
    else
        leat_text_add(packed, leat_element_at(array, index), leat_dtype_size(array->dtype));
}

static void pack_axis(leat_text *packed, const leat_array *array, int axis, size_t first) {
    if (axis == array->rank) {
        leat_pack_element(packed, array, first);
        return;
    }

    size_t length = (size_t)array->dims[axis],
           stride = leat_array_span(array, axis + 1, array->rank);
    bool is_plain = axis + 1 == array->rank && length > 0 && array->dtype != LEAT_BFLOAT16 &&
                    leat_dtype_in(array->dtype, LEAT_NUMBERS);
    leat_pack_count(packed, is_plain ? LEAT_PACKED_DENSE : LEAT_PACKED_VALUE, length);
    if (is_plain)
        leat_text_add(packed, leat_element_at(array, first),
                      length * leat_dtype_size(array->dtype));
    for (size_t i = 0; !is_plain && i < length && !packed->failed; i++)
        pack_axis(packed, array, axis + 1, first + i * stride);
}

void leat_pack_array(leat_text *packed, const leat_array *array) {
    pack_axis(packed, array, 0, 0);
}
