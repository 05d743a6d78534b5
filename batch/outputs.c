#include "batch/outputs.h"

#include "graph/run/part.h"

#include <string.h>

static const char *name_of(const leat_program *program, size_t output) {
    return program->graph->outputs.items[output].name;
}

leat_status leat_outputs_prepare(const leat_program *program, const leat_array *arrays,
                                 leat_tensor **outputs, leat_error *error) {
    for (size_t i = 0; i < program->output_count; i++) {
        const leat_array *like = &arrays[program->outputs[i]];
        if (!outputs[i]) {
            LEAT_TRY(leat_tensor_create(like->dtype, like->rank, like->dims, &outputs[i], error));
            continue;
        }

        const leat_array *given = &outputs[i]->array;
        if (given->dtype != like->dtype || given->rank != like->rank ||
            memcmp(given->dims, like->dims, (size_t)like->rank * sizeof *like->dims) != 0)
            return LEAT_FAIL(
                error, LEAT_INVALID_ARGUMENT,
                "the tensor for output \"%s\" is %s %s; expected %s %s", name_of(program, i),
                leat_dtype_name(given->dtype), leat_dims_phrase(given->rank, given->dims).chars,
                leat_dtype_name(like->dtype), leat_dims_phrase(like->rank, like->dims).chars);
    }
    return LEAT_OK;
}

static bool overlap(const leat_array *a, const leat_array *b) {
    uintptr_t a_start = (uintptr_t)a->data, b_start = (uintptr_t)b->data;
    return a->count > 0 && b->count > 0 && a_start < b_start + leat_array_bytes(b) &&
           b_start < a_start + leat_array_bytes(a);
}

leat_status leat_outputs_check_apart(const leat_program *program, const leat_array *inputs,
                                     leat_tensor *const *outputs, leat_error *error) {
    for (size_t i = 0; i < program->output_count; i++) {
        const char *other = NULL;
        for (size_t k = 0; outputs[i] && k < program->input_count; k++)
            other = overlap(&outputs[i]->array, &inputs[k]) ? program->slots[k].value->name : other;
        for (size_t k = 0; outputs[i] && k < i; k++)
            other = outputs[k] && overlap(&outputs[i]->array, &outputs[k]->array)
                        ? name_of(program, k)
                        : other;

        if (other)
            return LEAT_FAIL(
                error, LEAT_INVALID_ARGUMENT,
                "the tensor for output \"%s\" overlaps that of \"%s\"; expected memory "
                "of its own",
                name_of(program, i), other);
    }
    return LEAT_OK;
}

void leat_outputs_deliver(const leat_worker_frame *frame, const leat_piece_of_slice *record,
                          leat_tensor *const *outputs) {
    const leat_program *program = frame->program;
    for (size_t i = 0; i < program->output_count; i++) {
        const leat_slot *slot = &program->slots[program->outputs[i]];
        const leat_array *whole = &outputs[i]->array;
        bool is_there = frame->writes_outputs && program->slots[slot->root].direct_output == i;
        if (is_there || (record->first > 0 && slot->record_axis == LEAT_NO_AXIS))
            continue;

        size_t per_record =
            record->first > 0 ? (size_t)whole->dims[slot->record_axis] / record->batch_size : 0;
        leat_part_scatter(leat_worker_frame_output(frame, 0, i), whole, slot->record_axis,
                          record->first * per_record);
    }
}

leat_status leat_outputs_finish(const leat_program *program, leat_tensor *const *outputs,
                                leat_status status, leat_error *error) {
    for (size_t i = 0; status == LEAT_OK && i < program->output_count; i++)
        status = leat_tensor_own(outputs[i], error);
    for (size_t i = 0; status != LEAT_OK && i < program->output_count; i++)
        if (outputs[i])
            leat_tensor_blank(outputs[i]);
    return status;
}
