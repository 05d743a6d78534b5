#include "jobs/resume/checkpoint.h"

#include "jobs/report/findings.h"
#include "jobs/resume/format1.h"
#include "jobs/tuning.h"

enum {
    FORMAT_VERSION = 2
};

/* The members that say who computed a record. */
static const char *const maker_keys[] = {"build", "instruction_set", "products"};

void leat_ledger_deinit(leat_ledger *ledger) {
    cJSON_Delete(ledger->identity);
    cJSON_Delete(ledger->earlier_parts);
}

leat_status leat_ledger_prepare(leat_ledger *ledger, leat_error *error) {
    return ledger->identity ? LEAT_OK : leat_job_identity(ledger->feed, &ledger->identity, error);
}

bool leat_ledger_mixes(const leat_ledger *ledger, const char *key) {
    const cJSON *part;
    cJSON_ArrayForEach(part, ledger->earlier_parts) {
        if (leat_members_differ(part, ledger->identity, key))
            return true;
    }
    return false;
}

/* ---- Saving ---- */

static leat_document begin_document(const leat_ledger *ledger, cJSON *start, size_t record_count) {
    leat_document document = {.root = start};
    cJSON *root = document.root;
    leat_add_count(&document, root, "format", FORMAT_VERSION);
    leat_add_count(&document, root, "first_record", ledger->feed->first);
    leat_add_count(&document, root, "records", record_count);
    leat_add_count(&document, root, "failed", ledger->sink->failed_count);
    leat_add_count(&document, root, "guarded_cells", ledger->sink->guarded_count);
    leat_add_count(&document, root, "incomplete", ledger->sink->incomplete_count);
    leat_add_count(&document, root, "cut", ledger->sink->cut_count);
    leat_add_hash(&document, root, "input_hash", ledger->input_hash);
    leat_add_item(&document, root, "earlier_parts",
                  ledger->earlier_parts ? cJSON_Duplicate(ledger->earlier_parts, true)
                                        : cJSON_CreateArray());
    return document;
}

/* It takes the document. */
static leat_status save(const char *path, leat_document document, leat_error *error) {
    char *text;
    leat_status status = leat_document_print(&document, &text, error);
    if (status == LEAT_OK)
        status = leat_draft_save(path, text, error);
    leat_free(text);
    cJSON_Delete(document.root);
    return status;
}

leat_status leat_checkpoint_note(const leat_ledger *ledger, cJSON **progress, leat_error *error) {
    const leat_sink *sink = ledger->sink;
    leat_document document = begin_document(ledger, cJSON_CreateObject(), sink->record_count);
    *progress = document.root;
    if (ledger->feed->end != SIZE_MAX)
        leat_add_count(&document, document.root, "end_record", ledger->feed->end);

    cJSON *spools = leat_add_item(&document, document.root, "spool_bytes", cJSON_CreateArray());
    for (size_t i = 0; i < sink->staging.spool_count; i++)
        leat_add_count(&document, spools, NULL, sink->staging.spools[i].length);

    cJSON *outputs = leat_add_item(&document, document.root, "outputs", cJSON_CreateArray());
    for (size_t i = 0; i < sink->outlets.count; i++) {
        const leat_array *shape = &sink->outlets.items[i].shape;
        cJSON *output = leat_add_item(&document, outputs, NULL, cJSON_CreateObject());
        leat_add_count(&document, output, "dtype", shape->dtype);
        cJSON *dims = leat_add_item(&document, output, "shape", cJSON_CreateArray());
        for (int axis = 0; axis < shape->rank; axis++)
            leat_add_count(&document, dims, NULL, (size_t)shape->dims[axis]);
    }
    return leat_document_check(&document, error);
}

leat_status leat_checkpoint_save(const leat_ledger *ledger, const cJSON *progress,
                                 leat_error *error) {
    const leat_staging *staging = &ledger->sink->staging;
    LEAT_TRY(leat_staging_flush(staging, error));

    leat_document document = {.root = cJSON_Duplicate(ledger->identity, true)};
    const cJSON *member;
    cJSON_ArrayForEach(member, progress) {
        leat_add_item(&document, document.root, member->string, cJSON_Duplicate(member, true));
    }
    return save(leat_staging_path(staging, LEAT_CHECKPOINT_NAME).chars, document, error);
}

leat_status leat_manifest_save(leat_ledger *ledger, const leat_job_summary *summary,
                               leat_error *error) {
    LEAT_TRY(leat_ledger_prepare(ledger, error));
    leat_document document =
        begin_document(ledger, cJSON_Duplicate(ledger->identity, true), summary->record_count);
    leat_add_findings(&document, ledger->feed);
    return save(ledger->feed->options->manifest, document, error);
}

/* ---- Resuming ---- */

typedef struct resumption {
    leat_ledger *ledger;
    cJSON *checkpoint;
    size_t version;
    leat_chunk chunk;
    bool is_refused;
    leat_error *error;
} resumption;

/* For a failure that is the checkpoint's, and that discarding it would mend. */
static leat_status blame(resumption *state, const leat_error *cause) {
    if (cause->status == LEAT_OUT_OF_MEMORY)
        return leat_out_of_memory(state->error);
    state->is_refused = true;
    return LEAT_FAIL(state->error, cause->status, "cannot resume \"%s\": %s; " LEAT_RESTART_ADVICE,
                     state->ledger->feed->options->output, cause->message);
}

static bool read_shape(const cJSON *output, leat_array *shape) {
    size_t dtype;
    return leat_json_whole(leat_json_member(output, "dtype"), &dtype) && dtype < LEAT_SEQUENCE &&
           leat_json_shape(leat_json_member(output, "shape"), (leat_dtype)dtype, shape);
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
    leat_json_whole(leat_json_member(document, "guarded_cells"), &sink->guarded_count);
    leat_json_whole(leat_json_member(document, "incomplete"), &sink->incomplete_count);
    leat_json_whole(leat_json_member(document, "cut"), &sink->cut_count);
    return sink->is_shaped;
}

static leat_status follow(resumption *state, leat_error *cause) {
    const leat_ledger *ledger = state->ledger;
    cJSON *checkpoint = state->checkpoint;
    if (!leat_json_whole(leat_json_member(checkpoint, "format"), &state->version))
        return LEAT_FAIL(cause, LEAT_MALFORMED, "its checkpoint is damaged");
    if (state->version < 1 || state->version > FORMAT_VERSION)
        return LEAT_FAIL(cause, LEAT_UNSUPPORTED, "its checkpoint has format %zu; expected 1 to %d",
                         state->version, FORMAT_VERSION);
    if (state->version == 1)
        LEAT_TRY(leat_upgrade_format1(checkpoint, ledger->identity, ledger->feed, cause));

    LEAT_TRY(leat_check_identity(checkpoint, ledger->identity, cause));
    if (!read_progress(ledger->sink, checkpoint))
        return LEAT_FAIL(cause, LEAT_MALFORMED, "its checkpoint is damaged");
    if (ledger->sink->failed_count > 0 && !ledger->feed->options->keep_going)
        return LEAT_FAIL(cause, LEAT_INVALID_ARGUMENT,
                         "an option has changed: it was run with the option \"keep_going\", and "
                         "has failed records");
    return LEAT_OK;
}

/* Where it is known ahead, the number of records decides the shards and an array's layout. */
static leat_status check_range(resumption *state) {
    const leat_feed *feed = state->ledger->feed;
    size_t first, end;
    leat_json_whole(leat_json_member(state->checkpoint, "first_record"), &first);
    bool has_end = leat_json_whole(leat_json_member(state->checkpoint, "end_record"), &end);
    if (state->version == 1 || (first == feed->first && (has_end ? end : SIZE_MAX) == feed->end))
        return LEAT_OK;

    leat_error cause;
    leat_error_set(&cause, LEAT_INVALID_ARGUMENT,
                   "the input has changed since its checkpoint, in its number of records");
    return blame(state, &cause);
}

static leat_status refuse_input(resumption *state) {
    const cJSON *was = state->checkpoint, *is = state->ledger->identity;
    leat_error cause;
    if (leat_check_reading_options(was, is, &cause) == LEAT_OK)
        leat_error_set(&cause, LEAT_INVALID_ARGUMENT,
                       "the input has changed since its checkpoint, within the %zu records that "
                       "were done",
                       state->ledger->sink->record_count);
    return blame(state, &cause);
}

/* Reads up to the record `end`, and adds to the hash. LEAT_END if the input ends first. */
static leat_status read_again(resumption *state, size_t end, uint64_t *hash) {
    leat_feed *feed = state->ledger->feed;
    while (feed->next < end) {
        LEAT_TRY(leat_watch_check(&feed->watch, state->error));
        LEAT_TRY(leat_feed_read_until(feed, end, &state->chunk, LEAT_READ_BYTES, state->error));
        LEAT_TRY(leat_feed_fetch(feed, &state->chunk, state->error));
        *hash += state->chunk.hash;

        leat_error cause;
        if (state->version == 1 && leat_check_format1_chunk(feed, &state->chunk, &cause) != LEAT_OK)
            return blame(state, &cause);
    }
    return LEAT_OK;
}

/* Format 1 does not say where a share starts, and that depends on every row of the input. */
static leat_status check_other_shares(resumption *state) {
    const leat_feed *feed = state->ledger->feed;
    if (state->version > 1 || feed->options->shard_count <= 1 || !leat_feed_has_rows(feed))
        return LEAT_OK;
    leat_status status = read_again(state, SIZE_MAX, &(uint64_t){0});
    return status == LEAT_END ? LEAT_OK : status;
}

static leat_status check_done_records(resumption *state) {
    leat_ledger *ledger = state->ledger;
    leat_status status =
        read_again(state, ledger->feed->first + ledger->sink->record_count, &ledger->input_hash);
    LEAT_TRY(status == LEAT_END ? refuse_input(state) : status);

    const cJSON *hash = leat_json_member(state->checkpoint, "input_hash");
    return state->version == 1 || leat_is_hash(hash, ledger->input_hash) ? LEAT_OK
                                                                         : refuse_input(state);
}

static leat_status note_maker(const resumption *state) {
    leat_ledger *ledger = state->ledger;
    const cJSON *earlier = leat_json_member(state->checkpoint, "earlier_parts");
    leat_document parts = {.root = cJSON_IsArray(earlier) ? cJSON_Duplicate(earlier, true)
                                                          : cJSON_CreateArray()};
    ledger->earlier_parts = parts.root;

    bool is_other = false;
    for (size_t i = 0; i < LEAT_COUNT_OF(maker_keys); i++)
        is_other |= leat_members_differ(state->checkpoint, ledger->identity, maker_keys[i]);
    if (is_other) {
        cJSON *part = leat_add_item(&parts, parts.root, NULL, cJSON_CreateObject());
        for (size_t i = 0; i < LEAT_COUNT_OF(maker_keys); i++)
            leat_add_text(&parts, part, maker_keys[i],
                          cJSON_GetStringValue(leat_json_member(state->checkpoint, maker_keys[i])));
        leat_add_count(&parts, part, "records", ledger->sink->record_count);
    }
    return leat_document_check(&parts, state->error);
}

static leat_status read_checkpoint(const leat_sink *sink, cJSON **checkpoint, leat_error *error) {
    leat_file *file;
    LEAT_TRY(leat_file_open(leat_staging_path(&sink->staging, LEAT_CHECKPOINT_NAME).chars, &file,
                            error));
    char *text = leat_alloc(file->size_bytes + 1, 1);
    leat_status status =
        text ? leat_file_read(file, 0, text, file->size_bytes, error) : leat_out_of_memory(error);
    leat_file_close(file);

    if (status == LEAT_OK)
        status = leat_json_read_tree(text, checkpoint, NULL, error);
    leat_free(text);
    return status;
}

static leat_status resume(resumption *state) {
    leat_feed *feed = state->ledger->feed;
    leat_error cause;
    LEAT_TRY(leat_ledger_prepare(state->ledger, state->error));
    LEAT_TRY(read_checkpoint(state->ledger->sink, &state->checkpoint, state->error));
    if (follow(state, &cause) != LEAT_OK)
        return blame(state, &cause);

    LEAT_TRY(leat_chunk_init(&state->chunk, leat_feed_chunk_ports(feed), state->error));
    LEAT_TRY(check_other_shares(state));
    LEAT_TRY(leat_feed_start(feed, state->error));
    LEAT_TRY(check_range(state));
    LEAT_TRY(check_done_records(state));
    return note_maker(state);
}

leat_status leat_checkpoint_resume(leat_ledger *ledger, bool *is_refused, leat_error *error) {
    resumption state = {ledger, .error = error};
    leat_status status = resume(&state);
    leat_chunk_deinit(&state.chunk);
    cJSON_Delete(state.checkpoint);
    *is_refused = state.is_refused;
    return status;
}
