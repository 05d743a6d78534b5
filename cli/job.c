#include "cli/job.h"

#include "cli/host.h"
#include "cli/print.h"
#include "cli/signals.h"

#include <stdio.h>
#include <string.h>

static void explain(leat_status status, const leat_job_options *job,
                    const leat_job_summary *summary, cli_outcome *outcome) {
    size_t count = summary->record_count;
    if (status == LEAT_CANCELLED && caught_signal())
        leat_error_set(&outcome->error, status, "stopped by %s after %zu record%s", caught_signal(),
                       count, plural(count));
    if (status == LEAT_TIMED_OUT)
        leat_error_set(&outcome->error, status, "timed out at %g s, after %zu record%s",
                       job->timeout_seconds, count, plural(count));
    outcome->advice = leat_job_advice(summary);
}

static void print_display(void *stream, const char *text) {
    fputs(text, stream);
}

leat_status run_job(const cli_request *request, leat_model *model, leat_job_options job,
                    cli_outcome *outcome) {
    job.display = print_display;
    job.display_context = stderr;
    job.quiet = request->quiet;

    leat_status status = request->host->find_tables(request, model, &job.tables, &outcome->error);
    if (status == LEAT_OK)
        status = cancel_on_signals(&job.cancel_token, &outcome->error);
    if (status != LEAT_OK)
        return status;

    leat_job_summary summary = {.size = sizeof summary};
    status = leat_job_run(model, &job, &summary, &outcome->error);
    if (status == LEAT_IO_ERROR && strcmp(job.output, "-") == 0)
        end_if_reader_has_left();
    outcome->has_failed_records = summary.failed_count > 0;
    if (status != LEAT_OK)
        explain(status, &job, &summary, outcome);
    return status;
}
