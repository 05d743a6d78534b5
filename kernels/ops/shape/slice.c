/* Slice. Its bounds are clamped in symbolic terms, by the same code that clamps them in a run. */
#include "kernels/ops/common/moves.h"

/* No dimension reaches this, so a bound or a step beyond it is as good as infinite. */
#define BEYOND_ANY_SIZE ((int64_t)1 << 48)

/* These are also the indices of the inputs, after the data's. */
enum {
    STARTS = 1,
    ENDS,
    AXES,
    STEPS,
    INPUT_COUNT,
};

static const char *const list_names[] = {
    [STARTS] = "starts", [ENDS] = "ends", [AXES] = "axes", [STEPS] = "steps"};

typedef struct slice_params {
    leat_ints attributes[INPUT_COUNT];
} slice_params;

static leat_status slice_configure(leat_config *config) {
    slice_params *params = config->params;
    leat_config_require(config, list_names[STARTS]);
    leat_config_require(config, list_names[ENDS]);
    for (size_t i = STARTS; i <= AXES; i++)
        params->attributes[i] = leat_config_ints(config, list_names[i]);
    return LEAT_OK;
}

/* ---- Bounds ---- */

static leat_dim clamp(leat_dim value, leat_dim least, leat_dim most) {
    return leat_dim_min(leat_dim_max(value, least), most);
}

/* ONNX's way to say "to the end" is INT_MAX, which exporters spell in either width. */
static bool is_endless(leat_dim bound) {
    return leat_dim_is(bound, INT32_MAX) || leat_dim_is(bound, INT64_MAX);
}

/* A bound, which counts from the end if it is negative, as a position from `least` to `most`. */
static leat_dim position_of(leat_dim bound, leat_dim size, int64_t least, leat_dim most) {
    if (is_endless(bound) || leat_dim_at_most(leat_dim_of(BEYOND_ANY_SIZE), bound))
        return most;
    if (leat_dim_at_most(bound, leat_dim_of(-BEYOND_ANY_SIZE)))
        return leat_dim_min(leat_dim_of(least), most);

    const leat_dim zero = leat_dim_of(0);
    leat_dim is_negative = clamp(leat_dim_sub(zero, bound), zero, leat_dim_of(1));
    return clamp(leat_dim_add(bound, leat_dim_mul(is_negative, size)), leat_dim_of(least), most);
}

static leat_dim step_at(const leat_list *steps, size_t index) {
    if (!steps->given)
        return leat_dim_of(1);
    return clamp(leat_list_item(steps, index), leat_dim_of(-BEYOND_ANY_SIZE),
                 leat_dim_of(BEYOND_ANY_SIZE));
}

/* The last position that a bound can have: going down, a slice starts at the last element. */
static leat_dim last_position(leat_dim size, int64_t step) {
    return step > 0 ? size : leat_dim_sub(size, leat_dim_of(1));
}

static leat_dim first_taken(leat_dim start, leat_dim size, int64_t step) {
    return position_of(start, size, 0, last_position(size, step));
}

/* ONNX would clamp an endless end, and take nothing. ONNX Runtime goes on to the start, which is
 * what a model that says so means. */
static leat_dim end_going_down(leat_dim end, leat_dim size) {
    return is_endless(end) ? leat_dim_of(-1) : position_of(end, size, -1, last_position(size, -1));
}

static leat_dim count_taken(leat_dim start, leat_dim end, leat_dim size, leat_dim step) {
    if (!leat_dim_is_known(start) || !leat_dim_is_known(end) || !leat_dim_is_number(step))
        return leat_dim_unknown();

    leat_dim first = first_taken(start, size, step.number);
    leat_dim past = step.number > 0 ? position_of(end, size, 0, size) : end_going_down(end, size);
    leat_dim way = step.number > 0 ? leat_dim_sub(past, first) : leat_dim_sub(first, past);
    leat_dim stride = leat_dim_of(step.number > 0 ? step.number : -step.number);
    return leat_dim_div_up(leat_dim_max(way, leat_dim_of(0)), stride);
}

/* ---- Rules ---- */

static leat_ints attribute_for(const leat_op *op, const slice_params *params, size_t input) {
    return op->configure ? params->attributes[input] : LEAT_NO_ATTRIBUTE;
}

static leat_status expect_lists(leat_inference *node, leat_list *lists) {
    for (size_t i = STARTS; i < INPUT_COUNT; i++) {
        LEAT_TRY(leat_expect_list(node, i, attribute_for(node->op, node->params, i), &lists[i]));
        if (!lists[STARTS].unsized)
            LEAT_TRY(leat_expect_length(node, &lists[i], list_names[i], lists[STARTS].count));
    }
    if (lists[STARTS].count > 0 && !lists[ENDS].given)
        return LEAT_REFUSE(node, "ends is empty; expected as many as starts has");
    if (lists[STARTS].count > (size_t)node->inputs[0]->rank)
        return LEAT_REFUSE(node, "starts has length %zu; expected at most one for each axis of %s",
                           lists[STARTS].count, leat_shape_phrase(node->inputs[0]).chars);
    return LEAT_OK;
}

static leat_status slice_shape(leat_inference *node) {
    const leat_type *x = node->inputs[0];
    leat_list lists[INPUT_COUNT];
    LEAT_TRY(expect_lists(node, lists));
    if (lists[STARTS].unsized || lists[ENDS].unsized || lists[STEPS].unsized ||
        !leat_list_is_static(&lists[AXES])) {
        leat_output_unsized(node);
        return LEAT_OK;
    }
    unsigned named;
    LEAT_TRY(leat_expect_axes(node, &lists[AXES], x->rank, &named));

    leat_output_like(node, 0);
    for (size_t i = 0; i < lists[STARTS].count; i++) {
        int axis = leat_list_axis(&lists[AXES], i, x->rank);
        leat_dim step = step_at(&lists[STEPS], i);
        if (leat_dim_is(step, 0))
            return LEAT_REFUSE(node, "steps is %s; expected no 0",
                               leat_list_phrase(&lists[STEPS]).chars);
        node->outputs[0].dims[axis] =
            count_taken(leat_list_item(&lists[STARTS], i), leat_list_item(&lists[ENDS], i),
                        x->dims[axis], step);
    }
    return leat_track_moves(node, 1);
}

/* An axis that keeps its size may yet be reversed. */
static int slice_records(const leat_inference *node, size_t input, int axis) {
    leat_list axes = leat_input_list(node, AXES, attribute_for(node->op, node->params, AXES));
    leat_list steps = leat_input_list(node, STEPS, LEAT_NO_ATTRIBUTE);
    if (leat_records_where_size_is_kept(node, input, axis) == LEAT_MIXES)
        return LEAT_MIXES;

    for (size_t i = 0; i < steps.count; i++)
        if (leat_list_axis(&axes, i, node->inputs[0]->rank) == axis &&
            !leat_dim_is(leat_list_item(&steps, i), 1))
            return LEAT_MIXES;
    return axis;
}

/* ---- Run ---- */

static leat_list list_in_call(const leat_call *call, size_t input) {
    return leat_call_list(call, input, attribute_for(call->op, call->params, input));
}

leat_copy leat_slice_copy(const leat_call *call, size_t *first) {
    const leat_array *x = call->inputs[0], *y = call->outputs[0];
    leat_copy copy = leat_copy_between(x, y);
    for (int axis = 0; axis < y->rank; axis++)
        leat_copy_add_axis(&copy, (size_t)y->dims[axis], (ptrdiff_t)leat_array_stride(x, axis));

    leat_list starts = list_in_call(call, STARTS);
    leat_list axes = list_in_call(call, AXES);
    leat_list steps = list_in_call(call, STEPS);
    *first = 0;
    for (size_t i = 0; i < starts.count; i++) {
        int axis = leat_list_axis(&axes, i, x->rank);
        int64_t step = step_at(&steps, i).number;
        leat_dim start = first_taken(leat_list_item(&starts, i), leat_dim_of(x->dims[axis]), step);
        *first += (size_t)start.number * leat_array_stride(x, axis);
        if (y->dims[axis] > 1) /* else the step is never taken, and may be huge */
            copy.axes[axis].from_stride *= step;
    }
    return copy;
}

static leat_status slice_run(const leat_call *call, const leat_work *work) {
    size_t first;
    leat_copy copy = leat_slice_copy(call, &first);
    copy.from = leat_element_at(call->inputs[0], first);
    leat_copy_share(&copy, leat_work_elements(work, call->outputs[0]));
    return LEAT_OK;
}

#define SLICE                                                                                      \
    .name = "Slice", .facts = LEAT_OP_PURE | LEAT_OP_STRINGS, .shape = slice_shape,                \
    .records = slice_records, .tiles = leat_tiles_of_output, .run = slice_run

/* The ends are no shape input: a table cut to the batch size gives each record its own row. */
const leat_op leat_slice_ops[] = {
    {SLICE, .until = 9, .min_inputs = 1, .max_inputs = 1, .params_bytes = sizeof(slice_params),
     .configure = slice_configure},
    {SLICE, .since = 10, .min_inputs = AXES, .max_inputs = INPUT_COUNT},
    {0},
};
