#include "graph/plan/offload.h"

#include "devices/queue.h"
#include "graph/ir/constant.h"
#include "graph/passes/place.h"

/* ---- Kernels ---- */

static leat_status compile_step(leat_program *program, const leat_registry *registry,
                                leat_step *step, leat_query *query, leat_error *error) {
    leat_compiled *compiled = leat_region_alloc(&program->graph->region, 1, sizeof *compiled);
    if (!compiled)
        return leat_out_of_memory(error);

    char *source;
    LEAT_TRY(leat_query_open(query, step->node, error));
    leat_gpu_node seen = leat_gpu_node_of(query);
    if (!leat_gpu_find(registry, &seen, &compiled->kernel))
        return LEAT_FAIL(error, LEAT_UNSUPPORTED, "it has no kernel for a device");
    LEAT_TRY(leat_gpu_source(&compiled->kernel, &seen, &source, error));

    leat_device *device = program->graph->devices[step->node->place];
    leat_status status = leat_device_compile(device, source, &compiled->handle, error);
    leat_free(source);
    step->compiled = compiled;
    return status;
}

leat_status leat_offload_compile(leat_program *program, const leat_registry *registry,
                                 leat_error *error) {
    program->place_count = 1;
    while (program->place_count < LEAT_MOST_PLACES && program->graph->devices[program->place_count])
        program->place_count++;

    leat_query query = {0};
    leat_status status = LEAT_OK;
    for (size_t i = 0; status == LEAT_OK && i < program->step_count; i++) {
        leat_step *step = &program->steps[i];
        if (leat_step_is_queued(step) && !leat_node_is(step->node, "Upload") &&
            !leat_node_is(step->node, "Download"))
            status = leat_node_blame(step->node,
                                     compile_step(program, registry, step, &query, error), error);
    }
    leat_query_deinit(&query);
    return status;
}

/* ---- Weights ---- */

static leat_status upload(const leat_queue *queue, const leat_value *value, leat_block **block,
                          leat_error *error) {
    leat_tensor *tensor;
    LEAT_TRY(leat_constant_fetch(value, &tensor, error));

    size_t size_bytes = leat_tensor_size_bytes(tensor);
    leat_status status = leat_block_create(queue->device, size_bytes, block, error);
    if (status == LEAT_OK)
        status = leat_queue_upload(queue, (leat_address){(*block)->memory, 0}, tensor->array.data,
                                   size_bytes, error);
    status = leat_queue_finish(queue, status, error);
    leat_tensor_release(tensor);
    return status;
}

static leat_status upload_all(leat_program *program, size_t place, const leat_queue *queue,
                              leat_error *error) {
    leat_block **blocks = program->device_weights[place] =
        leat_region_alloc(&program->graph->region, program->slot_count, sizeof *blocks);
    if (!blocks)
        return leat_out_of_memory(error);

    for (const leat_step *step = program->steps; step < program->steps + program->step_count;
         step++) {
        for (size_t i = 0; step->node->place == place && i < step->node->input_count; i++) {
            const leat_value *value = step->node->inputs[i];
            if (leat_is_constant(value) && leat_step_reads_on_device(step, i) &&
                !blocks[step->inputs[i]])
                LEAT_TRY(upload(queue, value, &blocks[step->inputs[i]], error));
        }
    }
    return LEAT_OK;
}

leat_status leat_offload_weights(leat_program *program, leat_error *error) {
    for (size_t place = 1; place < program->place_count; place++) {
        leat_queue queue;
        LEAT_TRY(leat_queue_init(&queue, program->graph->devices[place], error));
        leat_status status = upload_all(program, place, &queue, error);
        leat_queue_deinit(&queue);
        LEAT_TRY(status);
    }
    return LEAT_OK;
}

void leat_offload_deinit(leat_program *program) {
    for (size_t place = 1; place < program->place_count; place++)
        for (size_t i = 0; program->device_weights[place] && i < program->slot_count; i++)
            leat_block_destroy(program->device_weights[place][i]);
}
