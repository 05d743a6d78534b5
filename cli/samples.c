#include "cli/samples.h"

#include <string.h>

enum {
    OTHER_FREE_SIZE = 128, /* a fair length of a text, or side of an image */
};

/* ---- Shapes ---- */

static bool has_name(const leat_port *port, int axis, const char *name) {
    return name && port->dim_names[axis] && strcmp(port->dim_names[axis], name) == 0;
}

/* By the dimension's own name, or as INPUT:AXIS. */
static bool is_set_by(const dim_setting *setting, const leat_port *port, int axis) {
    const char suffix[] = {':', (char)('0' + axis), '\0'};
    size_t length = strlen(port->name);
    if (port->dims[axis] != LEAT_FREE_DIM)
        return false;
    return has_name(port, axis, setting->name) ||
           (strncmp(setting->name, port->name, length) == 0 &&
            strcmp(setting->name + length, suffix) == 0);
}

static leat_status check_setting(const leat_model *model, const dim_setting *setting,
                                 leat_error *error) {
    for (size_t i = 0; i < leat_model_input_count(model); i++) {
        const leat_port *port = leat_model_input(model, i);
        for (int axis = 0; axis < port->rank; axis++)
            if (is_set_by(setting, port, axis))
                return LEAT_OK;
    }
    return leat_error_set(error, LEAT_INVALID_ARGUMENT,
                          "the inputs have no free dimension \"%s\"; expected a name that "
                          "`leat info` shows, or INPUT:AXIS",
                          setting->name);
}

/* The batch size may also stand on other axes, such as both sides of a table of pairs. */
static bool is_batch_size(const leat_model *model, const leat_port *port, int axis) {
    for (size_t i = 0; i < leat_model_input_count(model); i++) {
        const leat_port *other = leat_model_input(model, i);
        if (other->batch_axis >= 0 && has_name(other, other->batch_axis, port->dim_names[axis]))
            return true;
    }
    return axis == port->batch_axis;
}

static int64_t choose_size(const cli_request *request, const leat_model *model,
                           const leat_port *port, int axis) {
    if (port->dims[axis] != LEAT_FREE_DIM)
        return port->dims[axis];
    for (size_t i = request->dims.count; i-- > 0;) /* the last one wins */
        if (is_set_by(&request->dims.items[i], port, axis))
            return request->dims.items[i].size;

    if (is_batch_size(model, port, axis))
        return RECORDS_PER_WORKER * (int64_t)leat_pool_worker_count(leat_model_pool(model));
    return OTHER_FREE_SIZE;
}

static leat_status add_sample(const cli_request *request, const leat_model *model,
                              const leat_port *port, leat_bundle *inputs, leat_error *error) {
    if (port->dtype == LEAT_DTYPE_UNKNOWN || port->rank == LEAT_UNKNOWN_RANK)
        return leat_error_set(error, LEAT_INVALID_ARGUMENT,
                              "the model declares no type and shape for input \"%s\"; give INPUT "
                              "files",
                              port->name);

    int64_t dims[LEAT_MAX_RANK] = {0};
    for (int axis = 0; axis < port->rank; axis++)
        dims[axis] = choose_size(request, model, port, axis);

    leat_tensor *tensor;
    leat_status status = leat_tensor_create(port->dtype, port->rank, dims, &tensor, error);
    if (status == LEAT_OK)
        status = leat_bundle_add(inputs, port->name, tensor, error);
    leat_tensor_release(tensor);
    return status;
}

leat_status gather_inputs(const cli_request *request, const leat_model *model, leat_bundle **inputs,
                          leat_error *error) {
    if (request->job.input_count > 0)
        return leat_job_read_inputs(model, request->job.inputs, request->job.input_count, inputs,
                                    error);

    leat_status status = leat_bundle_create(inputs, error);
    for (size_t i = 0; status == LEAT_OK && i < request->dims.count; i++)
        status = check_setting(model, &request->dims.items[i], error);
    for (size_t i = 0; status == LEAT_OK && i < leat_model_input_count(model); i++)
        status = add_sample(request, model, leat_model_input(model, i), *inputs, error);

    if (status != LEAT_OK) {
        leat_bundle_destroy(*inputs);
        *inputs = NULL;
    }
    return status;
}

/* ---- Elements ---- */

/* An element's bits are `fixed`, with chance deciding those of `random`. */
typedef struct bit_pattern {
    uint64_t fixed, random;
} bit_pattern;

/* A float has the exponent of one half, and any fraction. */
static bit_pattern choose_pattern(leat_dtype dtype, uint8_t whole) {
    switch (dtype) {
    case LEAT_FLOAT16:
        return (bit_pattern){0x3800, 0x03ff};
    case LEAT_BFLOAT16:
        return (bit_pattern){0x3f00, 0x007f};
    case LEAT_FLOAT32:
        return (bit_pattern){0x3f000000, 0x007fffff};
    case LEAT_FLOAT64:
        return (bit_pattern){0x3fe0000000000000, 0x000fffffffffffff};
    default:
        return (bit_pattern){whole, 0};
    }
}

static void store_bits(void *data, size_t item_bytes, size_t index, uint64_t bits) {
    if (item_bytes == sizeof(uint8_t))
        ((uint8_t *)data)[index] = (uint8_t)bits;
    else if (item_bytes == sizeof(uint16_t))
        ((uint16_t *)data)[index] = (uint16_t)bits;
    else if (item_bytes == sizeof(uint32_t))
        ((uint32_t *)data)[index] = (uint32_t)bits;
    else
        ((uint64_t *)data)[index] = bits;
}

/* A xorshift generator. */
static uint64_t next_random(uint64_t *state) {
    *state ^= *state << 13;
    *state ^= *state >> 7;
    return *state ^= *state << 17;
}

void fill_samples(const leat_bundle *inputs, uint8_t whole) {
    uint64_t state = 1;
    for (size_t i = 0; i < leat_bundle_count(inputs); i++) {
        const leat_tensor *tensor = leat_bundle_tensors(inputs)[i].tensor;
        leat_dtype dtype = leat_tensor_dtype(tensor);
        if (dtype == LEAT_STRING || dtype == LEAT_SEQUENCE || dtype == LEAT_OPTIONAL)
            continue; /* they stay empty */
        bit_pattern pattern = choose_pattern(dtype, whole);
        size_t item_bytes = leat_dtype_size(dtype);

        for (size_t index = 0; index < leat_tensor_element_count(tensor); index++)
            store_bits(leat_tensor_data(tensor), item_bytes, index,
                       pattern.fixed | (pattern.random & next_random(&state)));
    }
}
