/* Operators that go between indices and masks: OneHot, NonZero and Compress. */
#include "kernels/ops/common/lanes.h"
#include "kernels/ops/common/moves.h"

enum {
    BLOCK_LENGTH = 256 /* of the elements that are converted at a time */
};

/* ---- OneHot ---- */

enum {
    HOT_INDICES,
    HOT_DEPTH,
    HOT_VALUES,
    HOT_INPUT_COUNT,
};

enum {
    PHASE_OFF,
    PHASE_ON,
    PHASE_COUNT,
};

typedef struct hot_params {
    int64_t axis;
    bool counts_from_end; /* else a negative index turns nothing on */
} hot_params;

static leat_status hot_configure(leat_config *config) {
    hot_params *params = config->params;
    params->axis = leat_config_int(config, "axis", -1);
    params->counts_from_end = config->opset >= 11;
    return LEAT_OK;
}

static leat_dim depth_of(const leat_type *depth) {
    if (depth->data)
        return leat_dim_of(leat_load_int64(depth->dtype, depth->data, 0));
    return leat_type_element(depth, 0);
}

static leat_status hot_shape(leat_inference *node) {
    const hot_params *params = node->params;
    const leat_type *indices = node->inputs[HOT_INDICES], *values = node->inputs[HOT_VALUES];
    int along;
    LEAT_TRY(leat_expect_dtype(node, HOT_INDICES, LEAT_NUMBERS));
    LEAT_TRY(leat_expect_dtype(node, HOT_DEPTH, LEAT_NUMBERS));
    LEAT_TRY(leat_expect_scalar(node, HOT_DEPTH));
    LEAT_TRY(leat_expect_output_rank(node, indices->rank + 1));
    LEAT_TRY(leat_expect_axis(node, params->axis, indices->rank + 1, &along));
    if (leat_dim_differs(leat_type_count(values), leat_dim_of(2)))
        return LEAT_REFUSE(node, "values has shape %s; expected two elements, off and on",
                           leat_shape_phrase(values).chars);

    leat_dim depth = depth_of(node->inputs[HOT_DEPTH]);
    if (leat_dim_at_most(depth, leat_dim_of(-1)))
        return LEAT_REFUSE(node, "depth is %s; expected a size", leat_dim_phrase(depth).chars);

    leat_type *y = &node->outputs[0];
    *y = (leat_type){.dtype = values->dtype, .rank = indices->rank + 1};
    for (int to = 0, from = 0; to < y->rank; to++)
        y->dims[to] = to == along ? depth : indices->dims[from++];
    return LEAT_OK;
}

static int hot_records(const leat_inference *node, size_t input, int axis) {
    const hot_params *params = node->params;
    if (input != HOT_INDICES)
        return LEAT_MIXES;
    return axis < leat_resolve_axis(params->axis, node->outputs[0].rank) ? axis : axis + 1;
}

static size_t hot_tiles(const leat_call *call, int phase) {
    const leat_array *array = phase == PHASE_OFF ? call->outputs[0] : call->inputs[HOT_INDICES];
    return leat_divide_up(array->count, LEAT_TILE_ELEMENTS);
}

static void turn_on(const leat_call *call, size_t first, size_t count) {
    const hot_params *params = call->params;
    const leat_array *indices = call->inputs[HOT_INDICES], *y = call->outputs[0];
    const void *on = leat_element_at(call->inputs[HOT_VALUES], 1);
    int axis = leat_resolve_axis(params->axis, y->rank);
    int64_t depth = y->dims[axis];
    size_t stride = leat_array_stride(y, axis), bytes = leat_dtype_size(y->dtype);
    bool counts_from_end = params->counts_from_end && indices->dtype != LEAT_UINT64;

    int64_t block[BLOCK_LENGTH];
    leat_convert(LEAT_INT64, block, indices->dtype, leat_element_at(indices, first), count);
    for (size_t at = first; at < first + count; at++) {
        int64_t index = block[at - first];
        if (index < 0 && counts_from_end)
            index += depth;
        if (index < 0 || index >= depth || (index == 0 && leat_is_nan_at(indices, at)))
            continue;

        size_t row = at / stride * (size_t)depth + (size_t)index;
        leat_move_bytes((char *)y->data + (row * stride + at % stride) * bytes, on, bytes);
    }
}

static leat_status hot_run(const leat_call *call, const leat_work *work) {
    if (work->phase == PHASE_OFF) {
        leat_fill_tiles(work, call->inputs[HOT_VALUES]->data, call->outputs[0]);
        return LEAT_OK;
    }

    leat_span span = leat_work_elements(work, call->inputs[HOT_INDICES]);
    for (size_t at = span.begin; at < span.end; at += BLOCK_LENGTH)
        turn_on(call, at, leat_min_size(span.end - at, BLOCK_LENGTH));
    return LEAT_OK;
}

/* ---- NonZero ---- */

/* Whether each element is other than zero, for the block that starts at `first`. Returns its
 * length.
 */
static size_t read_flags(leat_dtype dtype, const void *elements, size_t first, size_t total,
                         uint8_t *flags) {
    size_t count = leat_min_size(total - first, BLOCK_LENGTH);
    leat_convert(LEAT_BOOL, flags, dtype, (const char *)elements + first * leat_dtype_size(dtype),
                 count);
    return count;
}

/* Of the elements from `first` on; unknown without their data. */
static leat_dim count_nonzero(const leat_type *type, size_t first) {
    leat_dim total = leat_type_count(type);
    if (!leat_dim_is_number(total) || (!type->data && first < (size_t)total.number))
        return leat_dim_unknown();

    int64_t found = 0;
    for (size_t at = first; at < (size_t)total.number; at += BLOCK_LENGTH) {
        uint8_t flags[BLOCK_LENGTH];
        size_t count = read_flags(type->dtype, type->data, at, (size_t)total.number, flags);
        for (size_t i = 0; i < count; i++)
            found += flags[i] != 0;
    }
    return leat_dim_of(found);
}

static leat_status nonzero_shape(leat_inference *node) {
    const leat_type *x = node->inputs[0];
    node->outputs[0] = (leat_type){
        .dtype = LEAT_INT64, .rank = 2, .dims = {leat_dim_of(x->rank), count_nonzero(x, 0)}};
    return LEAT_OK;
}

/* One tile, since where a coordinate goes depends on all the elements before it. */
static leat_status nonzero_run(const leat_call *call, const leat_work *work) {
    (void)work;
    const leat_array *x = call->inputs[0], *y = call->outputs[0];
    int64_t *coordinates = y->data;
    size_t total = (size_t)y->dims[1], found = 0;

    leat_cursor cursor = leat_cursor_in(x, x->rank, 0);
    for (size_t first = 0; first < x->count; first += BLOCK_LENGTH) {
        uint8_t flags[BLOCK_LENGTH];
        size_t count = read_flags(x->dtype, x->data, first, x->count, flags);
        for (size_t i = 0; i < count && found < total; i++, leat_cursor_advance(&cursor)) {
            if (!flags[i])
                continue;
            for (int axis = 0; axis < x->rank; axis++)
                coordinates[(size_t)axis * total + found] = (int64_t)cursor.at[axis];
            found++;
        }
    }
    return LEAT_OK;
}

/* ---- Compress ---- */

typedef struct compress_params {
    bool flattens;
    int64_t axis;
} compress_params;

static leat_status compress_configure(leat_config *config) {
    compress_params *params = config->params;
    params->flattens = !leat_config_has(config, "axis");
    params->axis = leat_config_int(config, "axis", 0);
    return LEAT_OK;
}

static leat_status compress_shape(leat_inference *node) {
    const compress_params *params = node->params;
    const leat_type *x = node->inputs[0], *condition = node->inputs[1];
    LEAT_TRY(leat_expect_dtype(node, 1, LEAT_ONLY(LEAT_BOOL)));
    LEAT_TRY(leat_expect_rank(node, 1, 1, 1));

    leat_type *y = &node->outputs[0];
    leat_output_like(node, 0);
    if (params->flattens)
        *y = (leat_type){.dtype = x->dtype, .rank = 1, .dims = {leat_type_count(x)}};
    int axis;
    LEAT_TRY(leat_expect_axis(node, params->axis, y->rank, &axis));

    leat_dim size = y->dims[axis];
    if (leat_dim_is_number(size) &&
        leat_dim_differs(count_nonzero(condition, (size_t)size.number), leat_dim_of(0)))
        return LEAT_REFUSE(node, "the condition is true past the end of an axis of size %s",
                           leat_dim_phrase(size).chars);
    y->dims[axis] = count_nonzero(condition, 0);
    return LEAT_OK;
}

static int compress_records(const leat_inference *node, size_t input, int axis) {
    const compress_params *params = node->params;
    bool apart = input == 0 && !params->flattens &&
                 axis != leat_resolve_axis(params->axis, node->inputs[0]->rank);
    return apart ? axis : LEAT_MIXES;
}

/* The input is a stack of tables, each of which keeps the rows that the condition marks. */
static leat_status compress_run(const leat_call *call, const leat_work *work) {
    const compress_params *params = call->params;
    const leat_array *x = call->inputs[0], *condition = call->inputs[1], *y = call->outputs[0];
    const uint8_t *marks = condition->data;
    int axis = leat_resolve_axis(params->axis, y->rank);
    size_t row_count = params->flattens ? x->count : (size_t)x->dims[axis];
    size_t marked_count = leat_min_size(condition->count, row_count);
    size_t kept_count = (size_t)y->dims[axis], row_elements = leat_array_stride(y, axis);
    size_t row_bytes = row_elements * leat_dtype_size(y->dtype);

    leat_span tables = leat_work_rows(work, y, kept_count * row_elements);
    for (size_t table = tables.begin; table < tables.end; table++) {
        const char *from = (const char *)x->data + table * row_count * row_bytes;
        char *to = (char *)y->data + table * kept_count * row_bytes;
        for (size_t row = 0, kept = 0; row < marked_count && kept < kept_count; row++)
            if (marks[row])
                leat_move_bytes(to + kept++ * row_bytes, from + row * row_bytes, row_bytes);
    }
    return LEAT_OK;
}

const leat_op leat_masks_ops[] = {
    {.name = "OneHot",
     .since = 9,
     .min_inputs = HOT_INPUT_COUNT,
     .max_inputs = HOT_INPUT_COUNT,
     .facts = LEAT_OP_PURE | LEAT_OP_STRINGS,
     .phase_count = PHASE_COUNT,
     .shape_inputs = LEAT_INPUT(HOT_DEPTH),
     .params_bytes = sizeof(hot_params),
     .configure = hot_configure,
     .shape = hot_shape,
     .records = hot_records,
     .tiles = hot_tiles,
     .run = hot_run},
    {.name = "NonZero",
     .since = 9,
     .min_inputs = 1,
     .max_inputs = 1,
     .facts = LEAT_OP_PURE,
     .shape = nonzero_shape,
     .run = nonzero_run},
    {.name = "Compress",
     .since = 9,
     .min_inputs = 2,
     .max_inputs = 2,
     .facts = LEAT_OP_PURE | LEAT_OP_STRINGS,
     .params_bytes = sizeof(compress_params),
     .configure = compress_configure,
     .shape = compress_shape,
     .records = compress_records,
     .tiles = leat_tiles_of_output,
     .run = compress_run},
    {0},
};
