#include "kernels/ops/control/control.h"

#include <inttypes.h>

/* ---- Attributes ---- */

static leat_status configure_bodies(leat_config *config, const char *first, const char *second) {
    leat_control *control = config->params;
    control->bodies[control->body_count++] = leat_config_graph(config, first);
    if (second)
        control->bodies[control->body_count++] = leat_config_graph(config, second);
    control->forecast = leat_config_ints(config, LEAT_FORECAST_ATTRIBUTE);
    return LEAT_OK;
}

static leat_status configure_if(leat_config *config) {
    return configure_bodies(config, "then_branch", "else_branch");
}

static leat_status configure_loop(leat_config *config) {
    return configure_bodies(config, "body", NULL);
}

static leat_status configure_scan(leat_config *config) {
    leat_control *control = config->params;
    leat_config_require(config, "num_scan_inputs");
    int64_t count = leat_config_int(config, "num_scan_inputs", 1);
    if (count < 1)
        return LEAT_FAIL(config->error, LEAT_MALFORMED,
                         "attribute \"num_scan_inputs\" is %" PRId64 "; expected 1 or more", count);

    control->scanned_count = (size_t)count;
    control->inputs = (leat_scan_ways){leat_config_ints(config, "scan_input_axes"),
                                       leat_config_ints(config, "scan_input_directions")};
    control->outputs = (leat_scan_ways){leat_config_ints(config, "scan_output_axes"),
                                        leat_config_ints(config, "scan_output_directions")};
    return configure_loop(config);
}

/* ---- The forecast ---- */

/* A size that is an input's counts down from FIRST_REFERENCE, by input and axis. */
enum {
    UNKNOWN_SIZE = -1,
    FIRST_REFERENCE = -2
};

static int64_t write_size(leat_dim size, const leat_type *const *inputs, size_t input_count) {
    if (leat_dim_is_number(size))
        return size.number;
    for (size_t i = 0; i < input_count; i++)
        for (int axis = 0; inputs[i] && axis < inputs[i]->rank; axis++)
            if (leat_dim_equal(inputs[i]->dims[axis], size))
                return FIRST_REFERENCE - ((int64_t)i * LEAT_MAX_RANK + axis);
    return UNKNOWN_SIZE;
}

void leat_forecast_write(int64_t *numbers, const leat_type *output, const leat_type *const *inputs,
                         size_t input_count) {
    *numbers++ = output->dtype;
    *numbers++ = output->rank;
    for (int axis = 0; axis < output->rank; axis++)
        numbers[axis] = write_size(output->dims[axis], inputs, input_count);
}

static leat_dim read_size(const leat_inference *node, int64_t number) {
    if (number > FIRST_REFERENCE)
        return number == UNKNOWN_SIZE ? leat_dim_unknown() : leat_dim_of(number);

    size_t reference = (size_t)(FIRST_REFERENCE - number);
    const leat_type *input = leat_input_type(node, reference / LEAT_MAX_RANK);
    int axis = (int)(reference % LEAT_MAX_RANK);
    return input && axis < input->rank ? input->dims[axis] : leat_dim_unknown();
}

static leat_status shape_from_forecast(leat_inference *node) {
    leat_ints forecast = ((const leat_control *)node->params)->forecast;
    for (size_t i = 0; i < node->output_count && i < forecast.count / LEAT_FORECAST_LENGTH; i++) {
        const int64_t *numbers = forecast.items + i * LEAT_FORECAST_LENGTH;
        leat_type *output = &node->outputs[i];
        output->dtype = (leat_dtype)*numbers++;
        output->rank = (int)*numbers++;
        for (int axis = 0; axis < output->rank && axis < LEAT_MAX_RANK; axis++)
            output->dims[axis] = read_size(node, numbers[axis]);
    }
    return LEAT_OK;
}

#define CONTROL(kind, configure_kind)                                                              \
    .max_inputs = LEAT_ANY_COUNT, .max_outputs = LEAT_ANY_COUNT,                                   \
    .facts = LEAT_OP_CONTROL | LEAT_OP_CONTAINERS, .variant = &(const leat_control_kind){kind},    \
    .params_bytes = sizeof(leat_control), .configure = (configure_kind),                           \
    .shape = shape_from_forecast

const leat_op leat_control_ops[] = {
    {"If", .min_inputs = 1, CONTROL(LEAT_IF, configure_if)},
    {"Loop", CONTROL(LEAT_LOOP, configure_loop)},
    {"Scan", .since = 9, .min_inputs = 1, CONTROL(LEAT_SCAN, configure_scan)},
    {"SequenceMap", .since = 17, .min_inputs = 1, CONTROL(LEAT_SEQUENCE_MAP, configure_loop)},
    {0},
};
