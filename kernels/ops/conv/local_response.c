/* LRN, which divides each element by a power of the squares in the channels around it. */
#include "kernels/ops/common/lanes.h"
#include "kernels/ops/common/moves.h"

#include <math.h>

typedef struct response_params {
    int64_t size;
    double alpha, beta, bias;
} response_params;

static leat_status configure(leat_config *config) {
    response_params *params = config->params;
    params->alpha = leat_config_float(config, "alpha", 1e-4F);
    params->beta = leat_config_float(config, "beta", 0.75F);
    params->bias = leat_config_float(config, "bias", 1);
    params->size = leat_config_int(config, "size", 0);
    if (params->size < 1)
        return LEAT_FAIL(config->error, LEAT_MALFORMED,
                         "attribute \"size\" is missing or less than 1");
    return LEAT_OK;
}

static leat_status shape(leat_inference *node) {
    LEAT_TRY(leat_expect_dtype(node, 0, LEAT_FLOATS));
    LEAT_TRY(leat_expect_rank(node, 0, 2, LEAT_MAX_RANK));
    leat_output_like(node, 0);
    return LEAT_OK;
}

static void normalise_lanes(const leat_call *call, size_t plane, size_t first, size_t count) {
    const response_params *params = call->params;
    const leat_array *x = call->inputs[0];
    size_t pixels = leat_array_stride(x, 1), channels = (size_t)x->dims[1];
    size_t before = leat_min_size((params->size - 1) / 2, plane % channels);
    size_t after = leat_min_size(params->size / 2, channels - 1 - plane % channels);

    leat_lanes lanes, sums = {0};
    for (size_t near = plane - before; near <= plane + after; near++) {
        leat_load_lanes(LEAT_FLOAT64, &lanes, x, near * pixels + first, count);
        LEAT_EACH_LANE(sums.reals[i] += lanes.reals[i] * lanes.reals[i]);
    }
    double factor = params->alpha / (double)params->size;
    LEAT_EACH_LANE(sums.reals[i] = params->bias + factor * sums.reals[i]);

    leat_load_lanes(LEAT_FLOAT64, &lanes, x, plane * pixels + first, count);
    if (params->beta == 0.75) /* the default, for which there are vector instructions */
        LEAT_EACH_LANE(lanes.reals[i] /= sqrt(sums.reals[i] * sqrt(sums.reals[i])));
    else
        LEAT_EACH_LANE(lanes.reals[i] /= pow(sums.reals[i], params->beta));
    leat_store_lanes(LEAT_FLOAT64, &lanes, call->outputs[0], plane * pixels + first, count);
}

/* A tile is some pixels of one plane. */
static size_t tiles(const leat_call *call, int phase) {
    (void)phase;
    const leat_array *x = call->inputs[0];
    return leat_array_span(x, 0, 2) * leat_divide_up(leat_array_stride(x, 1), LEAT_LANE_COUNT);
}

static leat_status run(const leat_call *call, const leat_work *work) {
    size_t planes = leat_array_span(call->inputs[0], 0, 2);
    size_t pixels = leat_array_stride(call->inputs[0], 1);
    for (size_t tile = work->begin; tile < work->end; tile++) {
        size_t first = tile / planes * LEAT_LANE_COUNT;
        normalise_lanes(call, tile % planes, first, leat_min_size(pixels - first, LEAT_LANE_COUNT));
    }
    return LEAT_OK;
}

const leat_op leat_local_response_ops[] = {
    {
        .name = "LRN",
        .min_inputs = 1,
        .max_inputs = 1,
        .facts = LEAT_OP_PURE,
        .params_bytes = sizeof(response_params),
        .configure = configure,
        .shape = shape,
        .records = leat_records_first_axis,
        .tiles = tiles,
        .run = run,
    },
    {0},
};
