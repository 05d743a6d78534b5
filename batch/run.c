/* The public ways to run a model: on named tensors, or on a frame. */
#include "base/options.h"
#include "batch/blame.h"
#include "batch/masked.h"
#include "batch/slicer.h"
#include "graph/formats/pack/pack.h"
#include "graph/model/frame.h"
#include "graph/model/ports.h"
#include "graph/model/profile.h"

#include <inttypes.h>
#include <string.h>

enum {
    INLINE_OUTPUTS = 32
};

/* With a mask, a model whose batch is fixed at 1 takes any number of records. */
static leat_status take_one_record(const leat_model *model, const leat_mask *mask,
                                   const leat_array *inputs, leat_array *one, size_t *record_count,
                                   leat_error *error) {
    const leat_program *program = mask->program;
    memcpy(one, inputs, program->input_count * sizeof *one);
    *record_count = (size_t)inputs[mask->input].dims[1 - mask->length_axis];

    bool is_fixed = program->batch_axes[mask->input] == LEAT_NO_AXIS;
    for (size_t i = 0; i < program->input_count; i++)
        is_fixed &= inputs[i].rank == model->inputs[i].rank;
    if (!is_fixed)
        LEAT_TRY(leat_ports_check_inputs(model, inputs, error));

    leat_take_records(program, one, *record_count, 1);
    for (size_t i = 0; i < program->input_count; i++) {
        int axis = program->input_record_axes[i];
        if (axis != LEAT_NO_AXIS && one[i].dims[axis] != 1)
            return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                             "input \"%s\" has %" PRId64 " records; expected %zu, as the mask has",
                             model->inputs[i].name, one[i].dims[axis], *record_count);
    }
    return leat_ports_check_inputs(model, one, error);
}

static leat_status run_with_mask(const leat_model *model, leat_runner *runner, const char *name,
                                 const leat_array *inputs, leat_tensor **outputs,
                                 const leat_run_limits *terms, leat_error *error) {
    leat_mask mask;
    LEAT_TRY(leat_mask_init(&mask, runner->program, name, error));

    size_t record_count;
    leat_arguments one;
    leat_status status = leat_arguments_reserve(&one, model, error);
    if (status == LEAT_OK)
        status = take_one_record(model, &mask, inputs, one.arrays, &record_count, error);
    if (status == LEAT_OK)
        status =
            leat_run_masked(runner, &mask, inputs, one.arrays, record_count, outputs, terms, error);
    leat_arguments_deinit(&one);
    return status;
}

static leat_status run_on(const leat_model *model, leat_runner *runner, leat_array *inputs,
                          leat_tensor **outputs, const leat_model_run_options *options,
                          leat_error *error) {
    leat_run_limits terms = {options->cancel_token, .trace = options->trace};
    LEAT_TRY(leat_limits_set_timeout(&terms, options->timeout_seconds, error));
    if (options->profile)
        LEAT_TRY(leat_profile_times(options->profile, model, runner, &terms.times, error));
    if (options->mask)
        return run_with_mask(model, runner, options->mask, inputs, outputs, &terms, error);

    leat_record_span suspects;
    leat_status status = leat_runner_run(runner, inputs, outputs, &terms, &suspects, error);
    if (status != LEAT_OK)
        leat_blame_record(runner, inputs, suspects, &terms, error);
    return status;
}

/* The whole run sees `version`. Of `outputs`, those that are NULL are made. */
static leat_status run_version(leat_model *model, leat_model_version *version, leat_array *inputs,
                               leat_tensor **outputs, const leat_model_run_options *options,
                               leat_error *error) {
    leat_runner *runner;
    for (size_t i = 0; options->into && i < model->recipe.outputs.count; i++)
        LEAT_TRY(
            leat_expect_host(outputs[i], "the tensor for output", model->outputs[i].name, error));
    LEAT_TRY(options->mask ? leat_ports_allow_mask(model, error)
                           : leat_ports_check_inputs(model, inputs, error));
    LEAT_TRY(leat_pack_check(model->recipe.source, error));
    LEAT_TRY(leat_version_runner(model, version, options->mask ? NULL : inputs, &runner, error));

    leat_status status = run_on(model, runner, inputs, outputs, options, error);
    if (options->weight_version)
        *options->weight_version = version->weights->number;
    leat_shared_release(runner);
    LEAT_TRY(leat_pack_check(model->recipe.source, error));
    return status;
}

static void release_outputs(leat_tensor **outputs, size_t count) {
    for (size_t i = 0; i < count; i++) {
        leat_tensor_release(outputs[i]);
        outputs[i] = NULL;
    }
}

leat_status leat_model_run(leat_model *model, const leat_named_tensor *inputs, size_t input_count,
                           leat_tensor **outputs, const leat_model_run_options *options,
                           leat_error *error) {
    leat_model_run_options chosen;
    leat_status status = leat_options_read(&chosen, sizeof chosen, options, error);
    size_t count = model->recipe.outputs.count;
    for (size_t i = 0; i < count; i++)
        outputs[i] = chosen.into ? leat_tensor_retain(chosen.into[i]) : NULL;
    LEAT_TRY(status);

    leat_arguments arguments;
    leat_model_version *version = leat_version_current(model);
    status = leat_arguments_reserve(&arguments, model, error);
    if (status == LEAT_OK)
        status = leat_ports_arrange(arguments.arrays, model, inputs, input_count, error);
    if (status == LEAT_OK)
        status = run_version(model, version, arguments.arrays, outputs, &chosen, error);
    leat_arguments_deinit(&arguments);
    leat_shared_release(version);

    if (status != LEAT_OK)
        release_outputs(outputs, count);
    return status;
}

/* ---- On a frame ---- */

static leat_status read_slots(const leat_model *model, const leat_frame *frame,
                              leat_arguments *arguments, leat_error *error) {
    LEAT_TRY(leat_arguments_reserve(arguments, model, error));
    for (size_t i = 0; i < model->recipe.inputs.count; i++) {
        const leat_tensor *tensor = frame->slots[model->recipe.inputs.items[i].value->id].tensor;
        if (tensor)
            arguments->arrays[i] = tensor->array;
    }
    return LEAT_OK;
}

/* NULL where the output's slot is not the run's to fill: it is an input, a weight, or an earlier
 * one. */
static leat_frame_slot *slot_to_fill(const leat_model *model, leat_frame *frame, size_t output) {
    const leat_value *value = model->recipe.outputs.items[output].value;
    for (size_t i = 0; i < output; i++)
        if (model->recipe.outputs.items[i].value == value)
            return NULL;
    return value->kind == LEAT_VALUE_RESULT ? &frame->slots[value->id] : NULL;
}

/* What an earlier run left is dropped first, so that a failure leaves no stale result. */
static leat_status run_slots(leat_model *model, leat_frame *frame, leat_array *inputs,
                             leat_tensor **outputs, const leat_model_run_options *options,
                             leat_error *error) {
    size_t count = model->recipe.outputs.count;
    for (size_t i = 0; i < count; i++) {
        leat_frame_slot *slot = slot_to_fill(model, frame, i);
        if (slot && slot->mode == LEAT_SLOT_OWNED)
            leat_frame_release(frame, (leat_value_id)(slot - frame->slots));
        outputs[i] = slot ? leat_tensor_retain(slot->tensor) : NULL;
    }

    leat_model_version *version = leat_version_current(model);
    leat_frame_bind_weights(frame, version->weights);
    leat_status status = run_version(model, version, inputs, outputs, options, error);
    leat_shared_release(version);

    for (size_t i = 0; status == LEAT_OK && i < count; i++) {
        leat_frame_slot *slot = slot_to_fill(model, frame, i);
        if (slot && !slot->tensor)
            slot->tensor = leat_tensor_retain(outputs[i]);
    }
    release_outputs(outputs, count);
    return status;
}

leat_status leat_model_run_frame(leat_model *model, leat_frame *frame,
                                 const leat_model_run_options *options, leat_error *error) {
    leat_model_run_options chosen;
    LEAT_TRY(leat_options_read(&chosen, sizeof chosen, options, error));
    if (frame->graph != model->recipe.source)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "the frame is of another graph; expected one of leat_model_graph");
    if (chosen.into)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "`into` is set; expected such tensors in the frame's borrowed slots");

    size_t count = model->recipe.outputs.count;
    leat_tensor *few[INLINE_OUTPUTS];
    leat_tensor **outputs = count <= INLINE_OUTPUTS ? few : leat_alloc(count, sizeof *outputs);
    if (!outputs)
        return leat_out_of_memory(error);

    leat_arguments arguments;
    leat_status status = read_slots(model, frame, &arguments, error);
    if (status == LEAT_OK)
        status = run_slots(model, frame, arguments.arrays, outputs, &chosen, error);
    leat_arguments_deinit(&arguments);
    if (outputs != few)
        leat_free(outputs);
    return status;
}
