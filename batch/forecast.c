#include "batch/forecast.h"

#include "batch/policy.h"
#include "batch/tuning.h"

bool leat_forecast_record(const leat_engine *engine, const leat_array *inputs,
                          leat_forecast *forecast, leat_array *outputs) {
    leat_runner *runner;
    leat_binding *binding = NULL;
    *forecast = (leat_forecast){0};
    if (leat_engine_find_runner(engine, inputs, &runner, NULL) == LEAT_OK &&
        leat_bind(runner->program, inputs, &binding, NULL) == LEAT_OK) {
        const leat_program *program = runner->program;
        *forecast = (leat_forecast){leat_batch_share(program, leat_held_bytes(program, binding)),
                                    binding->output_bytes};
        for (size_t i = 0; outputs && i < program->output_count; i++)
            outputs[i] = binding->arrays[program->outputs[i]];
    }
    leat_shared_release(binding);
    leat_engine_release_runner(engine, runner);
    return forecast->batch_share > 0;
}

leat_status leat_check_room_for_bytes(const leat_engine *engine, size_t size_bytes,
                                      leat_error *error) {
    if (!engine->runner || size_bytes <= leat_program_room(engine->runner->program))
        return LEAT_OK;
    return leat_refuse_for_budget(engine->runner->program, size_bytes, error);
}

/* With its inputs and outputs, and on one worker, which takes least. */
leat_status leat_check_room_for_whole(const leat_engine *engine, const leat_array *inputs,
                                      leat_error *error) {
    leat_program *program = engine->runner->program;
    leat_piece whole = {.inputs = inputs, .batch_size = 1, .count = 1};
    LEAT_TRY(leat_bind(program, inputs, &whole.binding, error));

    leat_slice slice = {&whole, 1, .width = LEAT_NARROW};
    leat_slice_needs needs = {.room_bytes = leat_program_room(program), .copies_records = true};
    leat_status status = leat_size_slice(program, needs, &slice, error);
    leat_shared_release(whole.binding);
    return status == LEAT_OK ? leat_check_room_for_bytes(engine, slice.frame_bytes, error) : status;
}

size_t leat_waiting_room(const leat_engine *engine) {
    size_t room_bytes = engine->runner ? leat_program_room(engine->runner->program)
                                       : engine->model->recipe.budget.bytes;
    return room_bytes / LEAT_ROOM_PER_SLICE_BYTE;
}
