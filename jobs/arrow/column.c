#include "jobs/arrow/column.h"

#include "base/sizes.h"

leat_arrow_view leat_arrow_view_at(leat_arrow_column column, size_t index) {
    leat_arrow_view view;
    memcpy(&view, leat_arrow_slot(column, LEAT_ARROW_VALUES, index), sizeof view);
    return view;
}

int64_t leat_arrow_code(leat_arrow_column column, size_t index) {
    return leat_load_int64(column.type->dtype, leat_arrow_element_at(column, index).bytes, 0);
}

leat_arrow_range leat_arrow_all_items(leat_arrow_column column, leat_arrow_range lists) {
    if (lists.begin == lists.end) /* an empty array may have no offsets */
        return (leat_arrow_range){0};
    if (column.type->kind == LEAT_ARROW_FIXED_LIST)
        return (leat_arrow_range){leat_arrow_place(column, lists.begin) * column.type->width,
                                  leat_arrow_place(column, lists.end) * column.type->width};
    return (leat_arrow_range){(size_t)leat_arrow_integer(column, LEAT_ARROW_VALUES, lists.begin),
                              (size_t)leat_arrow_integer(column, LEAT_ARROW_VALUES, lists.end)};
}

leat_arrow_range leat_arrow_items(leat_arrow_column column, size_t index) {
    if (!column.type->is_view)
        return leat_arrow_all_items(column, (leat_arrow_range){index, index + 1});
    size_t begin = (size_t)leat_arrow_integer(column, LEAT_ARROW_VALUES, index);
    return (leat_arrow_range){begin,
                              begin + (size_t)leat_arrow_integer(column, LEAT_ARROW_DATA, index)};
}

const char *leat_arrow_bytes(leat_arrow_column column, size_t index, size_t *length) {
    const char *slot = leat_arrow_slot(column, LEAT_ARROW_VALUES, index);
    const char *const *data = (const char *const *)column.array->buffers + LEAT_ARROW_DATA;
    if (leat_arrow_is_fixed(column.type)) {
        *length = column.type->width;
        return slot;
    }

    if (column.type->is_view) {
        leat_arrow_view view = leat_arrow_view_at(column, index);
        *length = (size_t)view.length;
        return view.length <= LEAT_ARROW_INLINE_BYTES ? slot + sizeof view.length
                                                      : data[view.buffer] + view.offset;
    }

    leat_arrow_range range = leat_arrow_items(column, index);
    *length = range.end - range.begin;
    return *length > 0 ? data[0] + range.begin : "";
}

/* ---- Sizes ---- */

static size_t scattered_bytes(leat_arrow_column column, size_t index) {
    size_t length;
    if (!leat_arrow_find(&column, &index))
        return 0;
    if (!column.type->is_view)
        return leat_arrow_size_bytes(column, (leat_arrow_range){index, index + 1});
    if (column.type->kind == LEAT_ARROW_LIST)
        return leat_arrow_size_bytes(leat_arrow_child(column, 0), leat_arrow_items(column, index));
    leat_arrow_bytes(column, index, &length);
    return length;
}

size_t leat_arrow_size_bytes(leat_arrow_column column, leat_arrow_range range) {
    const leat_arrow_type *type = column.type;
    size_t total = 0;
    if (type->is_view || type->kind == LEAT_ARROW_DICTIONARY) {
        for (size_t i = range.begin; i < range.end; i++)
            total = leat_saturating_add(total, scattered_bytes(column, i));
        return total;
    }

    if (type->kind == LEAT_ARROW_STRUCT) {
        leat_arrow_range places = {leat_arrow_place(column, range.begin),
                                   leat_arrow_place(column, range.end)};
        for (size_t i = 0; i < type->child_count; i++)
            total = leat_saturating_add(total,
                                        leat_arrow_size_bytes(leat_arrow_child(column, i), places));
        return total;
    }

    if (!leat_arrow_is_list(type) && !leat_arrow_is_bytes(type))
        return leat_saturating_mul(range.end - range.begin, leat_max_size(type->width, 1));
    leat_arrow_range items = leat_arrow_all_items(column, range);
    return leat_arrow_is_list(type) ? leat_arrow_size_bytes(leat_arrow_child(column, 0), items)
                                    : items.end - items.begin;
}
