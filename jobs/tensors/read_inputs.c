/* Tensor files read into a bundle, for a caller that runs the model itself. No job comes this way.
 */
#include "jobs/tensors/input_arrays.h"

#include "base/error.h"

#include <leat/job.h>

static leat_status add_input(const leat_input_arrays *input_arrays, size_t input,
                             leat_bundle *bundle, leat_error *error) {
    const leat_port *port = leat_model_input(input_arrays->model, input);
    int axis = port->rank == LEAT_UNKNOWN_RANK ? 0 : port->batch_axis;
    leat_array shape;
    leat_tensor *tensor;
    LEAT_TRY(leat_input_arrays_shape(input_arrays, input, axis, &shape, error));
    LEAT_TRY(leat_tensor_create(shape.dtype, shape.rank, shape.dims, &tensor, error));

    leat_status status = leat_input_arrays_read(input_arrays, input, axis, &tensor->array, error);
    if (status == LEAT_OK)
        status = leat_bundle_add(bundle, port->name, tensor, error);
    leat_tensor_release(tensor);
    return status;
}

static leat_status read_all(const leat_model *model, const leat_sources *sources,
                            leat_input_arrays *input_arrays, leat_bundle **bundle,
                            leat_error *error) {
    for (size_t i = 0; i < sources->files.count; i++)
        if (!leat_kind_is_tensors(sources->files.items[i].kind))
            return LEAT_FAIL(error, LEAT_UNSUPPORTED,
                             "\"%s\" cannot be read as one batch; expected a .npy, .npz or "
                             ".safetensors file",
                             sources->files.items[i].path);

    LEAT_TRY(leat_input_arrays_init(input_arrays, model, sources, error));
    LEAT_TRY(leat_input_arrays_check_all(input_arrays, error));
    LEAT_TRY(leat_bundle_create(bundle, error));
    for (size_t i = 0; i < input_arrays->count; i++)
        LEAT_TRY(add_input(input_arrays, i, *bundle, error));
    return LEAT_OK;
}

leat_status leat_job_read_inputs(const leat_model *model, const char *const *inputs,
                                 size_t input_count, leat_bundle **bundle, leat_error *error) {
    leat_sources sources;
    leat_input_arrays input_arrays = {0};
    *bundle = NULL;
    leat_status status = leat_sources_init(
        &sources, model, &(leat_job_options){.inputs = inputs, .input_count = input_count}, error);
    if (status == LEAT_OK)
        status = read_all(model, &sources, &input_arrays, bundle, error);
    leat_input_arrays_deinit(&input_arrays);
    leat_sources_deinit(&sources);

    if (status != LEAT_OK) {
        leat_bundle_destroy(*bundle);
        *bundle = NULL;
    }
    return status;
}

/* The length of `axis` in the tensor that is given for `port`; false if there is no such thing. */
static bool axis_length(const leat_bundle *inputs, const leat_port *port, int axis,
                        size_t *length) {
    const leat_tensor *tensor = leat_bundle_find(inputs, port->name);
    if (!tensor || axis < 0 || axis >= leat_tensor_rank(tensor))
        return false;
    *length = (size_t)leat_tensor_dims(tensor)[axis];
    return true;
}

size_t leat_job_count_records(const leat_model *model, const leat_bundle *inputs) {
    size_t count = 1;
    for (size_t i = 0; i < leat_model_input_count(model); i++) {
        const leat_port *port = leat_model_input(model, i);
        if (axis_length(inputs, port, port->batch_axis, &count))
            return count;
    }
    if (leat_model_input_count(model) > 0)
        axis_length(inputs, leat_model_input(model, 0), 0, &count);
    return count;
}
