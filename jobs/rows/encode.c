#include "jobs/rows/encode.h"

#include "graph/model/ports.h"
#include "jobs/files/hooks.h"

#include <inttypes.h>
#include <string.h>

struct leat_job_records {
    const leat_feed *feed;
    leat_chunk *chunk;
    const leat_record_batch *texts;
    leat_record_batch *inputs;
    leat_array *arrays; /* the record that is being added; and then those that it is a part of */

    size_t group, group_start; /* of the texts: the one that has the next record, and its first */
    size_t wanted_count, given_count;
    size_t extra_count; /* of parts, past the first of each record */
};

static size_t placed_count(const leat_job_records *records) {
    return records->inputs->record_count - records->extra_count;
}

/* ---- For the encoder ---- */

/* Copies the failures that come before the next good record. */
static leat_status pass_failures(leat_job_records *records, leat_error *error) {
    for (; records->group < records->texts->groups.count; records->group++) {
        const leat_record_group *group = &records->texts->groups.items[records->group];
        if (group->status != LEAT_OK) {
            leat_error cause;
            leat_error_set(&cause, group->status, "%s",
                           leat_record_batch_message(records->texts, group));
            LEAT_TRY(leat_record_batch_fail(records->inputs, group->count, &cause, error));
        }
        if (placed_count(records) < records->group_start + group->count)
            break;
        records->group_start += group->count;
    }
    return LEAT_OK;
}

static leat_status refuse_count(const leat_job_records *records, leat_error *error) {
    return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "the encoder has made %zu records of %zu",
                     records->given_count, records->wanted_count);
}

static leat_status begin_record(leat_job_records *records, leat_error *error) {
    return ++records->given_count > records->wanted_count ? refuse_count(records, error)
                                                          : pass_failures(records, error);
}

leat_status leat_job_records_add(leat_job_records *records, const leat_named_tensor *inputs,
                                 size_t input_count, leat_error *error) {
    LEAT_TRY(begin_record(records, error));
    return leat_engine_put(records->feed->engine, inputs, input_count, records->arrays,
                           records->inputs, error);
}

/* An input that is missing stays so. */
static leat_status take_part(const leat_array *joined, int64_t begin, int64_t end, leat_array *part,
                             leat_error *error) {
    *part = *joined;
    if (joined->dtype == LEAT_DTYPE_UNKNOWN)
        return LEAT_OK;
    if (joined->rank == 0 || begin < 0 || end < begin || end > joined->dims[0])
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "the encoder gives the offsets %" PRId64 " and %" PRId64
                         " in an input of shape %s; expected a part of its first axis",
                         begin, end, leat_dims_phrase(joined->rank, joined->dims).chars);

    size_t row_count = leat_array_span(joined, 1, joined->rank);
    part->dims[0] = end - begin;
    part->count = (size_t)(end - begin) * row_count;
    part->data =
        part->count > 0 ? leat_element_at(joined, (size_t)begin * row_count) : joined->data;
    return LEAT_OK;
}

static leat_status take_joined(leat_job_records *records, const leat_named_tensor *inputs,
                               size_t input_count, leat_error *error) {
    const leat_engine *engine = records->feed->engine;
    leat_array *joined = records->arrays + engine->input_count;
    memset(joined, 0, engine->input_count * sizeof *joined);
    return leat_ports_arrange(joined, engine->model, inputs, input_count, error);
}

/* From `bounds[0]` up to `bounds[1]` of what is joined. */
static leat_status put_part(leat_job_records *records, const int64_t *bounds, leat_error *error) {
    const leat_engine *engine = records->feed->engine;
    const leat_array *joined = records->arrays + engine->input_count;
    for (size_t i = 0; i < engine->input_count; i++)
        LEAT_TRY(take_part(&joined[i], bounds[0], bounds[1], &records->arrays[i], error));
    return leat_engine_put_arrays(engine, records->arrays, records->inputs, error);
}

leat_status leat_job_records_add_joined(leat_job_records *records, const leat_named_tensor *inputs,
                                        size_t input_count, const int64_t *offsets,
                                        size_t record_count, leat_error *error) {
    LEAT_TRY(take_joined(records, inputs, input_count, error));
    for (size_t i = 0; i < record_count; i++) {
        LEAT_TRY(begin_record(records, error));
        LEAT_TRY(put_part(records, offsets + i, error));
    }
    return LEAT_OK;
}

leat_status leat_job_records_add_parts(leat_job_records *records, const leat_named_tensor *inputs,
                                       size_t input_count, const int64_t *offsets,
                                       size_t part_count, leat_error *error) {
    if (part_count == 0 || (part_count > 1 && !records->feed->options->decoder))
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "the encoder gives a record in %zu parts; expected one, or more for a "
                         "decoder to join",
                         part_count);
    LEAT_TRY(take_joined(records, inputs, input_count, error));
    LEAT_TRY(begin_record(records, error));

    leat_split split = {placed_count(records), part_count};
    if (part_count > 1 && !LEAT_APPEND(records->chunk->splits, split))
        return leat_out_of_memory(error);
    records->extra_count += part_count - 1;
    for (size_t i = 0; i < part_count; i++)
        LEAT_TRY(put_part(records, offsets + i, error));
    return LEAT_OK;
}

void leat_job_records_count_cut(leat_job_records *records, size_t count) {
    records->chunk->cut_count += count;
}

leat_status leat_job_records_fail(leat_job_records *records, const char *message,
                                  leat_error *error) {
    leat_error cause;
    leat_error_set(&cause, LEAT_INVALID_ARGUMENT, "%s", message);
    LEAT_TRY(begin_record(records, error));
    return leat_record_batch_fail(records->inputs, 1, &cause, error);
}

/* ---- For the feed ---- */

/* A file's path is stored as a string, and its contents as bytes. */
static leat_job_file file_of(leat_array stored) {
    if (stored.dtype == LEAT_STRING)
        return (leat_job_file){.path = *(const char **)stored.data};
    return (leat_job_file){.bytes = stored.data, .size_bytes = stored.count};
}

/* Lists the good records in the one of the two that is not NULL. Gives their count. */
static size_t list_records(const leat_record_batch *batch, const char **texts,
                           leat_job_file *files) {
    size_t count = 0;
    for (size_t index = 0; index < batch->groups.count; index++) {
        const leat_record_group *group = &batch->groups.items[index];
        for (size_t i = 0; group->status == LEAT_OK && i < group->count; i++, count++) {
            if (files)
                files[count] = file_of(leat_record_batch_array(batch, index, i, 0));
            for (size_t column = 0; texts && column < batch->port_count; column++)
                *texts++ = *(const char **)leat_record_batch_array(batch, index, i, column).data;
        }
    }
    return count;
}

static leat_status encode(const char **texts, leat_job_file *files, leat_job_records *records,
                          leat_error *error) {
    const leat_job_encoder *encoder = records->feed->options->encoder;
    size_t count = records->wanted_count = list_records(records->texts, texts, files);
    if (count > 0) {
        leat_error cause = {.message = "the encoder has failed"};
        leat_status status =
            files ? encoder->encode_files(encoder->context, files, count, records, &cause)
                  : encoder->encode(encoder->context, texts, count, records, &cause);
        LEAT_TRY(leat_hook_result(status, &cause, error));
    }

    if (records->given_count != records->wanted_count)
        return refuse_count(records, error);
    LEAT_TRY(pass_failures(records, error));

    /* An encoder that passed over a failure to add one would move all later rows. */
    bool is_whole = placed_count(records) == records->texts->record_count;
    return is_whole ? LEAT_OK : leat_out_of_memory(error);
}

leat_status leat_encode_chunk(const leat_feed *feed, leat_chunk *chunk, leat_error *error) {
    leat_job_records records = {feed, chunk, &chunk->stored, &chunk->inputs,
                                .arrays =
                                    leat_alloc(2 * feed->engine->input_count, sizeof(leat_array))};
    const char **texts = NULL;
    leat_job_file *files = NULL;
    if (leat_takes_files(feed->options))
        files = leat_alloc(chunk->count, sizeof *files);
    else
        texts = leat_alloc(chunk->count * feed->port_count, sizeof *texts);

    leat_status status = records.arrays && (texts || files) ? encode(texts, files, &records, error)
                                                            : leat_out_of_memory(error);
    leat_free(records.arrays);
    leat_free(texts);
    leat_free(files);
    return status;
}
