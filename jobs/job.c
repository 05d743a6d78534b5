/* A job from its options to its summary: opening, resuming, keeping its place, and finishing. */
#include "base/clock.h"
#include "base/encoding.h"
#include "base/options.h"
#include "jobs/feed/digest.h"
#include "jobs/files/hooks.h"
#include "jobs/flow.h"
#include "jobs/overwrite.h"
#include "jobs/report/display.h"
#include "jobs/report/findings.h"
#include "jobs/report/trace_file.h"
#include "jobs/resume/saver.h"
#include "jobs/tuning.h"

#include <math.h>
#include <string.h>

typedef struct job_state {
    leat_job_options options;
    leat_job_hooks hooks;
    leat_job_summary summary;
    leat_engine engine;
    leat_feed feed;
    leat_sink sink;
    leat_flow flow;
    leat_display display;
    leat_ledger ledger;
    leat_saver saver;
    leat_trace *own_trace;
    leat_document findings;
    char *findings_text;

    uint64_t start_ns, finishing_ns;
    uint64_t next_checkpoint_ns;
    double checkpoint_seconds;
} job_state;

static double to_seconds(uint64_t ns) {
    return (double)ns / LEAT_NS_PER_SECOND;
}

/* ---- The summary ---- */

static double stage_seconds(const job_state *job, leat_flow_stage stage) {
    return to_seconds(atomic_load_explicit(&job->flow.stage_ns[stage], memory_order_relaxed));
}

/* A serial stage holds the job up by all its time, and a parallel one by each worker's share. */
static leat_job_limit find_limit(const job_state *job) {
    const leat_job_summary *summary = &job->summary;
    double worker_count = (double)leat_pool_worker_count(job->engine.model->pool);
    double input = fmax(stage_seconds(job, LEAT_READING), summary->read_seconds / worker_count);
    double output = fmax(stage_seconds(job, LEAT_PLACING) + to_seconds(job->finishing_ns),
                         summary->write_seconds / worker_count);
    if (summary->compute_seconds / worker_count >= fmax(input, output))
        return LEAT_LIMITED_BY_COMPUTING;
    return input > output ? LEAT_LIMITED_BY_INPUT : LEAT_LIMITED_BY_OUTPUT;
}

static void sum_up(job_state *job) {
    leat_job_summary *summary = &job->summary;
    summary->failed_count = job->sink.failed_count;
    summary->guarded_count = job->sink.guarded_count;
    summary->incomplete_count = job->sink.incomplete_count;
    summary->cut_count = job->sink.cut_count;
    summary->seconds = to_seconds(leat_now_ns() - job->start_ns);
    summary->read_seconds = stage_seconds(job, LEAT_READING) + stage_seconds(job, LEAT_PARSING);
    summary->compute_seconds = stage_seconds(job, LEAT_COMPUTING);
    summary->write_seconds = stage_seconds(job, LEAT_FORMATTING) +
                             stage_seconds(job, LEAT_PLACING) + stage_seconds(job, LEAT_WRITING) +
                             to_seconds(job->finishing_ns);
    summary->limit = find_limit(job);
}

/* ---- Checkpoints ---- */

/* NULL if there is none. */
static const char *find_pipe(const job_state *job) {
    for (size_t i = 0; i < job->feed.sources.files.count; i++)
        if (job->feed.sources.files.items[i].is_pipe)
            return job->feed.sources.files.items[i].path;
    return job->sink.has_file ? NULL : job->options.output;
}

static bool can_make_checkpoint(const job_state *job) {
    return leat_sink_is_settled(&job->sink) && !find_pipe(job) && job->feed.mode != LEAT_FEED_WHOLE;
}

static void schedule_checkpoint(job_state *job) {
    double seconds = fmin(fmax(2 * job->checkpoint_seconds, LEAT_FIRST_CHECKPOINT_SECONDS),
                          LEAT_MOST_CHECKPOINT_SECONDS);
    job->checkpoint_seconds =
        job->options.checkpoint_seconds > 0 ? job->options.checkpoint_seconds : seconds;
    job->next_checkpoint_ns = leat_ns_from_now(job->checkpoint_seconds);
}

static leat_status after_chunk(void *context, const leat_chunk *chunk, bool *is_noted,
                               leat_error *error) {
    job_state *job = context;
    leat_job_summary *summary = &job->summary;
    if (summary->record_count == summary->resumed_count && summary->resumed_count > 0)
        summary->share_resumed = chunk->share_done;
    summary->share_done = chunk->share_done;
    summary->record_count +=
        job->feed.mode == LEAT_FEED_WHOLE ? job->feed.whole_count : chunk->count;
    job->ledger.input_hash += chunk->hash;

    if (leat_now_ns() >= job->next_checkpoint_ns) {
        if (can_make_checkpoint(job))
            LEAT_TRY(leat_saver_try_note(&job->saver, is_noted, error));
        schedule_checkpoint(job);
    }

    sum_up(job);
    leat_display_progress(&job->display, summary);
    if (job->options.on_progress)
        job->options.on_progress(job->options.on_progress_context, summary);
    return LEAT_OK;
}

/* A job that fails before its first checkpoint has lost little, and leaves nothing behind. One that
 * is stopped has its trace too, which is how to trace the start of a long one. */
static void save_what_is_done(job_state *job, leat_status status) {
    bool is_wanted =
        leat_is_interruption(status) || leat_staging_has_checkpoint(&job->sink.staging);
    if (is_wanted && can_make_checkpoint(job) && !job->flow.is_torn)
        leat_saver_save_now(&job->saver);
    if (leat_is_interruption(status) && job->options.trace_file)
        leat_trace_save(job->options.trace, job->options.trace_file, NULL);
}

/* ---- Beginning ---- */

static leat_status check_options(const leat_job_options *options, leat_error *error) {
    if (!options->output && !options->output_table)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "a job needs the path of its output");
    if (options->output && options->output_table)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "the job has both a path and a table for its output; expected one");
    if (options->shard_index >= leat_max_size(options->shard_count, 1))
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "there is no shard %zu of %zu; they count from 0", options->shard_index,
                         options->shard_count);
    if (!(options->checkpoint_seconds >= 0))
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "checkpoints are to be %g seconds apart; expected a positive time, or 0 "
                         "for the default",
                         options->checkpoint_seconds);
    for (size_t i = 0; i < options->kept_column_count; i++)
        if (!options->kept_columns || !options->kept_columns[i])
            return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                             "kept column %zu is NULL; expected a name", i);
    for (size_t i = 0; i < options->output_name_count; i++)
        if (!options->output_names || !options->output_names[i])
            return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "the name of output %zu is NULL", i);
    if ((unsigned)options->header > LEAT_HEADER_ABSENT)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "header is %d; expected one of leat_header",
                         (int)options->header);
    LEAT_TRY(leat_check_encoding(options->encoding, error));
    if (options->resume && options->restart)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "the job is both to resume and to restart; expected one at most");
    return options->manifest ? leat_draft_try(options->manifest, error) : LEAT_OK;
}

static bool goes_on(const job_state *job) {
    return !job->options.restart && leat_staging_has_checkpoint(&job->sink.staging);
}

static leat_status check_pipes(job_state *job, leat_error *error) {
    const char *pipe = find_pipe(job);
    if (pipe && job->options.resume)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "a job cannot be resumed with \"%s\", which is a pipe; expected files",
                         pipe);
    if (!pipe || !goes_on(job))
        return LEAT_OK;

    job->summary.obstacle = LEAT_OBSTACLE_CHECKPOINT;
    return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                     "cannot resume \"%s\": its checkpoint is of a job that read files, and \"%s\" "
                     "is a pipe; " LEAT_RESTART_ADVICE,
                     job->options.output, pipe);
}

static leat_status resume(job_state *job, leat_error *error) {
    leat_job_summary *summary = &job->summary;
    bool is_refused;
    leat_status status = leat_checkpoint_resume(&job->ledger, &is_refused, error);
    summary->obstacle = is_refused ? LEAT_OBSTACLE_CHECKPOINT : LEAT_OBSTACLE_OTHER;
    LEAT_TRY(status);

    summary->record_count = summary->resumed_count = job->sink.record_count;
    summary->mixes_builds = leat_ledger_mixes(&job->ledger, "build");
    summary->mixes_instruction_sets = leat_ledger_mixes(&job->ledger, "instruction_set") ||
                                      leat_ledger_mixes(&job->ledger, "products");
    return LEAT_OK;
}

/* It changes no file. */
static leat_status open_job(job_state *job, leat_model *model, leat_error *error) {
    leat_job_options *options = &job->options;
    LEAT_TRY(check_options(options, error));
    options->output = options->output_table ? LEAT_TABLE_NAME : options->output;
    LEAT_TRY(leat_hooks_adopt(&job->hooks, options, error));
    if (options->trace_file && !options->trace) {
        LEAT_TRY(leat_trace_create(model->pool, NULL, &job->own_trace, error));
        options->trace = job->own_trace;
    }

    leat_job_watch watch = {.limits = {options->cancel_token, .trace = options->trace}};
    LEAT_TRY(leat_limits_set_timeout(&watch.limits, options->timeout_seconds, error));
    LEAT_TRY(leat_engine_init(&job->engine, model, options->mask, error));

    job->sink = (leat_sink){options, &job->engine, .watch = watch};
    job->feed = (leat_feed){&job->engine, options, .watch = watch};
    job->flow = (leat_flow){&job->feed, &job->sink, &job->saver, after_chunk, .context = job};
    job->ledger = (leat_ledger){&job->feed, .sink = &job->sink};
    job->saver.ledger = &job->ledger;
    LEAT_TRY(leat_sink_open(&job->sink, error));
    LEAT_TRY(leat_feed_open(&job->feed, error));
    return leat_check_overwriting(&job->feed, error);
}

/* An earlier job's work is thrown away only once all that can be checked has been. */
static leat_status begin(job_state *job, leat_error *error) {
    const leat_job_options *options = &job->options;
    LEAT_TRY(leat_sink_hold(&job->sink, &job->feed, error));
    LEAT_TRY(check_pipes(job, error));
    job->ledger.input_hash = leat_hash_shared(&job->engine);
    LEAT_TRY(goes_on(job) ? resume(job, error) : leat_feed_start(&job->feed, error));

    /* Saving it empty finds a bad path before the job has run. */
    if (options->trace_file)
        LEAT_TRY(leat_trace_save(options->trace, options->trace_file, error));

    if (options->restart)
        leat_staging_drop_checkpoint(&job->sink.staging);
    schedule_checkpoint(job);
    leat_status status = leat_sink_start(&job->sink, &job->feed, error);
    if (status == LEAT_MALFORMED) /* a spool is shorter than the checkpoint says */
        job->summary.obstacle = LEAT_OBSTACLE_CHECKPOINT;
    return status;
}

/* ---- Ending ---- */

static leat_status gather_findings(job_state *job, leat_error *error) {
    if (!job->options.display && !job->options.findings)
        return LEAT_OK;
    job->findings.root = cJSON_CreateObject();
    leat_add_findings(&job->findings, &job->feed);
    return job->options.findings ? leat_document_print(&job->findings, &job->findings_text, error)
                                 : leat_document_check(&job->findings, error);
}

static leat_status finish(job_state *job, leat_error *error) {
    const leat_job_options *options = &job->options;
    leat_path path;
    LEAT_TRY(leat_sink_finish(&job->sink, &job->feed, &path, error));
    LEAT_TRY(gather_findings(job, error));
    if (options->trace_file)
        LEAT_TRY(leat_trace_save(options->trace, options->trace_file, error));
    if (options->manifest)
        LEAT_TRY(leat_manifest_save(&job->ledger, &job->summary, error));
    return leat_sink_publish(&job->sink, &job->feed, &path, error);
}

static leat_status run(job_state *job, leat_model *model, leat_error *error) {
    LEAT_TRY(open_job(job, model, error));
    LEAT_TRY(begin(job, error));
    leat_display_init(&job->display, &job->options);
    leat_status status = leat_flow_run(&job->flow, error);

    if (job->flow.has_bad_records)
        job->summary.obstacle =
            job->options.keep_going ? LEAT_OBSTACLE_TOO_MANY_FAILURES : LEAT_OBSTACLE_BAD_RECORD;

    uint64_t end_ns = leat_now_ns();
    if (status == LEAT_OK)
        status = finish(job, error);
    if (status == LEAT_OK)
        job->summary.share_done = 1;
    else
        save_what_is_done(job, status);
    job->finishing_ns = leat_now_ns() - end_ns;

    sum_up(job);
    leat_display_clear(&job->display);
    if (status == LEAT_OK)
        leat_display_summary(&job->display, &job->summary, job->findings.root,
                             leat_pool_worker_count(model->pool));
    return status;
}

leat_status leat_job_run(leat_model *model, const leat_job_options *options,
                         leat_job_summary *summary, leat_error *error) {
    if (summary && summary->size < sizeof summary->size)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "the summary's size is %zu; expected sizeof(leat_job_summary)",
                         summary->size);

    job_state job = {.summary.size = sizeof job.summary, .start_ns = leat_now_ns()};
    leat_status status = leat_options_read(&job.options, sizeof job.options, options, error);
    if (status == LEAT_OK)
        status = run(&job, model, error);
    job.summary.has_checkpoint = leat_staging_has_checkpoint(&job.sink.staging);

    if (job.options.findings)
        *job.options.findings = status == LEAT_OK ? job.findings_text : NULL;
    if (status != LEAT_OK)
        leat_free(job.findings_text);

    cJSON_Delete(job.findings.root);
    leat_trace_destroy(job.own_trace);
    leat_ledger_deinit(&job.ledger);
    leat_feed_close(&job.feed);
    leat_sink_close(&job.sink);
    leat_engine_deinit(&job.engine);

    if (summary) {
        job.summary.size = summary->size;
        memcpy(summary, &job.summary, leat_min_size(summary->size, sizeof job.summary));
    }
    return status;
}
