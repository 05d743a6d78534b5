/* Operators that choose among elements: ReverseSequence and CenterCropPad, and those of
 * selection.h. */
#include "kernels/ops/reduce/selection.h"

#include "kernels/ops/common/moves.h"

#include <inttypes.h>

/* ---- Heaps, and the data that shape rules see ---- */

static bool precedes(const leat_heap *h, size_t a, size_t b) {
    int order = h->compare(h->context, a, b);
    return order ? order < 0 : a < b;
}

static void sift_down(leat_heap *h, size_t at) {
    size_t item = h->items[at];
    for (size_t child; (child = 2 * at + 1) < h->count; at = child) {
        child += child + 1 < h->count && precedes(h, h->items[child + 1], h->items[child]);
        if (!precedes(h, h->items[child], item))
            break;
        h->items[at] = h->items[child];
    }
    h->items[at] = item;
}

void leat_heapify(leat_heap *h) {
    for (size_t at = h->count / 2; at-- > 0;)
        sift_down(h, at);
}

size_t leat_heap_take(leat_heap *h) {
    size_t first = h->items[0];
    h->items[0] = h->items[--h->count];
    sift_down(h, 0);
    return h->items[h->count] = first;
}

bool leat_array_of_input(const leat_type *type, leat_array *array) {
    return leat_array_of_type(type, array, NULL) == LEAT_OK && (array->data || array->count == 0);
}

/* ---- ReverseSequence. Its params have the batch's axis; time has the other of the first two. */

static leat_status reverse_configure(leat_config *config) {
    leat_axis_params *params = config->params;
    params->axis = leat_config_int(config, "batch_axis", 1);
    int64_t time_axis = leat_config_int(config, "time_axis", 0);
    if ((params->axis != 0 && params->axis != 1) || time_axis != 1 - params->axis)
        return LEAT_FAIL(config->error, LEAT_MALFORMED,
                         "one of \"batch_axis\" and \"time_axis\" must be 0, and the other 1");
    return LEAT_OK;
}

static leat_status reverse_shape(leat_inference *node) {
    LEAT_TRY(leat_expect_rank(node, 0, 2, LEAT_MAX_RANK));
    LEAT_TRY(leat_expect_dtype(node, 1, LEAT_INDICES));
    leat_output_like(node, 0);
    leat_dim batch = node->inputs[0]->dims[((const leat_axis_params *)node->params)->axis];
    return leat_expect_shape(node, 1, &(leat_type){LEAT_INT64, 1, .dims = {batch}});
}

static int reverse_records(const leat_inference *node, size_t input, int axis) {
    int batch_axis = (int)((const leat_axis_params *)node->params)->axis;
    bool follow = leat_dim_equal(node->inputs[0]->dims[batch_axis], node->inputs[1]->dims[0]);
    return follow && (input == 1 || axis == batch_axis) ? batch_axis : LEAT_MIXES;
}

static leat_status reverse_run(const leat_call *call, const leat_work *work) {
    const leat_array *x = call->inputs[0], *lengths = call->inputs[1], *y = call->outputs[0];
    int batch_axis = (int)((const leat_axis_params *)call->params)->axis, time_axis = !batch_axis;
    size_t inner = leat_array_stride(x, 1), time_stride = leat_array_stride(x, time_axis);
    leat_span rows = leat_work_rows(work, y, inner);
    leat_cursor cursor = leat_cursor_in(y, 2, rows.begin);

    for (size_t row = rows.begin; row < rows.end; row++, leat_cursor_advance(&cursor)) {
        int64_t length = leat_load_int64(lengths->dtype, lengths->data, cursor.at[batch_axis]);
        if (length < 0 || length > x->dims[time_axis])
            return LEAT_REFUSE(work, "a sequence has length %" PRId64 "; expected 0 to %" PRId64,
                               length, x->dims[time_axis]);

        size_t time = cursor.at[time_axis];
        size_t mirror = time < (size_t)length ? (size_t)length - 1 - time : time;
        leat_move_bytes(leat_element_at(y, row * inner),
                        leat_element_at(x, row * inner - time * time_stride + mirror * time_stride),
                        inner * leat_dtype_size(y->dtype));
    }
    return LEAT_OK;
}

/* ---- CenterCropPad ---- */

enum {
    PHASE_CLEAR,
    PHASE_COPY,
    PHASE_COUNT
};

static leat_status centre_configure(leat_config *config) {
    *(leat_ints *)config->params = leat_config_ints(config, "axes");
    return LEAT_OK;
}

static leat_status centre_shape(leat_inference *node) {
    int rank = node->inputs[0]->rank;
    unsigned named;
    leat_list sizes, axes = leat_input_list(node, 2, *(const leat_ints *)node->params);
    size_t count = axes.given ? axes.count : (size_t)rank;
    LEAT_TRY(leat_expect_dtype(node, 0, LEAT_NUMBERS | LEAT_ONLY(LEAT_BOOL)));
    LEAT_TRY(leat_expect_axes(node, &axes, rank, &named));
    LEAT_TRY(leat_expect_list(node, 1, LEAT_NO_ATTRIBUTE, &sizes));
    LEAT_TRY(leat_expect_length(node, &sizes, "shape", count));
    LEAT_TRY(leat_expect_sizes(node, &sizes, "shape"));

    leat_output_like(node, 0);
    for (size_t i = 0; i < count; i++)
        node->outputs[0].dims[leat_list_axis(&axes, i, rank)] =
            sizes.unsized ? leat_dim_unknown() : leat_list_item(&sizes, i);
    return LEAT_OK;
}

static leat_status centre_run(const leat_call *call, const leat_work *work) {
    const leat_array *x = call->inputs[0], *y = call->outputs[0];
    if (work->phase == PHASE_CLEAR || x->count == 0) {
        leat_fill_tiles(work, &(uint64_t){0}, y);
        return LEAT_OK;
    }

    leat_copy copy = leat_copy_between(x, y);
    size_t from = 0, to = 0;
    for (int axis = 0; axis < x->rank; axis++) {
        size_t size = leat_min_size(x->dims[axis], y->dims[axis]);
        size_t from_stride = leat_array_stride(x, axis), to_stride = leat_array_stride(y, axis);
        copy.axes[copy.rank++] =
            (leat_copy_axis){size, (ptrdiff_t)from_stride, (ptrdiff_t)to_stride};
        from += ((size_t)x->dims[axis] - size) / 2 * from_stride;
        to += ((size_t)y->dims[axis] - size) / 2 * to_stride;
    }
    copy.from = leat_element_at(x, from);
    copy.to = leat_element_at(y, to);
    leat_copy_share(&copy, leat_work_elements(work, y));
    return LEAT_OK;
}

const leat_op leat_selection_ops[] = {
    {
        .name = "NonMaxSuppression",
        .since = 10,
        .min_inputs = 2,
        .max_inputs = LEAT_SUPPRESSION_INPUTS,
        .facts = LEAT_OP_PURE,
        .params_bytes = sizeof(leat_suppression_params),
        .configure = leat_suppression_configure,
        .shape = leat_suppression_shape,
        .choose = leat_suppression_choose,
        .run = leat_suppression_run,
    },
    {
        .name = "Unique",
        .since = 11,
        .min_inputs = 1,
        .max_inputs = 1,
        .max_outputs = LEAT_UNIQUE_OUTPUTS,
        .facts = LEAT_OP_PURE,
        .params_bytes = sizeof(leat_unique_params),
        .configure = leat_unique_configure,
        .shape = leat_unique_shape,
        .choose = leat_unique_choose,
        .run = leat_unique_run,
    },
    {
        .name = "ReverseSequence",
        .since = 10,
        .min_inputs = 2,
        .max_inputs = 2,
        .facts = LEAT_OP_PURE | LEAT_OP_STRINGS,
        .params_bytes = sizeof(leat_axis_params),
        .configure = reverse_configure,
        .shape = reverse_shape,
        .records = reverse_records,
        .tiles = leat_tiles_of_output,
        .run = reverse_run,
    },
    {
        .name = "CenterCropPad",
        .since = 18,
        .min_inputs = 2,
        .max_inputs = 2,
        .facts = LEAT_OP_PURE,
        .phase_count = PHASE_COUNT,
        .shape_inputs = LEAT_INPUT(1),
        .params_bytes = sizeof(leat_ints),
        .configure = centre_configure,
        .shape = centre_shape,
        .records = leat_records_where_size_is_kept,
        .tiles = leat_tiles_of_output,
        .run = centre_run,
    },
    {0},
};
