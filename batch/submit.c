/* The door for callers who do not wait: a call on the heap, which ends in a callback. */
#include "base/options.h"
#include "batch/call.h"
#include "batch/forecast.h"
#include "batch/tuning.h"
#include "graph/model/ports.h"

typedef struct submission {
    leat_ticket ticket; /* first, so that it leads to the rest */
    leat_model_call call;
    leat_result_fn *on_result;
    void *context;
    size_t size_bytes; /* of its tensors, which it has reserved in the queue */

    leat_region region;
    leat_array *inputs;
    leat_tensor **tensors; /* references: to the outputs, and then to the inputs that were given */
    size_t tensor_count;
} submission;

static void destroy(submission *own) {
    for (size_t i = 0; i < own->tensor_count; i++)
        leat_tensor_release(own->tensors[i]);
    leat_region_deinit(&own->region);
    leat_free(own);
}

/* There is room for another before the callback begins, so that it may submit one. */
static void end(leat_ticket *ticket) {
    submission *own = (submission *)ticket;
    leat_status status = leat_model_call_close(&own->call, ticket->status, &ticket->error);
    leat_request_queue_unreserve(own->call.queue, own->size_bytes);
    own->on_result(own->context, status, status == LEAT_OK ? NULL : ticket->error.message,
                   status == LEAT_OK ? own->tensors : NULL);
    destroy(own);
}

static leat_status hold_tensors(submission *own, const leat_named_tensor *inputs,
                                size_t input_count, leat_tensor *const *into, leat_error *error) {
    const leat_engine *engine = &own->call.engine;
    own->inputs = leat_region_alloc(&own->region, engine->input_count, sizeof *own->inputs);
    own->tensors =
        leat_region_alloc(&own->region, engine->output_count + input_count, sizeof *own->tensors);
    if (!own->inputs || !own->tensors)
        return leat_out_of_memory(error);

    for (size_t i = 0; i < engine->output_count; i++)
        own->tensors[own->tensor_count++] = into ? leat_tensor_retain(into[i]) : NULL;
    for (size_t i = 0; i < input_count; i++)
        own->tensors[own->tensor_count++] = leat_tensor_retain(inputs[i].tensor);
    return leat_ports_arrange(own->inputs, engine->model, inputs, input_count, error);
}

/* Its outputs have been made, but no page of them touched. */
static leat_status start(submission *own, leat_error *error) {
    leat_model_call *call = &own->call;
    for (size_t i = 0; i < own->tensor_count; i++)
        own->size_bytes += own->tensors[i] ? leat_tensor_size_bytes(own->tensors[i]) : 0;
    size_t most_bytes = leat_min_size(leat_pool_worker_count(call->engine.model->pool) *
                                          LEAT_SUBMITTED_BYTES_PER_WORKER,
                                      leat_waiting_room(&call->engine));
    if (!leat_request_queue_try_reserve(call->queue, own->size_bytes, most_bytes))
        return LEAT_FAIL(error, LEAT_FULL, "the model's queue is full; wait for a call to end");

    own->ticket = (leat_ticket){&call->request, .on_end = end};
    leat_status status = leat_request_queue_start(call->queue, &own->ticket, error);
    if (status != LEAT_OK)
        leat_request_queue_unreserve(call->queue, own->size_bytes);
    return status;
}

leat_status leat_model_submit(leat_model *model, const leat_named_tensor *inputs,
                              size_t input_count, const leat_model_run_options *options,
                              leat_result_fn *on_result, void *context, leat_error *error) {
    leat_model_run_options chosen;
    LEAT_TRY(leat_options_read(&chosen, sizeof chosen, options, error));
    if (!on_result)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "the callback is NULL; expected one to call");
    submission *own = leat_alloc(1, sizeof *own);
    if (!own)
        return leat_out_of_memory(error);
    own->on_result = on_result;
    own->context = context;

    leat_status status = leat_model_call_open(&own->call, model, &chosen, error);
    if (status == LEAT_OK)
        status = hold_tensors(own, inputs, input_count, chosen.into, error);
    if (status == LEAT_OK)
        status = leat_model_call_prepare(&own->call, own->inputs, own->tensors, &chosen, error);
    if (status == LEAT_OK)
        status = start(own, error);
    if (status != LEAT_OK) {
        status = leat_model_call_close(&own->call, status, error);
        destroy(own);
    }
    return status;
}
