/* BatchNormalization with stored statistics: a factor and a shift for each channel. */
#include "kernels/elementwise.h"
#include "kernels/ops/composite/composite.h"

#include <math.h>

enum batch_norm_input {
    X,
    SCALE,
    BIAS,
    MEAN,
    VARIANCE,
    INPUT_COUNT
};

enum batch_norm_phase {
    FIND_COEFFICIENTS,
    APPLY_COEFFICIENTS,
    PHASE_COUNT
};

enum {
    RUNNING_OUTPUT_COUNT = 3,
    TRAINING_OUTPUT_COUNT = 5
};

typedef struct batch_norm_params {
    float epsilon;
    bool per_element; /* opset 7's spatial = 0: statistics for each element of a record */
    bool is_training; /* then the node is expanded, like a composite one */
} batch_norm_params;

static leat_status configure_batch_norm(leat_config *config) {
    batch_norm_params *params = config->params;
    params->epsilon = leat_config_float(config, "epsilon", 1e-5f);
    params->per_element = leat_config_int(config, "spatial", 1) == 0;
    params->is_training = leat_config_int(config, "training_mode", 0) != 0;
    leat_config_float(config, "momentum", 0); /* for the expansion */
    return LEAT_OK;
}

/* The shape of each input but x. An x of rank 1 has a single channel. */
static leat_type statistics_shape(const leat_inference *node) {
    const batch_norm_params *params = node->params;
    const leat_type *x = node->inputs[X];
    leat_type shape = {.dtype = x->dtype, .rank = 1, .dims = {leat_dim_of(1)}};

    if (params->per_element && x->rank > 1)
        shape.rank = x->rank - 1;
    for (int axis = 0; axis < shape.rank && axis + 1 < x->rank; axis++)
        shape.dims[axis] = x->dims[axis + 1];
    return shape;
}

static leat_status shape_batch_norm(leat_inference *node) {
    const batch_norm_params *params = node->params;
    if (node->output_count > (params->is_training ? RUNNING_OUTPUT_COUNT : 1))
        return LEAT_FAIL(node->error, LEAT_UNSUPPORTED,
                         "it is in training mode as before opset 14; export it in inference mode");
    LEAT_TRY(leat_expect_dtype(node, X, LEAT_FLOATS));
    LEAT_TRY(leat_expect_rank(node, X, 1, LEAT_MAX_RANK));

    const leat_type shape = statistics_shape(node);
    for (size_t input = SCALE; input < INPUT_COUNT; input++) {
        LEAT_TRY(leat_expect_dtype(node, input, LEAT_FLOATS));
        LEAT_TRY(leat_expect_shape(node, input, &shape));
    }
    leat_output_like(node, X);
    leat_output_optional(node, 1, *node->inputs[MEAN]);
    leat_output_optional(node, 2, *node->inputs[VARIANCE]);
    return LEAT_OK;
}

static int records_batch_norm(const leat_inference *node, size_t input, int axis) {
    const batch_norm_params *params = node->params;
    const bool is_apart = axis == 0 || (axis > 1 && !params->per_element);
    return input == X && is_apart ? axis : LEAT_MIXES;
}

/* The workspace holds the factors, then the shifts. */
static leat_array factors_of(const leat_call *call) {
    return (leat_array){
        .data = call->workspace,
        .count = call->inputs[SCALE]->count,
        .dtype = leat_dtype_wide(call->inputs[X]->dtype),
    };
}

static leat_array shifts_of(const leat_call *call) {
    leat_array shifts = factors_of(call);
    shifts.data = leat_element_at(&shifts, shifts.count);
    return shifts;
}

static void choose_batch_norm(const leat_call *call, leat_choice *choice) {
    const leat_array factors = factors_of(call);
    choice->workspace_bytes =
        leat_saturating_mul(factors.count, 2 * leat_dtype_size(factors.dtype));
}

static size_t tiles_batch_norm(const leat_call *call, int phase) {
    return phase == FIND_COEFFICIENTS ? 1 : leat_tiles_of_output(call, phase);
}

static void find_coefficients(const leat_call *call) {
    const float epsilon = ((const batch_norm_params *)call->params)->epsilon;
    const leat_array factors = factors_of(call);
    const leat_array shifts = shifts_of(call);
    double values[INPUT_COUNT][LEAT_CHUNK_ELEMENTS];

    for (size_t first = 0; first < factors.count; first += LEAT_CHUNK_ELEMENTS) {
        const size_t count = leat_min_size(factors.count - first, LEAT_CHUNK_ELEMENTS);
        for (size_t input = SCALE; input < INPUT_COUNT; input++)
            leat_convert(LEAT_FLOAT64, values[input], call->inputs[input]->dtype,
                         leat_element_at(call->inputs[input], first), count);

        for (size_t i = 0; i < count; i++) {
            values[SCALE][i] /= sqrt(values[VARIANCE][i] + epsilon);
            values[BIAS][i] -= values[MEAN][i] * values[SCALE][i];
        }

        leat_convert(factors.dtype, leat_element_at(&factors, first), LEAT_FLOAT64, values[SCALE],
                     count);
        leat_convert(shifts.dtype, leat_element_at(&shifts, first), LEAT_FLOAT64, values[BIAS],
                     count);
    }
}

static void apply_coefficients(const leat_call *call, leat_span span) {
    const leat_array *output = call->outputs[0];
    const leat_array factor_array = factors_of(call);
    const leat_array shift_array = shifts_of(call);
    const leat_operand x = leat_operand_of(call->inputs[X], output);
    const leat_operand factors = leat_operand_of_channels(&factor_array, output);
    const leat_operand shifts = leat_operand_of_channels(&shift_array, output);

    leat_chunk_buffer left, right;
    leat_chunk chunk = {.dtype = factors.dtype, .y = &left};
    for (size_t position = span.begin; position < span.end; position += chunk.count) {
        chunk.count = leat_min_size(span.end - position, LEAT_CHUNK_ELEMENTS);
        chunk.a = leat_operand_read(&x, position, chunk.count, chunk.dtype, &left);
        chunk.b = leat_operand_read(&factors, position, chunk.count, chunk.dtype, &right);
        LEAT_EACH_REAL(&chunk, (a * b));

        chunk.a = &left;
        chunk.b = leat_operand_read(&shifts, position, chunk.count, chunk.dtype, &right);
        LEAT_EACH_REAL(&chunk, a + b);

        leat_convert(output->dtype, leat_element_at(output, position), chunk.dtype, &left,
                     chunk.count);
    }
}

static leat_status run_batch_norm(const leat_call *call, const leat_work *work) {
    if (work->phase == FIND_COEFFICIENTS)
        find_coefficients(call);
    else
        apply_coefficients(call, leat_elementwise_span(call, work));
    return LEAT_OK;
}

const leat_op leat_batch_norm_ops[] = {
    {
        .name = "BatchNormalization",
        .min_inputs = INPUT_COUNT,
        .max_inputs = INPUT_COUNT,
        .max_outputs = TRAINING_OUTPUT_COUNT,
        .facts = LEAT_OP_PURE | LEAT_OP_IN_PLACE | LEAT_OP_ROW_WISE,
        .phase_count = PHASE_COUNT,
        .params_bytes = sizeof(batch_norm_params),
        .configure = configure_batch_norm,
        .shape = shape_batch_norm,
        .records = records_batch_norm,
        .choose = choose_batch_norm,
        .tiles = tiles_batch_norm,
        .run = run_batch_norm,
    },
    {0},
};
