#include "jobs/resume/format1.h"

#include "graph/model/fingerprint.h"
#include "jobs/rows/layout.h"
#include "jobs/text/quotes.h"

#include <xxhash.h>

enum {
    STAMPED_END_BYTES = 4 << 10
};

/* ---- Inputs ---- */

static leat_status stamp_of(const leat_source *source, uint64_t *stamp, leat_error *error) {
    char ends[2][STAMPED_END_BYTES] = {0};
    size_t size_bytes = leat_min_size(source->size_bytes, STAMPED_END_BYTES);
    leat_file *file;
    LEAT_TRY(leat_file_open(source->path, &file, error));
    leat_status status = leat_file_read(file, 0, ends[0], size_bytes, error);
    if (status == LEAT_OK)
        status = leat_file_read(file, source->size_bytes - size_bytes, ends[1], size_bytes, error);
    leat_file_close(file);

    *stamp = XXH3_64bits_withSeed(ends, sizeof ends, (uint64_t)source->modified_ns);
    return status;
}

static leat_status check_inputs(const cJSON *checkpoint, const cJSON *identity,
                                const leat_sources *sources, leat_error *error) {
    const cJSON *inputs = leat_json_member(checkpoint, "inputs");
    if ((size_t)cJSON_GetArraySize(inputs) != sources->files.count || !cJSON_IsArray(inputs))
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "the input has changed since its checkpoint: it had %d files, and has %zu",
                         cJSON_GetArraySize(inputs), sources->files.count);

    const cJSON *was = inputs->child, *is = leat_json_member(identity, "inputs")->child;
    for (const leat_source *source = sources->files.items; was;
         source++, was = was->next, is = is->next) {
        uint64_t stamp;
        LEAT_TRY(stamp_of(source, &stamp, error));
        if (leat_members_differ(was, is, "for") || leat_members_differ(was, is, "bytes") ||
            !leat_is_hash(leat_json_member(was, "stamp"), stamp))
            return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                             "the input has changed since its checkpoint, which is of format 1 and "
                             "needs \"%s\" to have the same modification time too",
                             source->path);
    }
    return LEAT_OK;
}

/* ---- How text was read ---- */

static leat_status check_rows(const leat_chunk *chunk, leat_error *error) {
    const leat_layout *layout = chunk->layout;
    for (size_t i = 0; layout->delimiter && i < chunk->count; i++) {
        const leat_text_span *span = &chunk->spans.items[i];
        const char *row = chunk->text.chars + span->offset, *end = row + span->length, *at = row;
        while (at < end && (*at == '"' || *at == ' ' || *at == layout->delimiter))
            at++;

        bool was_counted =
            layout->fields.count == 1 || (span->length == 0 && layout->format == LEAT_FORMAT_CSV);
        if ((at == end && (span->is_doubtful || !was_counted)) ||
            leat_find_stray_quote(row, row, end, layout->delimiter))
            return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                             "the build that made its checkpoint misread %s, which is empty or has "
                             "a stray quote",
                             leat_chunk_place(chunk, i).chars);
    }
    return LEAT_OK;
}

/* Only the first column of row numbers was left out; and a header that named just one column after
 * it, or none at its end, could be taken for a title. */
static bool has_misread_row_numbers(const leat_layout *layout) {
    const leat_field *fields = layout->fields.items;
    size_t count = layout->fields.count;
    return count > 1 && fields[0].is_row_number &&
           (count == 2 || fields[1].is_row_number ||
            (layout->is_inferred && fields[count - 1].content == LEAT_HOLDS_NOTHING));
}

/* With no names to go by, a lone input got all numeric columns: by their numbers, if they were
 * called after it, and else in the order of the first file. */
static bool were_inferred(const leat_layout *layout, const leat_feed *feed, size_t input) {
    size_t count = 0, numbered_count = 0, least = LEAT_NONE;
    bool follows_file = true;
    for (size_t i = 0; i < layout->fields.count; i++) {
        const leat_field *field = &layout->fields.items[i];
        bool was_taken = field->content == LEAT_HOLDS_NUMBERS && field->kept == LEAT_NONE &&
                         !field->is_row_number;
        if (was_taken != (field->input == input))
            return false;
        if (!was_taken)
            continue;

        size_t position = field->position == LEAT_NONE ? 0 : field->position;
        size_t number = leat_name_number(field->name, feed->ports[input].name);
        least = count == 0 ? number - position : least;
        if (number != LEAT_NONE && (least > 1 || number != least + position))
            return false;
        numbered_count += number != LEAT_NONE;
        follows_file &= position == count++;
    }
    return numbered_count == 0 ? follows_file : numbered_count == count;
}

leat_status leat_check_format1_chunk(const leat_feed *feed, const leat_chunk *chunk,
                                     leat_error *error) {
    if (!chunk->layout || chunk->table)
        return LEAT_OK;
    if (has_misread_row_numbers(chunk->layout))
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "the build that made its checkpoint may have taken the row numbers of "
                         "\"%s\" for features",
                         chunk->path);

    const leat_layout *first = feed->layouts.items[0];
    for (size_t i = 0; i < feed->port_count; i++)
        if (leat_feed_columns(feed, i).count > 0 &&
            (first->only_input != i || !were_inferred(first, feed, i)))
            return LEAT_FAIL(
                error, LEAT_INVALID_ARGUMENT,
                "its checkpoint was made without the option \"columns\", which names other "
                "features for input \"%s\", or another order",
                feed->ports[i].name);
    return check_rows(chunk, error);
}

/* ---- The model ---- */

/* The hash covers the precision in use, and the range of int8 weights, which depend on the CPU. */
static leat_status has_same_model(const cJSON *checkpoint, const leat_engine *engine, bool *is_same,
                                  leat_error *error) {
    static const int most_weights[] = {127, 64};
    const leat_model *model = engine->model;
    const leat_precision precisions[] = {model->asked_precision, LEAT_PRECISION_F32};
    size_t try_count = model->asked_precision == LEAT_PRECISION_F32 ? 1 : 2;
    bool is_bf16 = model->asked_precision == LEAT_PRECISION_BF16;

    *is_same = false;
    for (size_t i = 0; !*is_same && i < try_count; i++) {
        uint64_t fingerprint;
        LEAT_TRY(leat_compiled_fingerprint(model, engine->version, precisions[is_bf16 ? i : 0],
                                           most_weights[i], &fingerprint, error));
        *is_same = leat_is_hash(leat_json_member(checkpoint, "model"), fingerprint);
    }
    return LEAT_OK;
}

static void copy_member(leat_document *document, cJSON *to, const cJSON *from, const char *key) {
    cJSON_DeleteItemFromObjectCaseSensitive(to, key);
    leat_add_item(document, to, key, cJSON_Duplicate(leat_json_member(from, key), true));
}

leat_status leat_upgrade_format1(cJSON *checkpoint, const cJSON *identity, const leat_feed *feed,
                                 leat_error *error) {
    bool is_same_model;
    cJSON *options = cJSON_GetObjectItemCaseSensitive(checkpoint, "options");
    if (!cJSON_IsObject(options))
        return LEAT_FAIL(error, LEAT_MALFORMED, "its checkpoint is damaged");
    LEAT_TRY(check_inputs(checkpoint, identity, &feed->sources, error));
    LEAT_TRY(has_same_model(checkpoint, feed->engine, &is_same_model, error));

    leat_document document = {.root = checkpoint};
    copy_member(&document, options, leat_json_member(identity, "options"), "disable_passes");
    copy_member(&document, options, leat_json_member(identity, "options"), "device");
    copy_member(&document, checkpoint, identity, "plugins");
    copy_member(&document, checkpoint, identity, "products");
    if (is_same_model) {
        copy_member(&document, checkpoint, identity, "model");
        copy_member(&document, options, leat_json_member(identity, "options"), "precision");
    }
    LEAT_TRY(leat_document_check(&document, error));
    return leat_check_option(checkpoint, identity, "header", error);
}
