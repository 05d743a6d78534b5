#include "jobs/out/sink.h"

#include "jobs/arrow/batch.h"
#include "jobs/arrow/spell.h"
#include "jobs/files/npy_header.h"
#include "jobs/out/decode.h"
#include "jobs/out/side_files.h"

#include <string.h>

#define KEPT_PREFIX "input_"

#define REFUSE(sink, error, format, ...)                                                           \
    LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "cannot write \"%s\": " format,                        \
              (sink)->options->output, __VA_ARGS__)

/* ---- Opening ---- */

static const leat_sink_kind *kind_for(leat_file_kind kind) {
    if (leat_kind_is_tensors(kind))
        return &leat_tensor_sink;
    if (leat_kind_is_table(kind))
        return &leat_table_sink;
    return kind == LEAT_FILE_JSON_LINES ? &leat_json_sink : &leat_csv_sink;
}

static leat_status choose_kind(leat_sink *sink, leat_error *error) {
    leat_file_kind kind = leat_output_kind(sink->options);
    leat_kind_by_name(sink->options->output, &sink->compression);
    if (kind == LEAT_FILE_UNKNOWN || kind == LEAT_FILE_JSON)
        return REFUSE(sink, error, "its extension names no format to write; expected %s",
                      LEAT_EXTENSIONS);
    if ((leat_kind_is_tensors(kind) || leat_kind_is_table(kind)) &&
        sink->compression != LEAT_UNCOMPRESSED)
        return REFUSE(sink, error, "only text is compressed; expected %s", ".jsonl, .csv or .tsv");
    if (leat_kind_is_tensors(kind) && sink->options->kept_column_count > 0)
        return REFUSE(sink, error,
                      "it has no place for column \"%s\"; write a .parquet, .jsonl or .csv file",
                      sink->options->kept_columns[0]);

    sink->file_kind = kind;
    sink->kind = kind_for(kind);
    return LEAT_OK;
}

static leat_status check_dtype(const leat_sink *sink, const char *name, leat_dtype dtype,
                               leat_error *error) {
    if (leat_dtype_is_container(dtype) ||
        (dtype == LEAT_STRING && leat_kind_is_tensors(sink->file_kind)))
        return LEAT_FAIL(error, LEAT_UNSUPPORTED,
                         "cannot write output \"%s\" to \"%s\": it is of type %s; %s", name,
                         sink->options->output, leat_dtype_name(dtype),
                         dtype == LEAT_STRING ? "write a .parquet, .jsonl or .csv file"
                                              : "choose tensors with the option \"outputs\"");

    if (leat_dtype_in(dtype, LEAT_NIBBLES) &&
        (leat_kind_is_tensors(sink->file_kind) || leat_kind_is_table(sink->file_kind)))
        return LEAT_FAIL(
            error, LEAT_UNSUPPORTED,
            "cannot write output \"%s\" to \"%s\": it is of type %s; write a .jsonl or .csv file",
            name, sink->options->output, leat_dtype_name(dtype));

    bool is_numpy = sink->file_kind == LEAT_FILE_NPY || sink->file_kind == LEAT_FILE_NPZ;
    leat_status status =
        is_numpy && dtype != LEAT_DTYPE_UNKNOWN ? leat_npy_check_dtype(dtype, error) : LEAT_OK;
    if (status != LEAT_OK)
        leat_error_prefix(error, "cannot write output \"%s\" to \"%s\"", name,
                          sink->options->output);
    return status;
}

static leat_outlet model_outlet(const leat_sink *sink, size_t index) {
    const leat_job_options *options = sink->options;
    const char *name = options->output_name_count > 0 ? options->output_names[index]
                                                      : sink->engine->model->outputs[index].name;
    return (leat_outlet){name, index, LEAT_JOIN_ON_NEW_AXIS,
                         .shape.dtype = sink->engine->model->outputs[index].dtype};
}

static leat_status add_outlet(leat_sink *sink, size_t index, leat_table *names, leat_error *error) {
    const leat_job_options *options = sink->options;
    leat_outlet outlet =
        options->decoder ? leat_decoded_outlet(sink, index) : model_outlet(sink, index);
    const char *name = outlet.name;
    if (leat_table_find(names, name, strlen(name))) /* a model may list one value twice */
        return options->decoder || options->output_name_count > 0
                   ? REFUSE(sink, error, "two outputs are named \"%s\"", name)
                   : LEAT_OK;

    LEAT_TRY(check_dtype(sink, name, outlet.shape.dtype, error));
    return leat_table_put(names, name, strlen(name), sink) && LEAT_APPEND(sink->outlets, outlet)
               ? LEAT_OK
               : leat_out_of_memory(error);
}

static leat_status add_outlets(leat_sink *sink, size_t count, leat_error *error) {
    leat_table names = {0};
    leat_status status = LEAT_OK;
    for (size_t i = 0; i < count && status == LEAT_OK; i++)
        status = add_outlet(sink, i, &names, error);
    leat_table_deinit(&names);
    return status;
}

leat_status leat_sink_open(leat_sink *sink, leat_error *error) {
    size_t named_count = sink->options->output_name_count, count = sink->engine->output_count;
    if (named_count > count)
        return REFUSE(sink, error, "%zu outputs are named, and the model has %zu", named_count,
                      count);

    LEAT_TRY(choose_kind(sink, error));
    if (sink->options->decoder)
        count = leat_decoded_outlet_count(sink);
    LEAT_TRY(add_outlets(sink, named_count > 0 ? named_count : count, error));
    if (sink->file_kind == LEAT_FILE_NPY && sink->outlets.count > 1 && !sink->options->decoder)
        return REFUSE(sink, error,
                      "there are %zu outputs and a .npy file holds one; write a .npz file, or "
                      "choose one with the option \"outputs\"",
                      sink->outlets.count);

    sink->is_standard_output = strcmp(sink->options->output, LEAT_STANDARD_STREAM) == 0;
    sink->has_file = leat_writes_file(sink->options);
    return sink->has_file ? leat_draft_try(sink->options->output, error) : LEAT_OK;
}

static bool has_output(const leat_sink *sink, const char *name) {
    for (size_t i = 0; !leat_sink_list(sink) && i < sink->outlets.count; i++)
        if (strcmp(sink->outlets.items[i].name, name) == 0)
            return true;
    return leat_sink_list(sink) && strcmp(leat_sink_list(sink), name) == 0;
}

/* People keep their true labels beside a decoder's, whose names they cannot choose. */
static leat_status name_kept_columns(leat_sink *sink, leat_error *error) {
    size_t count = sink->options->kept_column_count;
    sink->kept_names = leat_region_alloc(&sink->region, count, sizeof *sink->kept_names);
    if (!sink->kept_names)
        return leat_out_of_memory(error);

    for (size_t i = 0; i < count; i++) {
        const char *name = sink->kept_names[i] = sink->options->kept_columns[i];
        if (!has_output(sink, name))
            continue;

        leat_phrase other = {0};
        leat_phrase_append(&other, KEPT_PREFIX "%s", name);
        bool is_free = sink->options->decoder && !has_output(sink, other.chars);
        for (size_t k = 0; k < count; k++)
            is_free &= strcmp(sink->options->kept_columns[k], other.chars) != 0;
        if (!is_free)
            return REFUSE(sink, error, "\"%s\" is both an output and a kept column", name);
        sink->kept_names[i] = leat_region_string(&sink->region, other.chars, strlen(other.chars));
        if (!sink->kept_names[i])
            return leat_out_of_memory(error);
    }
    return LEAT_OK;
}

leat_status leat_sink_hold(leat_sink *sink, const leat_feed *feed, leat_error *error) {
    LEAT_TRY(name_kept_columns(sink, error));
    if (sink->kind->check)
        LEAT_TRY(sink->kind->check(sink, feed, error));

    size_t spool_count = LEAT_FIRST_OUTPUT_SPOOL + (sink->kind->format ? 1 : sink->outlets.count);
    const char *output = sink->has_file ? sink->options->output : NULL;
    return sink->is_standard_output ? LEAT_OK
                                    : leat_staging_open(&sink->staging, output, spool_count, error);
}

void leat_sink_close(leat_sink *sink) {
    if (sink->table.release)
        sink->table.release(&sink->table);
    leat_staging_close(&sink->staging);
    leat_free(sink->outlets.items);
    leat_region_deinit(&sink->region);
    leat_free(sink->held.chars);
    leat_free(sink->scratch.chars);
}

static leat_status choose_join(const leat_sink *sink, const leat_feed *feed, leat_outlet *outlet,
                               leat_error *error) {
    if (feed->mode == LEAT_FEED_RECORDS || sink->kind->format)
        return LEAT_OK;

    const leat_program *program = sink->engine->runner->program;
    outlet->join = feed->mode == LEAT_FEED_WHOLE ? LEAT_JOIN_AS_ONE
                   : program->splits ? program->slots[program->outputs[outlet->port]].record_axis
                                     : program->output_record_axes[outlet->port];
    if (outlet->join == LEAT_JOIN_AS_ONE && feed->mode == LEAT_FEED_BATCH && sink->engine->has_mask)
        return REFUSE(sink, error,
                      "output \"%s\" has no batch axis on which to join masked records",
                      outlet->name);
    return LEAT_OK;
}

leat_status leat_sink_start(leat_sink *sink, const leat_feed *feed, leat_error *error) {
    sink->total_count = feed->end - feed->first;
    sink->has_shards = feed->sources.files.count > 1;
    for (size_t i = 0; i < sink->outlets.count; i++)
        LEAT_TRY(choose_join(sink, feed, &sink->outlets.items[i], error));
    return sink->is_standard_output ? LEAT_OK : leat_staging_begin(&sink->staging, error);
}

/* ---- Writing ---- */

/* Gives a table's kept values as JSON, for the records that will be written as text. */
static leat_status spell_kept(const leat_sink *sink, leat_chunk *chunk, leat_error *error) {
    size_t kept_count = sink->options->kept_column_count, record = 0;
    if (!leat_reserve(&chunk->kept.items, &chunk->kept.capacity, chunk->count * kept_count,
                      sizeof(size_t)))
        return leat_out_of_memory(error);

    for (size_t index = 0; index < chunk->outputs.groups.count; index++) {
        const leat_record_group *group = &chunk->outputs.groups.items[index];
        bool is_text = sink->kind != &leat_table_sink || group->status != LEAT_OK;
        for (size_t i = record * kept_count; is_text && i < (record + group->count) * kept_count;
             i++) {
            chunk->kept.items[i] = chunk->kept_text.length;
            size_t row = chunk->table_index + i / kept_count;
            leat_arrow_column column = leat_arrow_kept(chunk->table, i % kept_count, &row);
            leat_arrow_spell(column, row, &chunk->kept_text);
            leat_text_add(&chunk->kept_text, "", 1);
        }
        record += group->count;
    }
    return chunk->kept_text.failed ? leat_out_of_memory(error) : LEAT_OK;
}

leat_status leat_sink_format(const leat_sink *sink, leat_chunk *chunk, leat_error *error) {
    if (chunk->table && sink->options->kept_column_count > 0)
        LEAT_TRY(spell_kept(sink, chunk, error));
    return sink->kind->format ? sink->kind->format(sink, chunk, error) : LEAT_OK;
}

static leat_status release_held(leat_sink *sink, leat_error *error) {
    for (size_t at = 0; at < sink->held.length; at += strlen(sink->held.chars + at) + 1) {
        LEAT_TRY(sink->kind->fill(sink, sink->held.chars + at, error));
        sink->record_count++;
    }
    sink->held.length = 0;
    return LEAT_OK;
}

static leat_status settle_shapes(leat_sink *sink, leat_error *error) {
    for (size_t i = 0; i < sink->outlets.count; i++) {
        const leat_outlet *outlet = &sink->outlets.items[i];
        LEAT_TRY(check_dtype(sink, outlet->name, outlet->shape.dtype, error));
        if (outlet->join == LEAT_JOIN_ON_NEW_AXIS && !sink->kind->format &&
            outlet->shape.rank == LEAT_MAX_RANK)
            return REFUSE(sink, error, "output \"%s\" would have more than %d axes", outlet->name,
                          LEAT_MAX_RANK);
    }
    sink->is_shaped = true;
    if (sink->kind->begin)
        LEAT_TRY(sink->kind->begin(sink, error));
    return release_held(sink, error);
}

bool leat_has_first_shape(const leat_sink *sink, const leat_outlet *outlet,
                          const leat_array *shape) {
    (void)sink;
    return leat_same_shape(shape, &outlet->shape);
}

static leat_status check_shapes(leat_sink *sink, const leat_chunk *chunk, size_t group,
                                size_t record, leat_error *error) {
    size_t open_count = sink->options->decoder ? 0 : sink->outlets.count; /* it has said its own */
    for (leat_outlet *outlet = sink->outlets.items; outlet < sink->outlets.items + open_count;
         outlet++) {
        leat_array shape = leat_record_batch_array(&chunk->outputs, group, 0, outlet->port);
        if (leat_dtype_is_indirect(shape.dtype)) /* the model may not have said so */
            LEAT_TRY(check_dtype(sink, outlet->name, shape.dtype, error));
        if (!sink->is_shaped)
            outlet->shape = shape;
        if (sink->kind->suits && !sink->kind->suits(sink, outlet, &shape))
            return REFUSE(
                sink, error,
                "%s gives output \"%s\" the shape %s, and earlier ones %s; write a .jsonl "
                "file, which holds records of any shapes",
                leat_chunk_place(chunk, record).chars, outlet->name,
                leat_dims_phrase(shape.rank, shape.dims).chars,
                leat_dims_phrase(outlet->shape.rank, outlet->shape.dims).chars);
    }
    return sink->is_shaped ? LEAT_OK : settle_shapes(sink, error);
}

static leat_status note_failure(leat_sink *sink, const leat_chunk *chunk, size_t record,
                                const char *message, leat_error *error) {
    sink->failed_count++;
    if (!sink->has_file)
        return LEAT_OK;

    leat_text_reset(&sink->scratch);
    leat_put_failure_line(sink, chunk, record, sink->has_shards, message, &sink->scratch);
    if (sink->kind == &leat_csv_sink)
        leat_hold_kept_cells(sink, chunk, record);
    if (sink->kind->fill)
        leat_text_add(&sink->held, "", 1);
    if (sink->scratch.failed || sink->held.failed)
        return leat_out_of_memory(error);

    LEAT_TRY(leat_spool_append(&sink->staging.spools[LEAT_FAILURES_SPOOL], sink->scratch.chars,
                               sink->scratch.length, error));
    return sink->is_shaped && sink->kind->fill ? release_held(sink, error) : LEAT_OK;
}

leat_status leat_sink_place(leat_sink *sink, const leat_chunk *chunk, leat_spool_parts *later,
                            leat_error *error) {
    const leat_record_batch *outputs = &chunk->outputs;
    sink->guarded_count += chunk->guarded_count;
    sink->incomplete_count += chunk->incomplete_count;
    sink->cut_count += chunk->cut_count;
    for (size_t index = 0, record = 0; index < outputs->groups.count; index++) {
        const leat_record_group *group = &outputs->groups.items[index];
        if (group->status == LEAT_OK)
            LEAT_TRY(check_shapes(sink, chunk, index, record, error));
        for (size_t i = 0; group->status != LEAT_OK && i < group->count; i++)
            LEAT_TRY(note_failure(sink, chunk, record + i,
                                  leat_record_batch_message(outputs, group), error));

        if (group->status == LEAT_OK || !sink->kind->fill) {
            LEAT_TRY(sink->kind->place(sink, chunk, index, later, error));
            sink->record_count += group->count;
        }
        record += group->count;
    }
    return LEAT_OK;
}

/* ---- Finishing ---- */

/* As the model declares it, with 0 for a free size. */
static leat_array declared_shape(const leat_sink *sink, size_t output) {
    const leat_port *port = &sink->engine->model->outputs[output];
    const leat_runner *runner = sink->engine->runner;
    int record_axis = runner ? runner->program->output_record_axes[output] : LEAT_NO_AXIS;
    leat_array shape = {.dtype = port->dtype == LEAT_DTYPE_UNKNOWN ? LEAT_FLOAT32 : port->dtype};
    for (; shape.rank < port->rank; shape.rank++) {
        int64_t size = port->dims[shape.rank];
        shape.dims[shape.rank] = size == LEAT_FREE_DIM ? shape.rank == record_axis : size;
    }
    shape.count = leat_array_span(&shape, 0, shape.rank);
    return shape;
}

/* No record has succeeded, so the model has to say. */
static leat_status guess_shapes(leat_sink *sink, const leat_feed *feed, leat_error *error) {
    const leat_engine *engine = sink->engine;
    leat_array *shapes = leat_alloc(engine->output_count, sizeof *shapes);
    leat_forecast forecast;
    if (!shapes)
        return leat_out_of_memory(error);
    if (feed->sample)
        leat_forecast_record(engine, feed->sample, &forecast, shapes);

    for (leat_outlet *outlet = sink->outlets.items;
         outlet < sink->outlets.items + sink->outlets.count; outlet++) {
        outlet->shape = shapes[outlet->port].dtype != LEAT_DTYPE_UNKNOWN
                            ? shapes[outlet->port]
                            : declared_shape(sink, outlet->port);
        if (outlet->join == LEAT_JOIN_ON_NEW_AXIS && engine->runner)
            leat_remove_axis(&outlet->shape,
                             engine->runner->program->output_record_axes[outlet->port]);
        if (outlet->join == LEAT_JOIN_AS_ONE) /* nothing has given it a value */
            outlet->join = outlet->shape.rank > 0 ? 0 : LEAT_JOIN_ON_NEW_AXIS;
    }
    leat_free(shapes);
    return settle_shapes(sink, error);
}

leat_status leat_sink_finish(leat_sink *sink, const leat_feed *feed, leat_path *path,
                             leat_error *error) {
    if (!sink->is_shaped)
        LEAT_TRY(sink->options->decoder ? settle_shapes(sink, error)
                                        : guess_shapes(sink, feed, error));
    return sink->is_standard_output ? LEAT_OK : sink->kind->finish(sink, feed, path, error);
}

leat_status leat_sink_publish(leat_sink *sink, const leat_feed *feed, const leat_path *path,
                              leat_error *error) {
    if (sink->options->output_table) {
        *sink->options->output_table = sink->table;
        sink->table.release = NULL;
    }
    if (!sink->has_file)
        return LEAT_OK;
    LEAT_TRY(leat_publish_side_files(sink, feed, path, error));
    LEAT_TRY(leat_staging_publish(&sink->staging.output, path->chars, error));
    leat_staging_drop_checkpoint(&sink->staging);
    return LEAT_OK;
}
