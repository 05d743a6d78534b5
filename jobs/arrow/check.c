/* Refusing an Arrow array that would lead a reader out of its buffers. */
#include "base/error.h"
#include "base/sizes.h"
#include "jobs/arrow/column.h"

#include <inttypes.h>

#define REFUSE(error, ...) LEAT_FAIL(error, LEAT_MALFORMED, __VA_ARGS__)

/* ---- The array's own fields ---- */

static bool has_its_buffers(leat_arrow_column column) {
    const leat_arrow_type *type = column.type;
    const struct ArrowArray *array = column.array;
    int64_t count = leat_arrow_buffer_count(type);
    if (count == 0)
        return true;

    bool may_have_more = leat_arrow_is_bytes(type) && type->is_view;
    if (!array->buffers || array->n_buffers < count || (array->n_buffers > count && !may_have_more))
        return false;
    if (array->length == 0)
        return true;

    bool has_values = count > 1 && (type->width > 0 || type->kind == LEAT_ARROW_BOOL);
    bool has_sizes = type->kind == LEAT_ARROW_LIST && type->is_view;
    return (array->null_count <= 0 || array->buffers[LEAT_ARROW_VALIDITY]) &&
           (!has_values || array->buffers[LEAT_ARROW_VALUES]) &&
           (!has_sizes || array->buffers[LEAT_ARROW_DATA]);
}

static bool has_its_children(leat_arrow_column column) {
    const struct ArrowArray *array = column.array;
    if (column.type->kind == LEAT_ARROW_DICTIONARY)
        return array->dictionary != NULL;

    bool has_all = array->n_children == (int64_t)column.type->child_count &&
                   (array->n_children == 0 || array->children);
    for (size_t i = 0; has_all && i < column.type->child_count; i++)
        has_all = array->children[i] != NULL;
    return has_all;
}

static leat_status check_fields(leat_arrow_column column, leat_arrow_range range,
                                leat_error *error) {
    const struct ArrowArray *array = column.array;
    size_t reach = leat_saturating_mul((size_t)array->offset + (size_t)array->length + 1,
                                       leat_max_size(column.type->width, 1));
    if (array->length < 0 || array->offset < 0 || reach > INT64_MAX)
        return REFUSE(error, "an array has the length %" PRId64 " and the offset %" PRId64,
                      array->length, array->offset);
    if (range.end > (size_t)array->length)
        return REFUSE(error, "an offset or index reaches %zu in an array of length %" PRId64,
                      range.end, array->length);
    if (!has_its_buffers(column) || !has_its_children(column))
        return REFUSE(error, "an array lacks the buffers or the children of %s",
                      leat_arrow_type_phrase(column.type).chars);
    return LEAT_OK;
}

/* ---- Its values ---- */

static leat_status check_offsets(leat_arrow_column column, leat_arrow_range range,
                                 leat_error *error) {
    int64_t last = leat_arrow_integer(column, LEAT_ARROW_VALUES, (size_t)column.array->length);
    int64_t least = 0;
    for (size_t i = range.begin; i <= range.end; i++) {
        int64_t offset = leat_arrow_integer(column, LEAT_ARROW_VALUES, i);
        if (offset < least || offset > last)
            return REFUSE(error, "offset %zu is %" PRId64 "; expected %" PRId64 " to %" PRId64, i,
                          offset, least, last);
        least = offset;
    }

    if (leat_arrow_is_bytes(column.type) && last > 0 && !column.array->buffers[LEAT_ARROW_DATA])
        return REFUSE(error, "an array of strings has offsets, and no bytes");
    return LEAT_OK;
}

static bool lies_in_buffer(const struct ArrowArray *array, leat_arrow_view view) {
    const char *sizes = array->buffers[array->n_buffers - 1];
    if (view.buffer < 0 || view.buffer >= array->n_buffers - 1 - LEAT_ARROW_DATA || !sizes)
        return false;

    int64_t size_bytes;
    memcpy(&size_bytes, sizes + (size_t)view.buffer * sizeof size_bytes, sizeof size_bytes);
    return array->buffers[LEAT_ARROW_DATA + view.buffer] && view.offset >= 0 &&
           (int64_t)view.offset + view.length <= size_bytes;
}

/* A view or a dictionary's index, each of which may point anywhere. */
static leat_status check_scattered(leat_arrow_column column, size_t index, leat_error *error) {
    if (leat_arrow_is_bytes(column.type)) {
        leat_arrow_view view = leat_arrow_view_at(column, index);
        bool is_inline = view.length >= 0 && view.length <= LEAT_ARROW_INLINE_BYTES;
        return is_inline || (view.length > 0 && lies_in_buffer(column.array, view))
                   ? LEAT_OK
                   : REFUSE(error, "the view of string %zu lies outside its buffers", index);
    }

    bool is_list = column.type->kind == LEAT_ARROW_LIST;
    int64_t begin = is_list ? leat_arrow_integer(column, LEAT_ARROW_VALUES, index)
                            : leat_arrow_code(column, index);
    int64_t count = is_list ? leat_arrow_integer(column, LEAT_ARROW_DATA, index) : 1;
    if (begin < 0 || count < 0)
        return REFUSE(error, "value %zu has a negative offset, size or index", index);
    leat_arrow_range items = {(size_t)begin, (size_t)begin + (size_t)count};
    return leat_arrow_check(leat_arrow_child(column, 0), items, error);
}

leat_status leat_arrow_check(leat_arrow_column column, leat_arrow_range range, leat_error *error) {
    const leat_arrow_type *type = column.type;
    LEAT_TRY(check_fields(column, range, error));
    if (type->is_view || type->kind == LEAT_ARROW_DICTIONARY) {
        for (size_t i = range.begin; i < range.end; i++)
            if (!leat_arrow_is_null(column, i))
                LEAT_TRY(check_scattered(column, i, error));
        return LEAT_OK;
    }

    if (range.begin < range.end && (leat_arrow_is_bytes(type) || type->kind == LEAT_ARROW_LIST))
        LEAT_TRY(check_offsets(column, range, error));
    leat_arrow_range inner = leat_arrow_is_list(type)
                                 ? leat_arrow_all_items(column, range)
                                 : (leat_arrow_range){leat_arrow_place(column, range.begin),
                                                      leat_arrow_place(column, range.end)};
    for (size_t i = 0; i < type->child_count; i++)
        LEAT_TRY(leat_arrow_check(leat_arrow_child(column, i), inner, error));
    return LEAT_OK;
}
