/* What the ways of computing a convolution share with its operators, in conv.c. */
#ifndef LEAT_KERNELS_OPS_CONV_CONV_H
#define LEAT_KERNELS_OPS_CONV_CONV_H

#include "kernels/ops/common/walk.h"
#include "kernels/ops/product/epilogue.h"

typedef struct leat_conv_params {
    leat_epilogue epilogue;
    leat_window_params window;
    int64_t groups;
    int64_t offset_groups; /* of DeformConv; otherwise 0 */

    /* For passes to set. */
    size_t patch_side;         /* of Winograd's, 2 or 4; or 0 to convolve directly */
    leat_activation expansion; /* of ExpandedDepthwise */
    bool has_patches;          /* of OverlapAdd */
} leat_conv_params;

enum leat_deform_input {
    LEAT_DEFORM_OFFSETS = LEAT_PRODUCT_WEIGHTS + 1,
    LEAT_DEFORM_BIAS,
    LEAT_DEFORM_MASK,
    LEAT_DEFORM_INPUT_COUNT
};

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

/* For one that slides, of any type. A tile is a band of rows, and its weights are float32's. */
size_t leat_sliding_tiles(const leat_call *call);
leat_sliding_rows leat_sliding_tile(const leat_call *call, size_t tile);

/* Channels first, in any type. It packs nothing. */
extern const leat_conv_method leat_conv_plain;

/* These two need only the weights' shape. */
leat_product_size leat_conv_size(const leat_call *call);

static inline const int64_t *leat_conv_kernel(const leat_call *call) {
    return &call->inputs[LEAT_PRODUCT_WEIGHTS]->dims[2];
}

leat_walk leat_conv_walk(const leat_call *call);
leat_window leat_conv_window(const leat_call *call);

/* For weights of one channel: the bias comes first, and then the weights as [tap][filter]. */
size_t leat_depthwise_packed_bytes(const leat_call *call);
void leat_depthwise_pack(const leat_call *call, float *packed);

/* Refuses a number of channels or filters that does not divide among the groups. */
leat_status leat_expect_groups(leat_inference *node, leat_dim count, const char *what,
                               int64_t groups);

/* Checks the shapes of x and the weights, and gives output 0 its own and the dtype of x. */
leat_status leat_conv_shape(leat_inference *node);

/* The steps of every convolution's descriptor. Its variant, if it has one, is its method. */
leat_status leat_conv_configure(leat_config *config);
int leat_conv_records(const leat_inference *node, size_t input, int axis);
void leat_conv_choose(const leat_call *call, leat_choice *choice);
size_t leat_conv_packed_bytes(const leat_call *call);
void leat_conv_pack(const leat_call *call, void *packed);
size_t leat_conv_tiles(const leat_call *call, int phase);
leat_status leat_conv_run(const leat_call *call, const leat_work *work);

#define LEAT_CONVOLUTION(least_inputs)                                                             \
    .min_inputs = (least_inputs), .facts = LEAT_OP_PURE | LEAT_OP_FLUSHES,                         \
    .params_bytes = sizeof(leat_conv_params), .records = leat_conv_records,                        \
    .choose = leat_conv_choose, .tiles = leat_conv_tiles, .run = leat_conv_run

#define LEAT_PACKED_CONVOLUTION                                                                    \
    LEAT_CONVOLUTION(2), .domain = LEAT_OWN_DOMAIN, .packed_bytes = leat_conv_packed_bytes,        \
                         .pack = leat_conv_pack

#endif
