/* Pad, which keeps one region of a tensor and makes up the rest. */
#include "kernels/ops/common/moves.h"

enum {
    PADS = 1,
    PAD_VALUE,
    PAD_AXES,
};

/* Less than this leaves sums of pads and sizes far from overflow. */
#define LONGEST_PAD ((int64_t)1 << 60)

typedef enum pad_mode {
    PAD_CONSTANT,
    PAD_REFLECT,
    PAD_EDGE,
    PAD_WRAP,
} pad_mode;

static const char *const pad_modes[] = {"constant", "reflect", "edge", "wrap", NULL};

typedef struct pad_params {
    pad_mode mode;
    leat_ints pads;
    float value;
} pad_params;

static leat_status pad_configure(leat_config *config) {
    pad_params *params = config->params;
    params->mode = (pad_mode)leat_config_word(config, "mode", pad_modes);
    if (config->opset < 11) {
        leat_config_require(config, "pads");
        params->pads = leat_config_ints(config, "pads");
        params->value = leat_config_float(config, "value", 0);
    }
    return LEAT_OK;
}

/* A negative pad crops. The modes that repeat elements repeat those that are left. */
static leat_dim size_after_crop(leat_dim size, leat_dim before, leat_dim after) {
    const leat_dim zero = leat_dim_of(0);
    return leat_dim_add(size, leat_dim_add(leat_dim_min(before, zero), leat_dim_min(after, zero)));
}

static bool is_too_long(leat_dim pad) {
    return leat_dim_is_number(pad) && (pad.number > LONGEST_PAD || pad.number < -LONGEST_PAD);
}

static leat_status pad_axis(leat_inference *node, int axis, leat_dim before, leat_dim after) {
    const pad_params *params = node->params;
    leat_dim size = node->inputs[0]->dims[axis];
    leat_dim padded = leat_dim_add(size, leat_dim_add(before, after));
    leat_dim kept = size_after_crop(size, before, after);

    bool lacks_elements = params->mode != PAD_CONSTANT && leat_dim_at_most(kept, leat_dim_of(0)) &&
                          leat_dim_differs(padded, kept);
    if (is_too_long(before) || is_too_long(after) || lacks_elements ||
        leat_dim_at_most(padded, leat_dim_of(-1)))
        return LEAT_REFUSE(node, "cannot pad axis %d of %s by %s and %s in mode \"%s\"", axis,
                           leat_shape_phrase(node->inputs[0]).chars, leat_dim_phrase(before).chars,
                           leat_dim_phrase(after).chars, pad_modes[params->mode]);

    node->outputs[0].dims[axis] = padded;
    return LEAT_OK;
}

static leat_status pad_shape(leat_inference *node) {
    const pad_params *params = node->params;
    int rank = node->inputs[0]->rank;
    leat_list pads, axes;
    LEAT_TRY(leat_expect_list(node, PADS, params->pads, &pads));
    LEAT_TRY(leat_expect_list(node, PAD_AXES, LEAT_NO_ATTRIBUTE, &axes));
    LEAT_TRY(leat_expect_same_dtype(node, PAD_VALUE, 0));
    LEAT_TRY(leat_expect_scalar(node, PAD_VALUE));
    if (pads.unsized || !leat_list_is_static(&axes))
        return LEAT_OK;

    unsigned named;
    size_t axis_count = axes.given ? axes.count : (size_t)rank;
    LEAT_TRY(leat_expect_axes(node, &axes, rank, &named));
    LEAT_TRY(leat_expect_length(node, &pads, "pads", 2 * axis_count));

    leat_output_like(node, 0);
    for (size_t i = 0; i < pads.count / 2; i++)
        LEAT_TRY(pad_axis(node, leat_list_axis(&axes, i, rank), leat_list_item(&pads, i),
                          leat_list_item(&pads, axis_count + i)));
    return LEAT_OK;
}

/* An axis that keeps its size may yet be shifted, by pads that cancel. */
static int pad_records(const leat_inference *node, size_t input, int axis) {
    const pad_params *params = node->params;
    leat_list pads = leat_input_list(node, PADS, params->pads);
    leat_list axes = leat_input_list(node, PAD_AXES, LEAT_NO_ATTRIBUTE);
    for (size_t i = 0; i < pads.count / 2; i++)
        if (leat_list_axis(&axes, i, node->inputs[0]->rank) == axis &&
            !leat_dim_is(leat_list_item(&pads, i), 0))
            return LEAT_MIXES;
    return leat_records_where_size_is_kept(node, input, axis);
}

/* Along one axis, `kept` elements of the input, from `cropped` on, land at `before`. */
typedef struct margins {
    int64_t before, cropped, kept;
} margins;

typedef struct padding {
    pad_mode mode;
    const leat_array *x, *y;
    int64_t value; /* starts with the bytes of one element */
    margins axes[LEAT_MAX_RANK];
    int line_axis; /* the last that is padded. The axes after it move as one cell. */
    size_t cell_elements;
} padding;

static padding describe_padding(const leat_call *call) {
    const pad_params *params = call->params;
    const leat_array *x = call->inputs[0], *value = leat_input(call, PAD_VALUE);
    padding pad = {params->mode, x, .y = call->outputs[0]};
    if (value)
        memcpy(&pad.value, value->data, leat_array_bytes(value));
    else
        leat_store_double(x->dtype, &pad.value, 0, params->value);

    for (int axis = 0; axis < x->rank; axis++)
        pad.axes[axis].kept = x->dims[axis];
    leat_list pads = leat_call_list(call, PADS, params->pads);
    leat_list axes = leat_call_list(call, PAD_AXES, LEAT_NO_ATTRIBUTE);
    for (size_t i = 0; i < pads.count / 2; i++) {
        int axis = leat_list_axis(&axes, i, x->rank);
        leat_dim before = leat_list_item(&pads, i),
                 after = leat_list_item(&pads, pads.count / 2 + i);
        int64_t cropped = before.number < 0 ? -before.number : 0;
        int64_t kept = size_after_crop(leat_dim_of(x->dims[axis]), before, after).number;
        pad.axes[axis] = (margins){before.number + cropped, cropped, kept};
        if ((before.number || after.number) && axis > pad.line_axis)
            pad.line_axis = axis;
    }
    pad.cell_elements = leat_array_stride(x, pad.line_axis);
    return pad;
}

enum {
    NO_SOURCE = -1
};

static int64_t wrap(int64_t position, int64_t period) {
    return (position % period + period) % period;
}

/* The input's position that the output repeats at `to`; NO_SOURCE where it has the constant. */
static int64_t source_of(pad_mode mode, margins axis, size_t to) {
    int64_t at = (int64_t)to - axis.before, last = axis.kept - 1;
    if (at >= 0 && at <= last)
        return axis.cropped + at;
    if (mode == PAD_CONSTANT)
        return NO_SOURCE;
    if (mode == PAD_WRAP)
        return axis.cropped + wrap(at, axis.kept);
    if (mode == PAD_EDGE || last == 0)
        return axis.cropped + (at < 0 ? 0 : last);

    at = wrap(at, 2 * last);
    return axis.cropped + (at <= last ? at : 2 * last - at);
}

/* The input's line that the output's repeats; NO_SOURCE if all of it is the constant. */
static int64_t source_line(const padding *pad, const leat_cursor *line) {
    int64_t index = 0;
    for (int axis = 0; axis < line->rank; axis++) {
        int64_t at = source_of(pad->mode, pad->axes[axis], line->at[axis]);
        if (at == NO_SOURCE)
            return NO_SOURCE;
        index = index * pad->x->dims[axis] + at;
    }
    return index;
}

/* Writes those cells of an output line, whose first is at `to`, in runs of one kind. */
static void pad_line(const padding *pad, int64_t line, char *to, leat_span cells) {
    margins axis = pad->axes[pad->line_axis];
    size_t element_bytes = leat_dtype_size(pad->x->dtype);
    size_t cell_bytes = pad->cell_elements * element_bytes;
    leat_span inside = {(size_t)axis.before,
                        (size_t)(axis.before + (axis.kept > 0 ? axis.kept : 0))};

    for (size_t at = cells.begin, end; at < cells.end; at = end) {
        int64_t from = line == NO_SOURCE ? NO_SOURCE : source_of(pad->mode, axis, at);
        end = at < inside.begin ? inside.begin : at < inside.end ? inside.end : cells.end;
        end = leat_min_size(end, cells.end);
        if (from == NO_SOURCE) {
            leat_fill(to + at * cell_bytes, &pad->value, element_bytes,
                      (end - at) * pad->cell_elements);
            continue;
        }

        if (at < inside.begin || at >= inside.end)
            end = at + 1;
        size_t cell = (size_t)(line * pad->x->dims[pad->line_axis] + from);
        leat_move_bytes(to + at * cell_bytes, (const char *)pad->x->data + cell * cell_bytes,
                        (end - at) * cell_bytes);
    }
}

static leat_status pad_run(const leat_call *call, const leat_work *work) {
    const leat_array *y = call->outputs[0];
    if (y->rank == 0) {
        leat_copy_tiles(work, call->inputs[0], y);
        return LEAT_OK;
    }

    padding pad = describe_padding(call);
    size_t width = (size_t)y->dims[pad.line_axis];
    leat_span cells = leat_work_rows(work, y, pad.cell_elements);
    leat_cursor line = leat_cursor_in(y, pad.line_axis, cells.begin / width);
    for (size_t first = cells.begin / width * width; first < cells.end; first += width) {
        leat_span part = {leat_max_size(cells.begin, first) - first,
                          leat_min_size(cells.end - first, width)};
        pad_line(&pad, source_line(&pad, &line), leat_element_at(y, first * pad.cell_elements),
                 part);
        leat_cursor_advance(&line);
    }
    return LEAT_OK;
}

#define PAD                                                                                        \
    .name = "Pad", .facts = LEAT_OP_PURE, .params_bytes = sizeof(pad_params),                      \
    .configure = pad_configure, .shape = pad_shape, .records = pad_records,                        \
    .tiles = leat_tiles_of_output, .run = pad_run

const leat_op leat_pad_ops[] = {
    {PAD, .since = 2, .until = 10, .min_inputs = 1, .max_inputs = 1},
    {PAD, .since = 11, .until = 17, .min_inputs = 2, .max_inputs = 3},
    {PAD, .since = 18, .min_inputs = 2, .max_inputs = 4},
    {0},
};
