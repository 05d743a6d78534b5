#include "jobs/flow.h"

#include "base/clock.h"
#include "base/thread.h"
#include "batch/batch_sizer.h"
#include "batch/request.h"
#include "batch/tuning.h"
#include "jobs/chunk_pool.h"
#include "jobs/gaps.h"
#include "jobs/out/decode.h"
#include "jobs/tuning.h"

typedef struct flow_run flow_run;
typedef leat_chunk_in_flight item;
typedef leat_status stage_fn(flow_run *run, item *own, leat_task *task, leat_error *error);

struct flow_run {
    leat_flow *flow;
    leat_batch_sizer sizer;
    leat_chunk_pool chunks;
    leat_first_error failure;
    leat_error
        late_failure; /* of reading: it counts once the records before it have been written */

    struct flow_stage {
        flow_run *run;
        leat_flow_stage kind;
    } stages[LEAT_FLOW_STAGE_COUNT];
};

/* ---- The stages. `task` is NULL for the first chunk's first two. ---- */

static leat_status read_chunk(flow_run *run, item *own, leat_task *task, leat_error *error) {
    leat_feed *feed = run->flow->feed;
    feed->watch.task = task;
    size_t wanted_bytes = leat_batch_sizer_next(&run->sizer, leat_feed_left_bytes(feed));
    leat_status status = leat_feed_read(feed, &own->chunk, wanted_bytes, error);
    feed->watch.task = NULL;
    if (!task || status == LEAT_OK || status == LEAT_END || leat_is_interruption(status))
        return status;

    run->late_failure = *error;
    return LEAT_END;
}

static leat_status parse_chunk(flow_run *run, item *own, leat_task *task, leat_error *error) {
    (void)task;
    own->read_failure.status = leat_feed_fetch(run->flow->feed, &own->chunk, &own->read_failure);
    return own->read_failure.status == LEAT_OK
               ? leat_feed_parse(run->flow->feed, &own->chunk, error)
               : LEAT_OK;
}

static int output_axis(const leat_feed *feed, size_t output) {
    int axis = feed->engine->runner->program->output_record_axes[output];
    return axis > 0 ? axis : 0;
}

/* A line is a record, even where the batch had to run as one. */
static void divide_whole(const leat_feed *feed, leat_record_batch *outputs) {
    bool divides = outputs->groups.items[0].status == LEAT_OK;
    for (size_t i = 0; divides && i < outputs->port_count; i++) {
        const leat_array *shape = &outputs->arrays.items[i].shape;
        int axis = output_axis(feed, i);
        divides = (axis == 0 || feed->whole_count == 0) && shape->rank > axis &&
                  (size_t)shape->dims[axis] == feed->whole_count;
    }
    if (!divides)
        return;

    outputs->record_count = outputs->groups.items[0].count = feed->whole_count;
    for (size_t i = 0; i < outputs->port_count; i++) {
        leat_array *shape = &outputs->arrays.items[i].shape;
        shape->dims[output_axis(feed, i)] = 1;
        leat_remove_axis(shape, output_axis(feed, i));
        shape->count = leat_array_span(shape, 0, shape->rank);
    }
}

/* What a chunk holds by its last stage. */
static size_t held_bytes(const flow_run *run, const leat_chunk *chunk, size_t output_bytes) {
    size_t text_bytes = run->flow->sink->kind->format ? LEAT_TEXT_PER_BYTE * output_bytes : 0;
    return chunk->input_bytes + leat_record_batch_bytes(&chunk->inputs) + output_bytes + text_bytes;
}

static void learn_from(flow_run *run, const leat_chunk *chunk, double batch_share,
                       size_t output_bytes) {
    size_t slot_count = LEAT_BATCHES_PER_WORKER * run->sizer.worker_count;
    size_t room_bytes = leat_min_size(leat_waiting_room(run->flow->feed->engine) / slot_count + 1,
                                      LEAT_SMALL_CHUNK_BYTES);
    leat_batch_sizer_learn(&run->sizer, chunk->input_bytes, batch_share);
    leat_batch_sizer_extend(&run->sizer, chunk->input_bytes,
                            (double)held_bytes(run, chunk, output_bytes) / (double)room_bytes);
}

static leat_status compute_chunk(flow_run *run, item *own, leat_task *task, leat_error *error) {
    const leat_feed *feed = run->flow->feed;
    leat_chunk *chunk = &own->chunk;
    leat_record_batch *computed = feed->options->decoder ? &chunk->computed : &chunk->outputs;
    leat_request request = {feed->engine, &chunk->inputs, chunk->first, computed,
                            .is_alone = feed->end - feed->first == 1};
    (void)task;
    LEAT_TRY(leat_request_perform(&request, error));
    learn_from(run, chunk, request.batch_share, leat_record_batch_bytes(computed));
    if (feed->options->decoder)
        return leat_decode_chunk(run->flow->sink, chunk, error);
    if (feed->mode == LEAT_FEED_WHOLE && run->flow->sink->kind->format)
        divide_whole(feed, &chunk->outputs);
    return leat_judge_gaps(feed->engine->model, chunk, error);
}

static leat_status format_chunk(flow_run *run, item *own, leat_task *task, leat_error *error) {
    (void)task;
    return leat_sink_format(run->flow->sink, &own->chunk, error);
}

static bool is_too_many(const leat_job_options *options, size_t failed_count, size_t record_count) {
    if (options->max_failures > 0)
        return failed_count > options->max_failures;
    return failed_count >= LEAT_DEFAULT_MAX_FAILURES && failed_count > record_count / 2;
}

/* Before any of the chunk is placed, so that a checkpoint can still be made. */
static leat_status check_failures(const leat_flow *flow, const leat_chunk *chunk,
                                  leat_error *error) {
    const leat_job_options *options = flow->feed->options;
    size_t failed_count = flow->sink->failed_count, done_count = chunk->first - flow->feed->first;
    for (size_t index = 0, record = 0; index < chunk->outputs.groups.count; index++) {
        const leat_record_group *group = &chunk->outputs.groups.items[index];
        for (size_t i = record; group->status != LEAT_OK && i < record + group->count; i++) {
            const char *message = leat_record_batch_message(&chunk->outputs, group);
            if (flow->feed->mode == LEAT_FEED_WHOLE)
                return LEAT_FAIL(error, group->status, "%s", message);
            if (!options->keep_going || group->status == LEAT_OUT_OF_MEMORY)
                return LEAT_FAIL(error, group->status, "%s: %s", leat_chunk_place(chunk, i).chars,
                                 message);
            if (is_too_many(options, ++failed_count, done_count + i + 1))
                return LEAT_FAIL(
                    error, group->status,
                    "%zu of the first %zu records have failed, which is past the limit "
                    "that the option \"max_failures\" sets; the last was %s: %s",
                    failed_count, done_count + i + 1, leat_chunk_place(chunk, i).chars, message);
        }
        record += group->count;
    }
    return LEAT_OK;
}

static leat_status check_read(const item *own, leat_error *error) {
    const leat_error *failure = &own->read_failure;
    return failure->status == LEAT_OK ? LEAT_OK
                                      : LEAT_FAIL(error, failure->status, "%s", failure->message);
}

static leat_status place_chunk(flow_run *run, item *own, leat_task *task, leat_error *error) {
    leat_flow *flow = run->flow;
    LEAT_TRY(check_read(own, error));
    leat_status status = check_failures(flow, &own->chunk, error);
    flow->has_bad_records = status != LEAT_OK && status != LEAT_OUT_OF_MEMORY;
    LEAT_TRY(status);

    flow->sink->watch.task = task;
    status = leat_sink_place(flow->sink, &own->chunk, &own->parts, error);
    flow->sink->watch.task = NULL;
    own->is_torn = status != LEAT_OK;
    LEAT_TRY(status);

    return flow->on_placed(flow->context, &own->chunk, &own->is_noted, error);
}

static leat_status write_chunk(flow_run *run, item *own, leat_task *task, leat_error *error) {
    leat_status status = leat_spool_parts_write(&own->parts, error);
    own->is_torn = status != LEAT_OK;
    (void)run, (void)task;
    return status;
}

/* All the chunks before it have been written too. */
static leat_status start_checkpoint(flow_run *run, item *own, leat_task *task, leat_error *error) {
    if (own->is_noted)
        leat_saver_start(run->flow->saver);
    own->is_noted = false;
    (void)task, (void)error;
    return LEAT_OK;
}

static const struct {
    const char *name;
    leat_stage_mode mode;
    stage_fn *function;
} stage_table[] = {
    [LEAT_READING] = {"read", LEAT_STAGE_SERIAL, read_chunk},
    [LEAT_PARSING] = {"parse", LEAT_STAGE_PARALLEL, parse_chunk},
    [LEAT_COMPUTING] = {"compute", LEAT_STAGE_PARALLEL, compute_chunk},
    [LEAT_FORMATTING] = {"format", LEAT_STAGE_PARALLEL, format_chunk},
    [LEAT_PLACING] = {"place", LEAT_STAGE_SERIAL, place_chunk},
    [LEAT_WRITING] = {"write", LEAT_STAGE_PARALLEL, write_chunk},
    [LEAT_CHECKPOINTING] = {"checkpoint", LEAT_STAGE_SERIAL, start_checkpoint},
};

static leat_status do_stage(flow_run *run, leat_flow_stage kind, size_t slot, leat_task *task,
                            leat_error *error) {
    if (kind == LEAT_READING)
        LEAT_TRY(leat_chunk_pool_fill(&run->chunks, slot, leat_current_numa_node(), error));

    item *own = run->chunks.slots.items[slot];
    bool needs_records = kind == LEAT_COMPUTING || kind == LEAT_FORMATTING;
    if (needs_records && own->read_failure.status != LEAT_OK)
        return LEAT_OK;

    uint64_t start_ns = leat_now_ns();
    leat_status status = stage_table[kind].function(run, own, task, error);
    atomic_fetch_add_explicit(&run->flow->stage_ns[kind], leat_now_ns() - start_ns,
                              memory_order_relaxed);
    return status;
}

/* Errors are kept here, not left to the scheduler, which would put the stage's name before them. */
static leat_status run_stage(leat_task *task, void *context, size_t index, size_t slot) {
    const struct flow_stage *stage = context;
    if (index == 0 && stage->kind <= LEAT_PARSING)
        return LEAT_OK;

    leat_error error;
    leat_status status = do_stage(stage->run, stage->kind, slot, task, &error);
    if (status == LEAT_OK || status == LEAT_END || leat_task_should_stop(task))
        return status;
    return leat_first_error_offer(&stage->run->failure, &error);
}

/* ---- The stream ---- */

/* The first record says how many make a slice, and how many chunks the budget has room for. */
static leat_status size_up(flow_run *run, leat_error *error) {
    const leat_engine *engine = run->flow->feed->engine;
    LEAT_TRY(do_stage(run, LEAT_READING, 0, NULL, error));
    LEAT_TRY(do_stage(run, LEAT_PARSING, 0, NULL, error));
    LEAT_TRY(check_read(run->chunks.slots.items[0], error));
    const leat_chunk *chunk = &run->chunks.slots.items[0]->chunk;
    if (chunk->inputs.groups.items[0].status != LEAT_OK || run->flow->feed->mode == LEAT_FEED_WHOLE)
        return LEAT_OK;

    leat_forecast forecast;
    leat_array *inputs = leat_alloc(engine->input_count, sizeof *inputs);
    if (!inputs)
        return leat_out_of_memory(error);
    leat_engine_inputs(engine, &chunk->inputs, 0, 0, inputs);
    leat_forecast_record(engine, inputs, &forecast, NULL);
    leat_free(inputs);
    learn_from(run, chunk, forecast.batch_share, forecast.output_bytes);

    size_t record_count = leat_batch_sizer_most(&run->sizer) / chunk->input_bytes + 1;
    size_t chunk_bytes = record_count * held_bytes(run, chunk, forecast.output_bytes);
    size_t *slot_count = &run->chunks.slots.count;
    *slot_count = leat_min_size(*slot_count, leat_waiting_room(engine) / chunk_bytes + 1);
    return LEAT_OK;
}

static leat_status run_stream(flow_run *run, leat_taskgraph *stream, leat_error *error) {
    for (size_t i = 0; i < LEAT_FLOW_STAGE_COUNT; i++) {
        run->stages[i] = (struct flow_stage){run, (leat_flow_stage)i};
        leat_taskgraph_add_stage(stream, stage_table[i].name, stage_table[i].mode, run_stage,
                                 &run->stages[i]);
    }
    LEAT_TRY(leat_taskgraph_seal(stream, error));

    const leat_feed *feed = run->flow->feed;
    leat_run_options options = leat_limits_options(&feed->watch.limits);
    leat_status status = leat_taskgraph_run(stream, feed->engine->model->pool, &options, error);
    if (leat_first_error_taken(&run->failure))
        return leat_first_error_result(&run->failure, error);
    if (status == LEAT_OK && run->late_failure.status != LEAT_OK)
        return LEAT_FAIL(error, run->late_failure.status, "%s", run->late_failure.message);
    return status;
}

static leat_status run_all(flow_run *run, leat_error *error) {
    LEAT_TRY(leat_chunk_pool_reserve(&run->chunks,
                                     LEAT_BATCHES_PER_WORKER * run->sizer.worker_count, error));
    leat_status status = size_up(run, error);
    if (status != LEAT_OK)
        return status == LEAT_END ? LEAT_OK : status;

    leat_taskgraph *stream;
    LEAT_TRY(leat_taskgraph_create_stream(run->chunks.slots.count, &stream, error));
    status = run_stream(run, stream, error);
    leat_taskgraph_destroy(stream);
    return status;
}

/* A stream that stops leaves chunks in their slots: torn, or placed and not written. A checkpoint
 * that waits for one of them holds if it ends before any that is torn. */
static void write_what_is_left(flow_run *run) {
    size_t noted_first = SIZE_MAX, torn_first = SIZE_MAX;
    for (size_t i = 0; i < run->chunks.slots.count; i++) {
        item *own = run->chunks.slots.items[i];
        if (!own)
            continue;
        if (own->is_torn || write_chunk(run, own, NULL, NULL) != LEAT_OK)
            torn_first = leat_min_size(torn_first, own->chunk.first);
        if (own->is_noted)
            noted_first = own->chunk.first;
    }

    run->flow->is_torn = torn_first != SIZE_MAX;
    if (noted_first < torn_first)
        leat_saver_start(run->flow->saver);
}

leat_status leat_flow_run(leat_flow *flow, leat_error *error) {
    size_t worker_count = leat_pool_worker_count(flow->feed->engine->model->pool);
    flow_run run = {flow, {.worker_count = worker_count}, .chunks.feed = flow->feed};
    leat_status status = run_all(&run, error);
    write_what_is_left(&run);
    leat_chunk_pool_deinit(&run.chunks);

    leat_status saved = leat_saver_stop(flow->saver, status == LEAT_OK ? error : NULL);
    return status == LEAT_OK ? saved : status;
}
