/* A model's report, with the slices that a run of the inputs would have. */
#include "graph/report/report.h"

#include "batch/policy.h"
#include "batch/segments.h"
#include "batch/tensors.h"
#include "graph/model/ports.h"

static leat_status report_request(leat_request *request, leat_report_format format, char **text,
                                  leat_error *error) {
    LEAT_TRY(leat_divide_records(request, error));
    LEAT_TRY(leat_tensors_check(request, error));
    LEAT_TRY(leat_count_slices(request, error));

    leat_piece piece;
    leat_slice first;
    leat_status status = leat_size_first_slice(request, &piece, &first, error);
    leat_slice_report slices = {&first, request->slice_count, request->worker_count};
    if (status == LEAT_OK)
        status = leat_report_write(request->engine->model, request->engine->runner->program,
                                   &slices, format, text, error);
    leat_shared_release(piece.binding);
    return status;
}

static leat_status report_run(leat_engine *engine, const leat_array *inputs,
                              leat_report_format format, char **text, leat_error *error) {
    LEAT_TRY(leat_engine_settle(engine, inputs, error));
    leat_record_group group = leat_group_of_batch(engine->runner->program, inputs);
    leat_record_batch records = leat_record_batch_borrow(inputs, engine->input_count, &group);
    leat_request request = {engine, &records, .is_alone = true};
    request.tensors = leat_alloc(engine->output_count, sizeof *request.tensors);

    leat_status status =
        request.tensors ? report_request(&request, format, text, error) : leat_out_of_memory(error);
    leat_release_segments(&request);
    leat_free(request.tensors);
    return status;
}

static leat_status report(leat_engine *engine, const leat_named_tensor *inputs, size_t input_count,
                          leat_report_format format, char **text, leat_error *error) {
    if (input_count == 0 && engine->input_count > 0) {
        if (!engine->runner)
            LEAT_TRY(
                leat_version_runner(engine->model, engine->version, NULL, &engine->runner, error));
        return leat_report_write(engine->model, engine->runner ? engine->runner->program : NULL,
                                 NULL, format, text, error);
    }

    leat_arguments arguments;
    leat_status status = leat_arguments_init(&arguments, engine->model, inputs, input_count, error);
    if (status == LEAT_OK)
        status = report_run(engine, arguments.arrays, format, text, error);
    leat_arguments_deinit(&arguments);
    return status;
}

leat_status leat_model_report(leat_model *model, const leat_named_tensor *inputs,
                              size_t input_count, leat_report_format format, char **text,
                              leat_error *error) {
    *text = NULL;
    if ((unsigned)format > LEAT_REPORT_DOT)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "there is no report format %d", (int)format);

    leat_engine engine;
    leat_status status = leat_engine_init(&engine, model, NULL, error);
    if (status == LEAT_OK)
        status = report(&engine, inputs, input_count, format, text, error);
    leat_engine_deinit(&engine);
    return status;
}
