/* ReduceSum and its kin: their axes and shapes. The arithmetic is in reduction.c. */
#include "kernels/ops/reduce/reduction.h"
#include "kernels/rules.h"

enum {
    DATA,
    AXES
};

typedef struct reduce_variant {
    leat_reduction reduction;
    leat_dtypes dtypes;
    int axes_input_since; /* the opset; before it, the axes are an attribute */
} reduce_variant;

typedef struct reduce_params {
    bool axes_are_input;
    leat_ints axes;
    bool keep_dims;
    bool no_axes_means_none; /* rather than all */
} reduce_params;

static leat_status configure(leat_config *config) {
    const reduce_variant *variant = config->op->variant;
    reduce_params *params = config->params;

    params->keep_dims = leat_config_int(config, "keepdims", 1) != 0;
    params->axes_are_input = config->opset >= variant->axes_input_since;
    if (params->axes_are_input)
        params->no_axes_means_none = leat_config_int(config, "noop_with_empty_axes", 0) != 0;
    else
        params->axes = leat_config_ints(config, "axes");
    return LEAT_OK;
}

/* ---- Axes ---- */

/* A bit for each axis to fold. The axes have been checked. */
static unsigned axis_bits(const reduce_params *params, leat_ints axes, int rank) {
    if (axes.count == 0)
        return params->no_axes_means_none ? 0 : (1U << rank) - 1;

    unsigned bits = 0;
    for (size_t i = 0; i < axes.count; i++)
        bits |= 1U << leat_resolve_axis(axes.items[i], rank);
    return bits;
}

/* False if they are not known yet. `room` holds those that were followed symbolically. */
static bool find_axes(const leat_inference *node, int64_t room[LEAT_MAX_TRACKED], leat_ints *axes) {
    const reduce_params *params = node->params;
    const leat_type *given = leat_input_type(node, AXES);
    *axes = params->axes;
    if (!given)
        return true;
    if (!leat_type_is_static(given))
        return false;

    *axes = (leat_ints){given->data ? given->data : room, leat_static_count(given)};
    for (size_t i = 0; !given->data && i < axes->count; i++) {
        leat_dim axis = leat_type_element(given, i);
        if (!leat_dim_is_number(axis))
            return false;
        room[i] = axis.number;
    }
    return true;
}

/* ---- Shapes ---- */

/* A sum or product of dimensions is a dimension too. */
static void track_elements(leat_inference *node, unsigned folded_axes) {
    const leat_reduction *reduction = &((const reduce_variant *)node->op->variant)->reduction;
    const leat_type *data = node->inputs[DATA];
    bool multiplies = reduction->fold == LEAT_FOLD_PRODUCT;
    if ((!multiplies && reduction->fold != LEAT_FOLD_SUM) || reduction->term != LEAT_TERM_PLAIN ||
        reduction->finish != LEAT_FINISH_PLAIN || !leat_dtype_in(data->dtype, LEAT_INDICES) ||
        !leat_type_is_trackable(data))
        return;

    int64_t dims[LEAT_MAX_RANK] = {0};
    for (int axis = 0; axis < data->rank; axis++)
        dims[axis] = data->dims[axis].number;
    leat_sets sets = leat_find_sets(data->rank, dims, folded_axes);

    leat_dim *totals = leat_track_output(node);
    for (size_t output = 0; totals && output < sets.kept.count; output++) {
        size_t set = leat_axis_group_offset(&sets.kept, output);
        leat_dim total = leat_dim_of(multiplies ? 1 : 0);
        for (size_t member = 0; member < sets.folded.count; member++) {
            leat_dim x =
                leat_type_element(data, set + leat_axis_group_offset(&sets.folded, member));
            total = multiplies ? leat_dim_mul(total, x) : leat_dim_add(total, x);
        }
        if (data->dtype == LEAT_INT64 || total.number == (int32_t)total.number) /* else it wraps */
            totals[output] = total;
    }
}

static leat_status check_inputs(leat_inference *node) {
    const reduce_variant *variant = node->op->variant;
    const reduce_params *params = node->params;
    if (leat_input_type(node, AXES) && !params->axes_are_input)
        return LEAT_REFUSE(node,
                           "it has 2 inputs; expected the axes as an attribute before opset %d",
                           variant->axes_input_since);

    LEAT_TRY(leat_expect_dtype(node, DATA, variant->dtypes));
    LEAT_TRY(leat_expect_dtype(node, AXES, LEAT_ONLY(LEAT_INT64)));
    return leat_expect_rank(node, AXES, 0, 1);
}

/* Some dimension is left unknown, so that the rule is sure to see the axes before a run does. */
static void shape_without_axes(leat_inference *node) {
    const reduce_params *params = node->params;
    if (!params->keep_dims || node->inputs[DATA]->rank == 0)
        return;

    leat_output_like(node, DATA);
    for (int axis = 0; axis < node->outputs[0].rank; axis++)
        node->outputs[0].dims[axis] = leat_dim_unknown();
}

static leat_status shape(leat_inference *node) {
    const reduce_params *params = node->params;
    const leat_type *data = node->inputs[DATA];
    LEAT_TRY(check_inputs(node));

    int64_t room[LEAT_MAX_TRACKED];
    leat_ints axes;
    if (!find_axes(node, room, &axes)) {
        shape_without_axes(node);
        return LEAT_OK;
    }
    for (size_t i = 0; i < axes.count; i++)
        LEAT_TRY(leat_expect_axis(node, axes.items[i], data->rank, &(int){0}));

    unsigned folded_axes = axis_bits(params, axes, data->rank);
    leat_type *output = &node->outputs[0];
    output->dtype = data->dtype;
    for (int axis = 0; axis < data->rank; axis++) {
        if (!(folded_axes >> axis & 1))
            output->dims[output->rank++] = data->dims[axis];
        else if (params->keep_dims)
            output->dims[output->rank++] = leat_dim_of(1);
    }
    track_elements(node, folded_axes);
    return LEAT_OK;
}

static int records(const leat_inference *node, size_t input, int axis) {
    const reduce_params *params = node->params;
    int64_t room[LEAT_MAX_TRACKED];
    leat_ints axes;
    if (input != DATA || !find_axes(node, room, &axes))
        return LEAT_MIXES;

    unsigned folded_axes = axis_bits(params, axes, node->inputs[DATA]->rank);
    if (folded_axes >> axis & 1)
        return LEAT_MIXES;
    return params->keep_dims ? axis : __builtin_popcount(~folded_axes & ((1U << axis) - 1));
}

/* ---- Running ---- */

unsigned leat_folded_axes(const leat_call *call) {
    const reduce_params *params = call->params;
    const leat_array *given = leat_input(call, AXES);
    leat_ints axes = given ? (leat_ints){given->data, given->count} : params->axes;
    return axis_bits(params, axes, call->inputs[DATA]->rank);
}

static leat_sets find_sets(const leat_call *call) {
    const leat_array *data = call->inputs[DATA];
    return leat_find_sets(data->rank, data->dims, leat_folded_axes(call));
}

static size_t tiles(const leat_call *call, int phase) {
    (void)phase;
    leat_sets sets = find_sets(call);
    return leat_reduction_tiles(&sets);
}

static leat_status run(const leat_call *call, const leat_work *work) {
    const reduce_variant *variant = call->op->variant;
    leat_sets sets = find_sets(call);
    leat_reduce(&variant->reduction, &sets, call, work);
    return LEAT_OK;
}

#define REDUCE(op_name, allowed, since_opset, ...)                                                 \
    {                                                                                              \
        .name = (op_name), .min_inputs = 1, .max_inputs = 2, .facts = LEAT_OP_PURE,                \
        .variant = &(const reduce_variant){{__VA_ARGS__}, allowed, since_opset},                   \
        .params_bytes = sizeof(reduce_params), .configure = configure, .shape = shape,             \
        .records = records, .tiles = tiles, .run = run,                                            \
    }

const leat_op leat_reduce_ops[] = {
    REDUCE("ReduceSum", LEAT_NUMBERS, 13, .fold = LEAT_FOLD_SUM),
    REDUCE("ReduceProd", LEAT_NUMBERS, 18, .fold = LEAT_FOLD_PRODUCT),
    REDUCE("ReduceMax", LEAT_ANY_DTYPE, 18, .fold = LEAT_FOLD_MAX),
    REDUCE("ReduceMin", LEAT_ANY_DTYPE, 18, .fold = LEAT_FOLD_MIN),
    REDUCE("ReduceMean", LEAT_NUMBERS, 18, .finish = LEAT_FINISH_MEAN),
    REDUCE("ReduceL1", LEAT_NUMBERS, 18, .term = LEAT_TERM_MAGNITUDE),
    REDUCE("ReduceSumSquare", LEAT_NUMBERS, 18, .term = LEAT_TERM_SQUARE),
    REDUCE("ReduceL2", LEAT_NUMBERS, 18, .term = LEAT_TERM_SQUARE, .finish = LEAT_FINISH_ROOT),
    REDUCE("ReduceLogSum", LEAT_NUMBERS, 18, .finish = LEAT_FINISH_LOG),
    REDUCE("ReduceLogSumExp", LEAT_NUMBERS, 18, .term = LEAT_TERM_EXP, .finish = LEAT_FINISH_LOG),
    {0},
};
