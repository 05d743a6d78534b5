/* ONNX Runtime's operators from bytes to bytes. All are composite, and nearly all are one of ONNX's
 * between a dequantising and a quantising. */
#include "kernels/ops/microsoft/qlinear.h"

#include "kernels/ops/common/window.h"

#include <string.h>

/* ---- Their hearts ---- */

static bool is_max_pool(const leat_op *op) {
    return strcmp(op->name, "NhwcMaxPool") == 0;
}

const char *leat_qlinear_heart(const leat_op *op) {
    return op->name + strlen(is_max_pool(op) ? "Nhwc" : "QLinear");
}

bool leat_qlinear_is_channels_last(const leat_op *op, const void *params) {
    return is_max_pool(op) || leat_composite_setting(params, "channels_last")->integer;
}

leat_settings leat_qlinear_settings(const void *params) {
    const leat_settings *all = params;
    leat_settings chosen = {0};
    for (size_t i = 0; i < all->count; i++) {
        const leat_attribute *setting = &all->items[i];
        bool is_own =
            strcmp(setting->name, "channels_last") == 0 || strcmp(setting->name, "opset") == 0;
        if (!is_own && (all->is_given[i] || setting->kind != LEAT_ATTRIBUTE_INTS))
            chosen.items[chosen.count++] = *setting;
    }
    return chosen;
}

/* ---- Checks ---- */

/* A scale and the zero after it, for bytes like those of another input. */
static leat_status expect_quantization(leat_inference *node, size_t scale, size_t like) {
    LEAT_TRY(leat_expect_given(node, scale));
    LEAT_TRY(leat_expect_dtype(node, scale, LEAT_ONLY(LEAT_FLOAT32)));
    LEAT_TRY(leat_expect_scalar(node, scale));
    LEAT_TRY(leat_expect_scalar(node, scale + 1));
    return leat_expect_same_dtype(node, scale + 1, like);
}

static leat_status expect_operand(leat_inference *node, size_t first) {
    LEAT_TRY(leat_expect_given(node, first));
    LEAT_TRY(leat_expect_dtype(node, first, LEAT_BYTES));
    return expect_quantization(node, first + LEAT_QUANTIZED_SCALE, first);
}

/* ---- Shapes ---- */

static leat_status shape_unary(leat_inference *node) {
    LEAT_TRY(expect_operand(node, LEAT_QUANTIZED_X));
    leat_output_like(node, LEAT_QUANTIZED_X);
    return expect_quantization(node, LEAT_UNARY_Y_SCALE, LEAT_QUANTIZED_X);
}

static leat_status shape_softmax(leat_inference *node) {
    LEAT_TRY(leat_expect_at_least(node, "opset", 1));
    return shape_unary(node);
}

/* Broadcasts the operands from `first` up to the result's scale. */
static leat_status shape_broadcast(leat_inference *node, size_t first, size_t y_scale) {
    LEAT_TRY(expect_operand(node, first));
    leat_output_like(node, first);
    for (size_t input = first; input < y_scale; input += LEAT_QUANTIZED_INPUT_COUNT) {
        LEAT_TRY(expect_operand(node, input));
        const leat_type *type = node->inputs[input];
        LEAT_TRY(leat_broadcast(node, &node->outputs[0], type->dims, type->rank));
    }
    return expect_quantization(node, y_scale, first);
}

static leat_status shape_arithmetic(leat_inference *node) {
    return shape_broadcast(node, LEAT_LINEAR_A, LEAT_LINEAR_Y_SCALE);
}

static leat_status shape_where(leat_inference *node) {
    LEAT_TRY(leat_expect_dtype(node, 0, LEAT_ONLY(LEAT_BOOL)));
    LEAT_TRY(shape_broadcast(node, LEAT_WHERE_IF_TRUE, LEAT_WHERE_Y_SCALE));
    return leat_broadcast(node, &node->outputs[0], node->inputs[0]->dims, node->inputs[0]->rank);
}

/* Concat's own rule checks the other axes, once it has taken this node's place. */
static leat_status shape_concat(leat_inference *node) {
    if ((node->input_count - LEAT_CONCAT_PARTS) % LEAT_QUANTIZED_INPUT_COUNT != 0)
        return LEAT_REFUSE(node, "it has %zu inputs; expected 2, and 3 more for each part",
                           node->input_count);

    int axis;
    leat_type *whole = &node->outputs[0];
    leat_output_like(node, LEAT_CONCAT_PARTS);
    LEAT_TRY(leat_expect_axis(node, leat_rule_setting(node, "axis"), whole->rank, &axis));
    whole->dims[axis] = leat_dim_of(0);
    for (size_t i = LEAT_CONCAT_PARTS; i < node->input_count; i += LEAT_QUANTIZED_INPUT_COUNT) {
        LEAT_TRY(expect_operand(node, i));
        LEAT_TRY(leat_expect_rank(node, i, whole->rank, whole->rank));
        whole->dims[axis] = leat_dim_add(whole->dims[axis], node->inputs[i]->dims[axis]);
    }
    return expect_quantization(node, LEAT_CONCAT_Y_SCALE, LEAT_CONCAT_PARTS);
}

/* `kernel` is as for leat_window_shape. */
static leat_status shape_window(leat_inference *node, const leat_dim *kernel) {
    leat_settings settings = leat_qlinear_settings(node->params);
    leat_config config = {
        .error = node->error, .attributes = settings.items, .attribute_count = settings.count};
    leat_window_params window = {
        .channels_last = leat_qlinear_is_channels_last(node->op, node->params),
        .ceil_mode = leat_rule_setting(node, "ceil_mode"),
        .global = !leat_composite_setting(node->params, "kernel_shape")->name,
    };
    LEAT_TRY(leat_window_configure(&config, &window));
    LEAT_TRY(config.status);
    if (!window.global && !kernel && window.kernel.count == 0)
        return LEAT_FAIL(node->error, LEAT_MALFORMED, "attribute \"kernel_shape\" is missing");

    LEAT_TRY(leat_expect_images(node, &window));
    return leat_window_shape(node, &window, kernel);
}

static leat_status shape_average(leat_inference *node) {
    LEAT_TRY(shape_unary(node));
    return shape_window(node, NULL);
}

static leat_status shape_max_pool(leat_inference *node) {
    LEAT_TRY(leat_expect_dtype(node, 0, LEAT_BYTES));
    return shape_window(node, NULL);
}

/* ONNX's QLinearConv checks the rest, once it has taken this node's place. */
static leat_status shape_convolution(leat_inference *node) {
    const leat_type *weights = node->inputs[LEAT_LINEAR_B];
    LEAT_TRY(leat_expect_rank(node, LEAT_LINEAR_B, 3, LEAT_MAX_RANK));
    LEAT_TRY(leat_expect_rank(node, LEAT_LINEAR_A, weights->rank, weights->rank));
    LEAT_TRY(shape_window(node, &weights->dims[2]));

    bool is_last = leat_qlinear_is_channels_last(node->op, node->params);
    node->outputs[0].dims[is_last ? weights->rank - 1 : 1] = weights->dims[0];
    node->outputs[0].dtype = node->inputs[LEAT_LINEAR_Y_ZERO]->dtype;
    return LEAT_OK;
}

/* ---- Descriptors ---- */

#define UNARY(rule, ...)                                                                           \
    LEAT_MICROSOFT(rule, LEAT_QUANTIZED_ZERO, LEAT_UNARY_INPUT_COUNT, __VA_ARGS__)
#define ARITHMETIC                                                                                 \
    LEAT_MICROSOFT(shape_arithmetic, LEAT_LINEAR_A_ZERO, LEAT_LINEAR_Y_ZERO + 1, LEAT_NO_SETTINGS)

#define CHANNELS_LAST LEAT_INT_SETTING("channels_last", 0)
#define POOL_SETTINGS                                                                              \
    LEAT_STRING_SETTING("auto_pad", "NOTSET"), LEAT_INT_SETTING("ceil_mode", 0),                   \
        LEAT_INTS_SETTING("dilations"), LEAT_INTS_SETTING("kernel_shape"),                         \
        LEAT_INTS_SETTING("pads"), LEAT_INTS_SETTING("strides")

const leat_op leat_qlinear_ops[] = {
    {"QLinearAdd", ARITHMETIC},
    {"QLinearMul", ARITHMETIC},
    {"QLinearSigmoid", UNARY(shape_unary, LEAT_NO_SETTINGS)},
    {"QLinearLeakyRelu", UNARY(shape_unary, LEAT_FLOAT_SETTING("alpha", 0.01F))},
    {"QLinearSoftmax",
     UNARY(shape_softmax, LEAT_INT_SETTING("axis", -1), LEAT_INT_SETTING("opset", 0))},
    {"QLinearWhere",
     LEAT_MICROSOFT(shape_where, LEAT_WHERE_INPUT_COUNT, LEAT_WHERE_INPUT_COUNT, LEAT_NO_SETTINGS)},
    {"QLinearConcat", LEAT_MICROSOFT(shape_concat, LEAT_CONCAT_PARTS + LEAT_QUANTIZED_INPUT_COUNT,
                                     LEAT_ANY_COUNT, LEAT_INT_SETTING("axis", 0))},

    {"QLinearGlobalAveragePool", UNARY(shape_average, CHANNELS_LAST)},
    {"QLinearAveragePool",
     UNARY(shape_average, POOL_SETTINGS, LEAT_INT_SETTING("count_include_pad", 0), CHANNELS_LAST)},
    {"NhwcMaxPool", LEAT_MICROSOFT(shape_max_pool, 1, 1, POOL_SETTINGS)},
    {"QLinearConv", LEAT_MICROSOFT(shape_convolution, LEAT_LINEAR_BIAS, LEAT_LINEAR_BIAS + 1,
                                   LEAT_CONV_SETTINGS, CHANNELS_LAST)},
    {0},
};
