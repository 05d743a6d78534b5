#include "cli/command.h"
#include "cli/print.h"

#include <stdio.h>

static leat_status run(const cli_request *request, leat_model *model, leat_error *error) {
    leat_job_options options = {
        .size = sizeof options,
        .inputs = request->inputs,
        .input_count = request->input_count,
        .output = request->output,
    };
    leat_job_summary summary = {.size = sizeof summary};
    leat_status status = leat_job_run(model, &options, &summary, error);
    if (status != LEAT_OK)
        return status;

    size_t worker_count = leat_pool_worker_count(leat_model_pool(model));
    fprintf(stderr,
            "%s: %zu record%s in %.3f s on %zu worker%s, %.1f records/s "
            "(and %.3f s reading, %.3f s writing)\n",
            request->output, summary.record_count, plural(summary.record_count),
            summary.compute_seconds, worker_count, plural(worker_count),
            (double)summary.record_count / summary.compute_seconds, summary.read_seconds,
            summary.write_seconds);
    return LEAT_OK;
}

const cli_command run_command = {
    .name = "run",
    .operands = "MODEL INPUT... -o OUTPUT [FLAG]...",
    .summary = "run a model on .npy or .npz files, and write its outputs",
    .details = "Runs an ONNX model or a text graph, and writes its outputs.\n"
               "An INPUT is FILE or NAME=FILE: the arrays of a .npz file go to the inputs of\n"
               "their names, and a .npy file to input NAME, or to the model's only input.\n"
               "A failed run leaves OUTPUT as it was.\n",
    .flags = FLAG_OUTPUT | MODEL_FLAGS,
    .required_flags = FLAG_OUTPUT,
    .takes_model = true,
    .run = run,
};
