#include "batch/engine.h"

#include "graph/formats/pack/pack.h"
#include "graph/model/ports.h"

#include <string.h>

leat_status leat_engine_init(leat_engine *engine, leat_model *model, const char *mask,
                             leat_error *error) {
    *engine = (leat_engine){model, leat_version_current(model), leat_model_input_count(model),
                            leat_model_output_count(model), .has_mask = mask != NULL};
    if (!model->recipe.needs_samples)
        LEAT_TRY(leat_version_runner(model, engine->version, NULL, &engine->runner, error));
    if (!mask)
        return LEAT_OK;

    LEAT_TRY(leat_ports_allow_mask(model, error));
    return leat_mask_init(&engine->mask, engine->runner->program, mask, error);
}

void leat_engine_deinit(leat_engine *engine) {
    leat_shared_release(engine->runner);
    leat_shared_release(engine->version);
}

/* A mask trims the sizes that share its length's name, so then they must be equal. */
leat_status leat_engine_check_inputs(const leat_engine *engine, const leat_array *inputs,
                                     leat_error *error) {
    return engine->has_mask ? leat_ports_check_tied_inputs(engine->model, inputs, error)
                            : leat_ports_check_inputs(engine->model, inputs, error);
}

leat_status leat_engine_find_runner(const leat_engine *engine, const leat_array *inputs,
                                    leat_runner **runner, leat_error *error) {
    *runner = NULL;
    LEAT_TRY(leat_engine_check_inputs(engine, inputs, error));
    if (engine->runner && leat_program_takes(engine->runner->program, inputs)) {
        *runner = engine->runner;
        return LEAT_OK;
    }

    LEAT_TRY(leat_engine_check_weights(engine, error)); /* compiling reads them */
    return leat_version_runner(engine->model, engine->version, inputs, runner, error);
}

void leat_engine_release_runner(const leat_engine *engine, leat_runner *runner) {
    if (runner != engine->runner)
        leat_shared_release(runner);
}

leat_status leat_engine_settle(leat_engine *engine, const leat_array *inputs, leat_error *error) {
    leat_runner *runner;
    LEAT_TRY(leat_engine_find_runner(engine, inputs, &runner, error));
    if (runner != engine->runner)
        leat_shared_release(engine->runner);
    engine->runner = runner;
    return LEAT_OK;
}

leat_status leat_engine_check_weights(const leat_engine *engine, leat_error *error) {
    return engine->model ? leat_pack_check(engine->model->recipe.source, error) : LEAT_OK;
}

/* ---- Records ---- */

int leat_engine_record_axis(const leat_engine *engine, size_t input) {
    const leat_port *port = &engine->model->inputs[input];
    if (engine->runner)
        return engine->runner->program->input_record_axes[input];
    return port->rank == LEAT_UNKNOWN_RANK || (port->rank > 0 && port->dims[0] == LEAT_FREE_DIM)
               ? 0
               : LEAT_NO_AXIS;
}

bool leat_engine_fit(const leat_engine *engine, size_t input, leat_array *array) {
    int axis = leat_engine_record_axis(engine, input);
    if (axis == LEAT_NO_AXIS || array->dtype == LEAT_DTYPE_UNKNOWN ||
        array->rank + 1 != engine->model->inputs[input].rank)
        return false;
    leat_insert_axis(array, axis);
    return true;
}

leat_status leat_engine_put_arrays(const leat_engine *engine, leat_array *arrays,
                                   leat_record_batch *batch, leat_error *error) {
    bool is_bare = false;
    for (size_t i = 0; i < engine->input_count; i++)
        is_bare |= leat_engine_fit(engine, i, &arrays[i]);

    leat_error cause;
    return leat_engine_check_inputs(engine, arrays, &cause) == LEAT_OK
               ? leat_record_batch_put(batch, arrays, is_bare, error)
               : leat_record_batch_fail(batch, 1, &cause, error);
}

leat_status leat_engine_put(const leat_engine *engine, const leat_named_tensor *inputs,
                            size_t input_count, leat_array *arrays, leat_record_batch *batch,
                            leat_error *error) {
    leat_error cause;
    memset(arrays, 0, engine->input_count * sizeof *arrays);
    return leat_ports_arrange(arrays, engine->model, inputs, input_count, &cause) == LEAT_OK
               ? leat_engine_put_arrays(engine, arrays, batch, error)
               : leat_record_batch_fail(batch, 1, &cause, error);
}

void leat_engine_inputs(const leat_engine *engine, const leat_record_batch *batch, size_t group,
                        size_t record, leat_array *inputs) {
    for (size_t i = 0; i < engine->input_count; i++)
        inputs[i] = leat_engine_shares(engine, i)
                        ? engine->shared[i]
                        : leat_record_batch_array(batch, group, record, i);
}
