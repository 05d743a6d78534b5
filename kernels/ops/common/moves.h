/* What the operators that move elements, without computing on them, have in common. */
#ifndef LEAT_KERNELS_OPS_COMMON_MOVES_H
#define LEAT_KERNELS_OPS_COMMON_MOVES_H

#include "kernels/ops/common/lists.h"
#include "kernels/ops/common/strided.h"
#include "kernels/rules.h"
#include "kernels/tuning.h"

/* ---- Shape rules ---- */

/* Gives output 0 the dtype and rank of input 0, and no known dimension. */
void leat_output_unsized(leat_inference *node);

/* Adds to a size or multiplies it, and refuses numbers that overflow. */
leat_status leat_grow_size(leat_inference *node, leat_dim (*operation)(leat_dim, leat_dim),
                           leat_dim *size, leat_dim operand);

/* Follows elements through a node whose outputs have their shapes, by running it on stand-ins for
 * them. The first `moved_count` inputs are those whose elements it moves. It must have one phase,
 * and use no workspace. */
leat_status leat_track_moves(leat_inference *node, size_t moved_count);

/* The `records` rule of an operator that leaves an axis of input 0 alone if its size is kept. */
int leat_records_where_size_is_kept(const leat_inference *node, size_t input, int axis);

/* ---- Runs ---- */

/* The elements that a thread has under leat_tiles_of_output. */
static inline leat_span leat_work_elements(const leat_work *work, const leat_array *array) {
    return leat_work_span(work, LEAT_TILE_ELEMENTS, array->count);
}

/* Where `array` is rows of `row_elements`, those that start in this thread's tiles. */
static inline leat_span leat_work_rows(const leat_work *work, const leat_array *array,
                                       size_t row_elements) {
    return leat_items_within(leat_work_elements(work, array), row_elements,
                             array->count / row_elements);
}

/* Elements from one position along `axis` to the next. */
static inline size_t leat_array_stride(const leat_array *array, int axis) {
    return leat_array_span(array, axis + 1, array->rank);
}

/* This thread's tiles of `to`: the same elements of `from`, which may be the same bytes. */
void leat_copy_tiles(const leat_work *work, const leat_array *from, const leat_array *to);

/* This thread's tiles of `to`: the element at `value`. */
void leat_fill_tiles(const leat_work *work, const void *value, const leat_array *to);

/* What a Transpose and a Slice copy. The second starts at element `first` of its input. */
leat_copy leat_transpose_copy(const leat_call *call);
leat_copy leat_slice_copy(const leat_call *call, size_t *first);

void leat_set_index_error(const leat_work *work, int64_t index, int64_t size);

/* Reads element `at` of int32 or int64 `indices` as a position along an axis of `size`. */
static inline leat_status leat_read_index(const leat_work *work, const leat_array *indices,
                                          size_t at, int64_t size, size_t *position) {
    int64_t index = indices->dtype == LEAT_INT64 ? ((const int64_t *)indices->data)[at]
                                                 : ((const int32_t *)indices->data)[at];
    if (index < -size || index >= size) {
        leat_set_index_error(work, index, size);
        return LEAT_INVALID_ARGUMENT;
    }
    *position = (size_t)(index < 0 ? index + size : index);
    return LEAT_OK;
}

/* The params, and the `configure`, of an operator whose one attribute is an axis, by default 0. */
typedef struct leat_axis_params {
    int64_t axis;
} leat_axis_params;

leat_status leat_configure_axis(leat_config *config);

#endif
