#include "graph/run/runner.h"

#include "graph/run/part.h"
#include "graph/run/schedule.h"
#include "graph/run/step.h"

typedef struct batch {
    leat_runner *runner;
    leat_schedule schedule;
    const leat_array *inputs;
    leat_tensor **outputs;
    leat_step_time *times;
    leat_first_error failure;
} batch;

/* `arrays` has a shape for each slot. */
static leat_status create_outputs(batch *run, const leat_array *arrays, leat_error *error) {
    const leat_program *program = run->runner->program;
    for (size_t i = 0; i < program->output_count; i++) {
        const leat_array *like = &arrays[program->outputs[i]];
        LEAT_TRY(leat_tensor_create(like->dtype, like->rank, like->dims, &run->outputs[i], error));
    }
    return LEAT_OK;
}

static void deliver(batch *run, const leat_frame *frame, size_t first_record) {
    const leat_program *program = run->runner->program;
    for (size_t i = 0; i < program->output_count; i++) {
        const leat_array *whole = &run->outputs[i]->array;
        int axis = program->slots[program->outputs[i]].record_axis;

        if (first_record == 0) {
            leat_part_scatter(leat_frame_output(frame, 0, i), whole, axis, 0);
        } else if (axis != LEAT_NO_AXIS) {
            size_t per_record = (size_t)whole->dims[axis] / run->schedule.record_count;
            leat_part_scatter(leat_frame_output(frame, 0, i), whole, axis,
                              first_record * per_record);
        }
    }
}

static leat_status run_on_frame(batch *run, leat_frame *frame, size_t slice, leat_error *error) {
    leat_record record = {.inputs = run->inputs};
    record.binding = leat_schedule_slice(&run->schedule, slice, &record.first);
    frame->times = run->times;

    LEAT_TRY(leat_frame_load(frame, &record, 1, run->schedule.parallel, error));
    LEAT_TRY(run->schedule.parallel
                 ? leat_dataflow_run(&run->runner->dataflow, run->runner->pool, frame, error)
                 : leat_frame_run_serial(frame, error));

    /* The shapes of a batch that is not cut may be known only now. */
    if (run->schedule.slice_count == 1)
        LEAT_TRY(create_outputs(run, frame->lanes.items[0].arrays, error));
    deliver(run, frame, record.first);
    return LEAT_OK;
}

static leat_status run_slice(batch *run, size_t slice, size_t worker, leat_error *error) {
    leat_frame *frame;
    LEAT_TRY(leat_frames_take(&run->runner->frames, worker, &frame, error));
    leat_status status = run_on_frame(run, frame, slice, error);
    leat_frame_unload(frame);
    leat_frames_give(&run->runner->frames, worker, frame);
    return status;
}

static leat_status count_slices(leat_task *task, void *context, size_t *tile_count) {
    (void)context;
    *tile_count = ((batch *)leat_task_argument(task))->schedule.slice_count;
    return LEAT_OK;
}

static leat_status run_slices(leat_task *task, void *context, size_t begin, size_t end) {
    (void)context;
    batch *run = leat_task_argument(task);
    leat_error error;
    for (size_t slice = begin; slice < end && !leat_first_error_taken(&run->failure); slice++)
        if (run_slice(run, slice, leat_task_worker(task), &error) != LEAT_OK)
            return leat_first_error_offer(&run->failure, &error);
    return LEAT_OK;
}

static leat_status run_batch(batch *run, leat_error *error) {
    if (run->schedule.parallel)
        return run_slice(run, 0, LEAT_NONE, error);
    if (run->schedule.slice_count > 1)
        LEAT_TRY(create_outputs(run, run->schedule.whole->arrays, error));

    leat_run_options options = {.size = sizeof options, .argument = run, .max_tiles_per_call = 1};
    leat_status status =
        leat_taskgraph_run(run->runner->slices, run->runner->pool, &options, error);
    return leat_first_error_taken(&run->failure) ? leat_first_error_result(&run->failure, error)
                                                 : status;
}

leat_status leat_runner_run(leat_runner *runner, leat_array *inputs, leat_tensor **outputs,
                            leat_step_time *times, leat_error *error) {
    batch run = {.runner = runner, .inputs = inputs, .outputs = outputs, .times = times};
    leat_status status = leat_schedule_init(&run.schedule, runner->program, inputs,
                                            leat_pool_worker_count(runner->pool), error);
    if (status == LEAT_OK)
        status = run_batch(&run, error);
    leat_schedule_deinit(&run.schedule);
    return status;
}

leat_status leat_runner_init(leat_runner *runner, leat_program *program, leat_pool *pool,
                             leat_error *error) {
    runner->program = program;
    runner->pool = pool;
    LEAT_TRY(leat_frames_init(&runner->frames, program, leat_pool_worker_count(pool), error));
    LEAT_TRY(leat_dataflow_init(&runner->dataflow, program, error));

    LEAT_TRY(leat_taskgraph_create(&runner->slices, error));
    leat_taskgraph_add_range(runner->slices, "slices", count_slices, run_slices, NULL);
    return leat_taskgraph_seal(runner->slices, error);
}

void leat_runner_deinit(leat_runner *runner) {
    leat_taskgraph_destroy(runner->slices);
    leat_dataflow_deinit(&runner->dataflow);
    leat_frames_deinit(&runner->frames);
}
