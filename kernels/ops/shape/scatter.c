/* Operators that write updates into a copy of their data, at the positions in a tensor of indices.
 *
 * Updates that can meet at one element always fall to the same tile, which applies them in order.
 */
#include "kernels/ops/shape/indexing.h"

#include <math.h>

enum {
    DATA,
    INDICES,
    UPDATES,
    INPUT_COUNT,
};

enum {
    PHASE_COPY,
    PHASE_UPDATE,
    PHASE_DIVIDE, /* for a mean */
    PHASE_COUNT,
};

typedef enum reduction {
    REPLACE,
    ADD,
    MULTIPLY,
    MAXIMUM,
    MINIMUM,
    MEAN,
} reduction;

static const char *const reductions[] = {"none", "add", "mul", "max", "min", "mean", NULL};

typedef struct scatter_params {
    int64_t axis;
    reduction reduce;
} scatter_params;

static leat_status configure_reduction(leat_config *config) {
    scatter_params *params = config->params;
    if (config->opset >= 16)
        params->reduce = (reduction)leat_config_word(config, "reduction", reductions);
    return LEAT_OK;
}

static reduction reduction_of(const leat_call *call) {
    return ((const scatter_params *)call->params)->reduce;
}

/* Once the indices have said what shape the updates need, if they can yet. */
static leat_status expect_updates(leat_inference *node, const leat_type *needed) {
    const scatter_params *params = node->params;
    const leat_type *updates = node->inputs[UPDATES];
    LEAT_TRY(leat_expect_dtype(node, DATA, params->reduce == MEAN ? LEAT_NUMBERS : LEAT_ANY_DTYPE));
    LEAT_TRY(leat_expect_same_dtype(node, UPDATES, DATA));
    leat_output_like(node, DATA);
    if (needed->dtype == LEAT_DTYPE_UNKNOWN || !leat_shapes_differ(updates, needed))
        return LEAT_OK;
    return LEAT_REFUSE(node, "updates have shape %s; expected %s", leat_shape_phrase(updates).chars,
                       leat_shape_phrase(needed).chars);
}

/* ---- Means ---- */

/* The workspace has one for each element of the output. The sums are too wide to overflow. */
typedef struct tally {
    union {
        long double real;
        __extension__ __int128 whole;
    };
    size_t count;
} tally;

static void scatter_choose(const leat_call *call, leat_choice *choice) {
    if (reduction_of(call) == MEAN)
        choice->workspace_bytes = leat_saturating_mul(call->outputs[0]->count, sizeof(tally));
}

static void add_to_tally(tally *total, const leat_array *array, size_t index) {
    if (leat_dtype_in(array->dtype, LEAT_FLOATS))
        total->real += leat_load_double(array->dtype, array->data, index);
    else if (array->dtype == LEAT_UINT64)
        total->whole += ((const uint64_t *)array->data)[index];
    else
        total->whole += leat_load_int64(array->dtype, array->data, index);
    total->count++;
}

static void clear_tallies(const leat_call *call, const leat_work *work) {
    leat_span span = leat_work_elements(work, call->outputs[0]);
    memset((tally *)call->workspace + span.begin, 0, (span.end - span.begin) * sizeof(tally));
}

/* The data's own element counts too. A mean of integers rounds down. */
static void write_means(const leat_call *call, const leat_work *work) {
    const leat_array *y = call->outputs[0];
    leat_span span = leat_work_elements(work, y);
    for (size_t at = span.begin; at < span.end; at++) {
        tally *total = (tally *)call->workspace + at;
        if (total->count == 0)
            continue;

        add_to_tally(total, y, at);
        int64_t count = (int64_t)total->count;
        if (leat_dtype_in(y->dtype, LEAT_FLOATS))
            leat_store_double(y->dtype, y->data, at, (double)(total->real / count));
        else
            leat_store_int64(y->dtype, y->data, at,
                             (int64_t)(total->whole / count - (total->whole % count < 0)));
    }
}

/* ---- Applying updates ---- */

/* A narrower float that is summed or multiplied as a double rounds to the same result. */
static inline double reduce_reals(reduction reduce, double held, double update) {
    if (reduce == ADD)
        return held + update;
    if (reduce == MULTIPLY)
        return held * update;
    return isnan(update) || (reduce == MAXIMUM ? update > held : update < held) ? update : held;
}

static int64_t reduce_integers(reduction reduce, leat_dtype dtype, int64_t held, int64_t update) {
    if (reduce == ADD)
        return (int64_t)((uint64_t)held + (uint64_t)update);
    if (reduce == MULTIPLY)
        return (int64_t)((uint64_t)held * (uint64_t)update);

    bool is_greater = dtype == LEAT_UINT64 ? (uint64_t)update > (uint64_t)held : update > held;
    return is_greater == (reduce == MAXIMUM) ? update : held;
}

static void reduce_element(reduction reduce, leat_dtype dtype, void *held, const void *updates,
                           size_t at) {
    if (leat_dtype_in(dtype, LEAT_FLOATS))
        leat_store_double(dtype, held, at,
                          reduce_reals(reduce, leat_load_double(dtype, held, at),
                                       leat_load_double(dtype, updates, at)));
    else
        leat_store_int64(dtype, held, at,
                         reduce_integers(reduce, dtype, leat_load_int64(dtype, held, at),
                                         leat_load_int64(dtype, updates, at)));
}

/* Applies `count` updates, from element `from` on, to as many of the output's, from `to` on. */
static void apply_updates(const leat_call *call, size_t to, size_t from, size_t count) {
    const leat_array *updates = call->inputs[UPDATES], *y = call->outputs[0];
    reduction reduce = reduction_of(call);
    size_t bytes = leat_dtype_size(y->dtype);
    void *held = (char *)y->data + to * bytes;
    const void *fresh = (const char *)updates->data + from * bytes;

    if (reduce == REPLACE) {
        leat_move_bytes(held, fresh, count * bytes);
    } else if (reduce == MEAN) {
        for (size_t i = 0; i < count; i++)
            add_to_tally((tally *)call->workspace + to + i, updates, from + i);
    } else if (y->dtype == LEAT_FLOAT32) {
        float *reals = held;
        for (size_t i = 0; i < count; i++)
            reals[i] = (float)reduce_reals(reduce, reals[i], ((const float *)fresh)[i]);
    } else {
        for (size_t i = 0; i < count; i++)
            reduce_element(reduce, y->dtype, held, fresh, i);
    }
}

static size_t scatter_tiles(const leat_call *call, int phase) {
    if (phase == PHASE_UPDATE)
        return leat_divide_up(call->inputs[UPDATES]->count, LEAT_TILE_ELEMENTS);
    return phase == PHASE_COPY || reduction_of(call) == MEAN ? leat_tiles_of_output(call, phase)
                                                             : 0;
}

/* The phases around the updates. */
static leat_status start_or_finish(const leat_call *call, const leat_work *work) {
    if (work->phase == PHASE_DIVIDE) {
        write_means(call, work);
        return LEAT_OK;
    }

    leat_copy_tiles(work, call->inputs[DATA], call->outputs[0]);
    if (reduction_of(call) == MEAN)
        clear_tallies(call, work);
    return LEAT_OK;
}

/* ---- ScatterElements, once called Scatter ---- */

static leat_status elements_configure(leat_config *config) {
    scatter_params *params = config->params;
    params->axis = leat_config_int(config, "axis", 0);
    return configure_reduction(config);
}

static leat_status elements_shape(leat_inference *node) {
    const scatter_params *params = node->params;
    LEAT_TRY(leat_expect_element_indices(node, params->axis));
    return expect_updates(node, node->inputs[INDICES]);
}

static int elements_records(const leat_inference *node, size_t input, int axis) {
    (void)input;
    const scatter_params *params = node->params;
    bool apart = axis != leat_resolve_axis(params->axis, node->inputs[DATA]->rank) &&
                 leat_inputs_agree(node, DATA, INDICES, axis) &&
                 leat_inputs_agree(node, DATA, UPDATES, axis);
    return apart ? axis : LEAT_MIXES;
}

/* Tiles share out lanes: the runs of updates along the axis. */
static leat_status elements_run(const leat_call *call, const leat_work *work) {
    if (work->phase != PHASE_UPDATE)
        return start_or_finish(call, work);

    const scatter_params *params = call->params;
    const leat_array *indices = call->inputs[INDICES], *y = call->outputs[0];
    int axis = leat_resolve_axis(params->axis, y->rank);
    size_t lane_length = (size_t)indices->dims[axis];
    size_t from_stride = leat_array_stride(indices, axis), to_stride = leat_array_stride(y, axis);

    leat_span lanes = leat_work_rows(work, indices, lane_length);
    leat_array lane_starts = *indices;
    lane_starts.dims[axis] = 1;
    leat_cursor cursor = leat_cursor_in(&lane_starts, y->rank, lanes.begin);
    for (size_t lane = lanes.begin; lane < lanes.end; lane++, leat_cursor_advance(&cursor)) {
        size_t from = leat_lane_start(indices, &cursor, axis);
        size_t to = leat_lane_start(y, &cursor, axis);
        for (size_t i = 0; i < lane_length; i++, from += from_stride) {
            size_t position;
            LEAT_TRY(leat_read_index(work, indices, from, y->dims[axis], &position));
            apply_updates(call, to + position * to_stride, from, 1);
        }
    }
    return LEAT_OK;
}

/* ---- ScatterND ---- */

static leat_status tuples_shape(leat_inference *node) {
    leat_type slices;
    LEAT_TRY(leat_expect_tuple_indices(node, 0, &slices));
    return expect_updates(node, &slices);
}

/* Records stay apart on an axis that lies within the slices. */
static int tuples_records(const leat_inference *node, size_t input, int axis) {
    const leat_type *data = node->inputs[DATA], *updates = node->inputs[UPDATES];
    int from_end = node->inputs[input]->rank - axis;
    int slice_rank = updates->rank - (node->inputs[INDICES]->rank - 1);
    if (input == INDICES || from_end > slice_rank || from_end > data->rank)
        return LEAT_MIXES;

    int to = data->rank - from_end;
    return leat_dim_equal(data->dims[to], updates->dims[updates->rank - from_end]) ? to
                                                                                   : LEAT_MIXES;
}

/* Tiles share out the columns of the slices, a few cache lines at a time. */
static leat_status tuples_run(const leat_call *call, const leat_work *work) {
    if (work->phase != PHASE_UPDATE)
        return start_or_finish(call, work);

    const leat_array *updates = call->inputs[UPDATES], *y = call->outputs[0];
    size_t width = leat_array_span(y, leat_tuple_length(call->inputs[INDICES]), y->rank);
    size_t tuple_count = updates->count / width;
    size_t band_count = leat_divide_up(width, LEAT_SCATTER_BAND_ELEMENTS);
    leat_span bands = leat_items_within(leat_work_elements(work, updates),
                                        updates->count / band_count, band_count);
    size_t begin = bands.begin * LEAT_SCATTER_BAND_ELEMENTS;
    size_t end = leat_min_size(bands.end * LEAT_SCATTER_BAND_ELEMENTS, width);

    for (size_t tuple = 0; tuple < tuple_count && begin < end; tuple++) {
        size_t slice = 0;
        LEAT_TRY(leat_follow_tuple(call, work, tuple, 0, &slice));
        apply_updates(call, slice * width + begin, tuple * width + begin, end - begin);
    }
    return LEAT_OK;
}

#define SCATTER(op_name)                                                                           \
    .name = (op_name), .min_inputs = INPUT_COUNT, .max_inputs = INPUT_COUNT,                       \
    .facts = LEAT_OP_PURE, .phase_count = PHASE_COUNT, .params_bytes = sizeof(scatter_params),     \
    .choose = scatter_choose, .tiles = scatter_tiles

#define BY_ELEMENT                                                                                 \
    .configure = elements_configure, .shape = elements_shape, .records = elements_records,         \
    .run = elements_run

const leat_op leat_scatter_ops[] = {
    {SCATTER("Scatter"), .since = 9, BY_ELEMENT},
    {SCATTER("ScatterElements"), .since = 11, BY_ELEMENT},
    {SCATTER("ScatterND"), .since = 11, .configure = configure_reduction, .shape = tuples_shape,
     .records = tuples_records, .run = tuples_run},
    {0},
};
