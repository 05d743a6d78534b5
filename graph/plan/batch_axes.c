#include "graph/plan/batch_axes.h"

size_t leat_count_records(const leat_program *program, const leat_array *inputs) {
    int64_t count = -1;
    for (size_t i = 0; i < program->input_count; i++) {
        int axis = program->slots[i].record_axis;
        if (axis == LEAT_NO_AXIS)
            continue;
        if (count >= 0 && inputs[i].dims[axis] != count)
            return 0;
        count = inputs[i].dims[axis];
    }
    return count < 0 ? 0 : (size_t)count;
}

void leat_resize_batch(const leat_program *program, leat_array *inputs, size_t record_count) {
    for (size_t i = 0; i < program->input_count; i++) {
        if (program->slots[i].record_axis == LEAT_NO_AXIS)
            continue;
        inputs[i].dims[program->slots[i].record_axis] = (int64_t)record_count;
        inputs[i].count = leat_array_span(&inputs[i], 0, inputs[i].rank);
    }
}

void leat_take_records(const leat_program *program, leat_array *inputs, size_t batch_size,
                       size_t count) {
    for (size_t i = 0; i < program->input_count && batch_size != 1; i++) {
        int axis = program->input_record_axes[i];
        if (axis == LEAT_NO_AXIS || (size_t)inputs[i].dims[axis] != batch_size)
            continue;
        inputs[i].dims[axis] = (int64_t)count;
        inputs[i].count = leat_array_span(&inputs[i], 0, inputs[i].rank);
    }
}
