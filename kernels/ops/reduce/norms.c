/* The norms that take their statistics from the data. They differ only in which elements make a
 * line, and in how the scale and bias are spread over it. */
#include "kernels/cpu/cpu.h"
#include "kernels/elementwise.h"
#include "kernels/lines.h"
#include "kernels/ops/common/fused.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum norm_input {
    NORM_X,
    NORM_SCALE,
    NORM_BIAS,
    NORM_INPUT_COUNT
};

enum norm_output {
    NORM_Y,
    NORM_MEAN,
    NORM_INVERSE_DEVIATION,
    NORM_OUTPUT_COUNT
};

enum {
    /* Below this opset, GroupNormalization has a scale and bias for each group. */
    PER_CHANNEL_OPSET = 21
};

typedef struct norm_params {
    float epsilon;
    leat_dtype moments_dtype;
    int64_t axis;        /* the first of a line's, in layer and RMS norms */
    int64_t group_count; /* 0 for a group per channel */
    bool scales_groups;
} norm_params;

/* ---- Kernels. ---- */

/* Each over the positions of x. */
typedef struct affine {
    leat_operand scale, bias;
    bool has_bias;
} affine;

/* The result is never the line's y, although the output may have been given these bytes. */
static const void *read_along(const leat_line *line, const leat_operand *operand, void *spare) {
    const void *values =
        leat_operand_read(operand, line->index * line->length, line->length, line->dtype, spare);
    if (values != line->y)
        return values;
    return memcpy(spare, values, line->length * leat_dtype_size(line->dtype));
}

static const void *read_scale(const leat_line *line) {
    const affine *terms = line->context;
    return read_along(line, &terms->scale, line->spares[0]);
}

static const void *read_bias(const leat_line *line) {
    const affine *terms = line->context;
    return terms->has_bias ? read_along(line, &terms->bias, line->spares[1]) : NULL;
}

static float epsilon_of(const leat_line *line) {
    return ((const norm_params *)line->call->params)->epsilon;
}

static void store_moments(const leat_call *call, size_t index, double mean, double inverse) {
    for (size_t output = NORM_MEAN; output < call->output_count; output++) {
        const leat_array *array = call->outputs[output];
        if (array)
            leat_store_double(array->dtype, array->data, index,
                              output == NORM_MEAN ? mean : inverse);
    }
}

static leat_norm_rows row_of(const leat_line *line) {
    return (leat_norm_rows){
        1, line->length, line->x, line->y, read_scale(line), read_bias(line), epsilon_of(line)};
}

static void standardize_floats(const leat_line *line) {
    leat_norm_rows row = row_of(line);
    float moments[2];
    line->call->cpu->layer_norm(&row, &moments);
    store_moments(line->call, line->index, moments[0], moments[1]);
}

/* Returns the inverse of the deviation from `centre`. */
static double rescale_doubles(const leat_line *line, double centre) {
    const double *x = line->x;
    const double *scale = read_scale(line);
    const double *bias = read_bias(line);
    double *y = line->y;

    double squares = 0;
    for (size_t i = 0; i < line->length; i++)
        squares += (x[i] - centre) * (x[i] - centre);

    const double inverse = 1 / sqrt(squares / (double)line->length + epsilon_of(line));
    for (size_t i = 0; i < line->length; i++)
        y[i] = (x[i] - centre) * inverse * scale[i] + (bias ? bias[i] : 0);
    return inverse;
}

static void standardize_doubles(const leat_line *line) {
    const double *x = line->x;
    double sum = 0;
    for (size_t i = 0; i < line->length; i++)
        sum += x[i];

    const double mean = sum / (double)line->length;
    store_moments(line->call, line->index, mean, rescale_doubles(line, mean));
}

static void rms_floats(const leat_line *line) {
    leat_norm_rows row = row_of(line);
    line->call->cpu->rms_norm(&row);
}

static void rms_doubles(const leat_line *line) {
    rescale_doubles(line, 0);
}

/* ---- Attributes. ---- */

static leat_status configure_epsilon(leat_config *config) {
    norm_params *params = config->params;
    params->epsilon = leat_config_float(config, "epsilon", LEAT_USUAL_EPSILON);
    return LEAT_OK;
}

/* Statistics are never taken in less than float32, so this sets only the type of the outputs. */
static leat_status configure_stash(leat_config *config) {
    norm_params *params = config->params;
    params->moments_dtype = leat_config_dtype(config, "stash_type", LEAT_FLOAT32, LEAT_FLOATS);
    return configure_epsilon(config);
}

static leat_status configure_layer(leat_config *config) {
    norm_params *params = config->params;
    params->axis = leat_config_int(config, "axis", -1);
    return configure_stash(config);
}

static leat_status configure_group(leat_config *config) {
    norm_params *params = config->params;
    leat_config_require(config, "num_groups");
    params->group_count = leat_config_int(config, "num_groups", 1);
    params->scales_groups = config->opset < PER_CHANNEL_OPSET;

    if (params->group_count < 1)
        return LEAT_FAIL(config->error, LEAT_MALFORMED,
                         "attribute \"num_groups\" is %" PRId64 "; expected 1 or more",
                         params->group_count);
    return configure_stash(config);
}

/* ---- LayerNormalization and RMSNormalization: a line is the last axes. ---- */

static leat_status shape_trailing(leat_inference *node, int *axis) {
    const norm_params *params = node->params;
    LEAT_TRY(leat_expect_dtype(node, NORM_X, LEAT_FLOATS));
    LEAT_TRY(leat_expect_axis(node, params->axis, node->inputs[NORM_X]->rank, axis));
    LEAT_TRY(leat_expect_broadcast_to_first(node, NORM_SCALE));
    LEAT_TRY(leat_expect_broadcast_to_first(node, NORM_BIAS));
    leat_output_like(node, NORM_X);
    return LEAT_OK;
}

static leat_status shape_layer(leat_inference *node) {
    int first_axis;
    LEAT_TRY(shape_trailing(node, &first_axis));
    LEAT_TRY(leat_expect_same_dtype(node, NORM_SCALE, NORM_X));
    LEAT_TRY(leat_expect_same_dtype(node, NORM_BIAS, NORM_X));

    leat_type moments = node->outputs[NORM_Y];
    moments.dtype = ((const norm_params *)node->params)->moments_dtype;
    for (int axis = first_axis; axis < moments.rank; axis++)
        moments.dims[axis] = leat_dim_of(1);
    for (size_t output = NORM_MEAN; output < node->output_count; output++)
        node->outputs[output] = moments;
    return LEAT_OK;
}

static leat_status shape_rms(leat_inference *node) {
    int first_axis;
    LEAT_TRY(shape_trailing(node, &first_axis));
    LEAT_TRY(leat_expect_dtype(node, NORM_SCALE, LEAT_FLOATS));
    node->outputs[NORM_Y].dtype = node->inputs[NORM_SCALE]->dtype;
    return LEAT_OK;
}

static int records_trailing(const leat_inference *node, size_t input, int axis) {
    const norm_params *params = node->params;
    const int first_axis = leat_resolve_axis(params->axis, node->inputs[NORM_X]->rank);
    const int output_axis = leat_records_broadcast_to_first(node, input, axis);
    return output_axis < first_axis ? output_axis : LEAT_MIXES;
}

static leat_lines trailing_lines(const leat_call *call) {
    const norm_params *params = call->params;
    const leat_array *x = call->inputs[NORM_X];
    return leat_lines_along(x, leat_resolve_axis(params->axis, x->rank), x->rank);
}

static leat_status run_trailing(const leat_call *call, const leat_work *work) {
    const leat_array *x = call->inputs[NORM_X];
    const leat_array *bias = leat_input(call, NORM_BIAS);

    /* Lines without elements still have their moments asked for. */
    if (x->count == 0) {
        const size_t line_count = work->begin == 0 ? trailing_lines(call).count : 0;
        for (size_t index = 0; index < line_count; index++)
            store_moments(call, index, NAN, NAN);
        return LEAT_OK;
    }

    affine terms = {.scale = leat_operand_of(call->inputs[NORM_SCALE], x), .has_bias = bias};
    if (bias)
        terms.bias = leat_operand_of(bias, x);
    leat_lines_run(call, work, &terms);
    return LEAT_OK;
}

/* Whether it is absent, or is the same float32 line for every line of x. */
static bool is_shared_line(const leat_call *call, const leat_array *operand, size_t length) {
    return !operand || (operand->dtype == LEAT_FLOAT32 && operand->count == length &&
                        operand->rank > 0 && (size_t)operand->dims[operand->rank - 1] == length &&
                        operand->data != call->outputs[NORM_Y]->data);
}

/* Most layer norms can give the kernel many lines at once. */
static leat_status run_layer(const leat_call *call, const leat_work *work) {
    const leat_array *x = call->inputs[NORM_X], *scale = call->inputs[NORM_SCALE];
    const leat_array *bias = leat_input(call, NORM_BIAS);
    const leat_lines lines = trailing_lines(call);
    if (call->output_count > 1 || x->count == 0 || !is_shared_line(call, scale, lines.length) ||
        !is_shared_line(call, bias, lines.length))
        return run_trailing(call, work);

    const leat_span span = leat_lines_of_work(lines, work);
    const size_t first = span.begin * lines.length;
    call->cpu->layer_norm(
        &(leat_norm_rows){span.end - span.begin, lines.length, (const float *)x->data + first,
                          (float *)call->outputs[NORM_Y]->data + first, scale->data,
                          bias ? bias->data : NULL, ((const norm_params *)call->params)->epsilon},
        NULL);
    return LEAT_OK;
}

/* ---- InstanceNormalization and GroupNormalization: a line is a group of whole channels. ---- */

static leat_status shape_groups(leat_inference *node) {
    const norm_params *params = node->params;
    LEAT_TRY(leat_expect_dtype(node, NORM_X, LEAT_FLOATS));
    LEAT_TRY(leat_expect_rank(node, NORM_X, 2, LEAT_MAX_RANK));

    const leat_dim channels = node->inputs[NORM_X]->dims[1];
    if (params->group_count && leat_dim_is_number(channels) &&
        channels.number % params->group_count != 0)
        return LEAT_REFUSE(node, "%" PRId64 " channels do not divide into %" PRId64 " groups",
                           channels.number, params->group_count);

    const leat_dim length = params->scales_groups ? leat_dim_of(params->group_count) : channels;
    for (size_t input = NORM_SCALE; input < NORM_INPUT_COUNT; input++) {
        LEAT_TRY(leat_expect_same_dtype(node, input, NORM_X));
        LEAT_TRY(leat_expect_shape(node, input, &(leat_type){LEAT_FLOAT32, 1, .dims = {length}}));
    }
    leat_output_like(node, NORM_X);
    return LEAT_OK;
}

static leat_lines group_lines(const leat_call *call) {
    const size_t group_count = (size_t)((const norm_params *)call->params)->group_count;
    const leat_array *x = call->inputs[NORM_X];
    if (group_count == 0 || x->count == 0)
        return leat_lines_along(x, 2, x->rank);

    leat_lines lines = leat_lines_along(x, 1, x->rank);
    lines.count *= group_count;
    lines.length /= group_count;
    return lines;
}

static leat_status run_groups(const leat_call *call, const leat_work *work) {
    const leat_array *x = call->inputs[NORM_X];
    const affine terms = {
        .scale = leat_operand_of_channels(call->inputs[NORM_SCALE], x),
        .bias = leat_operand_of_channels(call->inputs[NORM_BIAS], x),
        .has_bias = true,
    };
    leat_lines_run(call, work, &terms);
    return LEAT_OK;
}

static const leat_line_recipe layer_recipe = {trailing_lines, standardize_floats,
                                              standardize_doubles, .spare_count = 2};
static const leat_line_recipe rms_recipe = {trailing_lines, rms_floats, rms_doubles,
                                            .spare_count = 2};
static const leat_line_recipe group_recipe = {group_lines, standardize_floats, standardize_doubles,
                                              .spare_count = 2};

#define NORM_STEPS                                                                                 \
    .params_bytes = sizeof(norm_params), .choose = leat_lines_choose, .tiles = leat_lines_tiles

#define OVER_LAST_AXES                                                                             \
    NORM_STEPS, .min_inputs = 2, .facts = LEAT_OP_PURE | LEAT_OP_IN_PLACE | LEAT_OP_ROW_WISE,      \
                .configure = configure_layer, .records = records_trailing

#define OVER_GROUPS                                                                                \
    NORM_STEPS, .min_inputs = NORM_INPUT_COUNT, .max_inputs = NORM_INPUT_COUNT,                    \
                .facts = LEAT_OP_PURE | LEAT_OP_IN_PLACE, .variant = &group_recipe,                \
                .shape = shape_groups, .records = leat_records_first_axis, .run = run_groups

/* ONNX has LayerNormalization from opset 17, but ONNX Runtime's tools write it into older files. */
const leat_op leat_norms_ops[] = {
    {"LayerNormalization", OVER_LAST_AXES, .max_inputs = NORM_INPUT_COUNT,
     .max_outputs = NORM_OUTPUT_COUNT, .variant = &layer_recipe, .shape = shape_layer,
     .run = run_layer},
    {"RMSNormalization", .since = 23, OVER_LAST_AXES, .max_inputs = 2, .variant = &rms_recipe,
     .shape = shape_rms, .run = run_trailing},
    {"InstanceNormalization", OVER_GROUPS, .configure = configure_epsilon},
    {"GroupNormalization", .since = 18, OVER_GROUPS, .configure = configure_group},
    {0},
};
