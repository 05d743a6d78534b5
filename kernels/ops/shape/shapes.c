/* Operators that make a shape into a tensor, or a tensor from a shape. */
#include "kernels/ops/common/moves.h"

#include <inttypes.h>
#include <math.h>

static leat_type vector_type(leat_dtype dtype, leat_dim length) {
    return (leat_type){.dtype = dtype, .rank = 1, .dims = {length}};
}

/* ---- Shape and Size ---- */

typedef struct shape_params {
    int64_t start, end;
} shape_params;

static leat_status shape_configure(leat_config *config) {
    shape_params *params = config->params;
    params->end = INT64_MAX;
    if (config->opset >= 15) {
        params->start = leat_config_int(config, "start", 0);
        params->end = leat_config_int(config, "end", INT64_MAX);
    }
    return LEAT_OK;
}

static int clamp_axis(int64_t axis, int rank) {
    if (axis < -rank)
        return 0;
    return axis > rank ? rank : leat_resolve_axis(axis, rank);
}

static leat_status shape_shape(leat_inference *node) {
    const shape_params *params = node->params;
    const leat_type *x = node->inputs[0];
    int start = clamp_axis(params->start, x->rank), end = clamp_axis(params->end, x->rank);
    node->outputs[0] = vector_type(LEAT_INT64, leat_dim_of(end > start ? end - start : 0));

    leat_dim *elements = leat_track_output(node);
    for (int axis = start; axis < end; axis++)
        elements[axis - start] = x->dims[axis];
    return LEAT_OK;
}

static leat_status shape_run(const leat_call *call, const leat_work *work) {
    (void)work;
    const shape_params *params = call->params;
    const leat_array *x = call->inputs[0], *y = call->outputs[0];
    memcpy(y->data, x->dims + clamp_axis(params->start, x->rank), leat_array_bytes(y));
    return LEAT_OK;
}

static leat_status size_shape(leat_inference *node) {
    node->outputs[0].dtype = LEAT_INT64;
    leat_track_output(node)[0] = leat_type_count(node->inputs[0]);
    return LEAT_OK;
}

static leat_status size_run(const leat_call *call, const leat_work *work) {
    (void)work;
    *(int64_t *)call->outputs[0]->data = (int64_t)call->inputs[0]->count;
    return LEAT_OK;
}

/* ---- ConstantOfShape ---- */

typedef struct fill_params {
    leat_dtype dtype;
    int64_t value; /* starts with the bytes of one element */
} fill_params;

static leat_status fill_configure(leat_config *config) {
    fill_params *params = config->params;
    const leat_array *value = leat_config_tensor(config, "value");
    params->dtype = value ? value->dtype : LEAT_FLOAT32;
    if (!value)
        return LEAT_OK;
    if (value->count != 1)
        return LEAT_FAIL(config->error, LEAT_MALFORMED,
                         "attribute \"value\" has %zu elements; expected 1", value->count);

    memcpy(&params->value, value->data, leat_array_bytes(value));
    return LEAT_OK;
}

static leat_status fill_shape(leat_inference *node) {
    const fill_params *params = node->params;
    leat_list shape;
    LEAT_TRY(leat_expect_shape_list(node, 0, &shape));
    if (shape.unsized)
        return LEAT_OK;
    LEAT_TRY(leat_expect_sizes(node, &shape, "shape"));

    leat_type *y = &node->outputs[0];
    *y = (leat_type){.dtype = params->dtype, .rank = (int)shape.count};
    for (size_t axis = 0; axis < shape.count; axis++)
        y->dims[axis] = leat_list_item(&shape, axis);

    leat_dim *elements = leat_track_output(node);
    const leat_type value = {.dtype = params->dtype, .data = &params->value};
    for (int64_t i = 0; elements && i < leat_type_count(y).number; i++)
        elements[i] = leat_type_element(&value, 0);
    return LEAT_OK;
}

static leat_status fill_run(const leat_call *call, const leat_work *work) {
    const fill_params *params = call->params;
    leat_fill_tiles(work, &params->value, call->outputs[0]);
    return LEAT_OK;
}

/* ---- Range ---- */

enum {
    RANGE_START,
    RANGE_LIMIT,
    RANGE_DELTA,
    RANGE_INPUT_COUNT,
    RANGE_DTYPES = LEAT_FLOATS | LEAT_INDICES | LEAT_ONLY(LEAT_INT16),
    RANGE_BLOCK_LENGTH = 256,
};

static leat_status range_configure(leat_config *config) {
    if (config->opset >= 27)
        leat_config_ignore(config, "stash_type"); /* floats are all computed as float64 */
    return LEAT_OK;
}

static leat_status refuse_zero_delta(leat_inference *node) {
    return LEAT_REFUSE(node, "delta is 0; expected a step up or down");
}

static leat_status refuse_long_range(leat_inference *node) {
    return LEAT_REFUSE(node, "the range has no length that a tensor can have");
}

static leat_status count_real_steps(leat_inference *node, leat_dim *count) {
    double values[RANGE_INPUT_COUNT];
    for (size_t i = 0; i < RANGE_INPUT_COUNT; i++) {
        if (!node->inputs[i]->data || !leat_type_is_static(node->inputs[i]))
            return LEAT_OK;
        values[i] = leat_load_double(node->inputs[i]->dtype, node->inputs[i]->data, 0);
    }
    if (values[RANGE_DELTA] == 0)
        return refuse_zero_delta(node);

    double steps = ceil((values[RANGE_LIMIT] - values[RANGE_START]) / values[RANGE_DELTA]);
    if (!(steps < (double)INT64_MAX))
        return refuse_long_range(node);
    *count = leat_dim_of(steps > 0 ? (int64_t)steps : 0);
    return LEAT_OK;
}

static leat_status count_whole_steps(leat_inference *node, leat_dim *count) {
    leat_dim start = leat_type_element(node->inputs[RANGE_START], 0);
    leat_dim limit = leat_type_element(node->inputs[RANGE_LIMIT], 0);
    leat_dim delta = leat_type_element(node->inputs[RANGE_DELTA], 0);
    if (leat_dim_is(delta, 0))
        return refuse_zero_delta(node);

    *count = leat_dim_max(leat_dim_div_up(leat_dim_sub(limit, start), delta), leat_dim_of(0));
    bool overflowed = !leat_dim_is_known(*count) && leat_dim_is_number(start) &&
                      leat_dim_is_number(limit) && leat_dim_is_number(delta);
    return overflowed ? refuse_long_range(node) : LEAT_OK;
}

static leat_status range_shape(leat_inference *node) {
    LEAT_TRY(leat_expect_dtype(node, RANGE_START, RANGE_DTYPES));
    for (size_t i = 0; i < RANGE_INPUT_COUNT; i++) {
        LEAT_TRY(leat_expect_same_dtype(node, i, RANGE_START));
        LEAT_TRY(leat_expect_scalar(node, i));
    }

    leat_dtype dtype = node->inputs[RANGE_START]->dtype;
    leat_dim count = leat_dim_unknown();
    LEAT_TRY(leat_dtype_in(dtype, LEAT_FLOATS) ? count_real_steps(node, &count)
                                               : count_whole_steps(node, &count));
    node->outputs[0] = vector_type(dtype, count);

    leat_dim *elements = leat_track_output(node);
    for (int64_t i = 0; elements && i < count.number; i++) {
        leat_dim way =
            leat_dim_mul(leat_type_element(node->inputs[RANGE_DELTA], 0), leat_dim_of(i));
        elements[i] = leat_dim_add(leat_type_element(node->inputs[RANGE_START], 0), way);
    }
    return LEAT_OK;
}

/* Each element is worked out from its position, so no error builds up along a range of floats. */
static void write_range_block(const leat_call *call, size_t first, size_t count) {
    const void *start = call->inputs[RANGE_START]->data, *delta = call->inputs[RANGE_DELTA]->data;
    leat_dtype dtype = call->outputs[0]->dtype;
    void *y = leat_element_at(call->outputs[0], first);

    if (leat_dtype_in(dtype, LEAT_FLOATS)) {
        double reals[RANGE_BLOCK_LENGTH];
        double origin = leat_load_double(dtype, start, 0), step = leat_load_double(dtype, delta, 0);
        for (size_t i = 0; i < count; i++)
            reals[i] = origin + (double)(first + i) * step;
        leat_convert(dtype, y, LEAT_FLOAT64, reals, count);
    } else {
        int64_t wholes[RANGE_BLOCK_LENGTH];
        int64_t origin = leat_load_int64(dtype, start, 0), step = leat_load_int64(dtype, delta, 0);
        for (size_t i = 0; i < count; i++)
            wholes[i] = origin + (int64_t)(first + i) * step;
        leat_convert(dtype, y, LEAT_INT64, wholes, count);
    }
}

static leat_status range_run(const leat_call *call, const leat_work *work) {
    leat_span span = leat_work_elements(work, call->outputs[0]);
    for (size_t at = span.begin; at < span.end; at += RANGE_BLOCK_LENGTH)
        write_range_block(call, at, leat_min_size(span.end - at, RANGE_BLOCK_LENGTH));
    return LEAT_OK;
}

/* ---- EyeLike ---- */

typedef struct eye_params {
    leat_dtype dtype; /* unknown for the input's */
    int64_t diagonal;
} eye_params;

static leat_status eye_configure(leat_config *config) {
    eye_params *params = config->params;
    params->diagonal = leat_config_int(config, "k", 0);

    int64_t dtype = leat_config_int(config, "dtype", LEAT_DTYPE_UNKNOWN);
    if (dtype < 0 || dtype > INT_MAX || (dtype && leat_dtype_size((leat_dtype)dtype) == 0))
        return LEAT_FAIL(config->error, LEAT_UNSUPPORTED,
                         "element type %" PRId64 " is not supported", dtype);
    params->dtype = (leat_dtype)dtype;
    return LEAT_OK;
}

static leat_status eye_shape(leat_inference *node) {
    const eye_params *params = node->params;
    LEAT_TRY(leat_expect_rank(node, 0, 2, 2));
    leat_output_like(node, 0);
    if (params->dtype != LEAT_DTYPE_UNKNOWN)
        node->outputs[0].dtype = params->dtype;
    return LEAT_OK;
}

static leat_status eye_run(const leat_call *call, const leat_work *work) {
    const eye_params *params = call->params;
    const leat_array *y = call->outputs[0];
    size_t width = (size_t)y->dims[1];

    leat_span rows = leat_work_rows(work, y, width);
    for (size_t row = rows.begin; row < rows.end; row++) {
        char *elements = leat_element_at(y, row * width);
        memset(elements, 0, width * leat_dtype_size(y->dtype));
        size_t column = row + (size_t)params->diagonal; /* wraps past the width if negative */
        if (column < width)
            leat_store_int64(y->dtype, elements, column, 1);
    }
    return LEAT_OK;
}

/* Range's limit is no shape input: a range up to the batch size gives each record its own number.
 */
const leat_op leat_shapes_ops[] = {
    {.name = "Shape",
     .min_inputs = 1,
     .max_inputs = 1,
     .facts = LEAT_OP_PURE | LEAT_OP_STRINGS,
     .params_bytes = sizeof(shape_params),
     .configure = shape_configure,
     .shape = shape_shape,
     .run = shape_run},
    {.name = "Size",
     .min_inputs = 1,
     .max_inputs = 1,
     .facts = LEAT_OP_PURE | LEAT_OP_STRINGS,
     .shape = size_shape,
     .run = size_run},
    {.name = "ConstantOfShape",
     .since = 9,
     .min_inputs = 1,
     .max_inputs = 1,
     .facts = LEAT_OP_PURE | LEAT_OP_REPEATS,
     .shape_inputs = LEAT_INPUT(0),
     .params_bytes = sizeof(fill_params),
     .configure = fill_configure,
     .shape = fill_shape,
     .tiles = leat_tiles_of_output,
     .run = fill_run},
    {.name = "Range",
     .since = 11,
     .min_inputs = RANGE_INPUT_COUNT,
     .max_inputs = RANGE_INPUT_COUNT,
     .facts = LEAT_OP_PURE,
     .configure = range_configure,
     .shape = range_shape,
     .tiles = leat_tiles_of_output,
     .run = range_run},
    {.name = "EyeLike",
     .since = 9,
     .min_inputs = 1,
     .max_inputs = 1,
     .facts = LEAT_OP_PURE,
     .params_bytes = sizeof(eye_params),
     .configure = eye_configure,
     .shape = eye_shape,
     .tiles = leat_tiles_of_output,
     .run = eye_run},
    {0},
};
