#include "batch/results.h"

#include "graph/plan/batch_axes.h"

static bool is_bare(const leat_segment *segment) {
    return segment->request->records->groups.items[segment->group].is_bare;
}

leat_status leat_results_prepare(leat_request *request, leat_error *error) {
    const leat_engine *engine = request->engine;
    leat_record_batch_clear(request->results);
    request->may_cut = true;
    request->output_shapes = leat_alloc(engine->output_count, sizeof *request->output_shapes);
    if (!request->output_shapes)
        return leat_out_of_memory(error);

    leat_segment *lone = request->records->record_count == 1 ? request->segments.items : NULL;
    size_t row_count = lone && lone->whole.binding && !engine->has_mask
                           ? leat_count_records(lone->runner->program, lone->whole.inputs)
                           : 0;
    if (row_count < 2)
        return LEAT_OK;

    lone->whole.batch_size = lone->whole.count = row_count;
    request->origin = &lone->whole.origin;
    request->tensors = leat_alloc(engine->output_count, sizeof *request->tensors);
    return request->tensors ? LEAT_OK : leat_out_of_memory(error);
}

/* The request's output shapes have the outputs of `count` records, one after the other. */
static leat_status put(const leat_segment *segment, size_t count, leat_error *error) {
    const leat_program *program = segment->runner->program;
    leat_record_batch *results = segment->request->results;
    leat_array *outputs = segment->request->output_shapes;
    for (size_t i = 0; i < program->output_count; i++) {
        if (count > 1) {
            leat_text_add(&results->columns[i].bytes, outputs[i].data,
                          leat_array_bytes(&outputs[i]));
            outputs[i].dims[0] /= (int64_t)count;
            outputs[i].count /= count;
        }
        if (is_bare(segment))
            leat_remove_axis(&outputs[i], program->output_record_axes[i]);
    }
    return count > 1 ? leat_record_batch_claim(results, outputs, count, is_bare(segment), error)
                     : leat_record_batch_put(results, outputs, is_bare(segment), error);
}

static leat_status put_padded(const leat_segment *segment, const leat_worker_frame *frame,
                              size_t index, leat_error *error) {
    const leat_mask *mask = &segment->request->engine->mask;
    leat_record_batch *results = segment->request->results;
    leat_array *outputs = segment->request->output_shapes;
    LEAT_TRY(leat_mask_pad_shapes(mask, segment->whole.inputs, frame->lanes.items[index].arrays,
                                  outputs, error));

    for (size_t i = 0; i < frame->program->output_count; i++) {
        leat_array *output = &outputs[i];
        output->data = leat_text_extend(&results->columns[i].bytes, leat_array_bytes(output));
        if (!output->data)
            return leat_out_of_memory(error);
        LEAT_TRY(leat_mask_pad(mask, i, leat_worker_frame_output(frame, index, i), output, output,
                               LEAT_NO_AXIS, 0, error));
        if (is_bare(segment))
            leat_remove_axis(output, frame->program->output_record_axes[i]);
    }
    return leat_record_batch_claim(results, outputs, 1, is_bare(segment), error);
}

void leat_results_deliver(const leat_segment *segment, const leat_worker_frame *frame,
                          size_t index) {
    leat_request *request = segment->request;
    const leat_piece *piece = &frame->slice->pieces[index];
    for (size_t i = 0; i < frame->program->output_count; i++)
        request->output_shapes[i] = *leat_worker_frame_output(frame, index, i);

    leat_error cause;
    leat_status status = request->engine->has_mask ? put_padded(segment, frame, index, &cause)
                                                   : put(segment, piece->count, &cause);
    if (status == LEAT_OK)
        return;
    leat_record_batch_rewind(request->results);
    leat_results_refuse(segment, piece, &cause);
}

/* If even a failure cannot be kept, the whole request has failed. */
void leat_results_refuse(const leat_segment *segment, const leat_piece *piece,
                         const leat_error *cause) {
    leat_error own;
    if (leat_record_batch_fail(segment->request->results, piece->count, cause, &own) != LEAT_OK)
        leat_request_fail(segment->request, 0, &own);
}

/* `error` holds what went wrong with the record, if anything. */
static leat_status put_tensors(leat_request *request, leat_status status, leat_error *error) {
    if (status != LEAT_OK) {
        leat_error cause = *error;
        return leat_is_interruption(status)
                   ? status
                   : leat_record_batch_fail(request->results, 1, &cause, error);
    }
    for (size_t i = 0; i < request->engine->output_count; i++)
        request->output_shapes[i] = request->tensors[i]->array;
    return put(request->segments.items, 1, error);
}

leat_status leat_results_finish(leat_request *request, leat_status status, leat_error *error) {
    if (!request->tensors)
        return status;

    status = put_tensors(request, status, error);
    for (size_t i = 0; i < request->engine->output_count; i++)
        leat_tensor_release(request->tensors[i]);
    leat_free(request->tensors);
    return status;
}
