/* Concat and Split: one copy, in either direction, between a whole and each of its parts. */
#include "kernels/ops/common/moves.h"

#include <inttypes.h>
#include <string.h>

typedef enum direction {
    INTO_WHOLE,
    INTO_PARTS,
} direction;

/* The copy for a part whose rows start at `column` of the whole's. A row is all from `axis` on. */
static leat_copy copy_of_part(const leat_array *whole, const leat_array *part, int axis,
                              size_t column, direction way) {
    size_t row_count = leat_array_span(whole, 0, axis);
    ptrdiff_t whole_row = (ptrdiff_t)leat_array_span(whole, axis, whole->rank);
    ptrdiff_t part_row = (ptrdiff_t)leat_array_span(part, axis, part->rank);
    char *place = leat_element_at(whole, column);

    leat_copy copy = {part->data, place, leat_dtype_size(whole->dtype), .rank = 2};
    copy.axes[0] = (leat_copy_axis){row_count, part_row, whole_row};
    copy.axes[1] = (leat_copy_axis){(size_t)part_row, 1, 1};
    if (way == INTO_PARTS) {
        copy.from = place;
        copy.to = part->data;
        copy.axes[0] = (leat_copy_axis){row_count, whole_row, part_row};
    }
    return copy;
}

/* Tiles count the elements of the parts, laid end to end. */
static void copy_parts(const leat_work *work, const leat_array *whole,
                       const leat_array *const *parts, int64_t named_axis, direction way) {
    int axis = leat_resolve_axis(named_axis, whole->rank);
    leat_span span = leat_work_elements(work, whole);
    bool is_one_row = leat_array_span(whole, 0, axis) == 1;
    size_t item_bytes = leat_dtype_size(whole->dtype);

    for (size_t first = 0, column = 0; first < span.end; parts++) {
        const leat_array *part = *parts;
        leat_span share = {span.begin > first ? span.begin - first : 0,
                           leat_min_size(span.end - first, part->count)};
        if (share.begin < share.end && is_one_row) {
            char *own = leat_element_at(part, share.begin),
                 *place = leat_element_at(whole, first + share.begin);
            memcpy(way == INTO_WHOLE ? place : own, way == INTO_WHOLE ? own : place,
                   (share.end - share.begin) * item_bytes);
        } else if (share.begin < share.end) {
            leat_copy copy = copy_of_part(whole, part, axis, column, way);
            leat_copy_share(&copy, share);
        }
        first += part->count;
        column += leat_array_span(part, axis, part->rank);
    }
}

/* ---- Concat ---- */

static leat_status concat_configure(leat_config *config) {
    leat_config_require(config, "axis");
    return leat_configure_axis(config);
}

static leat_status join(leat_inference *node, size_t input, int along) {
    const leat_type *part = node->inputs[input];
    leat_type *whole = &node->outputs[0];
    LEAT_TRY(leat_expect_same_dtype(node, input, 0));
    LEAT_TRY(leat_expect_rank(node, input, whole->rank, whole->rank));

    for (int axis = 0; axis < whole->rank; axis++) {
        leat_dim *size = &whole->dims[axis];
        if (axis == along)
            LEAT_TRY(leat_grow_size(node, leat_dim_add, size, part->dims[axis]));
        else if (leat_dim_differs(*size, part->dims[axis]))
            return LEAT_REFUSE(node, "input %zu has shape %s; expected size %s on axis %d", input,
                               leat_shape_phrase(part).chars, leat_dim_phrase(*size).chars, axis);
        else if (!leat_dim_is_known(*size) || leat_dim_is_number(part->dims[axis]))
            *size = part->dims[axis];
    }
    return LEAT_OK;
}

static leat_status concat_shape(leat_inference *node) {
    const leat_axis_params *params = node->params;
    int axis;
    LEAT_TRY(leat_expect_axis(node, params->axis, node->inputs[0]->rank, &axis));

    leat_output_like(node, 0);
    for (size_t input = 1; input < node->input_count; input++)
        LEAT_TRY(join(node, input, axis));
    return leat_track_moves(node, node->input_count);
}

/* All inputs must have the same size on the axis. It is enough to compare neighbours, since one
 * that has this size has records too, and is asked in its turn. */
static int concat_records(const leat_inference *node, size_t input, int axis) {
    const leat_axis_params *params = node->params;
    if (node->input_count > 1 && axis == leat_resolve_axis(params->axis, node->outputs[0].rank))
        return LEAT_MIXES;

    size_t end = leat_min_size(input + 2, node->input_count);
    for (size_t other = input > 0 ? input - 1 : 0; other < end; other++)
        if (!leat_dim_equal(node->inputs[other]->dims[axis], node->inputs[input]->dims[axis]))
            return LEAT_MIXES;
    return axis;
}

static leat_status concat_run(const leat_call *call, const leat_work *work) {
    const leat_axis_params *params = call->params;
    copy_parts(work, call->outputs[0], call->inputs, params->axis, INTO_WHOLE);
    return LEAT_OK;
}

/* ---- Split ---- */

typedef struct split_params {
    int64_t axis;
    leat_ints sizes;
    bool has_part_count; /* then the last part may be short */
    int64_t part_count;
} split_params;

static leat_status split_configure(leat_config *config) {
    split_params *params = config->params;
    params->axis = leat_config_int(config, "axis", 0);
    if (config->opset < 13)
        params->sizes = leat_config_ints(config, "split");
    if (config->opset >= 18) {
        params->has_part_count = leat_config_has(config, "num_outputs");
        params->part_count = leat_config_int(config, "num_outputs", 0);
    }
    return LEAT_OK;
}

static leat_status split_as_listed(leat_inference *node, const leat_list *sizes, int axis) {
    LEAT_TRY(leat_expect_length(node, sizes, "split", node->output_count));
    LEAT_TRY(leat_expect_sizes(node, sizes, "split"));

    leat_dim total = leat_dim_of(0), size = node->inputs[0]->dims[axis];
    for (size_t i = 0; i < node->output_count; i++) {
        node->outputs[i].dims[axis] =
            sizes->unsized ? leat_dim_unknown() : leat_list_item(sizes, i);
        LEAT_TRY(leat_grow_size(node, leat_dim_add, &total, node->outputs[i].dims[axis]));
    }
    if (leat_dim_differs(total, size))
        return LEAT_REFUSE(node, "split is %s; expected sizes that add up to %s",
                           leat_list_phrase(sizes).chars, leat_dim_phrase(size).chars);
    return LEAT_OK;
}

static leat_status split_evenly(leat_inference *node, int axis) {
    const split_params *params = node->params;
    int64_t count = (int64_t)node->output_count;
    if (params->has_part_count && params->part_count != count)
        return LEAT_REFUSE(node, "num_outputs is %" PRId64 ", but the node has %" PRId64 " outputs",
                           params->part_count, count);

    leat_dim size = node->inputs[0]->dims[axis];
    leat_dim each = leat_dim_div_up(size, leat_dim_of(count));
    leat_dim last = leat_dim_sub(size, leat_dim_mul(each, leat_dim_of(count - 1)));
    if (params->has_part_count ? leat_dim_at_most(last, leat_dim_of(-1))
                               : leat_dim_differs(last, each))
        return LEAT_REFUSE(node, "cannot split axis %d of %s into %" PRId64 " equal parts", axis,
                           leat_shape_phrase(node->inputs[0]).chars, count);

    for (int64_t i = 0; i < count; i++)
        node->outputs[i].dims[axis] = params->has_part_count && i == count - 1 ? last : each;
    return LEAT_OK;
}

static leat_status split_shape(leat_inference *node) {
    const split_params *params = node->params;
    int axis;
    leat_list sizes;
    LEAT_TRY(leat_expect_axis(node, params->axis, node->inputs[0]->rank, &axis));
    LEAT_TRY(leat_expect_list(node, 1, params->sizes, &sizes));
    if (sizes.given && params->has_part_count)
        return LEAT_REFUSE(node, "it has both split and num_outputs; expected one of them");

    leat_output_like(node, 0);
    for (size_t i = 1; i < node->output_count; i++)
        node->outputs[i] = node->outputs[0];
    LEAT_TRY(sizes.given ? split_as_listed(node, &sizes, axis) : split_evenly(node, axis));
    return leat_track_moves(node, 1);
}

static int split_records(const leat_inference *node, size_t input, int axis) {
    const split_params *params = node->params;
    bool is_cut = axis == leat_resolve_axis(params->axis, node->inputs[0]->rank);
    return input != 0 || is_cut ? LEAT_MIXES : axis;
}

static size_t split_tiles(const leat_call *call, int phase) {
    (void)phase;
    return leat_divide_up(call->inputs[0]->count, LEAT_TILE_ELEMENTS);
}

static leat_status split_run(const leat_call *call, const leat_work *work) {
    const split_params *params = call->params;
    copy_parts(work, call->inputs[0], call->outputs, params->axis, INTO_PARTS);
    return LEAT_OK;
}

#define SPLIT                                                                                      \
    .name = "Split", .min_inputs = 1, .max_outputs = LEAT_ANY_COUNT,                               \
    .facts = LEAT_OP_PURE | LEAT_OP_STRINGS, .params_bytes = sizeof(split_params),                 \
    .configure = split_configure, .shape = split_shape, .records = split_records,                  \
    .tiles = split_tiles, .run = split_run

const leat_op leat_concat_ops[] = {
    {.name = "Concat",
     .since = 4,
     .min_inputs = 1,
     .max_inputs = LEAT_ANY_COUNT,
     .facts = LEAT_OP_PURE | LEAT_OP_STRINGS,
     .params_bytes = sizeof(leat_axis_params),
     .configure = concat_configure,
     .shape = concat_shape,
     .records = concat_records,
     .tiles = leat_tiles_of_output,
     .run = concat_run},
    {SPLIT, .since = 2, .until = 12, .max_inputs = 1},
    {SPLIT, .since = 13, .max_inputs = 2, .shape_inputs = LEAT_INPUT(1)},
    {0},
};
