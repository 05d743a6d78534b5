/* Pools of channels-last bytes. */
#include "kernels/ops/integer/windows.h"
#include "kernels/registry.h"
#include "kernels/rules.h"

/* ---- IntegerMaxPool ---- */

static leat_status max_shape(leat_inference *node) {
    LEAT_TRY(leat_expect_dtype(node, 0, LEAT_ONLY(LEAT_UINT8)));
    LEAT_TRY(leat_expect_images(node, node->params));
    return leat_window_shape(node, node->params, NULL);
}

static void max_choose(const leat_call *call, leat_choice *choice) {
    leat_walk walk = leat_walk_of(call, call->params, NULL);
    choice->scratch_bytes = leat_walk_scratch_bytes(&walk);
}

static size_t max_tiles(const leat_call *call, int phase) {
    (void)phase;
    leat_walk walk = leat_walk_of(call, call->params, NULL);
    return leat_walk_tiles(&walk);
}

static leat_status max_run(const leat_call *call, const leat_work *work) {
    leat_walk walk = leat_walk_of(call, call->params, NULL);
    leat_walk_start(&walk, work);
    while (leat_walk_next(&walk)) {
        leat_byte_windows windows = leat_walk_bytes(&walk, call);
        call->cpu->bytes->max_pool(&windows, (uint8_t *)call->outputs[0]->data + walk.output);
    }
    return LEAT_OK;
}

/* ---- IntegerMean. A tile is an image. ---- */

static leat_status mean_shape(leat_inference *node) {
    const leat_window_params whole = {.channels_last = true, .global = true};
    LEAT_TRY(leat_expect_dtype(node, 0, LEAT_ONLY(LEAT_UINT8)));
    LEAT_TRY(leat_expect_images(node, &whole));
    LEAT_TRY(leat_window_shape(node, &whole, NULL));
    node->outputs[0].dtype = LEAT_FLOAT32;
    return LEAT_OK;
}

static size_t channel_count(const leat_call *call) {
    return (size_t)call->inputs[0]->dims[call->inputs[0]->rank - 1];
}

static void mean_choose(const leat_call *call, leat_choice *choice) {
    choice->scratch_bytes = leat_saturating_mul(channel_count(call), sizeof(int64_t));
}

static size_t mean_tiles(const leat_call *call, int phase) {
    (void)phase;
    return (size_t)call->inputs[0]->dims[0];
}

static leat_status mean_run(const leat_call *call, const leat_work *work) {
    const leat_quantization *quantization = call->params;
    const leat_array *x = call->inputs[0];
    size_t channels = channel_count(call), pixels = leat_array_span(x, 1, x->rank - 1);
    double factor = quantization->scale / (double)leat_max_size(pixels, 1);
    int64_t *sums = work->scratch;

    for (size_t image = work->begin; image < work->end; image++) {
        const uint8_t *pixel = (const uint8_t *)x->data + image * pixels * channels;
        float *y = (float *)call->outputs[0]->data + image * channels;
        for (size_t c = 0; c < channels; c++)
            sums[c] = -(int64_t)pixels * (int64_t)quantization->zero;
        for (size_t p = 0; p < pixels; p++, pixel += channels) {
#pragma omp simd
            for (size_t c = 0; c < channels; c++)
                sums[c] += pixel[c];
        }
        for (size_t c = 0; c < channels; c++)
            y[c] = (float)((double)sums[c] * factor);
    }
    return LEAT_OK;
}

#define POOL(params_type)                                                                          \
    .domain = LEAT_OWN_DOMAIN, .min_inputs = 1, .max_inputs = 1, .facts = LEAT_OP_PURE,            \
    .params_bytes = sizeof(params_type), .records = leat_records_first_axis

const leat_op leat_byte_pool_ops[] = {
    {"IntegerMaxPool", POOL(leat_window_params), .shape = max_shape, .choose = max_choose,
     .tiles = max_tiles, .run = max_run},
    {"IntegerMean", POOL(leat_quantization), .shape = mean_shape, .choose = mean_choose,
     .tiles = mean_tiles, .run = mean_run},
    {0},
};
