/* Operators that leave the elements as they are. */
#include "kernels/ops/common/moves.h"

static leat_status keep_elements(leat_inference *node) {
    leat_dim *elements = leat_track_output(node);
    const leat_type *x = node->inputs[0];
    if (!elements || !leat_type_is_trackable(x))
        return LEAT_OK;

    size_t count = leat_static_count(x);
    for (size_t i = 0; i < count; i++)
        elements[i] = leat_type_element(x, i);
    return LEAT_OK;
}

/* Records stay apart on the axis that has as many elements before it. */
static int view_records(const leat_inference *node, size_t input, int axis) {
    const leat_type *x = node->inputs[0], *y = &node->outputs[0];
    if (input != 0)
        return LEAT_MIXES;

    leat_dim before = leat_dim_product(x->dims, axis);
    for (int to = 0; to < y->rank; to++)
        if (!leat_dim_is(y->dims[to], 1) && leat_dim_equal(leat_dim_product(y->dims, to), before))
            return to;
    return LEAT_MIXES;
}

static leat_status identity_shape(leat_inference *node) {
    leat_output_like(node, 0);
    return keep_elements(node);
}

/* ---- Reshape ---- */

typedef struct reshape_params {
    bool allow_zero;
} reshape_params;

static leat_status reshape_configure(leat_config *config) {
    reshape_params *params = config->params;
    params->allow_zero = config->opset >= 14 && leat_config_int(config, "allowzero", 0) != 0;
    return LEAT_OK;
}

/* `x` is certainly empty if `size` is 0. */
static bool is_factor_of(leat_dim size, const leat_type *x) {
    for (int first = 0; first < x->rank; first++)
        for (int length = 1; first + length <= x->rank; length++)
            if (leat_dim_equal(leat_dim_product(x->dims + first, length), size))
                return true;

    leat_dim count = leat_type_count(x);
    if (leat_dim_symbol_name(size))
        return leat_dim_is(leat_dim_substitute(count, size, leat_dim_of(0)), 0);
    return leat_dim_equal(leat_dim_mul(leat_dim_div(count, size), size), count);
}

/* The size that an entry of the shape stands for: unknown for -1, and for an expression that may
 * turn out to be a 0 that copies a dimension into a result that is not empty. */
static leat_dim size_for_entry(const leat_inference *node, leat_dim entry, int axis) {
    const reshape_params *params = node->params;
    const leat_type *x = node->inputs[0];

    if (leat_dim_is(entry, 0) && !params->allow_zero)
        return x->dims[axis];
    if (leat_dim_at_most(leat_dim_of(params->allow_zero ? 0 : 1), entry))
        return entry;
    return !leat_dim_is_number(entry) && is_factor_of(entry, x) ? entry : leat_dim_unknown();
}

/* The size at `gap` that gives `y` as many elements as `x`. Equal dimensions cancel first, which
 * divides by any expression, and by the 0 of an empty batch. */
static leat_dim missing_size(leat_type x, leat_type y, int gap) {
    y.dims[gap] = leat_dim_of(1);
    for (int to = 0; to < y.rank; to++)
        for (int from = 0; from < x.rank; from++)
            if (leat_dim_equal(x.dims[from], y.dims[to]))
                x.dims[from] = y.dims[to] = leat_dim_of(1);
    return leat_dim_div(leat_type_count(&x), leat_type_count(&y));
}

static leat_status check_entries(leat_inference *node, const leat_list *shape) {
    const reshape_params *params = node->params;
    int wildcard_count = 0;
    for (int axis = 0; axis < (int)shape->count; axis++) {
        leat_dim entry = leat_list_item(shape, (size_t)axis);
        wildcard_count += leat_dim_is(entry, -1);
        if (wildcard_count > 1 || leat_dim_at_most(entry, leat_dim_of(-2)))
            return LEAT_REFUSE(node, "shape is %s; expected sizes, and at most one -1",
                               leat_list_phrase(shape).chars);
        if (leat_dim_is(entry, 0) && !params->allow_zero && axis >= node->inputs[0]->rank)
            return LEAT_REFUSE(node, "shape %s copies dimension %d, which %s lacks",
                               leat_list_phrase(shape).chars, axis,
                               leat_shape_phrase(node->inputs[0]).chars);
    }
    return LEAT_OK;
}

static leat_status reshape_shape(leat_inference *node) {
    leat_list shape;
    LEAT_TRY(leat_expect_shape_list(node, 1, &shape));
    if (shape.unsized)
        return LEAT_OK;
    LEAT_TRY(check_entries(node, &shape));

    const leat_type *x = node->inputs[0];
    leat_type *y = &node->outputs[0];
    *y = (leat_type){.dtype = x->dtype, .rank = (int)shape.count};
    for (int axis = 0; axis < y->rank; axis++)
        y->dims[axis] = size_for_entry(node, leat_list_item(&shape, (size_t)axis), axis);

    /* An entry that is data stays unknown, so that the rule is asked again and can check it. */
    for (int axis = 0; axis < y->rank; axis++)
        if (!leat_dim_is_known(y->dims[axis]) &&
            leat_dim_is_known(leat_list_item(&shape, (size_t)axis)))
            y->dims[axis] = missing_size(*x, *y, axis);

    leat_dim had = leat_type_count(x), has = leat_type_count(y);
    bool has_no_answer =
        leat_type_is_static(x) && leat_list_is_static(&shape) && !leat_dim_is_number(has);
    if (has_no_answer || leat_dim_differs(had, has))
        return LEAT_REFUSE(node, "cannot reshape %s to %s", leat_shape_phrase(x).chars,
                           leat_list_phrase(&shape).chars);
    return keep_elements(node);
}

/* ---- Flatten ---- */

static leat_status flatten_configure(leat_config *config) {
    leat_axis_params *params = config->params;
    params->axis = leat_config_int(config, "axis", 1);
    return LEAT_OK;
}

static leat_status flatten_shape(leat_inference *node) {
    const leat_axis_params *params = node->params;
    const leat_type *x = node->inputs[0];
    int axis = x->rank;
    if (params->axis != x->rank)
        LEAT_TRY(leat_expect_axis(node, params->axis, x->rank, &axis));

    leat_type *y = &node->outputs[0];
    *y = (leat_type){.dtype = x->dtype, .rank = 2};
    y->dims[0] = leat_dim_product(x->dims, axis);
    y->dims[1] = leat_dim_product(x->dims + axis, x->rank - axis);
    return keep_elements(node);
}

/* ---- Squeeze and Unsqueeze ---- */

typedef struct axes_params {
    leat_ints axes;
} axes_params;

static leat_status squeeze_configure(leat_config *config) {
    axes_params *params = config->params;
    params->axes = leat_config_ints(config, "axes");
    return LEAT_OK;
}

static leat_status unsqueeze_configure(leat_config *config) {
    leat_config_require(config, "axes");
    return squeeze_configure(config);
}

static leat_status expect_axes_list(leat_inference *node, leat_list *axes) {
    const axes_params *params = node->params;
    return leat_expect_list(node, 1, node->op->configure ? params->axes : LEAT_NO_ATTRIBUTE, axes);
}

static leat_status squeeze_shape(leat_inference *node) {
    const leat_type *x = node->inputs[0];
    leat_list axes;
    LEAT_TRY(expect_axes_list(node, &axes));
    if (!leat_list_is_static(&axes))
        return LEAT_OK;
    unsigned named;
    LEAT_TRY(leat_expect_axes(node, &axes, x->rank, &named));

    /* An empty list is as none, as in ONNX Runtime and TensorFlow. */
    bool has_axes = axes.count > 0;
    leat_type y = {.dtype = x->dtype};
    for (int axis = 0; axis < x->rank; axis++) {
        bool may_be_one = !leat_dim_differs(x->dims[axis], leat_dim_of(1));
        if (!has_axes && may_be_one && !leat_dim_is_number(x->dims[axis]))
            return LEAT_OK;

        bool goes = has_axes ? named >> axis & 1 : may_be_one;
        if (goes && !may_be_one)
            return LEAT_REFUSE(node, "cannot squeeze axis %d of %s; expected size 1", axis,
                               leat_shape_phrase(x).chars);
        if (!goes)
            y.dims[y.rank++] = x->dims[axis];
    }
    node->outputs[0] = y;
    return keep_elements(node);
}

static leat_status unsqueeze_shape(leat_inference *node) {
    const leat_type *x = node->inputs[0];
    leat_list axes;
    LEAT_TRY(expect_axes_list(node, &axes));
    LEAT_TRY(leat_expect_output_rank(node, x->rank + (int64_t)axes.count));
    if (!leat_list_is_static(&axes))
        return LEAT_OK;

    leat_type *y = &node->outputs[0];
    *y = (leat_type){.dtype = x->dtype, .rank = x->rank + (int)axes.count};
    unsigned added;
    LEAT_TRY(leat_expect_axes(node, &axes, y->rank, &added));
    for (int to = 0, from = 0; to < y->rank; to++)
        y->dims[to] = added >> to & 1 ? leat_dim_of(1) : x->dims[from++];
    return keep_elements(node);
}

/* ---- Dropout, which at inference drops nothing ---- */

enum {
    DROPOUT_RATIO = 1,
    DROPOUT_TRAINING = 2,
};

typedef struct dropout_params {
    bool mask_is_bool;
} dropout_params;

static leat_status dropout_configure(leat_config *config) {
    dropout_params *params = config->params;
    params->mask_is_bool = config->opset >= 10;
    leat_config_ignore(config, config->opset < 12 ? "ratio" : "seed");
    return LEAT_OK;
}

static leat_status dropout_shape(leat_inference *node) {
    const dropout_params *params = node->params;
    LEAT_TRY(leat_expect_dtype(node, 0, LEAT_FLOATS));
    LEAT_TRY(leat_expect_dtype(node, DROPOUT_RATIO, LEAT_FLOATS));
    LEAT_TRY(leat_expect_scalar(node, DROPOUT_RATIO));
    LEAT_TRY(leat_expect_dtype(node, DROPOUT_TRAINING, LEAT_ONLY(LEAT_BOOL)));
    LEAT_TRY(leat_expect_scalar(node, DROPOUT_TRAINING));

    leat_output_like(node, 0);
    if (node->output_count > 1) {
        node->outputs[1] = node->outputs[0];
        node->outputs[1].dtype = params->mask_is_bool ? LEAT_BOOL : node->outputs[0].dtype;
    }
    return LEAT_OK;
}

static leat_status dropout_run(const leat_call *call, const leat_work *work) {
    const leat_array *ratio = leat_input(call, DROPOUT_RATIO);
    const leat_array *training = leat_input(call, DROPOUT_TRAINING);
    if (training && leat_load_int64(LEAT_BOOL, training->data, 0) &&
        (!ratio || leat_load_double(ratio->dtype, ratio->data, 0) != 0))
        return LEAT_FAIL(work->error, LEAT_UNSUPPORTED,
                         "training_mode is true; expected a model exported for inference");

    leat_copy_tiles(work, call->inputs[0], call->outputs[0]);
    if (call->output_count > 1) {
        double one; /* room for any element */
        leat_store_int64(call->outputs[1]->dtype, &one, 0, 1);
        leat_fill_tiles(work, &one, call->outputs[1]);
    }
    return LEAT_OK;
}

#define VIEW(op_name, rule)                                                                        \
    .name = (op_name), .facts = LEAT_OP_PURE | LEAT_OP_STRINGS | LEAT_OP_VIEW, .shape = (rule),    \
    .records = view_records

#define DROPOUT                                                                                    \
    .name = "Dropout", .min_inputs = 1, .max_outputs = 2, .facts = LEAT_OP_PURE,                   \
    .params_bytes = sizeof(dropout_params), .configure = dropout_configure,                        \
    .shape = dropout_shape, .records = leat_records_where_size_is_kept,                            \
    .tiles = leat_tiles_of_output, .run = dropout_run

const leat_op leat_views_ops[] = {
    {"Identity", .min_inputs = 1, .max_inputs = 1,
     .facts = LEAT_OP_PURE | LEAT_OP_VIEW | LEAT_OP_CONTAINERS, .shape = identity_shape,
     .records = view_records},
    {VIEW("Reshape", reshape_shape), .since = 5, .min_inputs = 2, .max_inputs = 2,
     .shape_inputs = LEAT_INPUT(1), .params_bytes = sizeof(reshape_params),
     .configure = reshape_configure},
    {VIEW("Flatten", flatten_shape), .min_inputs = 1, .max_inputs = 1,
     .params_bytes = sizeof(leat_axis_params), .configure = flatten_configure},
    {VIEW("Squeeze", squeeze_shape), .until = 12, .min_inputs = 1, .max_inputs = 1,
     .params_bytes = sizeof(axes_params), .configure = squeeze_configure},
    {VIEW("Squeeze", squeeze_shape), .since = 13, .min_inputs = 1, .max_inputs = 2,
     .shape_inputs = LEAT_INPUT(1)},
    {VIEW("Unsqueeze", unsqueeze_shape), .until = 12, .min_inputs = 1, .max_inputs = 1,
     .params_bytes = sizeof(axes_params), .configure = unsqueeze_configure},
    {VIEW("Unsqueeze", unsqueeze_shape), .since = 13, .min_inputs = 2, .max_inputs = 2,
     .shape_inputs = LEAT_INPUT(1)},
    {DROPOUT, .since = 7, .until = 11, .max_inputs = 1},
    {DROPOUT, .since = 12, .max_inputs = 3},
    {0},
};
