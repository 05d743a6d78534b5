#include "kernels/ops/common/lists.h"

#include "kernels/rules.h"

static leat_list list_of_type(const leat_type *type) {
    leat_dim count = leat_type_count(type);
    if (!leat_dim_is_number(count))
        return (leat_list){.given = true, .unsized = true};
    return (leat_list){.given = true, .count = (size_t)count.number, .type = *type};
}

static leat_list list_of_attribute(leat_ints attribute) {
    return (leat_list){.given = attribute.count > 0,
                       .count = attribute.count,
                       .type = {.dtype = LEAT_INT64, .data = attribute.items}};
}

leat_list leat_input_list(const leat_inference *node, size_t input, leat_ints attribute) {
    const leat_type *type = leat_input_type(node, input);
    return type ? list_of_type(type) : list_of_attribute(attribute);
}

leat_status leat_expect_list(leat_inference *node, size_t input, leat_ints attribute,
                             leat_list *list) {
    *list = leat_input_list(node, input, attribute);
    LEAT_TRY(leat_expect_dtype(node, input, LEAT_INDICES));
    return leat_expect_rank(node, input, 0, 1);
}

leat_status leat_expect_shape_list(leat_inference *node, size_t input, leat_list *shape) {
    LEAT_TRY(leat_expect_list(node, input, LEAT_NO_ATTRIBUTE, shape));
    return leat_expect_output_rank(node, (int64_t)shape->count);
}

leat_list leat_call_list(const leat_call *call, size_t input, leat_ints attribute) {
    const leat_array *array = leat_input(call, input);
    if (!array)
        return list_of_attribute(attribute);

    leat_type type = leat_type_of_array(array);
    return list_of_type(&type);
}

leat_status leat_expect_length(leat_inference *node, const leat_list *list, const char *name,
                               size_t count) {
    if (!list->given || list->unsized || list->count == count)
        return LEAT_OK;
    return LEAT_REFUSE(node, "%s has length %zu; expected %zu", name, list->count, count);
}

bool leat_list_is_static(const leat_list *list) {
    for (size_t i = 0; i < list->count; i++)
        if (!leat_dim_is_number(leat_list_item(list, i)))
            return false;
    return !list->unsized;
}

leat_phrase leat_list_phrase(const leat_list *list) {
    leat_phrase phrase = {"["};
    size_t shown = leat_min_size(list->count, sizeof phrase.chars); /* more cannot fit */
    for (size_t i = 0; i < shown; i++)
        leat_phrase_append(&phrase, "%s%s", i ? ", " : "",
                           leat_dim_phrase(leat_list_item(list, i)).chars);
    leat_phrase_append(&phrase, "]");
    return phrase;
}

leat_status leat_expect_axes(leat_inference *node, const leat_list *axes, int rank, unsigned *set) {
    *set = 0;
    for (size_t i = 0; i < axes->count; i++) {
        int axis;
        LEAT_TRY(leat_expect_axis(node, leat_list_item(axes, i).number, rank, &axis));
        if (*set >> axis & 1)
            return LEAT_REFUSE(node, "axes %s name axis %d twice", leat_list_phrase(axes).chars,
                               axis);
        *set |= 1U << axis;
    }
    return LEAT_OK;
}

int leat_list_axis(const leat_list *axes, size_t index, int rank) {
    return axes->given ? leat_resolve_axis(leat_list_item(axes, index).number, rank) : (int)index;
}

leat_status leat_expect_sizes(leat_inference *node, const leat_list *list, const char *name) {
    if (!list->type.data && !list->type.elements)
        return LEAT_OK; /* its length is only declared, and may be any */

    for (size_t i = 0; i < list->count; i++)
        if (leat_dim_at_most(leat_list_item(list, i), leat_dim_of(-1)))
            return LEAT_REFUSE(node, "%s is %s; expected no negative number", name,
                               leat_list_phrase(list).chars);
    return LEAT_OK;
}
