/* The reader of rows for tables: a stream that the caller lends, or one that its hook gives for a
 * file. */
#include "jobs/arrow/batch.h"
#include "jobs/arrow/pack.h"
#include "jobs/feed/digest.h"
#include "jobs/files/hooks.h"
#include "jobs/rows/row_file.h"

#include <errno.h>

#define HOOK_FAILURE "the reader of tables has failed"

typedef struct table_file {
    LEAT_LIST_OF(size_t) used;       /* the fields that are inputs, or kept */
    struct ArrowArrayStream *stream; /* a file's is opened when its first row is wanted */
    struct ArrowArrayStream own;
    size_t row_count; /* of a file */
    size_t next_row;

    leat_arrow_batch *batch; /* the last, or NULL */
    leat_arrow_range left;   /* of its rows */
} table_file;

/* ---- Streams ---- */

static leat_status stream_result(struct ArrowArrayStream *stream, int code, leat_error *error) {
    if (code == 0)
        return LEAT_OK;
    const char *message = stream->get_last_error(stream);
    leat_status status = code == ENOMEM   ? LEAT_OUT_OF_MEMORY
                         : code == EINVAL ? LEAT_MALFORMED
                                          : LEAT_IO_ERROR;
    return LEAT_FAIL(error, status, "%s", message ? message : strerror(code));
}

/* It takes the schema. */
static leat_status import_schema(struct ArrowSchema *schema, leat_region *region,
                                 leat_arrow_type *type, leat_error *error) {
    if (!schema->release)
        return LEAT_FAIL(error, LEAT_MALFORMED, "its schema has been released");
    leat_status status = leat_arrow_type_import(schema, region, type, error);
    schema->release(schema);
    return status;
}

static leat_status read_schema(struct ArrowArrayStream *stream, leat_region *region,
                               leat_arrow_type *type, leat_error *error) {
    struct ArrowSchema schema = {0};
    if (!stream->release)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "its stream has been released");
    LEAT_TRY(stream_result(stream, stream->get_schema(stream, &schema), error));
    return import_schema(&schema, region, type, error);
}

static leat_status refuse_change(leat_error *error) {
    return LEAT_FAIL(error, LEAT_IO_ERROR,
                     "its rows are not those that it described; it is damaged, or has changed "
                     "since the job began");
}

static leat_status check_schema(const leat_row_file *file, leat_error *error) {
    table_file *state = file->state;
    leat_region region = {0};
    leat_arrow_type type = {0};
    leat_status status = read_schema(state->stream, &region, &type, error);

    bool is_same = status == LEAT_OK && type.kind == LEAT_ARROW_STRUCT &&
                   type.child_count == state->used.count;
    for (size_t i = 0; is_same && i < state->used.count; i++) {
        const leat_arrow_type *described = &file->layout->table->children[state->used.items[i]];
        is_same = strcmp(type.children[i].name, described->name) == 0 &&
                  leat_arrow_is_same(&type.children[i], described);
    }
    leat_region_deinit(&region);
    return status != LEAT_OK || is_same ? status : refuse_change(error);
}

static leat_status open_stream(leat_row_file *file, leat_error *error) {
    const leat_job_tables *tables = file->feed->options->tables;
    table_file *state = file->state;
    leat_error cause = {.message = HOOK_FAILURE};
    leat_status status = tables->read(tables->context, file->source->path, state->used.items,
                                      state->used.count, state->next_row, &state->own, &cause);
    LEAT_TRY(leat_hook_result(status, &cause, error));
    state->stream = &state->own;
    return check_schema(file, error);
}

/* ---- Opening ---- */

static leat_status describe(leat_row_file *file, leat_table_facts *facts, leat_error *error) {
    const leat_job_tables *tables = file->feed->options->tables;
    leat_region *region = &file->layout->shared.region;
    leat_arrow_type *type = file->layout->table = leat_region_alloc(region, 1, sizeof *type);
    if (!type)
        return leat_out_of_memory(error);
    if (file->source->table)
        return read_schema(file->source->table, region, type, error);

    leat_error cause = {.message = HOOK_FAILURE};
    leat_status status = tables->describe(tables->context, file->source->path, facts, &cause);
    LEAT_TRY(leat_hook_result(status, &cause, error));
    return import_schema(&facts->schema, region, type, error);
}

static leat_status open_file(leat_row_file *file, const leat_layout *earlier, leat_error *error) {
    table_file *state = file->state;
    leat_table_facts facts = {0};
    LEAT_TRY(describe(file, &facts, error));
    LEAT_TRY(leat_arrow_survey(file->layout, file->feed, earlier, facts.are_keys, error));
    state->stream = file->source->table;
    state->row_count = facts.row_count;

    for (size_t i = 0; i < file->layout->fields.count; i++) {
        const leat_field *field = &file->layout->fields.items[i];
        if ((field->input != LEAT_NONE || field->kept != LEAT_NONE) && !LEAT_APPEND(state->used, i))
            return leat_out_of_memory(error);
    }
    return LEAT_OK;
}

static void close_file(leat_row_file *file) {
    table_file *state = file->state;
    leat_shared_release(state->batch);
    if (state->stream == &state->own && state->own.release)
        state->own.release(&state->own);
    leat_free(state->used.items);
}

static leat_status skip(leat_row_file *file, size_t *count, leat_error *error) {
    table_file *state = file->state;
    (void)error;
    state->next_row = leat_min_size(*count, state->row_count);
    *count -= state->next_row;
    return LEAT_OK;
}

/* ---- Batches ---- */

static void deinit_batch(void *object) {
    leat_arrow_batch *batch = object;
    if (batch->array.release)
        batch->array.release(&batch->array);
    leat_shared_release(batch->layout);
}

/* NULL when memory runs out. */
static leat_arrow_batch *create_batch(const leat_row_file *file) {
    leat_arrow_batch *batch = leat_shared_create(sizeof *batch);
    if (!batch)
        return NULL;
    batch->shared.deinit = deinit_batch;
    batch->layout = leat_shared_retain(file->layout);

    size_t field_count = file->layout->fields.count,
           kept_count = file->feed->options->kept_column_count;
    batch->columns =
        leat_region_alloc(&batch->shared.region, field_count + kept_count, sizeof *batch->columns);
    if (!batch->columns) {
        leat_shared_release(batch);
        return NULL;
    }
    batch->kept = batch->columns + field_count;
    return batch;
}

/* It leaves the children to be checked one by one, as some may not be in use. */
static leat_status check_struct(const struct ArrowArray *array, size_t child_count,
                                leat_error *error) {
    if (array->n_children != (int64_t)child_count || (child_count > 0 && !array->children))
        return LEAT_FAIL(error, LEAT_MALFORMED, "a batch lacks the %zu columns of its schema",
                         child_count);

    struct ArrowArray bare = *array;
    bare.n_children = 0;
    leat_arrow_column column = {&(leat_arrow_type){"+s", .kind = LEAT_ARROW_STRUCT}, &bare};
    LEAT_TRY(leat_arrow_check(column, (leat_arrow_range){0}, error));
    for (size_t i = 0; leat_arrow_may_have_nulls(column) && i < (size_t)array->length; i++)
        if (leat_arrow_is_null(column, i))
            return LEAT_FAIL(error, LEAT_MALFORMED,
                             "a whole row is null; expected nulls only within columns");
    return LEAT_OK;
}

static leat_status adopt_column(leat_row_file *file, size_t field, const struct ArrowArray *array,
                                leat_error *error) {
    table_file *state = file->state;
    leat_arrow_column column = {&file->layout->table->children[field], array};
    leat_status status = array ? leat_arrow_check(column, state->left, error)
                               : LEAT_FAIL(error, LEAT_MALFORMED, "it has no array");
    if (status != LEAT_OK) {
        leat_error_prefix(error, "column \"%s\" breaks Arrow's rules", column.type->name);
        return status;
    }

    size_t kept = file->layout->fields.items[field].kept;
    state->batch->columns[field] = column;
    if (kept == LEAT_NONE)
        return LEAT_OK;
    state->batch->kept[kept] = column;
    if (column.type->kind == LEAT_ARROW_DICTIONARY && !file->feed->first_table)
        file->feed->first_table = leat_shared_retain(state->batch);
    return LEAT_OK;
}

/* A stream that is lent has all of the table's columns, and a file's only those in use. */
static leat_status adopt_batch(leat_row_file *file, leat_error *error) {
    table_file *state = file->state;
    const struct ArrowArray *array = &state->batch->array;
    bool has_all = file->source->table != NULL;
    LEAT_TRY(check_struct(array, has_all ? file->layout->fields.count : state->used.count, error));
    if (!has_all && (size_t)array->length > state->row_count - state->next_row)
        return refuse_change(error);

    state->left =
        (leat_arrow_range){(size_t)array->offset, (size_t)array->offset + (size_t)array->length};
    for (size_t i = 0; array->length > 0 && i < state->used.count; i++) {
        size_t field = state->used.items[i];
        LEAT_TRY(adopt_column(file, field, array->children[has_all ? field : i], error));
    }
    return LEAT_OK;
}

/* LEAT_END after the last. */
static leat_status next_batch(leat_row_file *file, leat_error *error) {
    table_file *state = file->state;
    LEAT_TRY(leat_watch_check(&file->feed->watch, error));
    if (!state->stream && state->next_row == state->row_count)
        return LEAT_END;
    if (!state->stream)
        LEAT_TRY(open_stream(file, error));

    leat_shared_release(state->batch);
    state->batch = create_batch(file);
    if (!state->batch)
        return leat_out_of_memory(error);

    struct ArrowArray array = {0};
    LEAT_TRY(stream_result(state->stream, state->stream->get_next(state->stream, &array), error));
    state->batch->array = array;
    if (array.release)
        return adopt_batch(file, error);
    return file->source->table || state->next_row == state->row_count ? LEAT_END
                                                                      : refuse_change(error);
}

/* ---- Chunks ---- */

/* Never 0 for a row, since each costs something. */
static size_t measure_rows(const table_file *state, leat_arrow_range rows) {
    size_t total = rows.end - rows.begin;
    for (size_t i = 0; i < state->used.count; i++)
        total = leat_saturating_add(
            total, leat_arrow_size_bytes(state->batch->columns[state->used.items[i]], rows));
    return total;
}

/* Rows may differ in size, so it takes them in steps, which double while they fit. */
static void take_rows(table_file *state, leat_chunk *chunk, size_t most_count,
                      size_t wanted_bytes) {
    most_count = leat_min_size(most_count, state->left.end - state->left.begin);
    for (size_t step = 1; chunk->count < most_count && chunk->input_bytes < wanted_bytes;) {
        step = leat_min_size(step, most_count - chunk->count);
        size_t size_bytes =
            measure_rows(state, (leat_arrow_range){state->left.begin, state->left.begin + step});
        if (step > 1 && size_bytes > wanted_bytes - chunk->input_bytes) {
            step /= 2;
            continue;
        }

        chunk->count += step;
        chunk->input_bytes = leat_saturating_add(chunk->input_bytes, size_bytes);
        state->left.begin += step;
        step *= 2;
    }
}

static leat_status read_chunk(leat_row_file *file, leat_chunk *chunk, size_t most_count,
                              size_t wanted_bytes, leat_error *error) {
    table_file *state = file->state;
    while (state->left.begin == state->left.end) {
        leat_status status = next_batch(file, error);
        if (status != LEAT_OK)
            return status == LEAT_END ? LEAT_OK : status;
    }

    chunk->table = leat_shared_retain(state->batch);
    chunk->table_index = state->left.begin;
    chunk->file_index = state->next_row;
    chunk->kept_is_json = true;
    take_rows(state, chunk, most_count, wanted_bytes);

    state->next_row += chunk->count;
    chunk->share_done = (double)state->next_row / (double)leat_max_size(state->row_count, 1);
    return LEAT_OK;
}

void leat_arrow_pack_kept(leat_text *packed, const leat_chunk *chunk, size_t record,
                          size_t kept_count) {
    for (size_t i = 0; i < kept_count; i++) {
        size_t index = chunk->table_index + record;
        leat_arrow_column column = leat_arrow_kept(chunk->table, i, &index);
        leat_pack_value(packed, column, index);
    }
}

/* A table has no bytes of a record's own, so its hash is of what the job takes from it. */
static leat_status fetch_chunk(const leat_feed *feed, leat_chunk *chunk, leat_error *error) {
    size_t kept_count = feed->options->kept_column_count;
    LEAT_TRY(leat_takes_files(feed->options) ? leat_arrow_gather_files(chunk, error)
                                             : leat_arrow_gather(feed, chunk, error));
    chunk->hash = leat_hash_batch(leat_row_batch(feed, chunk), chunk->first);

    leat_text *packed = &chunk->text;
    for (size_t record = 0; kept_count > 0 && record < chunk->count; record++) {
        leat_text_reset(packed);
        leat_arrow_pack_kept(packed, chunk, record, kept_count);
        if (packed->failed)
            return leat_out_of_memory(error);
        chunk->hash +=
            leat_hash_term(packed->chars, packed->length, chunk->first + record, kept_count);
    }
    return LEAT_OK;
}

const leat_row_reader leat_table_rows = {
    sizeof(table_file), open_file, close_file, skip, read_chunk, .fetch = fetch_chunk,
};
