/* DFT and STFT. */
#include "kernels/ops/common/lanes.h"
#include "kernels/ops/common/moves.h"
#include "kernels/ops/signal/fourier.h"

static int64_t integer_input(const leat_call *call, size_t input, int64_t fallback) {
    const leat_array *array = leat_input(call, input);
    return array ? leat_load_int64(array->dtype, array->data, 0) : fallback;
}

/* ---- What the two transforms share. A tile is one line or frame. ---- */

enum {
    PHASE_TABLES,
    PHASE_LINES,
    PHASE_COUNT
};

typedef struct transform_params {
    int64_t axis;
    bool is_inverse, is_one_sided;
} transform_params;

/* Complex numbers, or real ones, along an axis. The stride counts elements. */
typedef struct line {
    const leat_array *array;
    size_t offset, stride, count;
    bool is_complex;
} line;

static leat_status expect_parts(leat_inference *node, leat_dim parts) {
    const transform_params *params = node->params;
    bool may_be_real = !(params->is_one_sided && params->is_inverse);
    bool may_be_complex = !params->is_one_sided || params->is_inverse;
    if ((may_be_real && !leat_dim_differs(parts, leat_dim_of(1))) ||
        (may_be_complex && !leat_dim_differs(parts, leat_dim_of(2))))
        return LEAT_OK;
    return LEAT_REFUSE(node, "input 0 has a last axis of %s; expected %s",
                       leat_dim_phrase(parts).chars,
                       !params->is_one_sided ? "1 or 2"
                       : may_be_real         ? "1, since the result is one-sided"
                                             : "2, since it is one-sided");
}

/* A zero is +0, since its sign would show in a phase. */
static void store_part(const leat_array *array, size_t at, double part) {
    leat_store_double(array->dtype, array->data, at, part == 0 ? 0 : part);
}

/* The transform back is the conjugate of the transform of conjugates. */
static void transform_line(const transform_params *params, const leat_fourier *plan, line from,
                           const leat_array *window, line to, leat_complex *values) {
    size_t length = plan->length;
    bool is_mirrored = params->is_inverse && params->is_one_sided;
    double sign = params->is_inverse ? -1 : 1, scale = params->is_inverse ? (double)length : 1;

    for (size_t i = 0, at = from.offset; i < length; i++, at += from.stride) {
        double taper = window ? leat_real_at(window, i) : 1;
        values[i] = (leat_complex){0};
        if (is_mirrored && 2 * i > length)
            values[i] = (leat_complex){values[length - i].real, -values[length - i].imaginary};
        else if (i < from.count)
            values[i] = (leat_complex){
                taper * leat_real_at(from.array, at),
                from.is_complex ? sign * taper * leat_real_at(from.array, at + 1) : 0};
    }
    leat_fourier_transform(plan, values);

    for (size_t i = 0, at = to.offset; i < to.count; i++, at += to.stride) {
        store_part(to.array, at, values[i].real / scale);
        if (to.is_complex)
            store_part(to.array, at + 1, sign * values[i].imaginary / scale);
    }
}

static line line_of(const leat_array *array, int axis, size_t index) {
    size_t inner = leat_array_span(array, axis + 1, array->rank - 1);
    size_t parts = (size_t)array->dims[array->rank - 1], count = (size_t)array->dims[axis];
    return (line){array, (index / inner * count * inner + index % inner) * parts, inner * parts,
                  count, parts == 2};
}

static void make_room(const leat_call *call, size_t most_results, leat_choice *choice) {
    const transform_params *params = call->params;
    size_t most_length = leat_saturating_mul(most_results, params->is_one_sided ? 2 : 1);
    choice->workspace_bytes = leat_fourier_table_bytes(most_length);
    choice->scratch_bytes = leat_fourier_value_bytes(most_length);
}

/* ---- DFT ---- */

enum {
    DFT_LENGTH = 1,
    DFT_AXIS
};

static leat_status dft_configure(leat_config *config) {
    transform_params *params = config->params;
    params->axis = config->opset < 20 ? leat_config_int(config, "axis", 1) : -2;
    params->is_inverse = leat_config_int(config, "inverse", 0) != 0;
    params->is_one_sided = leat_config_int(config, "onesided", 0) != 0;
    return LEAT_OK;
}

static leat_dim dft_axis(const leat_inference *node) {
    const leat_type *given = leat_input_type(node, DFT_AXIS);
    return given ? leat_type_element(given, 0)
                 : leat_dim_of(((const transform_params *)node->params)->axis);
}

static leat_status dft_shape(leat_inference *node) {
    const transform_params *params = node->params;
    const leat_type *x = node->inputs[0];
    leat_dim length, stated_axis;
    LEAT_TRY(leat_expect_dtype(node, 0, LEAT_FLOATS));
    LEAT_TRY(leat_expect_rank(node, 0, 2, LEAT_MAX_RANK));
    LEAT_TRY(expect_parts(node, x->dims[x->rank - 1]));
    LEAT_TRY(leat_expect_integer(node, DFT_LENGTH, "dft_length", 1, &length));
    LEAT_TRY(leat_expect_integer(node, DFT_AXIS, "axis", INT64_MIN, &stated_axis));
    if (!leat_dim_is_number(dft_axis(node))) {
        leat_output_unsized(node);
        return LEAT_OK;
    }

    int axis;
    LEAT_TRY(leat_expect_axis(node, dft_axis(node).number, x->rank, &axis));
    if (axis == x->rank - 1)
        return LEAT_REFUSE(node, "the last axis holds the parts of numbers; expected another");

    bool is_mirrored = params->is_inverse && params->is_one_sided;
    if (!leat_input_type(node, DFT_LENGTH))
        length = is_mirrored
                     ? leat_dim_mul(leat_dim_sub(x->dims[axis], leat_dim_of(1)), leat_dim_of(2))
                     : x->dims[axis];
    if (leat_dim_is_number(length) && length.number < 1)
        return LEAT_REFUSE(node, "input 0, of shape %s, is too short along axis %d",
                           leat_shape_phrase(x).chars, axis);

    leat_output_like(node, 0);
    node->outputs[0].dims[axis] =
        params->is_one_sided && !is_mirrored ? leat_one_side_of(length) : length;
    node->outputs[0].dims[x->rank - 1] = leat_dim_of(is_mirrored ? 1 : 2);
    return LEAT_OK;
}

static int dft_records(const leat_inference *node, size_t input, int axis) {
    int rank = node->inputs[0]->rank;
    bool is_apart = input == 0 && axis < rank - 1 && leat_dim_is_number(dft_axis(node)) &&
                    axis != leat_resolve_axis(dft_axis(node).number, rank);
    return is_apart ? axis : LEAT_MIXES;
}

static int axis_of(const leat_call *call) {
    const transform_params *params = call->params;
    return leat_resolve_axis(integer_input(call, DFT_AXIS, params->axis), call->inputs[0]->rank);
}

/* An axis that is an input may be any. */
static void dft_choose(const leat_call *call, leat_choice *choice) {
    const leat_array *y = call->outputs[0];
    size_t longest = 0;
    for (int axis = 0; axis < y->rank; axis++)
        if (leat_input(call, DFT_AXIS) || axis == axis_of(call))
            longest = leat_max_size(longest, y->dims[axis]);
    make_room(call, longest, choice);
}

static size_t dft_tiles(const leat_call *call, int phase) {
    const leat_array *y = call->outputs[0];
    return phase == PHASE_TABLES ? 1 : leat_array_span(y, 0, y->rank - 1) / y->dims[axis_of(call)];
}

static leat_status dft_run(const leat_call *call, const leat_work *work) {
    const transform_params *params = call->params;
    const leat_array *x = call->inputs[0], *y = call->outputs[0];
    int axis = axis_of(call);
    int64_t length = integer_input(call, DFT_LENGTH, (params->is_inverse ? y : x)->dims[axis]);
    leat_fourier plan = leat_fourier_of((size_t)length, call->workspace);

    if (work->phase == PHASE_TABLES)
        leat_fourier_fill_tables(&plan);
    else
        for (size_t i = work->begin; i < work->end; i++)
            transform_line(params, &plan, line_of(x, axis, i), NULL, line_of(y, axis, i),
                           work->scratch);
    return LEAT_OK;
}

/* ---- STFT. A real signal may lack its last axis, as PyTorch writes it. ---- */

enum {
    STFT_STEP = 1,
    STFT_WINDOW,
    STFT_LENGTH,
    STFT_BIN_AXIS = 2
};

static leat_status stft_configure(leat_config *config) {
    transform_params *params = config->params;
    params->is_one_sided = leat_config_int(config, "onesided", 1) != 0;
    return LEAT_OK;
}

static leat_status stft_shape(leat_inference *node) {
    const transform_params *params = node->params;
    const leat_type *x = node->inputs[0], *window = leat_input_type(node, STFT_WINDOW);
    leat_dim step, length;
    LEAT_TRY(leat_expect_dtype(node, 0, LEAT_FLOATS));
    LEAT_TRY(leat_expect_same_dtype(node, STFT_WINDOW, 0));
    LEAT_TRY(leat_expect_rank(node, 0, 2, 3));
    LEAT_TRY(leat_expect_rank(node, STFT_WINDOW, 1, 1));
    LEAT_TRY(expect_parts(node, x->rank == 3 ? x->dims[2] : leat_dim_of(1)));
    LEAT_TRY(leat_expect_integer(node, STFT_STEP, "frame_step", 1, &step));
    LEAT_TRY(leat_expect_integer(node, STFT_LENGTH, "frame_length", 1, &length));

    if (!leat_input_type(node, STFT_LENGTH))
        length = window ? window->dims[0] : x->dims[1];
    LEAT_TRY(leat_expect_shape(node, STFT_WINDOW, &(leat_type){x->dtype, 1, .dims = {length}}));
    leat_dim slack = leat_dim_sub(x->dims[1], length);
    if (leat_dim_is(length, 0) || (leat_dim_is_number(slack) && slack.number < 0))
        return LEAT_REFUSE(node, "a frame has length %s; expected 1 to the signal's %s",
                           leat_dim_phrase(length).chars, leat_dim_phrase(x->dims[1]).chars);

    leat_dim frames = leat_dim_add(leat_dim_div(slack, step), leat_dim_of(1));
    leat_dim bins = params->is_one_sided ? leat_one_side_of(length) : length;
    node->outputs[0] = (leat_type){x->dtype, 4, .dims = {x->dims[0], frames, bins, leat_dim_of(2)}};
    return LEAT_OK;
}

static void stft_choose(const leat_call *call, leat_choice *choice) {
    make_room(call, (size_t)call->outputs[0]->dims[STFT_BIN_AXIS], choice);
}

static size_t stft_tiles(const leat_call *call, int phase) {
    return phase == PHASE_TABLES ? 1 : leat_array_span(call->outputs[0], 0, STFT_BIN_AXIS);
}

static leat_status stft_run(const leat_call *call, const leat_work *work) {
    const leat_array *x = call->inputs[0], *y = call->outputs[0];
    const leat_array *window = leat_input(call, STFT_WINDOW);
    int64_t length = integer_input(call, STFT_LENGTH, window ? window->dims[0] : x->dims[1]);
    leat_fourier plan = leat_fourier_of((size_t)length, call->workspace);
    if (work->phase == PHASE_TABLES) {
        leat_fourier_fill_tables(&plan);
        return LEAT_OK;
    }

    size_t frames = (size_t)y->dims[1], parts = leat_array_stride(x, 1);
    size_t step = (size_t)integer_input(call, STFT_STEP, 1);
    for (size_t i = work->begin; i < work->end; i++) {
        size_t start = i / frames * (size_t)x->dims[1] + i % frames * step;
        transform_line(call->params, &plan,
                       (line){x, start * parts, parts, plan.length, parts == 2}, window,
                       line_of(y, STFT_BIN_AXIS, i), work->scratch);
    }
    return LEAT_OK;
}

#define TRANSFORM                                                                                  \
    .facts = LEAT_OP_PURE, .phase_count = PHASE_COUNT, .params_bytes = sizeof(transform_params)

#define DFT(inputs)                                                                                \
    .name = "DFT", .min_inputs = 1, .max_inputs = (inputs), .configure = dft_configure,            \
    .shape = dft_shape, .records = dft_records, .choose = dft_choose, .tiles = dft_tiles,          \
    .run = dft_run, TRANSFORM

const leat_op leat_signal_ops[] = {
    {.since = 17, .until = 19, DFT(2)},
    {.since = 20, DFT(3)},
    {
        .name = "STFT",
        .since = 17,
        .min_inputs = 2,
        .max_inputs = 4,
        .configure = stft_configure,
        .shape = stft_shape,
        .records = leat_records_first_axis,
        .choose = stft_choose,
        .tiles = stft_tiles,
        .run = stft_run,
        TRANSFORM,
    },
    {0},
};
