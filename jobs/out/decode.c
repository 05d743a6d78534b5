#include "jobs/out/decode.h"

#include "jobs/files/hooks.h"
#include "kernels/ops/text/letters.h"

#include <inttypes.h>

/* ---- Outlets ---- */

static const leat_job_field record_field = {"record", .dtype = LEAT_INT64};

/* Tensors have the items of all records end to end, so each item says whose it is. */
static bool numbers_items(const leat_sink *sink) {
    return leat_sink_list(sink) && leat_kind_is_tensors(sink->file_kind);
}

size_t leat_decoded_outlet_count(const leat_sink *sink) {
    return sink->options->decoder->field_count + numbers_items(sink);
}

static size_t longest_label(const leat_job_field *field) {
    size_t longest = 1;
    for (size_t i = 0; i < field->label_count; i++) {
        size_t length = 0;
        for (const char *label = field->labels[i]; leat_take_character(&label);)
            length++;
        longest = leat_max_size(longest, length);
    }
    return longest;
}

leat_outlet leat_decoded_outlet(const leat_sink *sink, size_t index) {
    const leat_job_decoder *decoder = sink->options->decoder;
    bool is_number = numbers_items(sink) && index == 0;
    size_t port = is_number ? decoder->field_count : index - numbers_items(sink);
    const leat_job_field *field = is_number ? &record_field : &decoder->fields[port];
    leat_outlet outlet = {field->name, port,
                          decoder->list_name ? LEAT_JOIN_END_TO_END : LEAT_JOIN_ON_NEW_AXIS,
                          .shape.dtype = field->dtype, .field = field};

    leat_array *shape = &outlet.shape;
    if (decoder->list_name || decoder->item_count > 0)
        shape->dims[shape->rank++] = (int64_t)decoder->item_count;
    if (field->label_count > 0 && !leat_kind_is_tensors(sink->file_kind)) {
        shape->dtype = LEAT_STRING;
    } else if (field->label_count > 0 && sink->file_kind != LEAT_FILE_SAFETENSORS) {
        outlet.label_width = longest_label(field);
        shape->dtype = LEAT_UINT32;
        shape->dims[shape->rank++] = (int64_t)outlet.label_width;
    }
    shape->count = leat_array_span(shape, 0, shape->rank);
    return outlet;
}

/* ---- For the decoder ---- */

struct leat_job_results {
    const leat_sink *sink;
    leat_chunk *chunk;
    const leat_record_group **failures; /* by record: of the first part that failed, or NULL */
    leat_array *shapes;                 /* by port, of the result that is being added */
    size_t wanted_count, given_count;
};

/* Copies the failures that come before the next good record. */
static leat_status pass_failures(leat_job_results *results, leat_error *error) {
    leat_chunk *chunk = results->chunk;
    for (size_t record; (record = chunk->outputs.record_count) < chunk->count;) {
        const leat_record_group *group = results->failures[record];
        if (!group)
            break;
        leat_error cause;
        leat_error_set(&cause, group->status, "%s",
                       leat_record_batch_message(&chunk->computed, group));
        LEAT_TRY(leat_record_batch_fail(&chunk->outputs, 1, &cause, error));
    }
    return LEAT_OK;
}

static leat_status refuse_count(const leat_job_results *results, leat_error *error) {
    return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "the decoder has made %zu results of %zu",
                     results->given_count, results->wanted_count);
}

static leat_status begin_result(leat_job_results *results, leat_error *error) {
    return ++results->given_count > results->wanted_count ? refuse_count(results, error)
                                                          : pass_failures(results, error);
}

static leat_status put_label(const leat_outlet *outlet, int64_t index, leat_text *column,
                             leat_error *error) {
    if (index < 0 || (size_t)index >= outlet->field->label_count)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "the decoder gives %" PRId64 " for field \"%s\", which has %zu labels",
                         index, outlet->name, outlet->field->label_count);

    const char *label = outlet->field->labels[index];
    if (outlet->shape.dtype == LEAT_STRING)
        leat_text_add(column, &label, sizeof label);
    else if (outlet->label_width == 0)
        leat_text_add(column, &index, sizeof index);
    for (size_t i = 0; i < outlet->label_width; i++)
        leat_text_add(column, &(uint32_t){leat_take_character(&label)}, sizeof(uint32_t));
    return LEAT_OK;
}

static leat_status put_values(const leat_job_results *results, const leat_outlet *outlet,
                              const void *const *values, size_t item_count, leat_error *error) {
    leat_record_batch *outputs = &results->chunk->outputs;
    leat_text *column = &outputs->columns[outlet->port].bytes;
    int64_t record = (int64_t)(results->chunk->first + outputs->record_count);
    size_t item_bytes = leat_dtype_size(outlet->field->dtype);

    for (size_t i = 0; i < item_count; i++) {
        if (outlet->field == &record_field)
            leat_text_add(column, &record, sizeof record);
        else if (outlet->field->label_count > 0)
            LEAT_TRY(put_label(outlet, ((const int64_t *)values[outlet->port])[i], column, error));
        else
            leat_text_add(column, (const char *)values[outlet->port] + i * item_bytes, item_bytes);
    }
    return LEAT_OK;
}

leat_status leat_job_results_add(leat_job_results *results, const void *const *values,
                                 size_t item_count, leat_error *error) {
    const leat_sink *sink = results->sink;
    size_t wanted_count = leat_max_size(sink->options->decoder->item_count, 1);
    if (!leat_sink_list(sink) && item_count != wanted_count)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "the decoder gives a result of %zu items; expected %zu", item_count,
                         wanted_count);
    LEAT_TRY(begin_result(results, error));

    leat_record_batch_rewind(&results->chunk->outputs);
    for (size_t i = 0; i < sink->outlets.count; i++) {
        const leat_outlet *outlet = &sink->outlets.items[i];
        leat_array *shape = &results->shapes[outlet->port];
        if (leat_sink_list(sink)) {
            shape->dims[0] = (int64_t)item_count;
            shape->count = leat_array_span(shape, 0, shape->rank);
        }
        LEAT_TRY(put_values(results, outlet, values, item_count, error));
    }
    return leat_record_batch_claim(&results->chunk->outputs, results->shapes, 1, false, error);
}

leat_status leat_job_results_fail(leat_job_results *results, const char *message,
                                  leat_error *error) {
    leat_error cause;
    leat_error_set(&cause, LEAT_INVALID_ARGUMENT, "%s", message);
    LEAT_TRY(begin_result(results, error));
    return leat_record_batch_fail(&results->chunk->outputs, 1, &cause, error);
}

/* ---- For the flow ---- */

/* Goes through a batch's records in order. */
typedef struct cursor {
    const leat_record_batch *batch;
    size_t group, index;
} cursor;

/* Passes one record. Gives its group if it has failed; or else NULL, and its arrays. */
static const leat_record_group *take_record(cursor *at, leat_array *arrays) {
    const leat_record_group *group = &at->batch->groups.items[at->group];
    for (size_t i = 0; group->status == LEAT_OK && i < at->batch->port_count; i++)
        arrays[i] = leat_record_batch_array(at->batch, at->group, at->index, i);
    if (++at->index == group->count)
        *at = (cursor){at->batch, .group = at->group + 1};
    return group->status == LEAT_OK ? NULL : group;
}

/* Lists the good records, and notes the failures of the others. NULL when memory runs out. */
static leat_job_computed *list_records(leat_job_results *results, leat_region *region) {
    const leat_chunk *chunk = results->chunk;
    size_t column_count = chunk->stored.port_count, output_count = chunk->computed.port_count;
    leat_job_computed *records = leat_region_alloc(region, chunk->count, sizeof *records);
    const char **texts = leat_region_alloc(region, chunk->count * column_count, sizeof *texts);
    leat_array *columns = leat_region_alloc(region, column_count, sizeof *columns);
    leat_array *outputs =
        leat_region_alloc(region, chunk->computed.record_count * output_count, sizeof *outputs);
    if (!records || !texts || !columns || !outputs)
        return NULL;

    bool has_texts = !leat_takes_files(results->sink->options);
    cursor rows = {.batch = &chunk->stored}, parts = {.batch = &chunk->computed};
    for (size_t record = 0, split = 0; record < chunk->count; record++) {
        bool is_split = split < chunk->splits.count && chunk->splits.items[split].record == record;
        leat_job_computed own = {has_texts ? texts : NULL, outputs,
                                 is_split ? chunk->splits.items[split++].part_count : 1};
        for (size_t i = 0; i < own.part_count; i++, outputs += output_count) {
            const leat_record_group *failure = take_record(&parts, outputs);
            results->failures[record] =
                results->failures[record] ? results->failures[record] : failure;
        }

        bool has_row = !take_record(&rows, columns);
        for (size_t i = 0; has_row && has_texts && i < column_count; i++)
            *texts++ = *(const char **)columns[i].data;
        if (!results->failures[record])
            records[results->wanted_count++] = own;
    }
    return records;
}

static leat_status decode(leat_job_results *results, leat_region *region, leat_error *error) {
    const leat_job_decoder *decoder = results->sink->options->decoder;
    leat_chunk *chunk = results->chunk;
    results->failures = leat_region_alloc(region, chunk->count, sizeof(leat_record_group *));
    results->shapes = leat_region_alloc(region, chunk->outputs.port_count, sizeof(leat_array));
    const leat_job_computed *records =
        results->failures && results->shapes ? list_records(results, region) : NULL;
    if (!records)
        return leat_out_of_memory(error);

    for (size_t i = 0; i < results->sink->outlets.count; i++)
        results->shapes[results->sink->outlets.items[i].port] =
            results->sink->outlets.items[i].shape;
    if (results->wanted_count > 0) {
        leat_error cause = {.message = "the decoder has failed"};
        leat_status status =
            decoder->decode(decoder->context, records, results->wanted_count, results, &cause);
        LEAT_TRY(leat_hook_result(status, &cause, error));
    }

    if (results->given_count != results->wanted_count)
        return refuse_count(results, error);
    LEAT_TRY(pass_failures(results, error));

    /* A decoder that passed over a failure to add one would move all later rows. */
    return chunk->outputs.record_count == chunk->count ? LEAT_OK : leat_out_of_memory(error);
}

leat_status leat_decode_chunk(const leat_sink *sink, leat_chunk *chunk, leat_error *error) {
    leat_region region = {0};
    leat_record_batch_clear(&chunk->outputs);
    leat_status status = decode(&(leat_job_results){sink, .chunk = chunk}, &region, error);
    leat_region_deinit(&region);
    return status;
}
