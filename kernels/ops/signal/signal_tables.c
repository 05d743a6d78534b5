/* The tables that go with a transform: windows that taper its frames, and MelWeightMatrix. */
#include "kernels/ops/common/lanes.h"
#include "kernels/ops/common/moves.h"
#include "kernels/ops/signal/fourier.h"

#include <math.h>

/* ---- Windows, which are sums of cosines ---- */

enum {
    COSINE_TERMS = 3
};

typedef struct table_params {
    leat_dtype dtype;
    bool is_periodic;
    double terms[COSINE_TERMS];
} table_params;

static leat_status table_configure(leat_config *config) {
    table_params *params = config->params;
    params->dtype = leat_config_dtype(config, "output_datatype", LEAT_FLOAT32, LEAT_NUMBERS);
    return LEAT_OK;
}

static leat_status window_configure(leat_config *config) {
    table_params *params = config->params;
    params->is_periodic = leat_config_int(config, "periodic", 1) != 0;
    if (config->op->variant) {
        memcpy(params->terms, config->op->variant, sizeof params->terms);
    } else {
        params->terms[0] = leat_config_float(config, "alpha", 0.54F);
        params->terms[1] = -leat_config_float(config, "beta", 0.46F);
    }
    return table_configure(config);
}

static leat_status window_shape(leat_inference *node) {
    node->outputs[0] = (leat_type){((const table_params *)node->params)->dtype, .rank = 1};
    return leat_expect_integer(node, 0, "size", 0, &node->outputs[0].dims[0]);
}

static leat_status window_run(const leat_call *call, const leat_work *work) {
    const table_params *params = call->params;
    const leat_array *y = call->outputs[0];
    double period = (double)(y->count - !params->is_periodic);
    leat_span span = leat_work_elements(work, y);
    for (size_t i = span.begin; i < span.end; i++) {
        double sum = 0;
        for (int term = 0; term < COSINE_TERMS; term++)
            sum += params->terms[term] * cos(2 * M_PI * term * (double)i / period);
        leat_store_double(y->dtype, y->data, i, sum);
    }
    return LEAT_OK;
}

/* ---- MelWeightMatrix. Each column is a triangle, which peaks where the next one starts. ---- */

enum {
    MEL_COUNT,
    MEL_LENGTH,
    MEL_RATE,
    MEL_LOWEST,
    MEL_HIGHEST,
    MEL_INPUT_COUNT
};

/* Mels are in proportion to log(1 + hertz / this). */
static const double MEL_BREAK_HERTZ = 700;

static leat_status mel_shape(leat_inference *node) {
    leat_dim count, length, rate;
    LEAT_TRY(leat_expect_integer(node, MEL_COUNT, "num_mel_bins", 0, &count));
    LEAT_TRY(leat_expect_integer(node, MEL_LENGTH, "dft_length", 1, &length));
    LEAT_TRY(leat_expect_integer(node, MEL_RATE, "sample_rate", 1, &rate));
    for (size_t input = MEL_LOWEST; input <= MEL_HIGHEST; input++) {
        LEAT_TRY(leat_expect_dtype(node, input, LEAT_FLOATS));
        LEAT_TRY(leat_expect_scalar(node, input));
    }
    node->outputs[0] = (leat_type){((const table_params *)node->params)->dtype, 2,
                                   .dims = {leat_one_side_of(length), count}};
    return LEAT_OK;
}

/* The row at which a column's triangle starts. */
static double mel_corner(const leat_call *call, size_t column) {
    double low = log1p(leat_real_at(call->inputs[MEL_LOWEST], 0) / MEL_BREAK_HERTZ);
    double high = log1p(leat_real_at(call->inputs[MEL_HIGHEST], 0) / MEL_BREAK_HERTZ);
    double step = (high - low) / (leat_real_at(call->inputs[MEL_COUNT], 0) + 2);
    double hertz = MEL_BREAK_HERTZ * expm1(low + step * (double)column);
    return floor((leat_real_at(call->inputs[MEL_LENGTH], 0) + 1) * hertz /
                 leat_real_at(call->inputs[MEL_RATE], 0));
}

static leat_status mel_run(const leat_call *call, const leat_work *work) {
    const leat_array *y = call->outputs[0];
    size_t rows = (size_t)y->dims[0], columns = (size_t)y->dims[1];
    double first = mel_corner(call, 0), last = mel_corner(call, columns + 1);
    if (!(first >= 0 && first <= last && last <= (double)rows))
        return LEAT_REFUSE(work, "the edges must rise from 0 to half of the sample rate");

    for (size_t column = 0; column < columns; column++) {
        double start = mel_corner(call, column), peak = mel_corner(call, column + 1);
        double end = mel_corner(call, column + 2);
        for (size_t row = 0; row < rows; row++) {
            double at = (double)row, reach = at < peak ? start - peak : end - peak;
            double weight = at == peak ? 1 : reach == 0 ? 0 : 1 - (at - peak) / reach;
            leat_store_double(y->dtype, y->data, row * columns + column, fmax(weight, 0));
        }
    }
    return LEAT_OK;
}

#define WINDOW                                                                                     \
    .min_inputs = 1, .max_inputs = 1, .facts = LEAT_OP_PURE, .params_bytes = sizeof(table_params), \
    .configure = window_configure, .shape = window_shape, .tiles = leat_tiles_of_output,           \
    .run = window_run

#define FIXED_WINDOW(...) .since = 17, .variant = (const double[COSINE_TERMS]){__VA_ARGS__}, WINDOW

const leat_op leat_signal_table_ops[] = {
    {.name = "HannWindow", FIXED_WINDOW(0.5, -0.5)},
    {.name = "BlackmanWindow", FIXED_WINDOW(0.42, -0.5, 0.08)},
    {.name = "HammingWindow", .until = 28, FIXED_WINDOW(25.0 / 46, -21.0 / 46)},
    {.name = "HammingWindow", .since = 29, WINDOW},
    {
        .name = "MelWeightMatrix",
        .since = 17,
        .min_inputs = MEL_INPUT_COUNT,
        .max_inputs = MEL_INPUT_COUNT,
        .facts = LEAT_OP_PURE,
        .params_bytes = sizeof(table_params),
        .configure = table_configure,
        .shape = mel_shape,
        .run = mel_run,
    },
    {0},
};
