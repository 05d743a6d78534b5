/* Operators that read at the positions in a tensor of indices. */
#include "kernels/ops/shape/indexing.h"

#include <inttypes.h>

static void append_dims(leat_type *result, const leat_type *source, int begin, int end) {
    for (int axis = begin; axis < end; axis++)
        result->dims[result->rank++] = source->dims[axis];
}

static int axis_of(const void *params, int rank) {
    return leat_resolve_axis(((const leat_axis_params *)params)->axis, rank);
}

/* ---- Gather ---- */

leat_status leat_shape_gathered(leat_inference *node, const leat_type *data, int64_t named_axis) {
    const leat_type *indices = node->inputs[1];
    int axis;
    LEAT_TRY(leat_expect_dtype(node, 1, LEAT_INDICES));
    LEAT_TRY(leat_expect_axis(node, named_axis, data->rank, &axis));
    LEAT_TRY(leat_expect_output_rank(node, data->rank - 1 + indices->rank));

    leat_type *y = &node->outputs[0];
    y->dtype = data->dtype;
    append_dims(y, data, 0, axis);
    append_dims(y, indices, 0, indices->rank);
    append_dims(y, data, axis + 1, data->rank);
    return LEAT_OK;
}

static leat_status gather_shape(leat_inference *node) {
    const leat_axis_params *params = node->params;
    LEAT_TRY(leat_shape_gathered(node, node->inputs[0], params->axis));
    return leat_track_moves(node, 1);
}

static int gather_records(const leat_inference *node, size_t input, int axis) {
    int along = axis_of(node->params, node->inputs[0]->rank);
    if (input == 1)
        return along + axis;
    if (axis == along)
        return LEAT_MIXES;
    return axis < along ? axis : axis + node->inputs[1]->rank - 1;
}

/* Only the start of a long row, after which the processor sees where the copy is going. */
static void fetch_row(const leat_array *table, const leat_array *indices, size_t at,
                      size_t row_count, size_t row_bytes) {
    size_t picked = indices->dtype == LEAT_INT64 ? (size_t)((const int64_t *)indices->data)[at]
                                                 : (size_t)((const int32_t *)indices->data)[at];
    size_t size_bytes = picked < row_count ? leat_min_size(row_bytes, LEAT_FETCHED_ROW_BYTES) : 0;
    for (size_t offset = 0; offset < size_bytes; offset += LEAT_CACHE_LINE)
        __builtin_prefetch((const char *)table->data + picked * row_bytes + offset);
}

/* The data is a stack of tables, and each index picks a row from each table. */
static leat_status gather_run(const leat_call *call, const leat_work *work) {
    const leat_array *data = call->inputs[0], *indices = call->inputs[1], *y = call->outputs[0];
    int axis = axis_of(call->params, data->rank);
    int64_t table_rows = data->dims[axis];
    size_t row_elements = leat_array_stride(data, axis);
    size_t row_bytes = row_elements * leat_dtype_size(y->dtype);

    leat_span rows = leat_work_rows(work, y, row_elements);
    size_t table = rows.begin / indices->count, at = rows.begin % indices->count;
    bool fetches =
        leat_array_span(data, 0, axis) == 1 && leat_array_bytes(data) > LEAT_FETCHED_TABLE_BYTES;
    for (size_t row = rows.begin, fetched = row; row < rows.end; row++) {
        for (; fetches && fetched < leat_min_size(row + LEAT_FETCHED_ROWS, rows.end); fetched++)
            fetch_row(data, indices, fetched, (size_t)table_rows, row_bytes);

        size_t picked;
        LEAT_TRY(leat_read_index(work, indices, at, table_rows, &picked));
        picked += table * (size_t)table_rows;
        leat_move_bytes((char *)y->data + row * row_bytes,
                        (const char *)data->data + picked * row_bytes, row_bytes);
        if (++at == indices->count) {
            at = 0;
            table++;
        }
    }
    return LEAT_OK;
}

/* ---- GatherElements ---- */

leat_status leat_expect_element_indices(leat_inference *node, int64_t named_axis) {
    const leat_type *data = node->inputs[0], *indices = node->inputs[1];
    int along;
    LEAT_TRY(leat_expect_axis(node, named_axis, data->rank, &along));
    LEAT_TRY(leat_expect_dtype(node, 1, LEAT_INDICES));
    LEAT_TRY(leat_expect_rank(node, 1, data->rank, data->rank));

    for (int axis = 0; axis < data->rank; axis++) {
        leat_dim too_many = leat_dim_add(data->dims[axis], leat_dim_of(1));
        if (axis != along && leat_dim_at_most(too_many, indices->dims[axis]))
            return LEAT_REFUSE(node, "indices of shape %s overhang data of shape %s on axis %d",
                               leat_shape_phrase(indices).chars, leat_shape_phrase(data).chars,
                               axis);
    }
    return LEAT_OK;
}

static leat_status elements_shape(leat_inference *node) {
    const leat_axis_params *params = node->params;
    LEAT_TRY(leat_expect_element_indices(node, params->axis));
    leat_output_like(node, 1);
    node->outputs[0].dtype = node->inputs[0]->dtype;
    return LEAT_OK;
}

static int elements_records(const leat_inference *node, size_t input, int axis) {
    if (axis == axis_of(node->params, node->inputs[0]->rank))
        return input == 1 ? axis : LEAT_MIXES;
    return leat_inputs_agree(node, 0, 1, axis) ? axis : LEAT_MIXES;
}

static leat_status elements_run(const leat_call *call, const leat_work *work) {
    const leat_array *data = call->inputs[0], *indices = call->inputs[1], *y = call->outputs[0];
    int axis = axis_of(call->params, data->rank), last = y->rank - 1;
    size_t bytes = leat_dtype_size(y->dtype), width = (size_t)y->dims[last];
    size_t index_stride = leat_array_stride(data, axis), column_stride = axis == last ? 0 : 1;

    leat_span span = leat_work_elements(work, y);
    leat_cursor row = leat_cursor_in(y, last, span.begin / width);
    for (size_t at = span.begin, column = span.begin % width; at < span.end; column = 0) {
        size_t start = leat_lane_start(data, &row, axis);
        for (; column < width && at < span.end; column++, at++) {
            size_t position;
            LEAT_TRY(leat_read_index(work, indices, at, data->dims[axis], &position));
            size_t picked = start + column * column_stride + position * index_stride;
            leat_move_bytes((char *)y->data + at * bytes, (const char *)data->data + picked * bytes,
                            bytes);
        }
        leat_cursor_advance(&row);
    }
    return LEAT_OK;
}

/* ---- GatherND ---- */

typedef struct tuples_params {
    int64_t batch_rank;
} tuples_params;

static leat_status tuples_configure(leat_config *config) {
    tuples_params *params = config->params;
    if (config->opset >= 12)
        params->batch_rank = leat_config_int(config, "batch_dims", 0);
    return LEAT_OK;
}

static leat_status expect_shared_axes(leat_inference *node, int64_t batch_rank) {
    const leat_type *data = node->inputs[0], *indices = node->inputs[1];
    bool fits = batch_rank >= 0 && batch_rank < data->rank && batch_rank < indices->rank;
    for (int axis = 0; fits && axis < batch_rank; axis++)
        fits = !leat_dim_differs(data->dims[axis], indices->dims[axis]);
    if (fits)
        return LEAT_OK;
    return LEAT_REFUSE(node,
                       "data has shape %s and indices %s; expected %" PRId64
                       " equal dimensions and at least one more",
                       leat_shape_phrase(data).chars, leat_shape_phrase(indices).chars, batch_rank);
}

leat_status leat_expect_tuple_indices(leat_inference *node, int64_t batch_rank, leat_type *slices) {
    const leat_type *data = node->inputs[0], *indices = node->inputs[1];
    *slices = (leat_type){0};
    LEAT_TRY(leat_expect_dtype(node, 1, LEAT_INDICES));
    LEAT_TRY(expect_shared_axes(node, batch_rank));

    leat_dim length = indices->dims[indices->rank - 1];
    if (!leat_dim_is_number(length))
        return LEAT_OK;
    if (length.number > data->rank - batch_rank)
        return LEAT_REFUSE(node, "indices have %" PRId64 " coordinates; expected at most %" PRId64,
                           length.number, data->rank - batch_rank);
    int first_whole = (int)(batch_rank + length.number);
    LEAT_TRY(leat_expect_output_rank(node, indices->rank - 1 + data->rank - first_whole));

    slices->dtype = data->dtype;
    append_dims(slices, indices, 0, indices->rank - 1);
    append_dims(slices, data, first_whole, data->rank);
    return LEAT_OK;
}

static leat_status tuples_shape(leat_inference *node) {
    const tuples_params *params = node->params;
    return leat_expect_tuple_indices(node, params->batch_rank, &node->outputs[0]);
}

static int tuples_records(const leat_inference *node, size_t input, int axis) {
    const tuples_params *params = node->params;
    int tuple_axis = node->inputs[1]->rank - 1;
    if (axis < params->batch_rank)
        return leat_inputs_agree(node, 0, 1, axis) ? axis : LEAT_MIXES;
    if (input == 1)
        return axis < tuple_axis ? axis : LEAT_MIXES;

    int from_end = leat_records_broadcast(node, 0, axis);
    return from_end >= tuple_axis ? from_end : LEAT_MIXES;
}

static leat_status tuples_run(const leat_call *call, const leat_work *work) {
    const tuples_params *params = call->params;
    const leat_array *data = call->inputs[0], *indices = call->inputs[1], *y = call->outputs[0];
    int batch_rank = (int)params->batch_rank;
    size_t tuples_per_batch = leat_array_span(indices, batch_rank, indices->rank - 1);
    size_t slice_elements = leat_array_span(y, indices->rank - 1, y->rank);
    size_t slice_bytes = slice_elements * leat_dtype_size(y->dtype);

    leat_span tuples = leat_work_rows(work, y, slice_elements);
    for (size_t tuple = tuples.begin; tuple < tuples.end; tuple++) {
        size_t slice = tuple / tuples_per_batch;
        LEAT_TRY(leat_follow_tuple(call, work, tuple, batch_rank, &slice));
        leat_move_bytes((char *)y->data + tuple * slice_bytes,
                        (const char *)data->data + slice * slice_bytes, slice_bytes);
    }
    return LEAT_OK;
}

#define GATHER(op_name, params)                                                                    \
    .name = (op_name), .min_inputs = 2, .max_inputs = 2, .facts = LEAT_OP_PURE | LEAT_OP_STRINGS,  \
    .params_bytes = sizeof(params), .tiles = leat_tiles_of_output

const leat_op leat_gather_ops[] = {
    {GATHER("Gather", leat_axis_params), .configure = leat_configure_axis, .shape = gather_shape,
     .records = gather_records, .run = gather_run},
    {GATHER("GatherElements", leat_axis_params), .since = 11, .configure = leat_configure_axis,
     .shape = elements_shape, .records = elements_records, .run = elements_run},
    {GATHER("GatherND", tuples_params), .since = 11, .configure = tuples_configure,
     .shape = tuples_shape, .records = tuples_records, .run = tuples_run},
    {0},
};
