/* The two ways in which a tensor of indices picks from another, which each gather shares with the
 * scatter that undoes it. In all of them input 0 is the data, and input 1 the indices. */
#ifndef LEAT_KERNELS_OPS_SHAPE_INDEXING_H
#define LEAT_KERNELS_OPS_SHAPE_INDEXING_H

#include "kernels/ops/common/moves.h"

/* Gives output 0 the type of a Gather from `data`, by the indices in input 1. */
leat_status leat_shape_gathered(leat_inference *node, const leat_type *data, int64_t named_axis);

/* ---- By element: an index stands in for one coordinate of its own position ---- */

leat_status leat_expect_element_indices(leat_inference *node, int64_t named_axis);

/* The data's element at the cursor's position, but at 0 along `axis`. The cursor may lack the last
 * axes, which are then at 0 too. */
static inline size_t leat_lane_start(const leat_array *data, const leat_cursor *cursor, int axis) {
    size_t offset = 0;
    for (int i = 0; i < data->rank; i++)
        offset =
            offset * (size_t)data->dims[i] + (i == axis || i >= cursor->rank ? 0 : cursor->at[i]);
    return offset;
}

/* ---- By tuple: the last axis of the indices holds coordinates, which name a slice ---- */

/* Gives the type of all the slices together, after `batch_rank` axes that the two inputs share. It
 * is left unknown until the length of a tuple is known. */
leat_status leat_expect_tuple_indices(leat_inference *node, int64_t batch_rank, leat_type *slices);

static inline int leat_tuple_length(const leat_array *indices) {
    return (int)indices->dims[indices->rank - 1];
}

/* Takes `slice` down the data's axes from `first_axis` on, by the coordinates in that tuple. */
static inline leat_status leat_follow_tuple(const leat_call *call, const leat_work *work,
                                            size_t tuple, int first_axis, size_t *slice) {
    const leat_array *data = call->inputs[0], *indices = call->inputs[1];
    size_t length = (size_t)leat_tuple_length(indices);
    for (size_t i = 0; i < length; i++) {
        int64_t size = data->dims[(size_t)first_axis + i];
        size_t position;
        LEAT_TRY(leat_read_index(work, indices, tuple * length + i, size, &position));
        *slice = *slice * (size_t)size + position;
    }
    return LEAT_OK;
}

/* The two inputs certainly have one size on that axis. */
static inline bool leat_inputs_agree(const leat_inference *node, size_t a, size_t b, int axis) {
    return leat_dim_equal(node->inputs[a]->dims[axis], node->inputs[b]->dims[axis]);
}

#endif
