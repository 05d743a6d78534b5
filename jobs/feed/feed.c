#include "jobs/feed/feed.h"

#include "base/shared.h"
#include "graph/model/columns.h"
#include "jobs/files/hooks.h"

static leat_status describe_ports(leat_feed *feed, leat_error *error) {
    const leat_job_encoder *encoder = feed->options->encoder;
    feed->ports = feed->engine->model->inputs;
    feed->port_count = feed->engine->input_count;
    if (!encoder)
        return leat_choose_columns(feed->engine->model, feed->options->column_lists,
                                   feed->options->column_list_count, &feed->terminals, error);
    if (feed->options->column_list_count > 0 || feed->options->header == LEAT_HEADER_ABSENT)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "an encoder finds its own columns by name; expected a header, and no "
                         "other columns");

    leat_port *ports = leat_region_alloc(&feed->region, encoder->column_count, sizeof *ports);
    if (!ports)
        return leat_out_of_memory(error);
    for (size_t i = 0; i < encoder->column_count; i++)
        ports[i] = (leat_port){encoder->columns[i], LEAT_STRING, .batch_axis = LEAT_NO_AXIS};
    feed->ports = ports;
    feed->port_count = encoder->column_count;
    return LEAT_OK;
}

/* A decoder's results have a port for each field, and then one for their record's number. */
leat_chunk_ports leat_feed_chunk_ports(const leat_feed *feed) {
    const leat_job_decoder *decoder = feed->options->decoder;
    size_t output_count = feed->engine->output_count;
    return (leat_chunk_ports){feed->port_count, feed->engine->input_count,
                              decoder ? output_count : 0,
                              decoder ? decoder->field_count + 1 : output_count};
}

bool leat_feed_has_rows(const leat_feed *feed) {
    for (size_t i = 0; i < feed->sources.files.count; i++)
        if (!leat_kind_is_tensors(feed->sources.files.items[i].kind))
            return true;
    return false;
}

leat_status leat_feed_open(leat_feed *feed, leat_error *error) {
    const leat_job_options *options = feed->options;
    const leat_model *model = feed->engine->model;
    feed->end = SIZE_MAX;
    feed->engine->shared =
        leat_region_alloc(&feed->region, feed->engine->input_count, sizeof *feed->engine->shared);
    if (!feed->engine->shared)
        return leat_out_of_memory(error);
    LEAT_TRY(describe_ports(feed, error));
    LEAT_TRY(leat_sources_init(&feed->sources, model, options, error));
    LEAT_TRY(leat_hooks_prepare_tables(options, &feed->sources, error));
    if (options->encoder)
        return leat_row_feed_open(feed, error);

    LEAT_TRY(leat_input_arrays_init(&feed->input_arrays, model, &feed->sources, error));
    return leat_feed_has_rows(feed) ? leat_row_feed_open(feed, error)
                                    : leat_tensor_feed_open(feed, error);
}

void leat_feed_close(leat_feed *feed) {
    if (feed->state)
        feed->kind->destroy(feed->state);
    for (size_t i = 0; i < feed->layouts.count; i++)
        leat_shared_release(feed->layouts.items[i]);
    leat_free(feed->layouts.items);
    leat_shared_release(feed->first_table);
    leat_free(feed->terminals);
    leat_input_arrays_deinit(&feed->input_arrays);
    leat_sources_deinit(&feed->sources);
    leat_region_deinit(&feed->region);
}

leat_status leat_feed_share(leat_feed *feed, size_t input, leat_error *error) {
    leat_array *array = &feed->engine->shared[input];
    LEAT_TRY(leat_input_arrays_shape(&feed->input_arrays, input, LEAT_NO_AXIS, array, error));
    LEAT_TRY(leat_check_room_for_bytes(feed->engine, leat_array_bytes(array), error));
    array->data = leat_region_alloc(&feed->region, array->count, leat_dtype_size(array->dtype));
    return array->data
               ? leat_input_arrays_read(&feed->input_arrays, input, LEAT_NO_AXIS, array, error)
               : leat_out_of_memory(error);
}

bool leat_feed_fit(const leat_feed *feed, size_t input, leat_array *array) {
    if (feed->engine->model->inputs[input].rank != LEAT_UNKNOWN_RANK ||
        array->rank == LEAT_MAX_RANK)
        return leat_engine_fit(feed->engine, input, array);
    leat_insert_axis(array, 0);
    return true;
}

/* ---- Shards ---- */

/* The first `count % shard_count` shards have one record more than the others. */
static size_t shard_start(size_t count, size_t index, size_t shard_count) {
    return index * (count / shard_count) + leat_min_size(index, count % shard_count);
}

static leat_status find_shard(leat_feed *feed, leat_error *error) {
    size_t index = feed->options->shard_index, shard_count = feed->options->shard_count, count;
    if (feed->mode == LEAT_FEED_WHOLE && feed->whole_count > 0) {
        const leat_program *program = feed->engine->runner->program;
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "the batch cannot be cut into shards: %s; if each record is to be run "
                         "alone, give the option \"records\"",
                         program->splits ? "its inputs do not go record by record"
                                         : program->split_hazard.chars);
    }
    if (feed->mode == LEAT_FEED_WHOLE)
        return LEAT_OK;

    LEAT_TRY(feed->kind->count(feed, &count, error));
    feed->first = shard_start(count, index, shard_count);
    feed->end = shard_start(count, index + 1, shard_count);
    return LEAT_OK;
}

leat_status leat_feed_start(leat_feed *feed, leat_error *error) {
    if (feed->options->shard_count > 1)
        LEAT_TRY(find_shard(feed, error));
    feed->next = feed->first;
    return feed->kind->skip(feed, feed->next, error);
}

/* ---- Reading ---- */

leat_status leat_feed_read_until(leat_feed *feed, size_t end, leat_chunk *chunk,
                                 size_t wanted_bytes, leat_error *error) {
    leat_chunk_clear(chunk);
    chunk->first = feed->next;
    end = leat_min_size(end, feed->end);
    if (feed->next < end)
        LEAT_TRY(feed->kind->read(feed, chunk, end - feed->next, wanted_bytes, error));
    if (chunk->count == 0)
        return LEAT_END;

    feed->next += chunk->count;
    feed->record_bytes = leat_divide_up(chunk->input_bytes, chunk->count);
    if (feed->end != SIZE_MAX)
        chunk->share_done = (double)(feed->next - feed->first) / (double)(feed->end - feed->first);
    return LEAT_OK;
}

leat_status leat_feed_read(leat_feed *feed, leat_chunk *chunk, size_t wanted_bytes,
                           leat_error *error) {
    return leat_feed_read_until(feed, feed->end, chunk, wanted_bytes, error);
}

size_t leat_feed_left_bytes(const leat_feed *feed) {
    return feed->end == SIZE_MAX ? SIZE_MAX
                                 : leat_saturating_mul(feed->end - feed->next, feed->record_bytes);
}
