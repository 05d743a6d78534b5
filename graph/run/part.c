#include "graph/run/part.h"

#include <string.h>

typedef struct pieces {
    size_t count;
    size_t size_bytes;
    char *first; /* in the whole */
    size_t stride_bytes;
} pieces;

static pieces find_pieces(const leat_array *part, const leat_array *whole, int axis, size_t first) {
    if (axis < 0 || part->count == whole->count)
        return (pieces){1, leat_array_bytes(part), whole->data, 0};

    size_t entry_bytes =
        leat_array_span(whole, axis + 1, whole->rank) * leat_dtype_size(whole->dtype);
    return (pieces){
        .count = leat_array_span(whole, 0, axis),
        .size_bytes = (size_t)part->dims[axis] * entry_bytes,
        .first = (char *)whole->data + first * entry_bytes,
        .stride_bytes = (size_t)whole->dims[axis] * entry_bytes,
    };
}

void *leat_part_in_place(const leat_array *part, const leat_array *whole, int axis, size_t first) {
    pieces found = find_pieces(part, whole, axis, first);
    return found.count == 1 ? found.first : NULL;
}

void leat_part_gather(const leat_array *part, const leat_array *whole, int axis, size_t first) {
    pieces found = find_pieces(part, whole, axis, first);
    for (size_t i = 0; i < found.count && found.size_bytes > 0; i++)
        memcpy((char *)part->data + i * found.size_bytes, found.first + i * found.stride_bytes,
               found.size_bytes);
}

void leat_part_scatter(const leat_array *part, const leat_array *whole, int axis, size_t first) {
    pieces found = find_pieces(part, whole, axis, first);
    for (size_t i = 0; i < found.count && found.size_bytes > 0; i++)
        memcpy(found.first + i * found.stride_bytes, (char *)part->data + i * found.size_bytes,
               found.size_bytes);
}
