/* A channels-last convolution in which each channel has a filter of its own. */
#include "kernels/ops/conv/conv.h"

static size_t scratch_bytes(const leat_call *call) {
    leat_walk walk = leat_conv_walk(call);
    return leat_walk_scratch_bytes(&walk);
}

size_t leat_depthwise_packed_bytes(const leat_call *call) {
    leat_product_size size = leat_conv_size(call);
    return leat_saturating_mul(size.groups * size.columns * sizeof(float), 1 + size.taps);
}

void leat_depthwise_pack(const leat_call *call, float *packed) {
    const float *weights = leat_fused_input(call, LEAT_PRODUCT_WEIGHTS);
    const float *bias = leat_fused_input(call, LEAT_PRODUCT_BIAS);
    const float *scale = leat_fused_input(call, LEAT_PRODUCT_SCALE);
    leat_product_size size = leat_conv_size(call);
    size_t channels = size.groups * size.columns;

    for (size_t channel = 0; channel < channels; channel++) {
        float factor = scale ? scale[channel] : 1;
        packed[channel] = bias ? bias[channel] : 0;
        for (size_t tap = 0; tap < size.taps; tap++)
            packed[(1 + tap) * channels + channel] = weights[channel * size.taps + tap] * factor;
    }
}

static size_t tiles(const leat_call *call) {
    leat_walk walk = leat_conv_walk(call);
    return leat_walk_tiles(&walk);
}

static void run(const leat_call *call, const leat_work *work) {
    const leat_conv_params *params = call->params;
    const float *packed = call->packed;
    const float *residual = leat_fused_input(call, LEAT_PRODUCT_RESIDUAL);

    leat_walk walk = leat_conv_walk(call);
    leat_walk_start(&walk, work);
    leat_depthwise_filter filter = {
        .weights = packed + walk.channels,
        .weight_offsets = walk.weight_offsets,
        .bias = packed,
        .activation = params->epilogue.activation,
    };

    while (leat_walk_next(&walk)) {
        leat_window_run windows = leat_walk_run(&walk, call);
        filter.residual = residual ? residual + walk.output : NULL;
        call->cpu->depthwise(&windows, &filter);
    }
}

const leat_conv_method leat_conv_depthwise = {
    .scratch_bytes = scratch_bytes,
    .packed_bytes = leat_depthwise_packed_bytes,
    .pack = leat_depthwise_pack,
    .tiles = tiles,
    .run = run,
};
