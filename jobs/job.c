#include "base/alloc.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/options.h"
#include "base/sizes.h"
#include "jobs/format.h"

#include <string.h>

/* The length of `axis` in the tensor that is given for `port`; false if there is no such thing. */
static bool axis_length(const leat_bundle *inputs, const leat_port *port, int axis,
                        size_t *length) {
    const leat_tensor *tensor = leat_bundle_find(inputs, port->name);
    if (!tensor || axis < 0 || axis >= leat_tensor_rank(tensor))
        return false;
    *length = (size_t)leat_tensor_dims(tensor)[axis];
    return true;
}

size_t leat_job_count_records(const leat_model *model, const leat_bundle *inputs) {
    size_t count = 1;
    for (size_t i = 0; i < leat_model_input_count(model); i++) {
        const leat_port *port = leat_model_input(model, i);
        if (axis_length(inputs, port, port->batch_axis, &count))
            return count;
    }
    if (leat_model_input_count(model) > 0)
        axis_length(inputs, leat_model_input(model, 0), 0, &count);
    return count;
}

/* Finds what would stop the outputs from being written, before they cost anything. */
static leat_status check_output(const leat_model *model, const char *path, leat_error *error) {
    if (!path)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "a job needs the path of its output");

    const leat_format *format;
    LEAT_TRY(leat_format_for_output(path, &format, error));
    LEAT_TRY(leat_format_check_count(format, path, leat_model_output_count(model), error));
    for (size_t i = 0; i < leat_model_output_count(model); i++) {
        const leat_port *port = leat_model_output(model, i);
        if (port->dtype != LEAT_DTYPE_UNKNOWN)
            LEAT_TRY(leat_format_check_dtype(format, path, port->name, port->dtype, error));
    }

    /* Removed at once, so that a process that is killed while it computes leaves nothing. */
    leat_draft trial;
    LEAT_TRY(leat_draft_init(&trial, path, error));
    leat_draft_deinit(&trial);
    return LEAT_OK;
}

static leat_status name_outputs(const leat_model *model, leat_tensor *const *tensors,
                                leat_bundle **outputs, leat_error *error) {
    LEAT_TRY(leat_bundle_create(outputs, error));
    for (size_t i = 0; i < leat_model_output_count(model); i++) {
        const char *name = leat_model_output(model, i)->name;
        if (!leat_bundle_find(*outputs, name)) /* a model may list one value twice */
            LEAT_TRY(leat_bundle_add(*outputs, name, tensors[i], error));
    }
    return LEAT_OK;
}

static leat_status compute(leat_model *model, const leat_bundle *inputs, leat_bundle **outputs,
                           leat_error *error) {
    size_t output_count = leat_model_output_count(model);
    leat_tensor **tensors = leat_alloc(output_count, sizeof *tensors);
    if (!tensors)
        return leat_out_of_memory(error);

    leat_status status = leat_model_run(model, leat_bundle_tensors(inputs),
                                        leat_bundle_count(inputs), tensors, NULL, error);
    if (status == LEAT_OK)
        status = name_outputs(model, tensors, outputs, error);

    for (size_t i = 0; i < output_count; i++)
        leat_tensor_release(tensors[i]);
    leat_free(tensors);
    return status;
}

typedef struct job_state {
    leat_job_options options;
    leat_job_summary summary;
    leat_bundle *inputs;
    leat_bundle *outputs;
} job_state;

/* Seconds since `*mark_ns`, which moves to now. */
static double lap(uint64_t *mark_ns) {
    uint64_t start_ns = *mark_ns;
    *mark_ns = leat_now_ns();
    return (double)(*mark_ns - start_ns) / LEAT_NS_PER_SECOND;
}

static leat_status run_stages(leat_model *model, job_state *job, leat_error *error) {
    uint64_t mark_ns = leat_now_ns();

    LEAT_TRY(leat_job_read_inputs(model, job->options.inputs, job->options.input_count,
                                  &job->inputs, error));
    job->summary.record_count = leat_job_count_records(model, job->inputs);
    job->summary.read_seconds = lap(&mark_ns);

    LEAT_TRY(compute(model, job->inputs, &job->outputs, error));
    job->summary.compute_seconds = lap(&mark_ns);

    LEAT_TRY(leat_write_tensors(job->options.output, job->outputs, error));
    job->summary.write_seconds = lap(&mark_ns);
    return LEAT_OK;
}

leat_status leat_job_run(leat_model *model, const leat_job_options *options,
                         leat_job_summary *summary, leat_error *error) {
    job_state job = {0};
    LEAT_TRY(leat_options_read(&job.options, sizeof job.options, options, error));
    if (summary && summary->size < sizeof summary->size)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "the summary's size is %zu; expected sizeof(leat_job_summary)",
                         summary->size);
    LEAT_TRY(check_output(model, job.options.output, error));

    leat_status status = run_stages(model, &job, error);
    leat_bundle_destroy(job.inputs);
    leat_bundle_destroy(job.outputs);

    if (status == LEAT_OK && summary) {
        job.summary.size = summary->size;
        memcpy(summary, &job.summary, leat_min_size(summary->size, sizeof job.summary));
    }
    return status;
}
