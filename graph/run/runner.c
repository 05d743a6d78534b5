#include "graph/run/runner.h"

#include "batch/outputs.h"
#include "batch/schedule.h"
#include "graph/run/bodies.h"
#include "graph/run/step.h"

typedef struct batch {
    leat_runner *runner;
    leat_schedule schedule;
    leat_grant grant;
    const leat_array *inputs;
    leat_tensor **outputs;
    bool knows_outputs, outputs_are_ready;
    const leat_run_limits *terms;
    leat_store store; /* unless the terms have one */

    /* Relaxed. Slices are claimed in order, and one that fails lets those in progress finish, so
     * the least that fails is the same in every run. */
    atomic_size_t next_slice, failed_slice;
    leat_first_error failure;
} batch;

leat_status leat_runner_run_in_order(const leat_runner *runner, leat_worker_frame *frame,
                                     const leat_task *task, leat_error *error) {
    return runner->program->place_count > 1
               ? leat_dataflow_run(&runner->ordered, frame, &(leat_run_limits){0}, error)
               : leat_worker_frame_run_serial(frame, task, error);
}

/* `task` is NULL unless the steps run as a loop. */
static leat_status run_steps(const batch *run, leat_worker_frame *frame, const leat_task *task,
                             leat_error *error) {
    leat_runner *runner = run->runner;
    if (task)
        return leat_runner_run_in_order(runner, frame, task, error);
    return leat_dataflow_run(run->schedule.manner == LEAT_IN_ORDER ? &runner->ordered
                                                                   : &runner->dataflow,
                             frame, run->terms, error);
}

static leat_origin origin_of(const batch *run, const leat_piece_of_slice *record) {
    if (run->terms->origin)
        return *run->terms->origin;
    size_t count = leat_count_records(run->runner->program, record->binding->arrays);
    return (leat_origin){record->first, .record_count = leat_max_size(count, 1)};
}

static leat_status run_on_frame(batch *run, leat_worker_frame *frame, size_t slice,
                                const leat_task *task, leat_error *error) {
    const leat_schedule *schedule = &run->schedule;
    leat_slice_options terms = {schedule->manner == LEAT_AS_TASK_GRAPH, schedule->value_bytes};
    leat_piece_of_slice record = {.inputs = run->inputs,
                                  .outputs = run->knows_outputs ? run->outputs : NULL,
                                  .batch_size = schedule->record_count};
    record.binding = leat_schedule_slice(schedule, slice, &record.first);
    record.origin = origin_of(run, &record);
    frame->times = run->terms->times;
    frame->store = run->terms->store ? run->terms->store : &run->store;

    LEAT_TRY(leat_worker_frame_load(frame, &record, 1, terms, error));
    LEAT_TRY(run_steps(run, frame, task, error));
    if (!run->knows_outputs)
        LEAT_TRY(leat_outputs_prepare(frame->program, frame->lanes.items[0].arrays, run->outputs,
                                      error));
    leat_outputs_deliver(frame, &record, run->outputs);
    return LEAT_OK;
}

static leat_status run_slice(batch *run, size_t slice, const leat_task *task, leat_error *error) {
    size_t worker = run->schedule.slice_count > 1 ? leat_task_worker(task) : LEAT_NONE;
    leat_worker_frame *frame;
    LEAT_TRY(leat_frames_take(&run->runner->frames, &run->grant, worker, &frame, error));
    leat_status status = run_on_frame(run, frame, slice, task, error);
    leat_worker_frame_unload(frame);
    leat_frames_give(&run->runner->frames, &run->grant, frame);
    return status;
}

/* ---- The task. A tile is a slice; or, when frames are short, a frame's many. ---- */

static bool is_short_of_frames(const batch *run) {
    size_t worker_count = leat_pool_worker_count(run->runner->pool);
    return run->grant.frame_count < leat_min_size(run->schedule.slice_count, worker_count);
}

static leat_status count_tiles(leat_task *task, void *context, size_t *tile_count) {
    const batch *run = leat_task_argument(task);
    (void)context;
    *tile_count = is_short_of_frames(run) ? run->grant.frame_count : run->schedule.slice_count;
    return LEAT_OK;
}

static leat_status run_tiles(leat_task *task, void *context, size_t begin, size_t end) {
    batch *run = leat_task_argument(task);
    (void)context;

    size_t left = is_short_of_frames(run) ? SIZE_MAX : end - begin;
    for (; left > 0 && !leat_task_should_stop(task); left--) {
        leat_error error;
        size_t slice = atomic_fetch_add_explicit(&run->next_slice, 1, memory_order_relaxed);
        if (slice >= run->schedule.slice_count || leat_first_error_taken(&run->failure))
            break;
        if (run_slice(run, slice, task, &error) != LEAT_OK && !leat_task_should_stop(task)) {
            leat_lower_to(&run->failed_slice, slice);
            leat_first_error_offer(&run->failure, &error);
        }
    }
    return LEAT_OK;
}

/* ---- Runs ---- */

static leat_status run_admitted(batch *run, leat_error *error) {
    if (run->knows_outputs)
        LEAT_TRY(leat_outputs_prepare(run->runner->program, run->schedule.whole->arrays,
                                      run->outputs, error));
    run->outputs_are_ready = true;
    if (run->schedule.manner != LEAT_AS_LOOP)
        return run_slice(run, 0, NULL, error);

    leat_run_options options = leat_limits_options(run->terms, run);
    options.always_shared = run->schedule.slice_count > 1;
    options.max_tiles_per_call = 1;
    leat_status status =
        leat_taskgraph_run(run->runner->slices, run->runner->pool, &options, error);
    return leat_first_error_taken(&run->failure) ? leat_first_error_result(&run->failure, error)
                                                 : status;
}

static leat_status run_scheduled(batch *run, leat_error *error) {
    leat_runner *runner = run->runner;
    run->knows_outputs = leat_binding_knows_outputs(runner->program, run->schedule.whole);
    run->grant.frame_count = run->schedule.frame_count;
    run->grant.frame_bytes = run->schedule.frame_bytes;

    LEAT_TRY(leat_frames_admit(&runner->frames, &run->grant, error));
    leat_status status = run_admitted(run, error);
    leat_frames_dismiss(&runner->frames, &run->grant);
    return status;
}

static leat_record_span find_suspects(const batch *run) {
    const leat_schedule *schedule = &run->schedule;
    size_t slice = atomic_load_explicit(&run->failed_slice, memory_order_relaxed);
    if (slice == LEAT_NONE)
        return (leat_record_span){0, schedule->slice_count == 1 ? schedule->record_count : 0};

    leat_record_span span;
    leat_schedule_slice(schedule, slice, &span.begin);
    leat_schedule_slice(schedule, slice + 1, &span.end);
    return span;
}

leat_status leat_runner_run(leat_runner *runner, leat_array *inputs, leat_tensor **outputs,
                            const leat_run_limits *terms, leat_record_span *suspects,
                            leat_error *error) {
    *suspects = (leat_record_span){0};
    LEAT_TRY(leat_outputs_check_apart(runner->program, inputs, outputs, error));

    batch run = {.runner = runner,
                 .inputs = inputs,
                 .outputs = outputs,
                 .terms = terms,
                 .store.most_bytes = leat_program_store_bytes(runner->program),
                 .failed_slice = LEAT_NONE};
    /* The draws of one record go by their places in the whole of it. */
    bool may_cut = !(terms->origin && runner->program->draws);
    leat_status status = leat_schedule_init(&run.schedule, runner->program, inputs, may_cut,
                                            leat_pool_worker_count(runner->pool), error);
    if (status == LEAT_OK)
        status = run_scheduled(&run, error);
    if (status != LEAT_OK && run.outputs_are_ready)
        *suspects = find_suspects(&run);
    if (!terms->store)
        status = leat_outputs_finish(runner->program, outputs, status, error);
    leat_store_deinit(&run.store);
    leat_schedule_deinit(&run.schedule);
    return status;
}

/* ---- Beginning and end ---- */

static void deinit(void *object) {
    leat_runner *runner = object;
    leat_taskgraph_destroy(runner->slices);
    leat_dataflow_deinit(&runner->ordered);
    leat_dataflow_deinit(&runner->dataflow);
    leat_frames_deinit(&runner->frames);
    leat_bodies_deinit(runner->program);
    leat_program_destroy(runner->program);
}

static leat_status build(leat_runner *runner, leat_frame_limits limits, leat_error *error) {
    leat_program *program = runner->program;
    LEAT_TRY(leat_bodies_init(program, limits.idle_ns, error));
    LEAT_TRY(leat_frames_init(&runner->frames, program, runner->pool, limits, error));
    LEAT_TRY(leat_dataflow_init(&runner->dataflow, program, false, error));
    if (program->budget.is_given || program->place_count > 1)
        LEAT_TRY(leat_dataflow_init(&runner->ordered, program, true, error));

    LEAT_TRY(leat_taskgraph_create(&runner->slices, error));
    leat_taskgraph_add_range(runner->slices, "slices", count_tiles, run_tiles, NULL);
    return leat_taskgraph_seal(runner->slices, error);
}

leat_status leat_runner_create(leat_program *program, leat_pool *pool, leat_frame_limits limits,
                               leat_runner **runner, leat_error *error) {
    leat_runner *made = leat_shared_create(sizeof *made);
    *runner = NULL;
    if (!made) {
        leat_program_destroy(program);
        return leat_out_of_memory(error);
    }
    made->shared.deinit = deinit;
    made->program = program;
    made->pool = pool;

    leat_status status = build(made, limits, error);
    if (status == LEAT_OK)
        *runner = made;
    else
        leat_shared_release(made);
    return status;
}
