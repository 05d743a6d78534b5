#include "jobs/checkpoint.h"

#include "graph/formats/json.h"

enum {
    FORMAT_VERSION = 1
};

static void add_count(cJSON *parent, const char *key, size_t count, bool *is_whole) {
    leat_json_add(parent, key, cJSON_CreateNumber((double)count), is_whole);
}

/* ---- Saving ---- */

static cJSON *begin_document(const cJSON *identity, size_t record_count, size_t failed_count,
                             bool *is_whole) {
    cJSON *document = cJSON_Duplicate(identity, true);
    add_count(document, "format", FORMAT_VERSION, is_whole);
    add_count(document, "records", record_count, is_whole);
    add_count(document, "failed", failed_count, is_whole);
    return document;
}

/* It takes the document. */
static leat_status save(const char *path, cJSON *document, bool is_whole, leat_error *error) {
    char *text = is_whole ? cJSON_Print(document) : NULL;
    leat_status status = text ? leat_draft_save(path, text, error) : leat_out_of_memory(error);
    cJSON_free(text);
    cJSON_Delete(document);
    return status;
}

leat_status leat_checkpoint_save(const leat_sink *sink, const cJSON *identity, leat_error *error) {
    LEAT_TRY(leat_staging_flush(&sink->staging, error));
    bool is_whole = true;
    cJSON *document = begin_document(identity, sink->record_count, sink->failed_count, &is_whole);

    cJSON *spools = leat_json_add(document, "spool_bytes", cJSON_CreateArray(), &is_whole);
    for (size_t i = 0; i < sink->staging.spool_count; i++)
        add_count(spools, NULL, sink->staging.spools[i].length, &is_whole);

    cJSON *outputs = leat_json_add(document, "outputs", cJSON_CreateArray(), &is_whole);
    for (size_t i = 0; i < sink->outlets.count; i++) {
        const leat_array *shape = &sink->outlets.items[i].shape;
        cJSON *output = leat_json_add(outputs, NULL, cJSON_CreateObject(), &is_whole);
        add_count(output, "dtype", shape->dtype, &is_whole);
        cJSON *dims = leat_json_add(output, "shape", cJSON_CreateArray(), &is_whole);
        for (int axis = 0; axis < shape->rank; axis++)
            add_count(dims, NULL, (size_t)shape->dims[axis], &is_whole);
    }
    return save(leat_staging_path(&sink->staging, LEAT_CHECKPOINT_NAME).chars, document, is_whole,
                error);
}

leat_status leat_manifest_save(const char *path, const cJSON *identity, size_t first_record,
                               const leat_job_summary *summary, leat_error *error) {
    bool is_whole = true;
    cJSON *document =
        begin_document(identity, summary->record_count, summary->failed_count, &is_whole);
    add_count(document, "first_record", first_record, &is_whole);
    return save(path, document, is_whole, error);
}

/* ---- Loading ---- */

static bool read_shape(const cJSON *output, leat_array *shape) {
    size_t dtype, size;
    int64_t dims[LEAT_MAX_RANK];
    int rank = 0;
    const cJSON *item;
    cJSON_ArrayForEach(item, leat_json_member(output, "shape")) {
        if (rank == LEAT_MAX_RANK || !leat_json_whole(item, &size))
            return false;
        dims[rank++] = (int64_t)size;
    }
    return leat_json_whole(leat_json_member(output, "dtype"), &dtype) && dtype <= LEAT_BFLOAT16 &&
           leat_array_init(shape, (leat_dtype)dtype, rank, dims, NULL) == LEAT_OK;
}

static bool read_progress(leat_sink *sink, const cJSON *document) {
    sink->is_shaped = leat_json_whole(leat_json_member(document, "records"), &sink->record_count) &&
                      leat_json_whole(leat_json_member(document, "failed"), &sink->failed_count);
    for (size_t i = 0; i < sink->staging.spool_count; i++)
        sink->is_shaped &=
            leat_json_whole(cJSON_GetArrayItem(leat_json_member(document, "spool_bytes"), (int)i),
                            &sink->staging.spools[i].length);
    for (size_t i = 0; i < sink->outlets.count; i++)
        sink->is_shaped &=
            read_shape(cJSON_GetArrayItem(leat_json_member(document, "outputs"), (int)i),
                       &sink->outlets.items[i].shape);
    return sink->is_shaped;
}

static leat_status follow(leat_sink *sink, const cJSON *document, const cJSON *identity,
                          leat_error *error) {
    size_t version;
    if (!leat_json_whole(leat_json_member(document, "format"), &version))
        return LEAT_FAIL(error, LEAT_MALFORMED, "its checkpoint is damaged");
    if (version != FORMAT_VERSION)
        return LEAT_FAIL(error, LEAT_UNSUPPORTED, "its checkpoint has format %zu; expected %d",
                         version, FORMAT_VERSION);

    const char *change = leat_identity_change(document, identity);
    if (change)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "%s has changed since its checkpoint",
                         change);
    if (!read_progress(sink, document))
        return LEAT_FAIL(error, LEAT_MALFORMED, "its checkpoint is damaged");
    if (sink->failed_count > 0 && !sink->options->keep_going)
        return LEAT_FAIL(
            error, LEAT_INVALID_ARGUMENT,
            "an option has changed: it was run with --keep-going, and has failed records");
    return LEAT_OK;
}

leat_status leat_checkpoint_load(leat_sink *sink, const cJSON *identity, leat_error *error) {
    leat_file *file;
    LEAT_TRY(leat_file_open(leat_staging_path(&sink->staging, LEAT_CHECKPOINT_NAME).chars, &file,
                            error));
    char *text = leat_alloc(file->size_bytes + 1, 1);
    leat_status status =
        text ? leat_file_read(file, 0, text, file->size_bytes, error) : leat_out_of_memory(error);
    leat_file_close(file);

    cJSON *document = NULL;
    if (status == LEAT_OK)
        status = leat_json_read_tree(text, &document, NULL, error);

    leat_error cause;
    if (status == LEAT_OK && follow(sink, document, identity, &cause) != LEAT_OK)
        status = LEAT_FAIL(error, cause.status,
                           "cannot resume \"%s\": %s; run without --resume to start again",
                           sink->options->output, cause.message);
    cJSON_Delete(document);
    leat_free(text);
    return status;
}
