#include "graph/run/dataflow.h"

#include "graph/run/device_call.h"
#include "graph/run/step.h"
#include "graph/tuning.h"
#include "sched/pool/pool.h"

typedef struct leat_stage {
    size_t step;
    int phase;
    bool is_last;
} stage;

/* Errors are kept here, not left to the scheduler, which would put its own name for the task
 * before the node's. */
typedef struct flow_run {
    leat_worker_frame *frame;
    leat_first_error failure;
} flow_run;

static leat_status count_tiles(leat_task *task, void *context, size_t *tile_count) {
    const stage *at = context;
    flow_run *run = leat_task_argument(task);
    leat_step_state *state = &run->frame->steps[at->step];

    leat_error error;
    if (at->phase == 0 && leat_step_begin(run->frame, at->step, &error) != LEAT_OK)
        return leat_first_error_offer(&run->failure, &error);

    *tile_count = leat_step_count_tiles(run->frame, at->step, at->phase);
    atomic_store_explicit(&state->tiles_left, *tile_count, memory_order_relaxed);
    if (at->is_last && *tile_count == 0)
        leat_step_end(run->frame, at->step);
    return LEAT_OK;
}

static leat_status run_tiles(leat_task *task, void *context, size_t begin, size_t end) {
    const stage *at = context;
    flow_run *run = leat_task_argument(task);
    leat_step_state *state = &run->frame->steps[at->step];

    leat_error error;
    size_t package = leat_pool_worker_package(leat_task_pool(task), leat_task_worker(task));
    leat_work work = {at->phase, begin, end, leat_task_scratch(task, state->scratch_bytes),
                      .error = &error};
    leat_float_state callers = leat_enter_float_state();
    leat_status status = work.scratch || state->scratch_bytes == 0
                             ? leat_step_run_tiles(run->frame, at->step, package, &work)
                             : leat_out_of_memory(&error);
    leat_restore_float_state(callers);
    if (status != LEAT_OK)
        return leat_first_error_offer(&run->failure, &error);

    if (state->dynamic && at->is_last &&
        leat_refcount_release_many(&state->tiles_left, end - begin))
        leat_step_end(run->frame, at->step);
    return LEAT_OK;
}

static leat_status start_device_call(leat_task *task, void *context, leat_completion *completion) {
    const stage *at = context;
    flow_run *run = leat_task_argument(task);
    return leat_device_call_start(run->frame, at->step, completion, &run->failure);
}

/* `last_tasks` has the last phase of each step so far. */
static void add_steps(leat_dataflow *flow, const leat_program *program, bool in_order,
                      leat_task_id *last_tasks) {
    stage *at = flow->stages;
    for (size_t index = 0; index < program->step_count; index++) {
        const leat_step *step = &program->steps[index];
        int phase_count = leat_step_is_queued(step) ? 1 : leat_phase_count(step->node->op);

        for (int phase = 0; phase < phase_count; phase++, at++) {
            *at = (stage){index, phase, phase + 1 == phase_count};
            const char *name = step->node->name;
            leat_task_id task =
                leat_step_is_queued(step)
                    ? leat_taskgraph_add_async(flow->tasks, name, start_device_call, at)
                    : leat_taskgraph_add_range(flow->tasks, name, count_tiles, run_tiles, at);
            if (phase == 0 && in_order && index > 0)
                leat_taskgraph_precede(flow->tasks, last_tasks[index - 1], task);
            if (phase > 0)
                leat_taskgraph_precede(flow->tasks, last_tasks[index], task);
            for (size_t i = 0; phase == 0 && i < step->node->input_count; i++)
                if (step->node->inputs[i] && step->node->inputs[i]->producer)
                    leat_taskgraph_precede(
                        flow->tasks, last_tasks[program->slots[step->inputs[i]].writer], task);
            last_tasks[index] = task;
        }
    }
}

leat_status leat_dataflow_init(leat_dataflow *flow, const leat_program *program, bool in_order,
                               leat_error *error) {
    size_t stage_count = 0;
    for (size_t i = 0; i < program->step_count; i++)
        stage_count += (size_t)leat_phase_count(program->steps[i].node->op);

    LEAT_TRY(leat_taskgraph_create(&flow->tasks, error));
    flow->stages = leat_alloc(stage_count, sizeof *flow->stages);
    leat_task_id *last_tasks = leat_alloc(program->step_count, sizeof *last_tasks);
    bool ready = flow->stages && last_tasks;
    if (ready)
        add_steps(flow, program, in_order, last_tasks);
    leat_free(last_tasks);
    return ready ? leat_taskgraph_seal(flow->tasks, error) : leat_out_of_memory(error);
}

void leat_dataflow_deinit(leat_dataflow *flow) {
    leat_taskgraph_destroy(flow->tasks);
    leat_free(flow->stages);
}

leat_status leat_dataflow_run(const leat_dataflow *flow, leat_worker_frame *frame,
                              leat_error *error) {
    flow_run run = {.frame = frame};
    leat_run_options options = {
        .size = sizeof options, .argument = &run, .max_tiles_per_call = LEAT_MOST_TILES_PER_CALL};
    leat_status status = leat_taskgraph_run(flow->tasks, frame->program->pool, &options, error);
    return leat_first_error_taken(&run.failure) ? leat_first_error_result(&run.failure, error)
                                                : status;
}
