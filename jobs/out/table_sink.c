/* Parquet, Arrow, and tables in memory. A Parquet file cannot be added to, so rows are packed into
 * the spool as lines would be, and become a table at the end. */
#include "jobs/arrow/batch.h"
#include "jobs/arrow/unpacker.h"
#include "jobs/files/hooks.h"
#include "jobs/out/table_schema.h"
#include "jobs/out/text_sink.h"
#include "jobs/text/json_scan.h"
#include "jobs/tuning.h"

#include <strings.h>
#include <unistd.h>

/* ---- Rows ---- */

/* `value` is NULL if the record has none. */
static void pack_text(leat_text *packed, const char *value, bool is_json) {
    if (!value || (is_json && strcasecmp(value, "null") == 0)) {
        leat_pack_tag(packed, LEAT_PACKED_NULL);
    } else if (!is_json || value[0] != '"') {
        leat_pack_string(packed, is_json ? LEAT_PACKED_JSON : LEAT_PACKED_VALUE, value,
                         strlen(value));
    } else {
        leat_text plain = {0};
        leat_json_unescape((leat_json){value, value + 1, value + strlen(value) - 1}, &plain);
        leat_pack_string(packed, LEAT_PACKED_VALUE, plain.chars, plain.length);
        packed->failed |= plain.failed;
        leat_free(plain.chars);
    }
}

static void pack_output(const leat_sink *sink, leat_chunk *chunk, size_t group, size_t index,
                        size_t output) {
    leat_array array = leat_record_batch_array(&chunk->outputs, group, index, output);
    if (!sink->options->decoder && leat_is_scalar_column(sink, output, &array))
        array.rank = 0;
    if (!leat_dtype_is_container(array.dtype)) /* which is refused when it is placed */
        leat_pack_array(&chunk->lines, &array);
}

/* As a list of structs. */
static void pack_items(const leat_sink *sink, leat_chunk *chunk, size_t group, size_t index) {
    size_t item_count = leat_record_batch_array(&chunk->outputs, group, index, 0).count;
    leat_pack_count(&chunk->lines, LEAT_PACKED_VALUE, item_count);
    for (size_t item = 0; item < item_count; item++) {
        leat_pack_tag(&chunk->lines, LEAT_PACKED_VALUE);
        for (size_t i = 0; i < sink->outlets.count; i++) {
            leat_array values = leat_record_batch_array(&chunk->outputs, group, index, i);
            leat_pack_element(&chunk->lines, &values, item);
        }
    }
}

static void pack_row(const leat_sink *sink, leat_chunk *chunk, size_t group, size_t index,
                     size_t record) {
    const leat_record_group *own = &chunk->outputs.groups.items[group];
    leat_text *packed = &chunk->lines;
    size_t start = packed->length;
    leat_text_extend(packed, sizeof(uint32_t));

    if (chunk->table)
        leat_arrow_pack_kept(packed, chunk, record, sink->options->kept_column_count);
    for (size_t i = 0; !chunk->table && i < sink->options->kept_column_count; i++)
        pack_text(packed, leat_kept_value(sink, chunk, record, i), chunk->kept_is_json);
    for (size_t i = 0; i < leat_count_output_columns(sink); i++) {
        if (own->status != LEAT_OK)
            leat_pack_tag(packed, LEAT_PACKED_NULL);
        else if (leat_sink_list(sink))
            pack_items(sink, chunk, group, index);
        else
            pack_output(sink, chunk, group, index, sink->outlets.items[i].port);
    }
    if (own->status != LEAT_OK)
        pack_text(packed, leat_record_batch_message(&chunk->outputs, own), false);

    size_t length = leat_min_size(packed->length - start - sizeof(uint32_t), UINT32_MAX);
    if (!packed->failed)
        memcpy(packed->chars + start, &(uint32_t){(uint32_t)length}, sizeof(uint32_t));
}

static leat_status format(const leat_sink *sink, leat_chunk *chunk, leat_error *error) {
    LEAT_TRY(leat_format_lines(sink, chunk, pack_row, error));
    for (size_t at = 0, record = 0; chunk->lines.length - at > LEAT_MOST_ROW_BYTES; record++) {
        uint32_t length;
        memcpy(&length, chunk->lines.chars + at, sizeof length);
        if (length > LEAT_MOST_ROW_BYTES)
            return LEAT_FAIL(error, LEAT_UNSUPPORTED,
                             "cannot write \"%s\": the row of %s is past the limit of %d MiB",
                             sink->options->output, leat_chunk_place(chunk, record).chars,
                             LEAT_MOST_ROW_BYTES >> 20);
        at += sizeof length + length;
    }
    return LEAT_OK;
}

/* ---- The table ---- */

/* The types of JSON's values, and a dictionary's size, are known only from all rows. */
static leat_status settle_kept(const leat_sink *sink, const leat_feed *feed,
                               leat_unpacker *unpacker, leat_error *error) {
    bool is_settled = true;
    for (size_t i = 0; i < sink->options->kept_column_count; i++) {
        leat_arrow_builder *column = &unpacker->rows.children[i];
        leat_arrow_column first =
            feed->first_table ? feed->first_table->kept[i] : (leat_arrow_column){0};
        bool is_dictionary = column->type->kind == LEAT_ARROW_DICTIONARY;
        if (is_dictionary && first.type && first.type->kind == LEAT_ARROW_DICTIONARY)
            LEAT_TRY(leat_arrow_builder_seed(column, first, error));
        is_settled &= !is_dictionary;
    }

    for (size_t i = 0; i < feed->layouts.count; i++)
        is_settled &= feed->layouts.items[i]->format != LEAT_FORMAT_JSON ||
                      sink->options->kept_column_count == 0;
    return is_settled ? LEAT_OK : leat_unpacker_settle(unpacker, error);
}

static leat_status write_file(const leat_sink *sink, leat_unpacker *unpacker, const char *path,
                              leat_error *error) {
    static const leat_table_format formats[] = {
        [LEAT_FILE_PARQUET] = LEAT_TABLE_PARQUET,
        [LEAT_FILE_ARROW] = LEAT_TABLE_ARROW_FILE,
        [LEAT_FILE_ARROW_STREAM] = LEAT_TABLE_ARROW_STREAM,
    };
    const leat_job_tables *tables = sink->options->tables;
    struct ArrowArrayStream rows = leat_unpacker_stream(unpacker);
    leat_error cause = {.message = "the writer of tables has failed"};
    unlink(path);
    leat_status status =
        tables->write(tables->context, path, formats[sink->file_kind], &rows, &cause);
    if (rows.release)
        rows.release(&rows);

    if (unpacker->failure.status != LEAT_OK)
        return LEAT_FAIL(error, unpacker->failure.status, "%s", unpacker->failure.message);
    if (status == LEAT_OK && !unpacker->has_ended)
        status = LEAT_FAIL(&cause, LEAT_FAILED, "the writer of tables has not taken all rows");
    status = leat_hook_result(status, &cause, error);
    if (status != LEAT_OK)
        leat_error_prefix(error, "cannot write \"%s\"", sink->options->output);
    return status;
}

static leat_status make_table(leat_sink *sink, const leat_feed *feed, leat_unpacker *unpacker,
                              leat_path *path, leat_error *error) {
    LEAT_TRY(leat_make_table_type(sink, feed, &unpacker->shared.region, &unpacker->type, error));
    if (!leat_arrow_builder_init(&unpacker->rows, &unpacker->type))
        return leat_out_of_memory(error);
    LEAT_TRY(settle_kept(sink, feed, unpacker, error));

    if (sink->options->output_table) {
        unpacker->frees_file = true;
        sink->table = leat_unpacker_stream(unpacker);
        return LEAT_OK;
    }
    *path = leat_staging_path(&sink->staging, LEAT_FINAL_NAME);
    return write_file(sink, unpacker, path->chars, error);
}

static leat_status finish(leat_sink *sink, const leat_feed *feed, leat_path *path,
                          leat_error *error) {
    const leat_spool *spool = leat_lines_spool(sink);
    leat_unpacker *unpacker = leat_unpacker_create(spool->file, spool->length);
    if (!unpacker)
        return leat_out_of_memory(error);

    unpacker->watch = &sink->watch;
    leat_status status = make_table(sink, feed, unpacker, path, error);
    unpacker->watch = NULL;
    leat_shared_release(unpacker);
    return status;
}

const leat_sink_kind leat_table_sink = {
    .check = leat_check_kept_types,
    .suits = leat_suits_column,
    .format = format,
    .place = leat_place_lines,
    .finish = finish,
};
