#include "graph/run/part.h"

#include <string.h>

/* The stretches of a part that are unbroken in the whole too. */
typedef struct stretches {
    const leat_array *part, *whole;
    int outer_rank; /* the axes that count them */
    size_t count, size_bytes;
    char *first;
} stretches;

static size_t stride_bytes(const leat_array *array, int axis) {
    return leat_array_span(array, axis + 1, array->rank) * leat_dtype_size(array->dtype);
}

static stretches find_stretches(const leat_array *part, const leat_array *whole, int axis,
                                size_t first) {
    stretches found = {part, whole, 0, part->count > 0, leat_array_bytes(part), whole->data};
    if (part->count == whole->count || part->count == 0)
        return found;

    found.outer_rank = part->rank - 1;
    while (part->dims[found.outer_rank] == whole->dims[found.outer_rank])
        found.outer_rank--;
    found.count = leat_array_span(part, 0, found.outer_rank);
    found.size_bytes /= found.count;
    if (axis >= 0 && part->dims[axis] < whole->dims[axis])
        found.first += first * stride_bytes(whole, axis);
    return found;
}

static char *stretch_at(const stretches *all, size_t index) {
    char *start = all->first;
    for (int axis = all->outer_rank - 1; axis >= 0; axis--) {
        start += index % (size_t)all->part->dims[axis] * stride_bytes(all->whole, axis);
        index /= (size_t)all->part->dims[axis];
    }
    return start;
}

void *leat_part_in_place(const leat_array *part, const leat_array *whole, int axis, size_t first) {
    stretches found = find_stretches(part, whole, axis, first);
    return found.count <= 1 ? found.first : NULL;
}

void leat_part_gather(const leat_array *part, const leat_array *whole, int axis, size_t first) {
    stretches found = find_stretches(part, whole, axis, first);
    for (size_t i = 0; i < found.count; i++)
        memcpy((char *)part->data + i * found.size_bytes, stretch_at(&found, i), found.size_bytes);
}

void leat_part_scatter(const leat_array *part, const leat_array *whole, int axis, size_t first) {
    stretches found = find_stretches(part, whole, axis, first);
    for (size_t i = 0; i < found.count; i++)
        memcpy(stretch_at(&found, i), (char *)part->data + i * found.size_bytes, found.size_bytes);
}

void leat_part_clear(const leat_array *part, const leat_array *whole, int axis, size_t first) {
    stretches found = find_stretches(part, whole, axis, first);
    for (size_t i = 0; i < found.count; i++)
        memset(stretch_at(&found, i), 0, found.size_bytes);
}
