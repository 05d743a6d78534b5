#include "graph/run/runner.h"

#include "graph/run/bodies.h"
#include "graph/run/loop.h"
#include "graph/tuning.h"

leat_status leat_runner_run(leat_runner *runner, const leat_slice *slice, const leat_task *task,
                            leat_worker_frame **frame, leat_error *error) {
    LEAT_TRY(leat_frame_pool_take(&runner->frames, slice, leat_task_worker(task), frame, error));
    LEAT_TRY(leat_worker_frame_load(*frame, slice, error));
    if (slice->width == LEAT_WIDE)
        return leat_dataflow_run(&runner->dataflow, *frame, error);
    return runner->program->place_count > 1 ? leat_dataflow_run(&runner->ordered, *frame, error)
                                            : leat_loop_run(*frame, task, error);
}

void leat_runner_give_back(leat_runner *runner, leat_worker_frame *frame) {
    if (!frame)
        return;
    leat_worker_frame_unload(frame);
    leat_frame_pool_give(&runner->frames, frame);
}

/* ---- Beginning and end ---- */

static void deinit(void *object) {
    leat_runner *runner = object;
    leat_dataflow_deinit(&runner->ordered);
    leat_dataflow_deinit(&runner->dataflow);
    leat_spares_destroy(runner->spares);
    leat_frame_pool_deinit(&runner->frames);
    leat_bodies_deinit(runner->program);
    leat_program_destroy(runner->program);
}

static leat_status build(leat_runner *runner, leat_frame_limits limits, leat_error *error) {
    leat_program *program = runner->program;
    bool is_sparing = program->budget.is_given || leat_program_is_dynamic(program);
    size_t spare_bytes = is_sparing ? 0 : LEAT_MOST_SPARE_BYTES;
    runner->spares = leat_spares_create(program->output_count, spare_bytes);
    if (!runner->spares)
        return leat_out_of_memory(error);

    LEAT_TRY(leat_bodies_init(program, limits.idle_ns, error));
    LEAT_TRY(leat_frame_pool_init(&runner->frames, program, limits, error));
    LEAT_TRY(leat_dataflow_init(&runner->dataflow, program, false, error));
    return program->place_count > 1 ? leat_dataflow_init(&runner->ordered, program, true, error)
                                    : LEAT_OK;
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
