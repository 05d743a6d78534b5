#include "batch/mapper.h"

#include "batch/blame.h"
#include "batch/slicer.h"
#include "graph/formats/pack/pack.h"
#include "graph/model/ports.h"
#include "graph/plan/plan.h"
#include "graph/run/part.h"
#include "jobs/tuning.h"

#include <string.h>

/* ---- Setting up ---- */

leat_status leat_mapper_init(leat_mapper *mapper, leat_model *model, const char *mask,
                             leat_error *error) {
    *mapper = (leat_mapper){model, leat_version_current(model), leat_model_input_count(model),
                            leat_model_output_count(model), .has_mask = mask != NULL};
    mapper->shared = leat_alloc(mapper->input_count, sizeof *mapper->shared);
    if (!mapper->shared)
        return leat_out_of_memory(error);
    if (!model->recipe.needs_samples)
        LEAT_TRY(leat_version_runner(model, mapper->version, NULL, &mapper->runner, error));
    if (!mask)
        return LEAT_OK;

    LEAT_TRY(leat_ports_allow_mask(model, error));
    return leat_mask_init(&mapper->mask, mapper->runner->program, mask, error);
}

void leat_mapper_deinit(leat_mapper *mapper) {
    leat_free(mapper->shared);
    leat_shared_release(mapper->runner);
    leat_shared_release(mapper->version);
}

/* A new reference. */
static leat_status find_runner(const leat_mapper *mapper, const leat_array *inputs,
                               leat_runner **runner, leat_error *error) {
    *runner = NULL;
    LEAT_TRY(leat_ports_check_inputs(mapper->model, inputs, error));
    *runner = leat_shared_retain(mapper->runner);
    return *runner ? LEAT_OK
                   : leat_version_runner(mapper->model, mapper->version, inputs, runner, error);
}

leat_status leat_mapper_settle(leat_mapper *mapper, const leat_array *inputs, leat_error *error) {
    return mapper->runner ? LEAT_OK : find_runner(mapper, inputs, &mapper->runner, error);
}

/* ---- Shapes ---- */

int leat_mapper_record_axis(const leat_mapper *mapper, size_t input) {
    const leat_port *port = &mapper->model->inputs[input];
    if (mapper->runner)
        return mapper->runner->program->input_record_axes[input];
    return port->rank == LEAT_UNKNOWN_RANK || (port->rank > 0 && port->dims[0] == LEAT_FREE_DIM)
               ? 0
               : LEAT_NO_AXIS;
}

bool leat_mapper_fit(const leat_mapper *mapper, size_t input, leat_array *array) {
    int axis = leat_mapper_record_axis(mapper, input);
    if (axis == LEAT_NO_AXIS || array->dtype == LEAT_DTYPE_UNKNOWN ||
        array->rank + 1 != mapper->model->inputs[input].rank)
        return false;
    leat_insert_axis(array, axis);
    return true;
}

static leat_status arrange(const leat_mapper *mapper, const leat_named_tensor *inputs,
                           size_t input_count, leat_array *arrays, bool *is_bare,
                           leat_error *error) {
    memset(arrays, 0, mapper->input_count * sizeof *arrays);
    LEAT_TRY(leat_ports_arrange(arrays, mapper->model, inputs, input_count, error));
    for (size_t i = 0; i < mapper->input_count; i++)
        *is_bare |= leat_mapper_fit(mapper, i, &arrays[i]);
    return leat_ports_check_inputs(mapper->model, arrays, error);
}

leat_status leat_mapper_put(const leat_mapper *mapper, const leat_named_tensor *inputs,
                            size_t input_count, leat_array *arrays, leat_record_batch *batch,
                            leat_error *error) {
    bool is_bare = false;
    leat_error cause;
    return arrange(mapper, inputs, input_count, arrays, &is_bare, &cause) == LEAT_OK
               ? leat_record_batch_put(batch, arrays, is_bare, error)
               : leat_record_batch_fail(batch, 1, &cause, error);
}

bool leat_mapper_forecast(const leat_mapper *mapper, const leat_array *inputs,
                          leat_forecast *forecast, leat_array *outputs) {
    leat_runner *runner;
    leat_binding *binding = NULL;
    *forecast = (leat_forecast){0};
    if (find_runner(mapper, inputs, &runner, NULL) == LEAT_OK &&
        leat_bind(runner->program, inputs, &binding, NULL) == LEAT_OK) {
        const leat_program *program = runner->program;
        forecast->slice_count =
            (double)leat_cost_of(program, binding) / (double)leat_slice_cost(program);
        for (size_t i = 0; i < program->output_count; i++) {
            forecast->output_bytes += leat_array_bytes(&binding->arrays[program->outputs[i]]);
            if (outputs)
                outputs[i] = binding->arrays[program->outputs[i]];
        }
    }
    leat_shared_release(binding);
    leat_shared_release(runner);
    return forecast->slice_count > 0;
}

leat_status leat_mapper_check_bytes(const leat_mapper *mapper, size_t size_bytes,
                                    leat_error *error) {
    if (!mapper->runner || size_bytes <= leat_program_room(mapper->runner->program))
        return LEAT_OK;
    return leat_refuse_for_budget(mapper->runner->program, size_bytes, error);
}

/* With its inputs and outputs, and on one worker, which takes least. */
static leat_status measure_whole(const leat_program *program, leat_binding *binding,
                                 size_t *size_bytes, leat_error *error) {
    LEAT_TRY(leat_plan_measure(program, binding, false, size_bytes, error));
    *size_bytes = leat_saturating_add(*size_bytes, binding->scratch_bytes);
    for (size_t i = 0; i < program->input_count; i++)
        *size_bytes = leat_saturating_add(*size_bytes, leat_array_bytes(&binding->arrays[i]));
    for (size_t i = 0; i < program->output_count; i++)
        *size_bytes = leat_saturating_add(*size_bytes,
                                          leat_array_bytes(&binding->arrays[program->outputs[i]]));
    return LEAT_OK;
}

leat_status leat_mapper_check_whole(const leat_mapper *mapper, const leat_array *inputs,
                                    leat_error *error) {
    leat_binding *binding;
    size_t size_bytes;
    LEAT_TRY(leat_bind(mapper->runner->program, inputs, &binding, error));
    leat_status status = measure_whole(mapper->runner->program, binding, &size_bytes, error);
    leat_shared_release(binding);
    return status == LEAT_OK ? leat_mapper_check_bytes(mapper, size_bytes, error) : status;
}

size_t leat_mapper_waiting_room(const leat_mapper *mapper) {
    size_t room_bytes = mapper->runner ? leat_program_room(mapper->runner->program)
                                       : mapper->model->recipe.budget.bytes;
    return room_bytes / LEAT_ROOM_PER_SLICE_BYTE;
}

void leat_mapper_inputs(const leat_mapper *mapper, const leat_record_batch *batch, size_t group,
                        size_t record, leat_array *inputs) {
    for (size_t i = 0; i < mapper->input_count; i++)
        inputs[i] = mapper->shared[i].dtype != LEAT_DTYPE_UNKNOWN
                        ? mapper->shared[i]
                        : leat_record_batch_array(batch, group, record, i);
}

/* ---- Results ---- */

typedef struct mapping_state {
    const leat_mapper *mapper;
    leat_mapping *mapping;
    leat_slicer slicer; /* it holds a reference to its runner */
    leat_array *inputs, *padded_inputs, *outputs;
    size_t number; /* of the first record of the group that is being added */
} mapping_state;

/* `state->outputs` are those of `count` records, one after the other. */
static leat_status put_outputs(mapping_state *state, size_t group, size_t count,
                               leat_error *error) {
    const leat_program *program = state->slicer.runner->program;
    bool is_bare = state->mapping->inputs->groups.items[group].is_bare;
    for (size_t i = 0; i < program->output_count; i++) {
        leat_array *output = &state->outputs[i];
        if (count > 1) {
            leat_text_add(&state->mapping->outputs->columns[i].bytes, output->data,
                          leat_array_bytes(output));
            output->dims[0] /= (int64_t)count;
            output->count /= count;
        }
        if (is_bare)
            leat_remove_axis(output, program->output_record_axes[i]);
    }
    return count > 1
               ? leat_record_batch_claim(state->mapping->outputs, state->outputs, count, is_bare,
                                         error)
               : leat_record_batch_put(state->mapping->outputs, state->outputs, is_bare, error);
}

/* `state->outputs` have the padded shapes. */
static leat_status pad_outputs(mapping_state *state, const leat_array *trimmed, bool is_bare,
                               leat_error *error) {
    const leat_program *program = state->slicer.runner->program;
    leat_record_batch *batch = state->mapping->outputs;
    for (size_t i = 0; i < program->output_count; i++) {
        const leat_array *part = &trimmed[program->outputs[i]];
        leat_array *output = &state->outputs[i];
        LEAT_TRY(leat_mask_check_output(&state->mapper->mask, i, part, output, error));

        output->data = leat_text_extend(&batch->columns[i].bytes, leat_array_bytes(output));
        if (!output->data)
            return leat_out_of_memory(error);
        if (part->count < output->count)
            memset(output->data, 0, leat_array_bytes(output));
        leat_part_scatter(part, output, LEAT_NO_AXIS, 0);
        if (is_bare)
            leat_remove_axis(output, program->output_record_axes[i]);
    }
    return leat_record_batch_claim(batch, state->outputs, 1, is_bare, error);
}

static leat_status deliver_padded(mapping_state *state, size_t group, const leat_array *arrays,
                                  leat_error *error) {
    const leat_record_batch *inputs = state->mapping->inputs;
    leat_error cause;
    leat_mapper_inputs(state->mapper, inputs, group, 0, state->padded_inputs);

    leat_status status = leat_mask_pad_shapes(&state->mapper->mask, state->slicer.runner->program,
                                              state->padded_inputs, arrays, state->outputs, &cause);
    if (status == LEAT_OK)
        status = pad_outputs(state, arrays, inputs->groups.items[group].is_bare, &cause);
    if (status == LEAT_OK)
        return LEAT_OK;

    leat_record_batch_rewind(state->mapping->outputs);
    return leat_record_batch_fail(state->mapping->outputs, 1, &cause, error);
}

static leat_status deliver(void *context, const leat_piece *piece, const leat_array *arrays,
                           leat_error *error) {
    mapping_state *state = context;
    if (state->mapper->has_mask)
        return deliver_padded(state, piece->tag, arrays, error);

    const leat_program *program = state->slicer.runner->program;
    for (size_t i = 0; i < program->output_count; i++)
        state->outputs[i] = arrays[program->outputs[i]];
    return put_outputs(state, piece->tag, piece->count, error);
}

static leat_status refuse(void *context, const leat_piece *piece, const leat_error *cause,
                          leat_error *error) {
    return leat_record_batch_fail(((mapping_state *)context)->mapping->outputs, piece->count, cause,
                                  error);
}

/* ---- Running ---- */

/* Whether records that lie end to end are a batch as they are, and so are their results. */
static bool can_stack(const mapping_state *state) {
    const leat_program *program = state->slicer.runner->program;
    bool can = program->splits;
    for (size_t i = 0; can && i < program->input_count; i++)
        can = state->mapper->shared[i].dtype != LEAT_DTYPE_UNKNOWN
                  ? program->slots[i].record_axis == LEAT_NO_AXIS
                  : program->slots[i].record_axis == 0 && state->inputs[i].dims[0] == 1;
    for (size_t i = 0; can && i < program->output_count; i++)
        can = program->slots[program->outputs[i]].record_axis == 0;
    return can;
}

static leat_status run_alone(mapping_state *state, leat_error *error) {
    leat_runner *runner = state->slicer.runner;
    size_t count = state->mapper->output_count;
    leat_tensor **tensors = leat_alloc(count, sizeof *tensors);
    if (!tensors)
        return leat_out_of_memory(error);

    leat_error cause;
    leat_origin origin = {state->number, .record_count = 1};
    /* It is a part of the task's run, and has that run's terms. */
    leat_run_limits terms = {.origin = &origin};
    leat_record_span suspects;
    leat_status status = leat_runner_run(runner, state->inputs, tensors, &terms, &suspects, &cause);
    for (size_t i = 0; status == LEAT_OK && i < count; i++)
        state->outputs[i] = tensors[i]->array;

    if (status == LEAT_OK) {
        status = put_outputs(state, 0, 1, error);
    } else if (leat_task_should_stop(state->slicer.task)) {
        leat_error_set(error, status, "%s", cause.message);
    } else {
        leat_blame_record(runner, state->inputs, suspects, &terms, &cause);
        status = leat_record_batch_fail(state->mapping->outputs, 1, &cause, error);
    }

    for (size_t i = 0; i < count; i++)
        leat_tensor_release(tensors[i]);
    leat_free(tensors);
    return status;
}

static leat_status add_records(mapping_state *state, size_t group, leat_error *error) {
    const leat_record_batch *batch = state->mapping->inputs;
    size_t count = batch->groups.items[group].count;
    if (state->mapping->is_alone && batch->record_count == 1 && !state->mapper->has_mask)
        return run_alone(state, error);

    if (count > 1 && can_stack(state)) {
        leat_resize_batch(state->slicer.runner->program, state->inputs, count);
        leat_piece all = {state->inputs, count, 0, count, group, state->number};
        return leat_slicer_add(&state->slicer, all, error);
    }
    for (size_t record = 0; record < count; record++) {
        leat_mapper_inputs(state->mapper, batch, group, record, state->inputs);
        leat_piece one = {state->inputs, 1, 0, 1, group, state->number + record};
        LEAT_TRY(leat_slicer_add(&state->slicer, one, error));
    }
    return LEAT_OK;
}

static leat_status add_group(mapping_state *state, size_t index, leat_error *error) {
    const leat_record_batch *batch = state->mapping->inputs;
    const leat_record_group *group = &batch->groups.items[index];
    leat_runner *runner = NULL;
    leat_error cause;
    if (group->status == LEAT_OK) {
        leat_mapper_inputs(state->mapper, batch, index, 0, state->inputs);
        find_runner(state->mapper, state->inputs, &runner, &cause);
    } else {
        leat_error_set(&cause, group->status, "%s", leat_record_batch_message(batch, group));
    }

    leat_status status =
        runner != state->slicer.runner ? leat_slicer_flush(&state->slicer, error) : LEAT_OK;
    if (!runner)
        return status == LEAT_OK
                   ? leat_record_batch_fail(state->mapping->outputs, group->count, &cause, error)
                   : status;

    leat_shared_release(state->slicer.runner);
    state->slicer.runner = runner;
    return status == LEAT_OK ? add_records(state, index, error) : status;
}

/* In slices. Padded outputs may outweigh the values that made them, and a worker has several
 * batches of them waiting to be written. */
static double worth(const mapping_state *state, const leat_program *program) {
    size_t waiting_bytes =
        LEAT_BATCHES_PER_WORKER * leat_record_batch_bytes(state->mapping->outputs);
    return (double)leat_max_size(state->slicer.total_cost, waiting_bytes) /
           (double)leat_slice_cost(program);
}

leat_status leat_mapper_run(const leat_mapper *mapper, leat_mapping *mapping, leat_task *task,
                            leat_error *error) {
    LEAT_TRY(leat_pack_check(mapper->model->recipe.source, error));
    mapping_state state = {mapper, mapping, .slicer.task = task, .number = mapping->first_number};
    state.slicer.mask = mapper->has_mask ? &mapper->mask : NULL;
    state.slicer.client = (leat_slicer_client){deliver, refuse, &state};
    state.inputs = leat_alloc(2 * mapper->input_count + mapper->output_count, sizeof(leat_array));
    if (!state.inputs)
        return leat_out_of_memory(error);
    state.padded_inputs = state.inputs + mapper->input_count;
    state.outputs = state.padded_inputs + mapper->input_count;

    leat_record_batch_clear(mapping->outputs);
    leat_status status = LEAT_OK;
    for (size_t i = 0; status == LEAT_OK && i < mapping->inputs->groups.count; i++) {
        status = add_group(&state, i, error);
        state.number += mapping->inputs->groups.items[i].count;
    }
    if (status == LEAT_OK)
        status = leat_slicer_flush(&state.slicer, error);

    leat_runner *runner = state.slicer.runner;
    mapping->slice_count = runner ? worth(&state, runner->program) : 0;
    leat_slicer_deinit(&state.slicer);
    leat_shared_release(runner);
    leat_free(state.inputs);
    return status == LEAT_OK ? leat_pack_check(mapper->model->recipe.source, error) : status;
}
