/* Softmax, LogSoftmax, Hardmax and LpNormalization: each rescales the lines along one axis. */
#include "kernels/cpu/cpu.h"
#include "kernels/lines.h"
#include "kernels/rules.h"

#include <inttypes.h>
#include <math.h>

enum {
    /* Below this opset, Softmax and its kin take the axis and all after it as one. */
    SINGLE_AXIS_OPSET = 13
};

typedef struct axis_params {
    int64_t axis;
    bool flattens;
    int64_t order; /* of LpNormalization's norm */
} axis_params;

static leat_status configure_softmax(leat_config *config) {
    axis_params *params = config->params;
    params->flattens = config->opset < SINGLE_AXIS_OPSET;
    params->axis = leat_config_int(config, "axis", params->flattens ? 1 : -1);
    return LEAT_OK;
}

static leat_status configure_lp(leat_config *config) {
    axis_params *params = config->params;
    params->axis = leat_config_int(config, "axis", -1);
    params->order = leat_config_int(config, "p", 2);
    if (params->order != 1 && params->order != 2)
        return LEAT_FAIL(config->error, LEAT_UNSUPPORTED,
                         "attribute \"p\" is %" PRId64 "; expected 1 or 2", params->order);
    return LEAT_OK;
}

static leat_status shape_along_axis(leat_inference *node) {
    const axis_params *params = node->params;
    int axis;
    LEAT_TRY(leat_expect_dtype(node, 0, LEAT_FLOATS));
    LEAT_TRY(leat_expect_axis(node, params->axis, node->inputs[0]->rank, &axis));
    leat_output_like(node, 0);
    return LEAT_OK;
}

static int records_along_axis(const leat_inference *node, size_t input, int axis) {
    const axis_params *params = node->params;
    const int first = leat_resolve_axis(params->axis, node->inputs[input]->rank);
    return axis < first || (axis > first && !params->flattens) ? axis : LEAT_MIXES;
}

static leat_lines lines_along_axis(const leat_call *call) {
    const axis_params *params = call->params;
    const leat_array *x = call->inputs[0];
    const int axis = leat_resolve_axis(params->axis, x->rank);
    return leat_lines_along(x, axis, params->flattens ? x->rank : axis + 1);
}

static leat_status run_along_axis(const leat_call *call, const leat_work *work) {
    leat_lines_run(call, work, NULL);
    return LEAT_OK;
}

/* ---- Float32. ---- */

static void softmax_floats(const leat_line *line) {
    line->call->cpu->softmax(line->x, line->y, line->length);
}

/* The largest element's power is 1. It is left out of the sum, where it would swamp the others. */
static void log_softmax_floats(const leat_line *line) {
    const leat_cpu *cpu = line->call->cpu;
    const float *x = line->x;
    float *powers = line->spares[0];

    size_t best = 0;
    for (size_t i = 1; i < line->length; i++)
        best = x[i] > x[best] ? i : best;
    const float largest = x[best];
    cpu->arithmetic(LEAT_SUB, x, 1, &largest, 0, line->y, line->length);

    cpu->activate(&(leat_activation){.kind = LEAT_EXP}, line->y, powers, line->length);
    powers[best] -= 1;
    const float log_sum = log1pf(cpu->sum(powers, line->length));
    cpu->arithmetic(LEAT_SUB, line->y, 1, &log_sum, 0, line->y, line->length);
}

/* ---- Float64. ---- */

static size_t first_largest(const double *x, size_t length) {
    size_t best = 0;
    for (size_t i = 1; i < length; i++)
        if (x[i] > x[best])
            best = i;
    return best;
}

static void softmax_doubles(const leat_line *line) {
    const double *x = line->x;
    double *y = line->y;
    const double largest = x[first_largest(x, line->length)];

    double sum = 0;
    for (size_t i = 0; i < line->length; i++) {
        y[i] = exp(x[i] - largest);
        sum += y[i];
    }
    for (size_t i = 0; i < line->length; i++)
        y[i] /= sum;
}

static void log_softmax_doubles(const leat_line *line) {
    const double *x = line->x;
    double *y = line->y;
    const size_t best = first_largest(x, line->length);
    const double largest = x[best];

    double others = 0;
    for (size_t i = 0; i < line->length; i++)
        others += exp(x[i] - largest) - (i == best);

    const double log_sum = log1p(others);
    for (size_t i = 0; i < line->length; i++)
        y[i] = x[i] - largest - log_sum;
}

static void hardmax(const leat_line *line) {
    const size_t best = first_largest(line->x, line->length);
    double *y = line->y;
    for (size_t i = 0; i < line->length; i++)
        y[i] = i == best;
}

static void lp_normalize(const leat_line *line) {
    const bool squares = ((const axis_params *)line->call->params)->order == 2;
    const double *x = line->x;
    double *y = line->y;

    double sum = 0;
    for (size_t i = 0; i < line->length; i++)
        sum += squares ? x[i] * x[i] : fabs(x[i]);

    const double norm = squares ? sqrt(sum) : sum;
    for (size_t i = 0; i < line->length; i++)
        y[i] = norm == 0 ? 0 : x[i] / norm;
}

#define ALONG_AXIS(configure_axis, ...)                                                            \
    .min_inputs = 1, .max_inputs = 1, .facts = LEAT_OP_PURE | LEAT_OP_IN_PLACE | LEAT_OP_ROW_WISE, \
    .params_bytes = sizeof(axis_params), .configure = (configure_axis), .shape = shape_along_axis, \
    .records = records_along_axis, .choose = leat_lines_choose, .tiles = leat_lines_tiles,         \
    .run = run_along_axis,                                                                         \
    .variant = (&(const leat_line_recipe){.lines = lines_along_axis, __VA_ARGS__})

const leat_op leat_softmax_ops[] = {
    {"Softmax",
     ALONG_AXIS(configure_softmax, .on_floats = softmax_floats, .on_doubles = softmax_doubles)},
    {"LogSoftmax", ALONG_AXIS(configure_softmax, .on_floats = log_softmax_floats,
                              .on_doubles = log_softmax_doubles, .spare_count = 1)},
    {"Hardmax", ALONG_AXIS(configure_softmax, .on_doubles = hardmax)},
    {"LpNormalization", ALONG_AXIS(configure_lp, .on_doubles = lp_normalize)},
    {0},
};
