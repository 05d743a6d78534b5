/* LSTM, GRU and RNN: their attributes and rules. */
#include "kernels/ops/recurrent/recurrent.h"

#include "kernels/ops/integer/integer.h"
#include "kernels/ops/microsoft/microsoft.h"
#include "kernels/registry.h"
#include "kernels/rules.h"

#include <math.h>
#include <strings.h>

/* ---- Activations ---- */

static float affine(float x, float alpha, float beta) {
    return alpha * x + beta;
}

static float scaled_tanh(float x, float alpha, float beta) {
    return alpha * tanhf(beta * x);
}

static float thresholded_relu(float x, float alpha, float beta) {
    (void)beta;
    return x <= alpha ? 0 : x;
}

static float elu(float x, float alpha, float beta) {
    (void)beta;
    return x < 0 ? alpha * expm1f(x) : x;
}

static float softsign(float x, float alpha, float beta) {
    (void)alpha, (void)beta;
    return x / (1 + fabsf(x));
}

static float softplus(float x, float alpha, float beta) {
    (void)alpha, (void)beta;
    return (x > 0 ? x : 0) + log1pf(expf(-fabsf(x)));
}

static const struct {
    const char *name;
    int constant_count; /* it takes the next alpha, and then the next beta */
    leat_gate_function function;
} gate_functions[] = {
    {"Sigmoid", 0, {.tuned = {.kind = LEAT_SIGMOID}}},
    {"Tanh", 0, {.tuned = {.kind = LEAT_TANH}}},
    {"Relu", 0, {.tuned = {LEAT_CLAMP, 0, INFINITY}}},
    {"LeakyRelu", 1, {.tuned = {LEAT_LEAKY_RELU, .alpha = 0.01F}}},
    {"HardSigmoid", 2, {.tuned = {LEAT_HARD_SIGMOID, 0.2F, 0.5F}}},
    {"Affine", 2, {{.alpha = 1}, affine}},
    {"ScaledTanh", 2, {{.alpha = 1, .beta = 1}, scaled_tanh}},
    {"ThresholdedRelu", 1, {{.alpha = 1}, thresholded_relu}},
    {"Elu", 1, {{.alpha = 1}, elu}},
    {"Softsign", 0, {.plain = softsign}},
    {"Softplus", 0, {.plain = softplus}},
};

static void take_next(leat_floats *list, float *constant) {
    if (list->count == 0)
        return;
    *constant = *list->items++;
    list->count--;
}

static leat_status find_function(leat_config *config, const char *name, leat_floats *alphas,
                                 leat_floats *betas, leat_gate_function *found) {
    for (size_t i = 0; i < LEAT_COUNT_OF(gate_functions); i++) {
        if (strcasecmp(name, gate_functions[i].name) != 0)
            continue;
        *found = gate_functions[i].function;
        if (gate_functions[i].constant_count > 0)
            take_next(alphas, &found->tuned.alpha);
        if (gate_functions[i].constant_count > 1)
            take_next(betas, &found->tuned.beta);
        return LEAT_OK;
    }
    return LEAT_FAIL(config->error, LEAT_UNSUPPORTED, "activation \"%s\" is not supported", name);
}

static size_t direction_count(const leat_recurrent_params *params) {
    return params->direction == LEAT_BOTH_WAYS ? 2 : 1;
}

static leat_status read_functions(leat_config *config, leat_recurrent_params *params) {
    leat_strings names = leat_config_strings(config, "activations");
    leat_floats alphas = leat_config_floats(config, "activation_alpha");
    leat_floats betas = leat_config_floats(config, "activation_beta");

    bool is_simple = params->kind == LEAT_CELL_RNN;
    size_t each = is_simple ? 1 : params->kind - 1, count = each * direction_count(params);
    if (names.count > 0 && names.count != count && names.count != 2 * each)
        return LEAT_FAIL(config->error, LEAT_MALFORMED,
                         "attribute \"activations\" has %zu names; expected %zu", names.count,
                         count);

    for (size_t i = 0; i < count; i++) {
        const char *usual = is_simple || i % each > 0 ? "Tanh" : "Sigmoid";
        LEAT_TRY(find_function(config, names.count ? names.items[i] : usual, &alphas, &betas,
                               &params->functions[i / each][i % each]));
    }
    return LEAT_OK;
}

/* ---- Rules ---- */

static leat_status configure(leat_config *config) {
    static const char *const directions[] = {"forward", "reverse", "bidirectional", NULL};
    leat_recurrent_params *params = config->params;
    params->kind = *(const leat_cell_kind *)config->op->variant;
    params->is_quantized = config->op->max_inputs == LEAT_QUANTIZED_RECURRENT_INPUT_COUNT;
    params->direction = (leat_direction)leat_config_word(config, "direction", directions);
    params->hidden_size = leat_config_int(config, "hidden_size", 0);
    params->batch_first = leat_config_int(config, "layout", 0) != 0;
    if (params->kind == LEAT_CELL_LSTM)
        params->couples_gates = leat_config_int(config, "input_forget", 0) != 0;
    if (params->kind == LEAT_CELL_GRU)
        params->resets_late = leat_config_int(config, "linear_before_reset", 0) != 0;

    params->clip = leat_config_float(config, "clip", INFINITY);
    if (!(params->clip > 0))
        return LEAT_FAIL(config->error, LEAT_MALFORMED,
                         "attribute \"clip\" is %g; expected more than 0", params->clip);
    return read_functions(config, params);
}

static leat_status expect_dtypes(leat_inference *node) {
    const leat_recurrent_params *params = node->params;
    LEAT_TRY(leat_expect_dtype(node, LEAT_RECURRENT_X,
                               params->is_quantized ? LEAT_ONLY(LEAT_FLOAT32) : LEAT_FLOATS));
    size_t first = params->is_quantized ? LEAT_RECURRENT_BIAS : LEAT_RECURRENT_W;
    for (size_t i = first; i < LEAT_RECURRENT_INPUT_COUNT; i++)
        LEAT_TRY(i == LEAT_RECURRENT_LENGTHS ? leat_expect_dtype(node, i, LEAT_INDICES)
                                             : leat_expect_same_dtype(node, i, LEAT_RECURRENT_X));

    if (node->inputs[LEAT_RECURRENT_X]->dtype == LEAT_FLOAT64)
        return LEAT_FAIL(node->error, LEAT_UNSUPPORTED,
                         "input 0 is float64; expected float32, float16 or bfloat16");
    return LEAT_OK;
}

#define SHAPE(count, ...) ((leat_type){LEAT_FLOAT32, count, .dims = {__VA_ARGS__}})

/* The zeros follow the scales. */
static leat_status expect_quantized(leat_inference *node, size_t weights, size_t scales) {
    const leat_dim *dims = node->inputs[weights]->dims;
    LEAT_TRY(leat_expect_dtype(node, weights, LEAT_BYTES));
    for (size_t i = scales; i <= scales + 1; i++) {
        LEAT_TRY(leat_expect_given(node, i));
        LEAT_TRY(leat_expect_rank(node, i, 1, 2));
        LEAT_TRY(leat_expect_shape(node, i, &SHAPE(node->inputs[i]->rank, dims[0], dims[2])));
    }
    LEAT_TRY(leat_expect_dtype(node, scales, LEAT_ONLY(LEAT_FLOAT32)));
    return leat_expect_same_dtype(node, scales + 1, weights);
}

static int depth_axis(const leat_recurrent_params *params) {
    return params->is_quantized ? 1 : 2;
}

static leat_type weight_shape(const leat_recurrent_params *params, leat_dim gates, leat_dim depth) {
    leat_type type = SHAPE(3, leat_dim_of((int64_t)direction_count(params)), gates, gates);
    type.dims[depth_axis(params)] = depth;
    return type;
}

static leat_dim times(int64_t factor, leat_dim dim) {
    return leat_dim_mul(leat_dim_of(factor), dim);
}

static leat_status shape(leat_inference *node) {
    const leat_recurrent_params *params = node->params;
    LEAT_TRY(expect_dtypes(node));
    LEAT_TRY(leat_expect_rank(node, LEAT_RECURRENT_X, 3, 3));
    LEAT_TRY(leat_expect_rank(node, LEAT_RECURRENT_R, 3, 3));

    const leat_dim *x = node->inputs[LEAT_RECURRENT_X]->dims;
    leat_dim steps = x[params->batch_first], batch = x[!params->batch_first];
    leat_dim ways = leat_dim_of((int64_t)direction_count(params));
    leat_dim hidden = params->hidden_size
                          ? leat_dim_of(params->hidden_size)
                          : node->inputs[LEAT_RECURRENT_R]->dims[depth_axis(params)];
    leat_dim gates = times(params->kind, hidden);
    leat_type state =
        params->batch_first ? SHAPE(3, batch, ways, hidden) : SHAPE(3, ways, batch, hidden);

    const leat_type expected[LEAT_RECURRENT_INPUT_COUNT] = {
        [LEAT_RECURRENT_W] = weight_shape(params, gates, x[2]),
        [LEAT_RECURRENT_R] = weight_shape(params, gates, hidden),
        [LEAT_RECURRENT_BIAS] = SHAPE(2, ways, times(2, gates)),
        [LEAT_RECURRENT_LENGTHS] = SHAPE(1, batch),
        [LEAT_RECURRENT_HIDDEN] = state,
        [LEAT_RECURRENT_CELL] = state,
        [LEAT_RECURRENT_PEEPHOLES] = SHAPE(2, ways, times(3, hidden)),
    };
    for (size_t i = LEAT_RECURRENT_W; i < LEAT_RECURRENT_INPUT_COUNT; i++)
        LEAT_TRY(leat_expect_shape(node, i, &expected[i]));
    if (params->is_quantized) {
        LEAT_TRY(expect_quantized(node, LEAT_RECURRENT_W, LEAT_RECURRENT_W_SCALES));
        LEAT_TRY(expect_quantized(node, LEAT_RECURRENT_R, LEAT_RECURRENT_R_SCALES));
    }

    node->outputs[0] = params->batch_first ? SHAPE(4, batch, steps, ways, hidden)
                                           : SHAPE(4, steps, ways, batch, hidden);
    if (node->output_count > 1 && node->op->packed_inputs && !params->batch_first)
        state = SHAPE(4, leat_dim_of(1), ways, batch, hidden);
    for (size_t i = 1; i < node->output_count; i++)
        node->outputs[i] = state;
    for (size_t i = 0; i < node->output_count; i++)
        node->outputs[i].dtype = node->inputs[LEAT_RECURRENT_X]->dtype;
    return LEAT_OK;
}

static bool suits_byte_kernels(const leat_type *weights) {
    return weights->dims[1].number > 0 && weights->dims[1].number <= LEAT_DEEPEST_BYTE_SUM;
}

bool leat_recurrent_can_pack(const leat_recurrent_params *params,
                             const leat_type *types[LEAT_QUANTIZED_RECURRENT_INPUT_COUNT]) {
    const leat_type *w = types[LEAT_RECURRENT_W];
    leat_type x = SHAPE(3, leat_dim_of(1), leat_dim_of(1), w->dims[depth_axis(params)]), y;
    const leat_type *inputs[LEAT_QUANTIZED_RECURRENT_INPUT_COUNT] = {&x};
    for (size_t i = LEAT_RECURRENT_W; i < LEAT_COUNT_OF(inputs); i++)
        inputs[i] = types[i];

    leat_inference trial = {NULL, params, inputs, LEAT_COUNT_OF(inputs), &y, .output_count = 1};
    return shape(&trial) == LEAT_OK &&
           (!params->is_quantized ||
            (suits_byte_kernels(w) && suits_byte_kernels(types[LEAT_RECURRENT_R])));
}

static int records(const leat_inference *node, size_t input, int axis) {
    const leat_recurrent_params *params = node->params;
    bool is_per_record = input == LEAT_RECURRENT_X ||
                         (input >= LEAT_RECURRENT_LENGTHS && input <= LEAT_RECURRENT_CELL);
    if (!is_per_record || axis != (input != LEAT_RECURRENT_LENGTHS && !params->batch_first))
        return LEAT_MIXES;

    /* Lengths or states of a fixed size could not be cut along with x. */
    leat_dim batch = node->inputs[LEAT_RECURRENT_X]->dims[!params->batch_first];
    for (size_t i = LEAT_RECURRENT_LENGTHS; i <= LEAT_RECURRENT_CELL; i++) {
        const leat_type *type = leat_input_type(node, i);
        if (type && !leat_dim_equal(type->dims[type->rank > 1 && !params->batch_first], batch))
            return LEAT_MIXES;
    }
    return params->batch_first ? 0 : 2;
}

#define RULES(cell, inputs, outputs)                                                               \
    .variant = &(const leat_cell_kind){cell}, .min_inputs = 3, .max_inputs = (inputs),             \
    .max_outputs = (outputs), .params_bytes = sizeof(leat_recurrent_params),                       \
    .configure = configure, .shape = shape

#define LSTM RULES(LEAT_CELL_LSTM, LEAT_RECURRENT_INPUT_COUNT, 3)
#define GRU RULES(LEAT_CELL_GRU, LEAT_RECURRENT_CELL, 2)
#define RNN RULES(LEAT_CELL_RNN, LEAT_RECURRENT_CELL, 2)
#define QUANTIZED_LSTM RULES(LEAT_CELL_LSTM, LEAT_QUANTIZED_RECURRENT_INPUT_COUNT, 3)

#define RUNS                                                                                       \
    .facts = LEAT_OP_PURE | LEAT_OP_STEPWISE | LEAT_OP_FLUSHES,                                    \
    .phase_count = LEAT_RECURRENT_PHASE_COUNT, .records = records,                                 \
    .choose = leat_recurrent_choose, .tiles = leat_recurrent_tiles, .run = leat_recurrent_run

#define PACKED(inputs)                                                                             \
    RUNS, .domain = LEAT_OWN_DOMAIN, .packed_bytes = leat_recurrent_packed_bytes,                  \
          .pack = leat_recurrent_pack, .packed_inputs = (inputs)

enum {
    WEIGHTS = LEAT_INPUT(LEAT_RECURRENT_W) | LEAT_INPUT(LEAT_RECURRENT_R) |
              LEAT_INPUT(LEAT_RECURRENT_BIAS),
    QUANTIZATIONS = LEAT_INPUT(LEAT_RECURRENT_W_SCALES) | LEAT_INPUT(LEAT_RECURRENT_W_ZEROS) |
                    LEAT_INPUT(LEAT_RECURRENT_R_SCALES) | LEAT_INPUT(LEAT_RECURRENT_R_ZEROS)
};

const leat_op leat_recurrent_ops[] = {
    {.name = "LSTM", .since = 7, LSTM, RUNS},
    {.name = "GRU", .since = 7, GRU, RUNS},
    {.name = "RNN", .since = 7, RNN, RUNS},
    {.name = "DynamicQuantizeLSTM", .domain = LEAT_MICROSOFT_DOMAIN, QUANTIZED_LSTM},
    {.name = "PackedLSTM", LSTM, PACKED(WEIGHTS)},
    {.name = "PackedGRU", GRU, PACKED(WEIGHTS)},
    {.name = "PackedRNN", RNN, PACKED(WEIGHTS)},
    {.name = "IntegerLSTM",
     QUANTIZED_LSTM,
     PACKED(WEIGHTS | QUANTIZATIONS),
     .accepts_packed = leat_recurrent_accepts_bytes},
    {0},
};
