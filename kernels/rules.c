#include "kernels/rules.h"

#include "kernels/tuning.h"

#include <inttypes.h>
#include <string.h>

leat_status leat_expect_dtype(leat_inference *node, size_t input, leat_dtypes allowed) {
    const leat_type *type = leat_input_type(node, input);
    if (!type || leat_dtype_in(type->dtype, allowed))
        return LEAT_OK;
    return LEAT_REFUSE(node, "input %zu is %s; expected %s", input, leat_dtype_name(type->dtype),
                       leat_dtypes_phrase(allowed).chars);
}

leat_status leat_expect_same_dtype(leat_inference *node, size_t input, size_t other) {
    const leat_type *type = leat_input_type(node, input);
    leat_dtype expected = node->inputs[other]->dtype;
    if (!type || type->dtype == expected)
        return LEAT_OK;
    return LEAT_REFUSE(node, "input %zu is %s; expected %s", input, leat_dtype_name(type->dtype),
                       leat_dtype_name(expected));
}

leat_status leat_expect_rank(leat_inference *node, size_t input, int least, int most) {
    const leat_type *type = leat_input_type(node, input);
    if (!type || (type->rank >= least && type->rank <= most))
        return LEAT_OK;

    leat_phrase shape = leat_shape_phrase(type);
    if (least == most)
        return LEAT_REFUSE(node, "input %zu has shape %s; expected rank %d", input, shape.chars,
                           least);
    return LEAT_REFUSE(node, "input %zu has shape %s; expected rank %d to %d", input, shape.chars,
                       least, most);
}

bool leat_shapes_differ(const leat_type *a, const leat_type *b) {
    bool differ = a->rank != b->rank;
    for (int axis = 0; axis < a->rank && !differ; axis++)
        differ = leat_dim_differs(a->dims[axis], b->dims[axis]);
    return differ;
}

leat_status leat_expect_shape(leat_inference *node, size_t input, const leat_type *expected) {
    const leat_type *type = leat_input_type(node, input);
    if (!type || !leat_shapes_differ(type, expected))
        return LEAT_OK;
    return LEAT_REFUSE(node, "input %zu has shape %s; expected %s", input,
                       leat_shape_phrase(type).chars, leat_shape_phrase(expected).chars);
}

leat_status leat_expect_scalar(leat_inference *node, size_t input) {
    const leat_type *type = leat_input_type(node, input);
    if (!type || !leat_dim_differs(leat_type_count(type), leat_dim_of(1)))
        return LEAT_OK;
    return LEAT_REFUSE(node, "input %zu has shape %s; expected one element", input,
                       leat_shape_phrase(type).chars);
}

leat_status leat_expect_integer(leat_inference *node, size_t input, const char *name, int64_t least,
                                leat_dim *value) {
    const leat_type *type = leat_input_type(node, input);
    LEAT_TRY(leat_expect_dtype(node, input, LEAT_INDICES));
    LEAT_TRY(leat_expect_scalar(node, input));
    *value = type ? leat_type_element(type, 0) : leat_dim_unknown();
    if (leat_dim_is_number(*value) && value->number < least)
        return LEAT_REFUSE(node, "%s is %" PRId64 "; expected at least %" PRId64, name,
                           value->number, least);
    return LEAT_OK;
}

leat_status leat_expect_given(leat_inference *node, size_t input) {
    if (leat_input_type(node, input))
        return LEAT_OK;
    return LEAT_REFUSE(node, "input %zu is left out, but is required", input);
}

leat_status leat_expect_last_axis(leat_inference *node, size_t input, leat_dim size) {
    const leat_type *type = node->inputs[input];
    if (!leat_dim_differs(type->dims[type->rank - 1], size))
        return LEAT_OK;
    return LEAT_REFUSE(node, "input %zu has shape %s; expected a last axis of %s", input,
                       leat_shape_phrase(type).chars, leat_dim_phrase(size).chars);
}

leat_status leat_expect_output_rank(leat_inference *node, int64_t rank) {
    if (rank <= LEAT_MAX_RANK)
        return LEAT_OK;
    return LEAT_FAIL(node->error, LEAT_UNSUPPORTED,
                     "the result has rank %" PRId64 "; the limit is %d", rank, LEAT_MAX_RANK);
}

leat_status leat_expect_axis(leat_inference *node, int64_t axis, int rank, int *resolved) {
    if (axis < -rank || axis >= rank)
        return LEAT_REFUSE(node, "axis %" PRId64 " does not exist in a tensor of rank %d", axis,
                           rank);
    *resolved = leat_resolve_axis(axis, rank);
    return LEAT_OK;
}

size_t leat_workspace_limit(const leat_inference *node, size_t wanted_bytes) {
    return leat_min_size(wanted_bytes, node->workspace_limit);
}

void leat_output_like(leat_inference *node, size_t input) {
    node->outputs[0] = *node->inputs[input];
    node->outputs[0].elements = NULL;
    node->outputs[0].data = NULL;
}

static bool cannot_broadcast(leat_dim a, leat_dim b) {
    const leat_dim one = leat_dim_of(1);
    return leat_dim_differs(a, b) && leat_dim_differs(a, one) && leat_dim_differs(b, one);
}

leat_status leat_broadcast(leat_inference *node, leat_type *result, const leat_dim *dims,
                           int rank) {
    leat_type held = {.dtype = LEAT_BOOL, .rank = result->rank};
    leat_type added = {.dtype = LEAT_BOOL, .rank = rank};
    memcpy(held.dims, result->dims, sizeof held.dims);
    memcpy(added.dims, dims, (size_t)rank * sizeof *dims);

    result->rank = held.rank > rank ? held.rank : rank;
    for (int back = 1; back <= result->rank; back++) {
        leat_dim a = back <= held.rank ? held.dims[held.rank - back] : leat_dim_of(1);
        leat_dim b = back <= rank ? added.dims[rank - back] : leat_dim_of(1);
        if (cannot_broadcast(a, b))
            return LEAT_REFUSE(node, "shapes %s and %s do not broadcast",
                               leat_shape_phrase(&held).chars, leat_shape_phrase(&added).chars);
        result->dims[result->rank - back] = leat_dim_broadcast(a, b);
    }
    return LEAT_OK;
}

leat_dim *leat_track_output(leat_inference *node) {
    if (!leat_type_is_trackable(&node->outputs[0]))
        return NULL;

    int64_t count = leat_type_count(&node->outputs[0]).number;
    for (int64_t i = 0; i < count; i++)
        node->tracked[i] = leat_dim_unknown();
    node->outputs[0].elements = node->tracked;
    return node->tracked;
}

int leat_records_broadcast(const leat_inference *node, size_t input, int axis) {
    return axis + node->outputs[0].rank - node->inputs[input]->rank;
}

size_t leat_tiles_of_output(const leat_call *call, int phase) {
    (void)phase;
    return leat_divide_up(call->outputs[0]->count, LEAT_TILE_ELEMENTS);
}

int leat_records_first_axis(const leat_inference *node, size_t input, int axis) {
    (void)node;
    return input == 0 && axis == 0 ? 0 : LEAT_MIXES;
}

int leat_records_first_axis_of_all(const leat_inference *node, size_t input, int axis) {
    (void)input;
    for (size_t i = 0; i < node->input_count; i++)
        if (node->inputs[i] && !leat_dim_equal(node->inputs[i]->dims[0], node->outputs[0].dims[0]))
            return LEAT_MIXES;
    return axis == 0 ? 0 : LEAT_MIXES;
}

int leat_records_before_last_axis(const leat_inference *node, size_t input, int axis) {
    return axis < node->inputs[input]->rank - 1 ? axis : LEAT_MIXES;
}
