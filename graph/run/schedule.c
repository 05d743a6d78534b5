#include "graph/run/schedule.h"

#include "graph/tuning.h"

/* 0 unless all batch axes have one size. They may differ, where one input is broadcast. */
static size_t count_records(const leat_program *program, const leat_array *inputs) {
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

/* Slices large enough to repay reading the weights, and as many for each worker. */
static size_t count_slices(const leat_program *program, const leat_schedule *schedule,
                           size_t worker_count) {
    size_t slice_bytes = leat_max_size(program->cpu.l2_bytes / 2,
                                       program->packed_bytes / LEAT_WEIGHTS_PER_SLICE_BYTE);
    size_t record_bytes = leat_divide_up(schedule->whole->live_bytes, schedule->record_count);
    size_t most_records = leat_max_size(slice_bytes / leat_max_size(record_bytes, 1), 1);

    size_t count =
        leat_round_up(leat_divide_up(schedule->record_count, most_records), worker_count);
    return leat_min_size(count, schedule->record_count);
}

static void resize_batch(const leat_program *program, leat_array *inputs, size_t record_count) {
    for (size_t i = 0; i < program->input_count; i++) {
        if (program->slots[i].record_axis == LEAT_NO_AXIS)
            continue;
        inputs[i].dims[program->slots[i].record_axis] = (int64_t)record_count;
        inputs[i].count = leat_array_span(&inputs[i], 0, inputs[i].rank);
    }
}

static leat_status bind_slices(leat_schedule *schedule, leat_program *program, leat_array *inputs,
                               size_t slice_count, leat_error *error) {
    resize_batch(program, inputs, schedule->record_count / slice_count);
    LEAT_TRY(leat_bind(program, inputs, &schedule->smaller, error));
    resize_batch(program, inputs, leat_divide_up(schedule->record_count, slice_count));
    return leat_bind(program, inputs, &schedule->larger, error);
}

leat_status leat_schedule_init(leat_schedule *schedule, leat_program *program, leat_array *inputs,
                               size_t worker_count, leat_error *error) {
    *schedule = (leat_schedule){.slice_count = 1};
    LEAT_TRY(leat_bind(program, inputs, &schedule->whole, error));

    bool has_late_steps = schedule->whole->has_late_steps;
    if (!has_late_steps && schedule->whole->touched_bytes < LEAT_SHARED_RUN_BYTES)
        return LEAT_OK;

    schedule->parallel = worker_count > 1;
    schedule->record_count = has_late_steps ? 0 : count_records(program, inputs);
    if (schedule->record_count < leat_max_size(worker_count, 2))
        return LEAT_OK;

    size_t slice_count = count_slices(program, schedule, worker_count);
    leat_status status = bind_slices(schedule, program, inputs, slice_count, error);
    resize_batch(program, inputs, schedule->record_count);

    /* A model that works for this batch size alone, though its shapes did not say so. */
    if (status == LEAT_INVALID_ARGUMENT)
        return LEAT_OK;

    schedule->parallel = false;
    schedule->slice_count = slice_count;
    return status;
}

void leat_schedule_deinit(leat_schedule *schedule) {
    leat_shared_release(schedule->whole);
    leat_shared_release(schedule->smaller);
    leat_shared_release(schedule->larger);
}

const leat_binding *leat_schedule_slice(const leat_schedule *schedule, size_t slice,
                                        size_t *first) {
    size_t larger_count = schedule->record_count % schedule->slice_count;
    *first = slice * (schedule->record_count / schedule->slice_count) +
             leat_min_size(slice, larger_count);
    if (schedule->slice_count == 1)
        return schedule->whole;
    return slice < larger_count ? schedule->larger : schedule->smaller;
}
