#include "graph/run/device_call.h"

#include "base/clock.h"
#include "kernels/ops/common/moves.h"

/* ---- Addresses ---- */

static leat_address in_arena(const leat_worker_frame *frame, size_t place, size_t need) {
    return (leat_address){frame->devices[place].arena->memory, frame->plan->offsets[need]};
}

/* Of a record's part of a value; they lie end to end. */
static leat_address address_of(const leat_worker_frame *frame, size_t place, size_t slot,
                               size_t record) {
    const leat_program *program = frame->program;
    size_t root = program->slots[slot].root;
    if (program->device_weights[place][root])
        return (leat_address){program->device_weights[place][root]->memory, 0};

    leat_address address = in_arena(frame, place, root);
    for (size_t r = 0; r < record; r++)
        address.offset += leat_array_bytes(&frame->lanes.items[r].arrays[root]);
    return address;
}

static void point(leat_launch *launch, size_t operand, leat_address address) {
    launch->memories[operand] = address.memory;
    launch->arguments.operands[operand].offset_bytes = (int64_t)address.offset;
}

/* ---- Starting ---- */

static leat_status launch_kernel(const leat_worker_frame *frame, size_t index,
                                 const leat_call *call, size_t record, leat_error *error) {
    const leat_step *step = &frame->program->steps[index];
    size_t place = step->node->place;
    leat_launch launch;
    LEAT_TRY(leat_gpu_describe(&step->compiled->kernel, call, &launch, error));

    for (size_t i = 0; i < call->input_count; i++)
        if (call->inputs[i] && leat_step_reads_on_device(step, i))
            point(&launch, i, address_of(frame, place, step->inputs[i], record));
    for (size_t i = 0; i < call->output_count; i++)
        point(&launch, LEAT_KERNEL_INPUTS + i, address_of(frame, place, step->outputs[i], record));
    point(&launch, LEAT_KERNEL_FAULT,
          in_arena(frame, place, leat_workspace_need(frame->program, index)));
    return leat_queue_launch(&frame->devices[place].queue, step->compiled->handle, &launch, error);
}

static leat_status copy(const leat_worker_frame *frame, const leat_step *step,
                        const leat_call *call, size_t record, leat_error *error) {
    size_t place = step->node->place, size_bytes = leat_array_bytes(call->outputs[0]);
    const leat_queue *queue = &frame->devices[place].queue;
    if (frame->program->slots[step->outputs[0]].place == LEAT_HOST)
        return leat_queue_download(queue, call->outputs[0]->data,
                                   address_of(frame, place, step->inputs[0], record), size_bytes,
                                   error);
    return leat_queue_upload(queue, address_of(frame, place, step->outputs[0], record),
                             call->inputs[0]->data, size_bytes, error);
}

static leat_status enqueue(leat_worker_frame *frame, size_t index, leat_error *error) {
    static const leat_fault no_fault = {0};
    const leat_step *step = &frame->program->steps[index];
    const leat_queue *queue = &frame->devices[step->node->place].queue;
    if (frame->steps[index].dynamic)
        return LEAT_FAIL(error, LEAT_UNSUPPORTED,
                         "its shapes depend on data, and it is on a device");

    bool can_fault = step->compiled && step->compiled->kernel.op->can_fault;
    leat_address fault =
        in_arena(frame, step->node->place, leat_workspace_need(frame->program, index));
    if (can_fault)
        LEAT_TRY(leat_queue_upload(queue, fault, &no_fault, sizeof no_fault, error));

    size_t lane_count;
    const leat_lane *lanes = leat_lanes_of(frame, index, &lane_count);
    for (size_t r = 0; r < lane_count; r++) {
        const leat_call *call = &lanes[r].steps[index].call;
        if (!lanes[r].steps[index].empty)
            LEAT_TRY(step->compiled ? launch_kernel(frame, index, call, r, error)
                                    : copy(frame, step, call, r, error));
    }

    leat_device_call *queued = &frame->device_calls[index];
    if (can_fault)
        LEAT_TRY(leat_queue_download(queue, &queued->fault, fault, sizeof queued->fault, error));
    return leat_queue_notify(queue, &queued->notice, error);
}

/* ---- Ending, on a thread of the driver's ---- */

static void end(leat_notice *notice, const char *failure) {
    leat_device_call *queued = (leat_device_call *)notice;
    leat_worker_frame *frame = queued->frame;
    size_t index = (size_t)(queued - frame->device_calls);
    const leat_node *node = frame->program->steps[index].node;

    leat_error error;
    leat_status status = LEAT_OK;
    if (failure) {
        status = LEAT_FAIL(&error, LEAT_FAILED, "%s: %s",
                           frame->devices[node->place].queue.device->name, failure);
    } else if (queued->fault.has_happened) {
        leat_set_index_error(&(leat_work){.error = &error}, queued->fault.index,
                             queued->fault.size);
        status = LEAT_INVALID_ARGUMENT;
    }
    if (leat_node_blame(node, status, &error) != LEAT_OK)
        leat_first_error_offer(queued->failure, &error);

    if (frame->slice->times)
        atomic_fetch_add_explicit(&frame->slice->times[index], leat_now_ns() - queued->start_ns,
                                  memory_order_relaxed);
    leat_completion_finish(queued->completion, queued->refusal ? queued->refusal : status, NULL);
}

leat_status leat_device_call_start(leat_worker_frame *frame, size_t step,
                                   leat_completion *completion, leat_first_error *failure) {
    const leat_node *node = frame->program->steps[step].node;
    leat_device_call *queued = &frame->device_calls[step];
    *queued = (leat_device_call){{end}, frame, completion, failure, .start_ns = leat_now_ns()};

    leat_error error;
    leat_status status = enqueue(frame, step, &error);
    if (status == LEAT_OK)
        return LEAT_OK;

    leat_node_blame(node, status, &error);
    queued->refusal = leat_first_error_offer(failure, &error);

    /* What was queued may still use the frame. A worker waits only if no notice can be had. */
    const leat_queue *queue = &frame->devices[node->place].queue;
    if (leat_queue_notify(queue, &queued->notice, NULL) == LEAT_OK)
        return LEAT_OK;
    return leat_queue_finish(queue, queued->refusal, NULL);
}
