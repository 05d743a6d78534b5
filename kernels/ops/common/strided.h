/* Copies between two strided views: the one engine behind the operators that rearrange elements. */
#ifndef LEAT_KERNELS_OPS_COMMON_STRIDED_H
#define LEAT_KERNELS_OPS_COMMON_STRIDED_H

#include "kernels/ops/common/cursor.h"

#include <string.h>

typedef struct leat_copy_axis {
    size_t size;
    ptrdiff_t from_stride, to_stride; /* in elements. The source's may be 0 or negative. */
} leat_copy_axis;

/* Axes come in the destination's order, outermost first. The two views must not overlap. */
typedef struct leat_copy {
    const void *from;
    void *to;
    size_t element_bytes;
    int rank;
    leat_copy_axis axes[LEAT_MAX_BOX_RANK];
} leat_copy;

/* A copy that has no axes yet, from an array's first element to another's. */
static inline leat_copy leat_copy_between(const leat_array *from, const leat_array *to) {
    return (leat_copy){from->data, to->data, .element_bytes = leat_dtype_size(to->dtype)};
}

/* Adds an innermost axis along which the destination is dense. */
void leat_copy_add_axis(leat_copy *copy, size_t size, ptrdiff_t from_stride);

/* Does about as much of a copy as `share`, a range of its element count, says. Shares that together
 * cover the count once copy each element once. */
void leat_copy_share(const leat_copy *copy, leat_span share);

/* `count` times the element at `value`, which has 1, 2, 4, 8 or 16 bytes. */
void leat_fill(void *to, const void *value, size_t element_bytes, size_t count);

/* memcpy, without a call where it moves one element. */
static inline void leat_move_bytes(void *to, const void *from, size_t bytes) {
    if (bytes == sizeof(uint32_t))
        memcpy(to, from, sizeof(uint32_t));
    else if (bytes == sizeof(uint64_t))
        memcpy(to, from, sizeof(uint64_t));
    else if (bytes == sizeof(uint16_t))
        memcpy(to, from, sizeof(uint16_t));
    else if (bytes == sizeof(uint8_t))
        memcpy(to, from, sizeof(uint8_t));
    else
        memcpy(to, from, bytes);
}

/* Of `count` items that stand for `item_elements` each, those that start within `elements`. */
static inline leat_span leat_items_within(leat_span elements, size_t item_elements, size_t count) {
    return (leat_span){leat_min_size(leat_divide_up(elements.begin, item_elements), count),
                       leat_min_size(leat_divide_up(elements.end, item_elements), count)};
}

#endif
