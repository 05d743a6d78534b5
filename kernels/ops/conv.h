/* What the ways of computing a convolution share with its operators, in conv.c. */
#ifndef LEAT_KERNELS_OPS_CONV_H
#define LEAT_KERNELS_OPS_CONV_H

#include "kernels/ops/epilogue.h"
#include "kernels/ops/window.h"

typedef struct leat_conv_params {
    leat_epilogue epilogue;
    leat_window_params window;
    int64_t groups;

    /* For passes to set. */
    size_t patch_side;         /* of Winograd's, 2 or 4; or 0 to convolve directly */
    leat_activation expansion; /* of ExpandedDepthwise */
} leat_conv_params;

/* The steps of leat_op that differ from one way to another. */
typedef struct leat_conv_method {
    size_t (*scratch_bytes)(const leat_call *call);
    size_t (*packed_bytes)(const leat_call *call);
    void (*pack)(const leat_call *call, float *packed);
    size_t (*tiles)(const leat_call *call);
    void (*run)(const leat_call *call, const leat_work *work);
} leat_conv_method;

/* Channels last. The second is for groups of one channel in and one out. */
extern const leat_conv_method leat_conv_indirect;
extern const leat_conv_method leat_conv_depthwise;

/* The first two are for those that the functions below allow; the last is ExpandedDepthwise's. */
extern const leat_conv_method leat_conv_winograd;
extern const leat_conv_method leat_conv_sliding;
extern const leat_conv_method leat_conv_expanded;

/* `kernel` has the window's sizes on `axis_count` axes. The first is for one group; the second for
 * groups of one channel in and one out. */
bool leat_conv_suits_winograd(const leat_conv_params *params, const int64_t *kernel,
                              int axis_count);
bool leat_conv_slides(const leat_conv_params *params, const int64_t *kernel, int axis_count);

/* Channels first, in any type. It packs nothing. */
extern const leat_conv_method leat_conv_plain;

/* These two need only the weights' shape. */
leat_product_size leat_conv_size(const leat_call *call);

static inline const int64_t *leat_conv_kernel(const leat_call *call) {
    return &call->inputs[LEAT_PRODUCT_WEIGHTS]->dims[2];
}

leat_window leat_conv_window(const leat_call *call);

#endif
