/* Records from the arrays of tensor files. */
#include "graph/model/ports.h"
#include "graph/plan/batch_axes.h"
#include "jobs/feed/digest.h"
#include "jobs/feed/feed.h"
#include "jobs/files/narrow.h"

static const leat_program *program_of(const leat_feed *feed) {
    return feed->engine->runner->program;
}

static const char *name_of(const leat_feed *feed, size_t input) {
    return feed->engine->model->inputs[input].name;
}

/* The shapes of the next record as they are stored, but with the axes that the model expects;
 * zeroed for a shared input. It gives how many records in a row have them. */
static size_t peek(leat_feed *feed, leat_array *shapes, bool *is_bare) {
    size_t count = SIZE_MAX;
    *is_bare =
        feed->mode == LEAT_FEED_BATCH && !leat_kind_is_tensors(leat_output_kind(feed->options));
    for (size_t i = 0; i < feed->input_arrays.count; i++) {
        shapes[i] = (leat_array){0};
        if (leat_feed_is_shared(feed, i))
            continue;
        count =
            leat_min_size(count, leat_array_reader_peek(&feed->input_arrays.items[i], &shapes[i]));
        if (feed->mode == LEAT_FEED_RECORDS) {
            leat_remove_axis(&shapes[i], 0);
            *is_bare |= leat_feed_fit(feed, i, &shapes[i]);
        }
    }
    return count;
}

/* ---- Reading ---- */

static leat_status count_records(leat_feed *feed, size_t *count, leat_error *error) {
    (void)error;
    *count = feed->end;
    return LEAT_OK;
}

static leat_status skip(leat_feed *feed, size_t count, leat_error *error) {
    (void)error;
    for (size_t i = 0; i < feed->input_arrays.count && feed->mode != LEAT_FEED_WHOLE; i++)
        if (!leat_feed_is_shared(feed, i))
            leat_array_reader_skip(&feed->input_arrays.items[i], count);
    return LEAT_OK;
}

static leat_status read_whole(leat_feed *feed, leat_chunk *chunk, leat_error *error) {
    leat_array *shapes = feed->state;
    for (size_t i = 0; i < feed->input_arrays.count; i++) {
        int axis = program_of(feed)->batch_axes[i];
        shapes[i].data =
            leat_text_extend(&chunk->stored.columns[i].bytes, leat_array_bytes(&shapes[i]));
        LEAT_TRY(shapes[i].data
                     ? leat_input_arrays_read(&feed->input_arrays, i, axis, &shapes[i], error)
                     : leat_out_of_memory(error));
    }
    chunk->count = 1;
    return leat_record_batch_claim(&chunk->stored, shapes, 1, false, error);
}

static leat_status read_chunk(leat_feed *feed, leat_chunk *chunk, size_t most_count,
                              size_t wanted_bytes, leat_error *error) {
    if (feed->mode == LEAT_FEED_WHOLE)
        return read_whole(feed, chunk, error);

    bool is_bare;
    leat_array *shapes = feed->state;
    size_t count = leat_min_size(peek(feed, shapes, &is_bare), most_count), record_bytes = 1;
    for (size_t i = 0; i < feed->input_arrays.count; i++)
        record_bytes += leat_array_bytes(&shapes[i]);
    chunk->count = count = leat_min_size(count, leat_max_size(wanted_bytes / record_bytes, 1));
    chunk->input_bytes = count * record_bytes;

    for (size_t i = 0; i < feed->input_arrays.count; i++) {
        if (leat_feed_is_shared(feed, i))
            continue;
        char *into =
            leat_text_extend(&chunk->stored.columns[i].bytes, count * leat_array_bytes(&shapes[i]));
        if (!into || !LEAT_APPEND(chunk->reads, (leat_array_read){0}))
            return leat_out_of_memory(error);
        LEAT_TRY(leat_array_reader_claim(&feed->input_arrays.items[i], count, into,
                                         &chunk->reads.items[chunk->reads.count - 1], error));
        if (feed->next + count == feed->end)
            LEAT_TRY(leat_array_reader_check_rest(&feed->input_arrays.items[i], error));
    }
    return leat_record_batch_claim(&chunk->stored, shapes, count, is_bare, error);
}

static leat_status fetch_chunk(const leat_feed *feed, leat_chunk *chunk, leat_error *error) {
    (void)feed;
    LEAT_TRY(leat_chunk_finish_reads(chunk, error));
    chunk->hash = leat_hash_batch(&chunk->stored, chunk->first);
    return LEAT_OK;
}

/* ---- Converting ---- */

/* Converts the records from `first` on, up to one that cannot be, whose index it gives. */
static size_t convert_run(const leat_feed *feed, leat_chunk *chunk, const leat_array *shapes,
                          size_t first, size_t end, leat_error *cause) {
    for (size_t i = 0; i < feed->input_arrays.count; i++) {
        leat_array stored = leat_record_batch_array(&chunk->stored, 0, first, i);
        if (stored.dtype == shapes[i].dtype || stored.count == 0)
            continue;

        size_t count = (end - first) * stored.count;
        char *into = chunk->inputs.columns[i].bytes.chars + first * leat_array_bytes(&shapes[i]);
        size_t index = leat_narrow(shapes[i].dtype, into, stored.dtype, stored.data, count);
        if (index == count)
            continue;
        end = first + index / stored.count;
        leat_refuse_narrowing(name_of(feed, i), shapes[i].dtype, stored.dtype, stored.data, index,
                              cause);
    }
    return end;
}

/* After a bad record it goes one at a time, or each would convert all the rest again. */
static leat_status claim_records(const leat_feed *feed, leat_chunk *chunk, const leat_array *shapes,
                                 leat_error *error) {
    bool is_bare = chunk->stored.groups.items[0].is_bare;
    for (size_t first = 0; first < chunk->count;) {
        leat_error cause;
        size_t end = first == 0 ? chunk->count : first + 1;
        size_t good_end = convert_run(feed, chunk, shapes, first, end, &cause);
        if (good_end > first)
            LEAT_TRY(
                leat_record_batch_claim(&chunk->inputs, shapes, good_end - first, is_bare, error));
        if (good_end < end) {
            leat_record_batch_pass(&chunk->inputs, shapes);
            LEAT_TRY(leat_record_batch_fail(&chunk->inputs, 1, &cause, error));
        }
        first = good_end + (good_end < end);
    }
    return LEAT_OK;
}

/* A column that has the right type already changes hands, and is not copied. */
static bool make_columns(const leat_feed *feed, leat_chunk *chunk, leat_array *shapes) {
    bool is_whole = true;
    for (size_t i = 0; i < feed->input_arrays.count; i++) {
        leat_text *stored = &chunk->stored.columns[i].bytes,
                  *input = &chunk->inputs.columns[i].bytes;
        shapes[i] = leat_record_batch_array(&chunk->stored, 0, 0, i);
        if (leat_feed_is_shared(feed, i) ||
            shapes[i].dtype == leat_input_arrays_dtype(&feed->input_arrays, i)) {
            leat_text spare = *input;
            *input = *stored;
            *stored = spare;
        } else {
            shapes[i].dtype = leat_input_arrays_dtype(&feed->input_arrays, i);
            leat_text_extend(input, chunk->count * leat_array_bytes(&shapes[i]));
        }
        is_whole &= !input->failed && leat_text_extend(stored, 0);
    }
    return is_whole;
}

static leat_status parse_chunk(const leat_feed *feed, leat_chunk *chunk, leat_error *error) {
    leat_array *shapes = leat_alloc(feed->input_arrays.count, sizeof *shapes);
    leat_status status = shapes && make_columns(feed, chunk, shapes)
                             ? claim_records(feed, chunk, shapes, error)
                             : leat_out_of_memory(error);
    leat_free(shapes);
    return status;
}

static const leat_feed_kind tensors = {count_records, skip,        read_chunk,
                                       fetch_chunk,   parse_chunk, leat_free};

/* ---- Choosing the mode ---- */

static leat_array first_array(const leat_feed *feed, size_t input) {
    leat_array array = feed->input_arrays.items[input].arrays.items[0].layout.array;
    array.dtype = leat_input_arrays_dtype(&feed->input_arrays, input);
    return array;
}

/* The axis along which an input's arrays hold records, or LEAT_NO_AXIS if all share it. */
static int find_axis(const leat_feed *feed, size_t input) {
    int axis = leat_engine_record_axis(feed->engine, input), rank = first_array(feed, input).rank;
    if (feed->mode != LEAT_FEED_RECORDS)
        return axis;
    bool has_extra_axis = rank == feed->engine->model->inputs[input].rank + 1;
    return rank > 0 && (axis != LEAT_NO_AXIS || has_extra_axis) ? 0 : LEAT_NO_AXIS;
}

/* Sets the arrays' axes, and gives the first input that has one, or LEAT_NONE. `*other` is one that
 * has another number of records, or LEAT_NONE. */
static size_t set_record_axes(leat_feed *feed, size_t *other) {
    size_t first = *other = LEAT_NONE;
    for (size_t i = 0; i < feed->input_arrays.count; i++) {
        leat_array_reader *reader = &feed->input_arrays.items[i];
        reader->axis = find_axis(feed, i);
        if (reader->axis == LEAT_NO_AXIS)
            continue;
        if (first == LEAT_NONE) {
            first = i;
            feed->end = leat_array_reader_count(reader);
        } else if (leat_array_reader_count(reader) != feed->end) {
            *other = i;
        }
    }
    return first;
}

static leat_status open_streamed(leat_feed *feed, leat_error *error) {
    size_t other, first = set_record_axes(feed, &other);
    if (first == LEAT_NONE)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "no array has an axis of records; expected one before the axes that the "
                         "model declares");
    if (other != LEAT_NONE)
        return LEAT_FAIL(
            error, LEAT_INVALID_ARGUMENT,
            "input \"%s\" has a batch of %zu records; expected %zu, as input \"%s\" has",
            name_of(feed, other), leat_array_reader_count(&feed->input_arrays.items[other]),
            feed->end, name_of(feed, first));

    for (size_t i = 0; i < feed->input_arrays.count; i++)
        if (feed->input_arrays.items[i].axis == LEAT_NO_AXIS)
            LEAT_TRY(leat_feed_share(feed, i, error));

    bool is_bare;
    leat_array *sample = leat_region_alloc(&feed->region, feed->input_arrays.count, sizeof *sample);
    if (!sample)
        return leat_out_of_memory(error);
    peek(feed, sample, &is_bare);
    for (size_t i = 0; i < feed->input_arrays.count; i++) {
        sample[i] = leat_feed_is_shared(feed, i) ? feed->engine->shared[i] : sample[i];
        sample[i].dtype = leat_input_arrays_dtype(&feed->input_arrays, i);
    }
    feed->sample = sample;
    return leat_engine_check_inputs(feed->engine, sample, error);
}

/* Leaves the batch's shapes in `shapes`, for read_whole. */
static leat_status open_whole(leat_feed *feed, leat_array *shapes, leat_error *error) {
    feed->mode = LEAT_FEED_WHOLE;
    feed->end = 1;
    for (size_t i = 0; i < feed->input_arrays.count; i++)
        LEAT_TRY(leat_input_arrays_shape(&feed->input_arrays, i, program_of(feed)->batch_axes[i],
                                         &shapes[i], error));
    return leat_check_room_for_whole(feed->engine, shapes, error);
}

/* Leaves the first shards' shapes in `shapes`, with the batch as long as all shards together. */
static leat_status join_shards(leat_feed *feed, leat_array *shapes, leat_error *error) {
    for (size_t i = 0; i < feed->input_arrays.count; i++) {
        leat_array_reader *reader = &feed->input_arrays.items[i];
        shapes[i] = first_array(feed, i);
        reader->axis = program_of(feed)->batch_axes[i];
        if (reader->axis == LEAT_NO_AXIS || reader->axis >= shapes[i].rank)
            continue;
        leat_array joined = shapes[i];
        joined.dims[reader->axis] =
            (int64_t)leat_min_size(leat_array_reader_count(reader), INT64_MAX);
        LEAT_TRY(leat_array_init(&shapes[i], joined.dtype, joined.rank, joined.dims, error));
    }
    return leat_engine_check_inputs(feed->engine, shapes, error);
}

/* Where a model keeps records apart, files with different numbers of them are a mistake. */
static leat_status check_batch(leat_feed *feed, leat_array *shapes, leat_error *error) {
    for (size_t i = 0; i < feed->input_arrays.count; i++)
        shapes[i] = first_array(feed, i);
    if (!feed->engine->runner)
        LEAT_TRY(leat_engine_settle(feed->engine, shapes, error));

    LEAT_TRY(join_shards(feed, shapes, error));
    if (program_of(feed)->splits && leat_count_records(program_of(feed), shapes) == 0)
        LEAT_TRY(leat_ports_check_tied_inputs(feed->engine->model, shapes, error));
    LEAT_TRY(leat_engine_settle(feed->engine, shapes, error));
    return join_shards(feed, shapes, error); /* a runner with cut ties may have other axes */
}

/* A model may work for this batch size alone, though its shapes did not say so. */
static bool works_only_whole(const leat_feed *feed, leat_array *shapes, size_t count) {
    leat_forecast forecast;
    leat_resize_batch(program_of(feed), shapes, 1);
    if (leat_forecast_record(feed->engine, shapes, &forecast, NULL))
        return false;
    leat_resize_batch(program_of(feed), shapes, count);
    return leat_forecast_record(feed->engine, shapes, &forecast, NULL);
}

static size_t batch_length(const leat_feed *feed, const leat_array *shapes) {
    for (size_t i = 0; i < feed->input_arrays.count; i++)
        if (program_of(feed)->batch_axes[i] != LEAT_NO_AXIS)
            return (size_t)shapes[i].dims[program_of(feed)->batch_axes[i]];
    return feed->input_arrays.count > 0 && shapes[0].rank > 0 ? (size_t)shapes[0].dims[0] : 1;
}

leat_status leat_tensor_feed_open(leat_feed *feed, leat_error *error) {
    feed->kind = &tensors;
    leat_array *shapes = feed->state = leat_alloc(feed->input_arrays.count, sizeof *shapes);
    if (!shapes)
        return leat_out_of_memory(error);
    LEAT_TRY(leat_input_arrays_check_all(&feed->input_arrays, error));
    if (feed->options->kept_column_count > 0 || feed->options->column_list_count > 0)
        return LEAT_FAIL(
            error, LEAT_INVALID_ARGUMENT,
            "tensor files have no columns to %s; expected Parquet, Arrow, JSON Lines or CSV",
            feed->options->column_list_count > 0 ? "choose" : "keep");

    feed->mode = LEAT_FEED_RECORDS;
    if (feed->options->records || (feed->engine->runner && program_of(feed)->has_batch_of_one))
        return open_streamed(feed, error);

    feed->mode = LEAT_FEED_BATCH;
    LEAT_TRY(check_batch(feed, shapes, error));
    feed->whole_count = batch_length(feed, shapes);
    size_t count = leat_count_records(program_of(feed), shapes);
    if (feed->engine->has_mask || (count > 0 && !works_only_whole(feed, shapes, count)))
        return open_streamed(feed, error);
    return open_whole(feed, shapes, error);
}
