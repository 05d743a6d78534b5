/* CumSum, CumProd and LogCumSumExp. Floats accumulate as doubles, so a long axis does not drift. */
#include "kernels/ops/common/lanes.h"
#include "kernels/rules.h"

#include <math.h>

enum {
    DATA,
    AXIS
};

typedef struct cumulative_params {
    bool multiplies;
    bool exclusive; /* an element's total leaves that element out */
    bool reverse;

    /* Of LogCumSumExp, which has no input for its axis. */
    bool is_logarithmic;
    int64_t axis;
} cumulative_params;

static leat_status configure(leat_config *config) {
    *(cumulative_params *)config->params = (cumulative_params){
        .multiplies = *(const bool *)config->op->variant,
        .exclusive = leat_config_int(config, "exclusive", 0) != 0,
        .reverse = leat_config_int(config, "reverse", 0) != 0,
    };
    return LEAT_OK;
}

static leat_status configure_logarithmic(leat_config *config) {
    *(cumulative_params *)config->params =
        (cumulative_params){.is_logarithmic = true, .axis = leat_config_int(config, "axis", 0)};
    return LEAT_OK;
}

/* ---- Shapes ---- */

static leat_dim given_axis(const leat_inference *node) {
    const leat_type *axis = leat_input_type(node, AXIS);
    if (!axis)
        return leat_dim_of(((const cumulative_params *)node->params)->axis);
    return leat_dim_is(leat_type_count(axis), 1) ? leat_type_element(axis, 0) : leat_dim_unknown();
}

static leat_status shape(leat_inference *node) {
    bool is_logarithmic = ((const cumulative_params *)node->params)->is_logarithmic;
    LEAT_TRY(leat_expect_dtype(node, DATA, is_logarithmic ? LEAT_FLOATS : LEAT_NUMBERS));
    LEAT_TRY(leat_expect_dtype(node, AXIS, LEAT_INDICES));
    if (!is_logarithmic && leat_dim_differs(leat_type_count(node->inputs[AXIS]), leat_dim_of(1)))
        return LEAT_REFUSE(node, "the axis has shape %s; expected one element",
                           leat_shape_phrase(node->inputs[AXIS]).chars);

    leat_dim axis = given_axis(node);
    if (leat_dim_is_number(axis))
        LEAT_TRY(leat_expect_axis(node, axis.number, node->inputs[DATA]->rank, &(int){0}));
    leat_output_like(node, DATA);
    return LEAT_OK;
}

static int records(const leat_inference *node, size_t input, int axis) {
    leat_dim along = given_axis(node);
    if (input != DATA || !leat_dim_is_number(along))
        return LEAT_MIXES;
    return leat_resolve_axis(along.number, node->inputs[DATA]->rank) == axis ? LEAT_MIXES : axis;
}

/* ---- Running ---- */

/* The shape does not depend on the axis, so the rule may never have seen it. */
static leat_status find_axis(const leat_call *call, int *axis, leat_error *error) {
    const leat_array *given = leat_input(call, AXIS);
    int64_t named = given ? leat_load_int64(given->dtype, given->data, 0)
                          : ((const cumulative_params *)call->params)->axis;
    leat_inference checker = {.error = error};
    return leat_expect_axis(&checker, named, call->inputs[DATA]->rank, axis);
}

/* log(exp(a) + exp(b)). Equal infinities have no difference to take. */
static double add_logarithms(double a, double b) {
    return a == b ? a + M_LN2 : fmax(a, b) + log1p(exp(-fabs(a - b)));
}

/* Takes the row of `count` lanes at `first` into the totals, and replaces it with its results. */
static void accumulate_row(const cumulative_params *params, bool real, leat_lanes *totals,
                           leat_lanes *rows, size_t first, size_t count) {
    for (size_t i = 0, lane = first; i < count; i++, lane++) {
        uint64_t before = totals->naturals[i];
        if (params->is_logarithmic)
            totals->reals[i] = add_logarithms(totals->reals[i], rows->reals[lane]);
        else if (real && params->multiplies)
            totals->reals[i] *= rows->reals[lane];
        else if (real)
            totals->reals[i] += rows->reals[lane];
        else if (params->multiplies)
            totals->naturals[i] *= rows->naturals[lane];
        else
            totals->naturals[i] += rows->naturals[lane];
        rows->naturals[lane] = params->exclusive ? before : totals->naturals[i];
    }
}

static void accumulate_strip(const leat_call *call, const leat_strips *strips, leat_strip strip) {
    const cumulative_params *params = call->params;
    leat_dtype carrier = leat_lane_dtype(call->inputs[DATA]->dtype);
    bool real = carrier == LEAT_FLOAT64;

    leat_lanes totals, rows;
    size_t count = strip.width;
    if (real)
        LEAT_EACH_LANE(totals.reals[i] = params->is_logarithmic ? -INFINITY
                                         : params->multiplies   ? 1
                                                                : 0);
    else
        LEAT_EACH_LANE(totals.naturals[i] = params->multiplies ? 1 : 0);

    for (size_t done = 0; done < strips->length; done += strips->rows_per_load) {
        size_t row_count = leat_min_size(strips->rows_per_load, strips->length - done);
        size_t first_row = params->reverse ? strips->length - done - row_count : done;
        size_t offset = strip.offset + first_row * strips->inner;

        leat_load_lanes(carrier, &rows, call->inputs[DATA], offset, row_count * count);
        for (size_t step = 0; step < row_count; step++) {
            size_t row = params->reverse ? row_count - 1 - step : step;
            accumulate_row(params, real, &totals, &rows, row * count, count);
        }
        leat_store_lanes(carrier, &rows, call->outputs[0], offset, row_count * count);
    }
}

static size_t tiles(const leat_call *call, int phase) {
    (void)phase;
    int axis;
    return find_axis(call, &axis, NULL) == LEAT_OK ? leat_strip_tiles(call->inputs[DATA], axis) : 1;
}

static leat_status run(const leat_call *call, const leat_work *work) {
    int axis;
    LEAT_TRY(find_axis(call, &axis, work->error));

    leat_strips strips = leat_cut_strips(call->inputs[DATA], axis);
    leat_span span = leat_work_span(work, strips.per_tile, strips.count);
    for (size_t i = span.begin; i < span.end; i++)
        accumulate_strip(call, &strips, leat_strip_at(&strips, i));
    return LEAT_OK;
}

#define CUMULATIVE(op_name, since_opset, multiplies)                                               \
    {                                                                                              \
        .name = (op_name), .since = (since_opset), .min_inputs = 2, .max_inputs = 2,               \
        .facts = LEAT_OP_PURE, .variant = &(const bool){multiplies},                               \
        .params_bytes = sizeof(cumulative_params), .configure = configure, .shape = shape,         \
        .records = records, .tiles = tiles, .run = run,                                            \
    }

const leat_op leat_cumulative_ops[] = {
    CUMULATIVE("CumSum", 11, false),
    CUMULATIVE("CumProd", 26, true),
    {"LogCumSumExp", .since = 29, .min_inputs = 1, .max_inputs = 1, .facts = LEAT_OP_PURE,
     .params_bytes = sizeof(cumulative_params), .configure = configure_logarithmic, .shape = shape,
     .records = records, .tiles = tiles, .run = run},
    {0},
};
