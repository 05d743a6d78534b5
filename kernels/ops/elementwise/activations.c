/* Activation functions, and Clip. All have a leat_activation for their params: it says everything
 * about those marked LEAT_OP_ACTIVATION, and holds two attributes for the others. */
#include "kernels/cpu/cpu.h"
#include "kernels/elementwise.h"
#include "kernels/registry.h"

#include <float.h>
#include <tgmath.h>

/* A number in the params: from an attribute, or fixed if it has no name. */
typedef struct coefficient {
    const char *name;
    float fallback;
} coefficient;

typedef struct curve {
    leat_recipe recipe;
    leat_activation_kind kind;
    coefficient alpha, beta;
} curve;

static float read_coefficient(leat_config *config, coefficient wanted) {
    return wanted.name ? leat_config_float(config, wanted.name, wanted.fallback) : wanted.fallback;
}

static leat_status configure_curve(leat_config *config) {
    const curve *variant = config->op->variant;
    leat_activation *activation = config->params;

    activation->kind = variant->kind;
    activation->alpha = read_coefficient(config, variant->alpha);
    activation->beta = read_coefficient(config, variant->beta);
    return LEAT_OK;
}

static leat_status configure_gelu(leat_config *config) {
    static const char *const forms[] = {"none", "tanh", NULL};
    leat_activation *activation = config->params;
    activation->kind = leat_config_word(config, "approximate", forms) ? LEAT_GELU_TANH : LEAT_GELU;
    return LEAT_OK;
}

/* For the curves that ONNX defines on integers too. */
static leat_dtype real_dtype(const leat_call *call) {
    const leat_dtype dtype = call->inputs[0]->dtype;
    return leat_dtype_in(dtype, LEAT_FLOATS) ? leat_dtype_wide(dtype) : LEAT_FLOAT64;
}

/* ---- What the microkernels compute on float32. ---- */

static const double sqrt_2_over_pi = M_2_SQRTPI * M_SQRT1_2;
static const double gelu_cubic = 0.044715;

/* The upper bound wins where they cross. */
static double clamp(double x, double least, double most) {
    const double raised = x < least ? least : x;
    return raised > most ? most : raised;
}

static double sigmoid(double x) {
    const double power = exp(-fabs(x));
    return (x < 0 ? power : 1) / (1 + power);
}

/* In this form the exponential cannot overflow. */
#define SOFTPLUS(x) (((x) > 0 ? (x) : 0) + log1p(exp(-fabs(x))))

static double activate_double(const leat_activation *activation, double x) {
    const double alpha = activation->alpha;
    const double beta = activation->beta;

    switch (activation->kind) {
    case LEAT_IDENTITY:
        break;
    case LEAT_CLAMP:
        return clamp(x, alpha, beta);
    case LEAT_LEAKY_RELU:
        return x < 0 ? alpha * x : x;
    case LEAT_HARD_SIGMOID:
        return clamp(alpha * x + beta, 0, 1);
    case LEAT_HARD_SWISH:
        return x * clamp(alpha * x + beta, 0, 1);
    case LEAT_SIGMOID:
        return sigmoid(x);
    case LEAT_SWISH:
        return x * sigmoid(alpha * x);
    case LEAT_TANH:
        return tanh(x);
    case LEAT_GELU:
        return x / 2 * erfc(-x * M_SQRT1_2);
    case LEAT_GELU_TANH:
        return x * sigmoid(2 * sqrt_2_over_pi * (x + gelu_cubic * x * x * x));
    case LEAT_EXP:
        return exp(x);
    case LEAT_ERF:
        return erf(x);
    case LEAT_SELU:
        return (x < 0 ? alpha * expm1(x) : x) * beta;
    case LEAT_SOFTPLUS:
        return SOFTPLUS(x);
    }
    return x;
}

static void activate(const leat_chunk *chunk) {
    const leat_activation *activation = chunk->call->params;
    if (chunk->dtype == LEAT_FLOAT32)
        chunk->call->cpu->activate(activation, chunk->a, chunk->y, chunk->count);
    else
        LEAT_EACH(chunk, double, activate_double(activation, a));
}

static void relu(const leat_chunk *chunk) {
    if (leat_chunk_is_real(chunk))
        activate(chunk);
    else
        LEAT_EACH(chunk, int64_t, a > 0 ? a : 0);
}

/* ---- The other curves. ---- */

static leat_activation coefficients_of(const leat_chunk *chunk) {
    return *(const leat_activation *)chunk->call->params;
}

static void celu(const leat_chunk *chunk) {
    const float alpha = coefficients_of(chunk).alpha;
    LEAT_EACH_REAL(chunk, a < 0 ? alpha * expm1(a / alpha) : a);
}

static void mish(const leat_chunk *chunk) {
    LEAT_EACH_REAL(chunk, tanh(SOFTPLUS(a)) * a);
}

static void softsign(const leat_chunk *chunk) {
    LEAT_EACH_REAL(chunk, a / (1 + fabs(a)));
}

static void thresholded_relu(const leat_chunk *chunk) {
    const float threshold = coefficients_of(chunk).alpha;
    LEAT_EACH_REAL(chunk, a > threshold ? a : 0);
}

static void shrink(const leat_chunk *chunk) {
    const float threshold = coefficients_of(chunk).alpha;
    const float bias = coefficients_of(chunk).beta;
    LEAT_EACH_REAL(chunk, a < -threshold ? a + bias : a > threshold ? a - bias : 0);
}

/* ---- Clip, with its bounds as inputs. ---- */

enum clip_input {
    CLIP_X,
    CLIP_LEAST,
    CLIP_MOST,
    CLIP_INPUT_COUNT
};

static leat_status shape_clip(leat_inference *node) {
    LEAT_TRY(leat_expect_dtype(node, CLIP_X, LEAT_NUMBERS));

    for (size_t input = CLIP_LEAST; input < CLIP_INPUT_COUNT; input++) {
        const leat_type *bound = leat_input_type(node, input);
        LEAT_TRY(leat_expect_same_dtype(node, input, CLIP_X));
        if (bound && leat_dim_differs(leat_type_count(bound), leat_dim_of(1)))
            return LEAT_REFUSE(node, "input %zu has shape %s; expected a scalar", input,
                               leat_shape_phrase(bound).chars);
    }
    leat_output_like(node, CLIP_X);
    return LEAT_OK;
}

static int records_clip(const leat_inference *node, size_t input, int axis) {
    (void)node;
    return input == CLIP_X ? axis : LEAT_MIXES;
}

/* A bound that is left out is the type's largest finite value, so an infinity is still clipped. */
static double real_bound(const leat_call *call, size_t input) {
    static const double largest[] = {
        [LEAT_FLOAT16] = 0x1.ffcp15,
        [LEAT_BFLOAT16] = 0x1.fep127,
        [LEAT_FLOAT32] = FLT_MAX,
        [LEAT_FLOAT64] = DBL_MAX,
    };

    const leat_dtype dtype = call->inputs[CLIP_X]->dtype;
    const leat_array *bound = leat_input(call, input);
    if (bound)
        return leat_load_double(dtype, bound->data, 0);
    return input == CLIP_LEAST ? -largest[dtype] : largest[dtype];
}

static void clip_reals(const leat_chunk *chunk) {
    const double least = real_bound(chunk->call, CLIP_LEAST);
    const double most = real_bound(chunk->call, CLIP_MOST);

    if (chunk->dtype == LEAT_FLOAT32) {
        const leat_activation bounds = {LEAT_CLAMP, (float)least, (float)most};
        chunk->call->cpu->activate(&bounds, chunk->a, chunk->y, chunk->count);
    } else {
        LEAT_EACH(chunk, double, clamp(a, least, most));
    }
}

static uint64_t clamp_bits(uint64_t x, uint64_t least, uint64_t most) {
    const uint64_t raised = x < least ? least : x;
    return raised > most ? most : raised;
}

/* With its top bit flipped, a signed integer is ordered as an unsigned one. */
static void clip_integers(const leat_chunk *chunk) {
    const uint64_t flip = chunk->dtype == LEAT_INT64 ? (uint64_t)INT64_MIN : 0;
    uint64_t bounds[CLIP_INPUT_COUNT] = {[CLIP_LEAST] = 0, [CLIP_MOST] = UINT64_MAX};

    for (size_t input = CLIP_LEAST; input < CLIP_INPUT_COUNT; input++) {
        const leat_array *bound = leat_input(chunk->call, input);
        if (bound)
            bounds[input] = (uint64_t)leat_load_int64(bound->dtype, bound->data, 0) ^ flip;
    }
    LEAT_EACH(chunk, uint64_t, clamp_bits(a ^ flip, bounds[CLIP_LEAST], bounds[CLIP_MOST]) ^ flip);
}

static leat_status run_clip(const leat_call *call, const leat_work *work) {
    const bool is_real = leat_dtype_in(call->inputs[CLIP_X]->dtype, LEAT_FLOATS);
    leat_recipe_map(call, work, &(leat_recipe){.kernel = is_real ? clip_reals : clip_integers});
    return LEAT_OK;
}

/* ---- Descriptors. ---- */

#define CURVE_STEPS(more_facts, ...)                                                               \
    .min_inputs = 1, .max_inputs = 1, .facts = LEAT_ELEMENTWISE_FACTS | (more_facts),              \
    .params_bytes = sizeof(leat_activation), .shape = leat_recipe_shape,                           \
    .records = leat_records_broadcast, .tiles = leat_tiles_of_output, .run = leat_recipe_run,      \
    .variant = (&(const curve){__VA_ARGS__})

#define CURVE(...) CURVE_STEPS(0, __VA_ARGS__), .configure = configure_curve
#define ACTIVATION(...) CURVE_STEPS(LEAT_OP_ACTIVATION, __VA_ARGS__), .configure = configure_curve

#define ON_FLOATS(function) .recipe = {.dtypes = LEAT_FLOATS, .kernel = (function)}
#define ON_NUMBERS(function)                                                                       \
    .recipe = {.dtypes = LEAT_NUMBERS, .kernel = (function), .working_dtype = real_dtype}

const leat_op leat_activations_ops[] = {
    {"Activation", LEAT_OWN_DOMAIN, CURVE_STEPS(LEAT_OP_ACTIVATION, ON_FLOATS(activate))},
    {"Relu", ACTIVATION(.recipe = {.dtypes = LEAT_FLOATS | LEAT_SIGNED, .kernel = relu},
                        .kind = LEAT_CLAMP, .beta = {NULL, INFINITY})},
    {"LeakyRelu",
     ACTIVATION(ON_FLOATS(activate), .kind = LEAT_LEAKY_RELU, .alpha = {"alpha", 0.01f})},
    {"HardSigmoid", ACTIVATION(ON_FLOATS(activate), .kind = LEAT_HARD_SIGMOID,
                               .alpha = {"alpha", 0.2f}, .beta = {"beta", 0.5f})},
    {"HardSwish", .since = 14,
     ACTIVATION(ON_FLOATS(activate), .kind = LEAT_HARD_SWISH, .alpha = {NULL, 1.0f / 6},
                .beta = {NULL, 0.5f})},
    {"Sigmoid", ACTIVATION(ON_FLOATS(activate), .kind = LEAT_SIGMOID)},
    {"Swish", .since = 24,
     ACTIVATION(ON_FLOATS(activate), .kind = LEAT_SWISH, .alpha = {"alpha", 1})},
    {"Tanh", ACTIVATION(ON_FLOATS(activate), .kind = LEAT_TANH)},
    {"Gelu", .since = 20, CURVE_STEPS(LEAT_OP_ACTIVATION, ON_FLOATS(activate)),
     .configure = configure_gelu},
    {"Exp", ACTIVATION(ON_FLOATS(activate), .kind = LEAT_EXP)},
    {"Erf", .since = 9, ACTIVATION(ON_NUMBERS(activate), .kind = LEAT_ERF)},
    {"Elu",
     ACTIVATION(ON_FLOATS(activate), .kind = LEAT_SELU, .alpha = {"alpha", 1}, .beta = {NULL, 1})},
    {"Selu", ACTIVATION(ON_FLOATS(activate), .kind = LEAT_SELU, .alpha = {"alpha", 1.67326319f},
                        .beta = {"gamma", 1.05070102f})},
    {"Softplus", ACTIVATION(ON_FLOATS(activate), .kind = LEAT_SOFTPLUS)},
    {"Clip", .until = 10,
     ACTIVATION(ON_FLOATS(activate), .kind = LEAT_CLAMP, .alpha = {"min", -FLT_MAX},
                .beta = {"max", FLT_MAX})},
    {"Clip", .since = 11, LEAT_ELEMENTWISE(1, CLIP_INPUT_COUNT), .shape = shape_clip,
     .records = records_clip, .run = run_clip},

    {"Celu", .since = 12, CURVE(ON_FLOATS(celu), .alpha = {"alpha", 1})},
    {"Softsign", CURVE(ON_FLOATS(softsign))},
    {"Mish", .since = 18, CURVE(ON_FLOATS(mish))},
    {"ThresholdedRelu", CURVE(ON_FLOATS(thresholded_relu), .alpha = {"alpha", 1})},
    {"Shrink", .since = 9,
     CURVE(ON_NUMBERS(shrink), .alpha = {"lambd", 0.5f}, .beta = {"bias", 0})},
    {0},
};
