#include "batch/request.h"

#include "batch/policy.h"
#include "batch/results.h"
#include "batch/segments.h"
#include "batch/slicer.h"
#include "batch/tensors.h"

/* ---- Failures ---- */

typedef struct leat_failure {
    size_t record;
    leat_error cause;
} failure;

static const failure *failure_of(const leat_request *request) {
    return atomic_load_explicit(&request->failure, memory_order_acquire);
}

void leat_request_fail(leat_request *request, size_t record, const leat_error *cause) {
    static failure no_memory = {0, {LEAT_OUT_OF_MEMORY, "out of memory"}};
    failure *made = leat_store_alloc(&request->kept, 1, sizeof *made);
    if (made)
        *made = (failure){record, *cause};
    else
        made = &no_memory;

    failure *least = NULL;
    while (!atomic_compare_exchange_weak(&request->failure, &least, made))
        if (least && least->record <= made->record)
            return;
}

bool leat_request_has_failed_before(const leat_request *request, size_t record) {
    const failure *least = failure_of(request);
    return least && least->record <= record;
}

/* ---- Preparing ---- */

leat_status leat_request_prepare(leat_request *request, leat_error *error) {
    LEAT_TRY(leat_engine_check_weights(request->engine, error));
    if (request->slice_count > 0)
        return LEAT_OK;

    LEAT_TRY(leat_divide_records(request, error));
    if (request->results)
        LEAT_TRY(leat_results_prepare(request, error));
    if (request->tensors)
        LEAT_TRY(leat_tensors_check(request, error));

    LEAT_TRY(leat_count_slices(request, error));
    return request->tensors ? leat_tensors_prepare(request, error) : LEAT_OK;
}

/* ---- Running. A tile is a slice; or, when frames are short, a frame's many. ---- */

static size_t count_tiles(const leat_request *request) {
    size_t worker_count = leat_pool_worker_count(leat_engine_pool(request->engine));
    bool is_short = request->worker_count < worker_count;
    return is_short ? request->worker_count : request->slice_count;
}

static leat_status run_slices(leat_task *task, void *context, size_t begin, size_t end) {
    leat_request *request = context;
    leat_slicer slicer;
    leat_slicer_init(&slicer, task, NULL);
    if (end == count_tiles(request))
        atomic_store_explicit(&request->is_tail, true, memory_order_relaxed);

    for (size_t i = begin; i < request->slice_count && !leat_task_should_stop(task);
         i += count_tiles(request)) {
        leat_slicer_add(&slicer, request, leat_slice_start(request, i),
                        leat_slice_start(request, i + 1));
        leat_slicer_flush(&slicer);
    }
    return LEAT_OK;
}

leat_status leat_request_run(leat_request *request, leat_error *error) {
    leat_run_options options = leat_limits_options(&request->limits);
    options.max_tiles_per_call = 1;
    return leat_parallel_for(leat_engine_pool(request->engine), "slices", count_tiles(request),
                             run_slices, request, &options, error);
}

/* ---- Finishing ---- */

static void release(leat_request *request) {
    leat_release_segments(request);
    leat_free(request->output_shapes);
    leat_store_deinit(&request->kept);
}

/* A write over the weights explains whatever else went wrong. */
leat_status leat_request_finish(leat_request *request, leat_status status, leat_error *error) {
    const failure *least = failure_of(request);
    if (status == LEAT_OK && least)
        status = LEAT_FAIL(error, least->cause.status, "%s", least->cause.message);
    if (request->tensors && !request->store)
        status = leat_tensors_finish(request, status, error);
    if (request->results) {
        status = leat_results_finish(request, status, error);
        request->batch_share = leat_request_batch_share(request);
    }

    release(request);
    LEAT_TRY(leat_engine_check_weights(request->engine, error));
    return status;
}

leat_status leat_request_perform(leat_request *request, leat_error *error) {
    leat_status status = leat_request_prepare(request, error);
    if (status == LEAT_OK)
        status = leat_request_run(request, error);
    return leat_request_finish(request, status, error);
}

leat_status leat_run_body(leat_runner *body, leat_array *inputs, leat_origin origin,
                          leat_store *store, leat_tensor **outputs, leat_error *error) {
    leat_engine engine = {.input_count = body->program->input_count,
                          .output_count = body->program->output_count,
                          .runner = body};
    leat_record_group group = leat_group_of_batch(body->program, inputs);
    leat_record_batch records = leat_record_batch_borrow(inputs, engine.input_count, &group);
    leat_request request = {&engine,          &records,          .tensors = outputs,
                            .is_alone = true, .origin = &origin, .store = store};
    return leat_request_perform(&request, error);
}
