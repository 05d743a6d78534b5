/* Which nodes Leat's own kernels take, and with what arguments. Each .cl file says what those mean.
 */
#include "kernels/gpu/gpu.h"
#include "kernels/ops/common/moves.h"
#include "kernels/ops/conv/conv.h"
#include "kernels/ops/reduce/reduction.h"

enum {
    MOVABLE = LEAT_ONLY(LEAT_FLOAT32) | LEAT_ONLY(LEAT_BOOL) | LEAT_INTEGERS,
    IMAGE_RANK = 4,
    LARGEST_WINDOW_NUMBER = 1 << 14, /* so that no product of two overflows */
};

static int rank_of(const leat_gpu_node *node, size_t input) {
    return node->types->inputs[input]->rank;
}

/* ---- Element-wise ---- */

static bool accept_activation(leat_gpu_node *node, leat_gpu_kernel *kernel) {
    static const char *const expressions[] = {
        [LEAT_IDENTITY] = "X",
        [LEAT_CLAMP] = "clip(X, ALPHA, BETA)",
        [LEAT_LEAKY_RELU] = "X < 0 ? ALPHA * X : X",
        [LEAT_HARD_SIGMOID] = "clip(ALPHA * X + BETA, 0, 1)",
        [LEAT_HARD_SWISH] = "X * clip(ALPHA * X + BETA, 0, 1)",
        [LEAT_SIGMOID] = "sigmoid(X)",
        [LEAT_SWISH] = "X * sigmoid(ALPHA * X)",
        [LEAT_TANH] = "tanh(X)",
        [LEAT_GELU] = "gelu(X)",
        [LEAT_GELU_TANH] = "gelu_by_tanh(X)",
        [LEAT_EXP] = "exp(X)",
        [LEAT_ERF] = "erf(X)",
        [LEAT_SELU] = "BETA * (X < 0 ? ALPHA * expm1(X) : X)",
        [LEAT_SOFTPLUS] = "(X > 0 ? X : 0) + log1p(exp(-fabs(X)))",
    };
    const leat_activation *activation = node->types->params;
    kernel->expression = expressions[activation->kind];
    kernel->arguments.reals[0] = activation->alpha;
    kernel->arguments.reals[1] = activation->beta;
    return true;
}

static bool accept_both_bounds(leat_gpu_node *node, leat_gpu_kernel *kernel) {
    (void)kernel;
    return leat_input_type(node->types, 1) && leat_input_type(node->types, 2);
}

/* C leaves it open what becomes of a float that no integer holds. */
static bool accept_cast(leat_gpu_node *node, leat_gpu_kernel *kernel) {
    leat_dtype from = node->types->inputs[0]->dtype, to = node->types->outputs[0].dtype;
    kernel->expression = to == LEAT_BOOL ? "X != 0" : "X";
    return from != LEAT_FLOAT32 || !leat_dtype_in(to, LEAT_INTEGERS);
}

/* ---- Moves ---- */

static size_t describe_copy(const leat_call *call, const leat_copy *copy, size_t first,
                            leat_kernel_arguments *arguments) {
    for (int axis = 0; axis < copy->rank; axis++)
        arguments->ints[LEAT_MAX_RANK - copy->rank + axis] = (int32_t)copy->axes[axis].from_stride;
    arguments->ints[LEAT_MAX_RANK] = (int32_t)first;
    return leat_gpu_items(call);
}

static size_t describe_transpose(const leat_call *call, leat_kernel_arguments *arguments) {
    leat_copy copy = leat_transpose_copy(call);
    return describe_copy(call, &copy, 0, arguments);
}

static size_t describe_slice(const leat_call *call, leat_kernel_arguments *arguments) {
    size_t first;
    leat_copy copy = leat_slice_copy(call, &first);
    return describe_copy(call, &copy, first, arguments);
}

static size_t describe_gather(const leat_call *call, leat_kernel_arguments *arguments) {
    const leat_array *data = call->inputs[0];
    int axis = leat_resolve_axis(((const leat_axis_params *)call->params)->axis, data->rank);
    arguments->ints[0] = (int32_t)data->dims[axis];
    arguments->ints[1] = (int32_t)leat_array_stride(data, axis);
    return leat_gpu_items(call);
}

/* ---- Reductions and norms ---- */

static size_t describe_sets(const leat_call *call, unsigned folded_axes, bool averages,
                            leat_kernel_arguments *arguments) {
    arguments->ints[0] = (int32_t)(folded_axes << (LEAT_MAX_RANK - call->inputs[0]->rank));
    arguments->ints[1] = averages;
    return call->outputs[0]->count;
}

static size_t describe_sum(const leat_call *call, leat_kernel_arguments *arguments) {
    return describe_sets(call, leat_folded_axes(call), false, arguments);
}

static size_t describe_mean(const leat_call *call, leat_kernel_arguments *arguments) {
    return describe_sets(call, leat_folded_axes(call), true, arguments);
}

static size_t describe_global_pool(const leat_call *call, leat_kernel_arguments *arguments) {
    return describe_sets(call, (1U << call->inputs[0]->rank) - (1U << 2), true, arguments);
}

/* For these two, a line is an axis and all after it. The second int keeps that axis. */
static bool accept_softmax(leat_gpu_node *node, leat_gpu_kernel *kernel) {
    bool flattens = node->config.opset < 13;
    int axis = leat_resolve_axis(leat_config_int(&node->config, "axis", flattens ? 1 : -1),
                                 rank_of(node, 0));
    kernel->arguments.ints[1] = axis;
    return flattens || axis == rank_of(node, 0) - 1;
}

static bool accept_layer_norm(leat_gpu_node *node, leat_gpu_kernel *kernel) {
    kernel->arguments.ints[1] =
        leat_resolve_axis(leat_config_int(&node->config, "axis", -1), rank_of(node, 0));
    kernel->arguments.reals[0] = leat_config_float(&node->config, "epsilon", 1e-5f);
    return true;
}

static size_t describe_lines(const leat_call *call, leat_kernel_arguments *arguments) {
    const leat_array *x = call->inputs[0];
    arguments->ints[0] = (int32_t)leat_array_span(x, arguments->ints[1], x->rank);
    return leat_array_span(x, 0, arguments->ints[1]);
}

static bool accept_batch_norm(leat_gpu_node *node, leat_gpu_kernel *kernel) {
    kernel->arguments.reals[0] = leat_config_float(&node->config, "epsilon", 1e-5f);
    return leat_config_int(&node->config, "spatial", 1) != 0;
}

static size_t describe_batch_norm(const leat_call *call, leat_kernel_arguments *arguments) {
    arguments->ints[0] = (int32_t)leat_array_stride(call->inputs[0], 1);
    return leat_gpu_items(call);
}

/* ---- Products and windows ---- */

static size_t describe_product(const leat_call *call, size_t rows, size_t columns, size_t depth,
                               leat_kernel_arguments *arguments) {
    enum {
        TILE = 32 /* as in product.cl */
    };
    int32_t *sizes = &arguments->ints[LEAT_KERNEL_INTS - 3];
    sizes[0] = (int32_t)rows;
    sizes[1] = (int32_t)columns;
    sizes[2] = (int32_t)depth;
    return call->outputs[0]->count / (rows * columns) * leat_divide_up(rows, TILE) *
           leat_divide_up(columns, TILE);
}

static bool accept_matmul(leat_gpu_node *node, leat_gpu_kernel *kernel) {
    kernel->arguments.ints[0] = leat_config_int(&node->config, "transA", 0) != 0;
    kernel->arguments.ints[1] = leat_config_int(&node->config, "transB", 0) != 0;
    kernel->arguments.reals[0] = leat_config_float(&node->config, "alpha", 1);
    kernel->arguments.reals[1] = leat_config_float(&node->config, "beta", 1);
    return rank_of(node, 0) >= 2 && rank_of(node, 1) >= 2;
}

static size_t describe_matmul(const leat_call *call, leat_kernel_arguments *arguments) {
    const leat_array *a = call->inputs[0], *y = call->outputs[0];
    return describe_product(call, (size_t)y->dims[y->rank - 2], (size_t)y->dims[y->rank - 1],
                            (size_t)a->dims[a->rank - 1 - arguments->ints[0]], arguments);
}

static bool accept_window(leat_gpu_node *node, leat_gpu_kernel *kernel) {
    static const char *const lists[] = {"kernel_shape", "strides", "dilations", "pads"};
    (void)kernel;
    for (size_t i = 0; i < LEAT_COUNT_OF(lists); i++) {
        leat_ints list = leat_config_ints(&node->config, lists[i]);
        for (size_t k = 0; k < list.count; k++)
            if (list.items[k] > LARGEST_WINDOW_NUMBER)
                return false;
    }
    return rank_of(node, 0) == IMAGE_RANK;
}

/* Gives the first int that is left. */
static int32_t *describe_window(const leat_window *window, leat_kernel_arguments *arguments) {
    int32_t *next = arguments->ints;
    for (const leat_window_axis *axis = window->axes; axis < window->axes + 2; axis++) {
        const int64_t numbers[] = {axis->input, axis->kernel, axis->stride, axis->dilation,
                                   axis->pad_before};
        for (size_t i = 0; i < LEAT_COUNT_OF(numbers); i++)
            *next++ = (int32_t)numbers[i];
    }
    return next;
}

static size_t describe_conv(const leat_call *call, leat_kernel_arguments *arguments) {
    leat_window window = leat_conv_window(call);
    leat_product_size size = leat_conv_size(call);
    *describe_window(&window, arguments) = (int32_t)size.groups;
    return describe_product(call, size.columns, window.output_pixels, size.taps * size.depth,
                            arguments);
}

/* A pool's params start with its window's. */
static size_t describe_pool(const leat_call *call, leat_kernel_arguments *arguments) {
    leat_window window = leat_window_of(call, call->params, NULL);
    describe_window(&window, arguments);
    return leat_gpu_items(call);
}

#define MAP(text) .files = {"map"}, .expression = (text)
#define AFTER_THE_FIRST (~LEAT_INPUT(0))

const leat_gpu_op leat_gpu_ops[] = {
    {NULL, MAP(NULL), .accept = accept_activation},
    {"Add", MAP("X + Y")},
    {"Sub", MAP("X - Y")},
    {"Mul", MAP("X * Y")},
    {"Div", MAP("X / Y")},
    {"Pow", MAP("pow(X, Y)")},
    {"Sqrt", MAP("sqrt(X)")},
    {"Neg", MAP("-X")},
    {"Clip", MAP("clip(X, Y, Z)"), .accept = accept_both_bounds},
    {"Where", MAP("X ? Y : Z"), .dtypes = MOVABLE},
    {"Cast", MAP(NULL), .dtypes = MOVABLE, .accept = accept_cast},
    {"Expand", MAP("X"), .dtypes = MOVABLE, .host_inputs = AFTER_THE_FIRST},

    {"Transpose", {"strided"}, .dtypes = MOVABLE, .describe = describe_transpose},
    {"Slice",
     {"strided"},
     .dtypes = MOVABLE,
     .host_inputs = AFTER_THE_FIRST,
     .describe = describe_slice},
    {"Gather", {"gather"}, .dtypes = MOVABLE, .can_fault = true, .describe = describe_gather},

    {"ReduceSum", {"reduce"}, .host_inputs = AFTER_THE_FIRST, .describe = describe_sum},
    {"ReduceMean", {"reduce"}, .host_inputs = AFTER_THE_FIRST, .describe = describe_mean},
    {"GlobalAveragePool", {"reduce"}, .describe = describe_global_pool},
    {"Softmax", {"softmax"}, .accept = accept_softmax, .describe = describe_lines},
    {"LayerNormalization", {"layer_norm"}, .accept = accept_layer_norm, .describe = describe_lines},
    {"BatchNormalization",
     {"batch_norm"},
     .accept = accept_batch_norm,
     .describe = describe_batch_norm},

    {"MatMul", {"matmul", "product"}, .accept = accept_matmul, .describe = describe_matmul},
    {"Gemm", {"matmul", "product"}, .accept = accept_matmul, .describe = describe_matmul},
    {"Conv", {"window", "conv", "product"}, .accept = accept_window, .describe = describe_conv},
    {"MaxPool", {"window", "max_pool"}, .accept = accept_window, .describe = describe_pool},
    {0},
};
