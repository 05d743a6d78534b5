#include "batch/call.h"

#include "batch/segments.h"
#include "graph/model/ports.h"
#include "graph/model/profile.h"

leat_status leat_model_call_open(leat_model_call *call, leat_model *model,
                                 const leat_model_run_options *options, leat_error *error) {
    call->request =
        (leat_request){&call->engine, .limits = {options->cancel_token, .trace = options->trace},
                       .is_alone = true};
    call->weight_version = options->weight_version;
    LEAT_TRY(leat_engine_init(&call->engine, model, options->mask, error));
    LEAT_TRY(leat_limits_set_timeout(&call->request.limits, options->timeout_seconds, error));
    return leat_request_queue_of(model, &call->queue, error);
}

static leat_status check_padded(leat_model_call *call, const leat_array *inputs,
                                leat_error *error) {
    leat_arguments one;
    call->group = (leat_record_group){0};
    LEAT_TRY(leat_arguments_reserve(&one, call->engine.input_count, error));
    leat_status status = leat_mask_check_batch(&call->engine.mask, call->engine.model, inputs,
                                               one.arrays, &call->group.count, error);
    leat_arguments_deinit(&one);
    return status;
}

static leat_status check_plain(leat_model_call *call, const leat_array *inputs, leat_error *error) {
    LEAT_TRY(leat_engine_settle(&call->engine, inputs, error));
    call->group = leat_group_of_batch(call->engine.runner->program, inputs);
    return LEAT_OK;
}

leat_status leat_model_call_prepare(leat_model_call *call, const leat_array *inputs,
                                    leat_tensor **outputs, const leat_model_run_options *options,
                                    leat_error *error) {
    const leat_engine *engine = &call->engine;
    for (size_t i = 0; options->into && i < engine->output_count; i++)
        LEAT_TRY(leat_expect_host(outputs[i], "the tensor for output",
                                  engine->model->outputs[i].name, error));
    LEAT_TRY((engine->has_mask ? check_padded : check_plain)(call, inputs, error));
    if (options->profile)
        LEAT_TRY(leat_profile_times(options->profile, engine->model, engine->runner,
                                    &call->request.times, error));

    call->records = leat_record_batch_borrow(inputs, engine->input_count, &call->group);
    call->request.records = &call->records;
    call->request.tensors = outputs;
    return leat_request_prepare(&call->request, error);
}

leat_status leat_model_call_close(leat_model_call *call, leat_status status, leat_error *error) {
    if (call->request.records)
        status = leat_request_finish(&call->request, status, error);
    if (call->weight_version)
        *call->weight_version = call->engine.version->weights->number;
    leat_engine_deinit(&call->engine);
    return status;
}
