/* The blocking door: running a model on named tensors, or on a frame. */
#include "base/options.h"
#include "batch/call.h"
#include "graph/model/frame.h"
#include "graph/model/ports.h"

enum {
    INLINE_OUTPUTS = 32
};

/* `frame` is NULL, or is to hold the weights that the run sees. */
static leat_status run(leat_model *model, leat_frame *frame, const leat_array *inputs,
                       leat_tensor **outputs, const leat_model_run_options *options,
                       leat_error *error) {
    leat_model_call call;
    leat_status status = leat_model_call_open(&call, model, options, error);
    if (frame)
        leat_frame_bind_weights(frame, call.engine.version->weights);
    if (status == LEAT_OK)
        status = leat_model_call_prepare(&call, inputs, outputs, options, error);
    if (status == LEAT_OK)
        status = leat_request_queue_run(call.queue, &call.request, error);
    return leat_model_call_close(&call, status, error);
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
    status = leat_arguments_reserve(&arguments, model->recipe.inputs.count, error);
    if (status == LEAT_OK)
        status = leat_ports_arrange(arguments.arrays, model, inputs, input_count, error);
    if (status == LEAT_OK)
        status = run(model, NULL, arguments.arrays, outputs, &chosen, error);
    leat_arguments_deinit(&arguments);

    if (status != LEAT_OK)
        release_outputs(outputs, count);
    return status;
}

/* ---- On a frame ---- */

static leat_status read_slots(const leat_model *model, const leat_frame *frame,
                              leat_arguments *arguments, leat_error *error) {
    LEAT_TRY(leat_arguments_reserve(arguments, model->recipe.inputs.count, error));
    for (size_t i = 0; i < model->recipe.inputs.count; i++) {
        const leat_tensor *tensor = frame->slots[model->recipe.inputs.items[i].value->id].tensor;
        if (tensor)
            arguments->arrays[i] = tensor->array;
    }
    return LEAT_OK;
}

/* NULL where the output's slot is not the run's to fill: it is an input or a weight. */
static leat_frame_slot *slot_to_fill(const leat_model *model, leat_frame *frame, size_t output) {
    const leat_value *value = model->recipe.outputs.items[output].value;
    return value->kind == LEAT_VALUE_RESULT ? &frame->slots[value->id] : NULL;
}

/* What an earlier run left is dropped first, so that a failure leaves no stale result. Of outputs
 * that have one slot, only the first is written into its tensor. */
static void take_outputs(const leat_model *model, leat_frame *frame, leat_tensor **outputs) {
    size_t count = model->recipe.outputs.count;
    for (size_t i = 0; i < count; i++) {
        leat_frame_slot *slot = slot_to_fill(model, frame, i);
        if (slot && slot->mode == LEAT_SLOT_OWNED)
            leat_frame_release(frame, (leat_value_id)(slot - frame->slots));
        outputs[i] = slot ? leat_tensor_retain(slot->tensor) : NULL;
        if (outputs[i])
            slot->tensor = NULL;
    }
    for (size_t i = 0; i < count; i++)
        if (outputs[i])
            slot_to_fill(model, frame, i)->tensor = outputs[i];
}

static leat_status run_slots(leat_model *model, leat_frame *frame, leat_array *inputs,
                             leat_tensor **outputs, const leat_model_run_options *options,
                             leat_error *error) {
    size_t count = model->recipe.outputs.count;
    take_outputs(model, frame, outputs);
    leat_status status = run(model, frame, inputs, outputs, options, error);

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
