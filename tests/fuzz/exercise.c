/* Runs any model. It is given small numbers, which most operators accept, and then extreme ones,
 * which try the checks on indices and sizes that come from data. */
#include "tests/fuzz/targets.h"

#include "base/error.h"
#include "base/sizes.h"
#include "devices/dtype.h"

#include <math.h>
#include <string.h>

enum {
    MOST_PORTS = 32,
    MOST_ELEMENTS = 1 << 16, /* of an input */
    UNDECLARED_RANK = 2,
    CYCLE = 7,
};

typedef struct diet {
    int64_t free_size;
    int64_t integers[CYCLE];
    double floats[CYCLE];
} diet;

static const diet diets[] = {
    {4, {1, 0, 1, 2, 1, 1, 0}, {0.5, 1, -1, 2, 0, 0.25, 3}},
    {3, {-1, 2, INT64_MAX, 1, INT64_MIN, INT32_MAX, -3}, {NAN, 1e30, -INFINITY, 0, -1e30, -2, 1}},
    {1, {INT64_MIN, INT64_MAX, -1, 0, 1LL << 32, 5, 1}, {INFINITY, -1e19, 1e-40, 3e9, NAN, 0, 1}},
};

static const char *const strings[CYCLE] = {"a", "", "1.5", "b c", "-7", "\xc3\xa9", "1e999"};

static leat_status fill(leat_tensor *tensor, const diet *food, size_t start, leat_error *error) {
    leat_dtype dtype = leat_tensor_dtype(tensor);
    if (leat_dtype_is_container(dtype))
        return LEAT_OK;

    for (size_t i = 0; i < leat_tensor_element_count(tensor); i++) {
        size_t place = (start + i) % CYCLE;
        char *element = (char *)leat_tensor_data(tensor) + i * leat_dtype_size(dtype);
        if (dtype == LEAT_STRING)
            LEAT_TRY(leat_tensor_set_string(tensor, i, strings[place], error));
        else if (LEAT_ONLY(dtype) & LEAT_FLOATS)
            leat_convert(dtype, element, LEAT_FLOAT64, &food->floats[place], 1);
        else
            leat_convert(dtype, element, LEAT_INT64, &food->integers[place], 1);
    }
    return LEAT_OK;
}

static leat_status make_input(const leat_port *port, const diet *food, size_t start,
                              leat_tensor **tensor, leat_error *error) {
    leat_dtype dtype = port->dtype == LEAT_DTYPE_UNKNOWN ? LEAT_FLOAT32 : port->dtype;
    bool is_declared = port->rank != LEAT_UNKNOWN_RANK;
    int rank = leat_dtype_is_container(dtype) ? 0 : is_declared ? port->rank : UNDECLARED_RANK;

    int64_t dims[LEAT_MAX_RANK];
    size_t count = 1;
    for (int axis = 0; axis < rank; axis++) {
        bool is_fixed = is_declared && port->dims[axis] != LEAT_FREE_DIM;
        dims[axis] = is_fixed ? port->dims[axis] : food->free_size;
        count = leat_saturating_mul(count, (size_t)dims[axis]);
    }
    if (count > MOST_ELEMENTS)
        return LEAT_FAIL(error, LEAT_UNSUPPORTED, "an input is too large to try");

    LEAT_TRY(leat_tensor_create(dtype, rank, dims, tensor, error));
    return fill(*tensor, food, start, error);
}

static void check_output(const leat_port *port, const leat_tensor *tensor) {
    fuzz_require(port->dtype == LEAT_DTYPE_UNKNOWN || port->dtype == leat_tensor_dtype(tensor),
                 "an output has the type of its port");
    fuzz_require(port->rank == LEAT_UNKNOWN_RANK || port->rank == leat_tensor_rank(tensor),
                 "an output has the rank of its port");
    for (int axis = 0; axis < port->rank; axis++)
        fuzz_require(port->dims[axis] == LEAT_FREE_DIM ||
                         port->dims[axis] == leat_tensor_dims(tensor)[axis],
                     "an output has the sizes of its port");

    const char *const *texts = leat_tensor_data(tensor);
    bool has_texts = leat_tensor_dtype(tensor) == LEAT_STRING;
    for (size_t i = 0; has_texts && i < leat_tensor_element_count(tensor); i++)
        fuzz_require(texts[i] && strlen(texts[i]) < FUZZ_MEMORY_BYTES, "a string has an end");
}

static leat_status run(leat_model *model, const diet *food, leat_error *error) {
    leat_named_tensor inputs[MOST_PORTS] = {0};
    leat_tensor *outputs[MOST_PORTS] = {0};
    size_t input_count = leat_model_input_count(model);
    leat_status status = LEAT_OK;
    for (size_t i = 0; status == LEAT_OK && i < input_count; i++) {
        inputs[i].name = leat_model_input(model, i)->name;
        status = make_input(leat_model_input(model, i), food, i, &inputs[i].tensor, error);
    }

    leat_model_run_options options = {sizeof options, .timeout_seconds = fuzz_timeout_seconds};
    if (status == LEAT_OK)
        status = leat_model_run(model, inputs, input_count, outputs, &options, error);
    for (size_t i = 0; status == LEAT_OK && i < leat_model_output_count(model); i++)
        check_output(leat_model_output(model, i), outputs[i]);

    for (size_t i = 0; i < MOST_PORTS; i++) {
        leat_tensor_release(inputs[i].tensor);
        leat_tensor_release(outputs[i]);
    }
    return status;
}

leat_status fuzz_exercise(leat_model *model, leat_error *error) {
    if (leat_model_input_count(model) > MOST_PORTS || leat_model_output_count(model) > MOST_PORTS)
        return LEAT_FAIL(error, LEAT_UNSUPPORTED, "the model has too many ports to try");

    char *report;
    LEAT_TRY(leat_model_report(model, NULL, 0, LEAT_REPORT_TEXT, &report, error));
    leat_string_free(report);

    leat_status first = LEAT_OK;
    for (size_t i = 0; i < LEAT_COUNT_OF(diets); i++) {
        leat_status status = run(model, &diets[i], first == LEAT_OK ? error : NULL);
        first = first == LEAT_OK ? status : first;
    }
    return first;
}
