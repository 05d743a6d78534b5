#include "jobs/arrow/unpacker.h"

#include "base/sizes.h"
#include "jobs/tuning.h"

#include <errno.h>
#include <fcntl.h>

static void deinit(void *object) {
    leat_unpacker *unpacker = object;
    leat_arrow_builder_deinit(&unpacker->rows);
    leat_file_close(unpacker->file);
    leat_free(unpacker->window.chars);
}

leat_unpacker *leat_unpacker_create(const leat_file *file, size_t size_bytes) {
    leat_unpacker *unpacker = leat_shared_create(sizeof *unpacker);
    if (!unpacker)
        return NULL;
    unpacker->shared.deinit = deinit;
    unpacker->file = leat_file_retain(file);
    unpacker->size_bytes = size_bytes;
    return unpacker;
}

/* ---- Rows ---- */

static leat_status refuse_damage(const leat_unpacker *unpacker, leat_error *error) {
    return LEAT_FAIL(error, LEAT_MALFORMED, "the results in \"%s\" are damaged",
                     unpacker->file->path);
}

static size_t left_bytes(const leat_unpacker *unpacker) {
    return unpacker->size_bytes - unpacker->read_bytes + unpacker->window.length - unpacker->next;
}

static leat_status refill(leat_unpacker *unpacker, size_t wanted_bytes, leat_error *error) {
    leat_text *window = &unpacker->window;
    if (wanted_bytes > left_bytes(unpacker) || wanted_bytes > LEAT_MOST_ROW_BYTES)
        return refuse_damage(unpacker, error);
    if (unpacker->watch)
        LEAT_TRY(leat_watch_check(unpacker->watch, error));

    window->length -= unpacker->next;
    if (window->length > 0)
        memmove(window->chars, window->chars + unpacker->next, window->length);
    unpacker->next = 0;

    size_t offset = unpacker->read_bytes;
    size_t size_bytes =
        leat_min_size(leat_max_size(wanted_bytes, LEAT_READ_BYTES), unpacker->size_bytes - offset);
    char *into = leat_text_extend(window, size_bytes);
    LEAT_TRY(into ? leat_file_read(unpacker->file, offset, into, size_bytes, error)
                  : leat_out_of_memory(error));
    unpacker->read_bytes += size_bytes;
    if (unpacker->frees_file)
        fallocate(unpacker->file->descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                  (off_t)offset, (off_t)size_bytes);
    return LEAT_OK;
}

/* They last until the next call. */
static leat_status take_bytes(leat_unpacker *unpacker, size_t size_bytes, const char **bytes,
                              leat_error *error) {
    if (unpacker->window.length - unpacker->next < size_bytes)
        LEAT_TRY(refill(unpacker, size_bytes, error));
    *bytes = unpacker->window.chars + unpacker->next;
    unpacker->next += size_bytes;
    return LEAT_OK;
}

static leat_status add_row(leat_unpacker *unpacker, size_t *batch_bytes, leat_error *error) {
    const char *bytes;
    uint32_t length;
    LEAT_TRY(take_bytes(unpacker, sizeof length, &bytes, error));
    memcpy(&length, bytes, sizeof length);
    LEAT_TRY(take_bytes(unpacker, length, &bytes, error));

    leat_packed_row packed = {bytes, .end = bytes + length};
    if (!leat_arrow_builder_add_members(&unpacker->rows, &packed) || packed.at < packed.end)
        return refuse_damage(unpacker, error);
    *batch_bytes += length + packed.filler_bytes;
    return LEAT_OK;
}

static leat_status next_batch(leat_unpacker *unpacker, struct ArrowArray *batch,
                              leat_error *error) {
    for (size_t batch_bytes = 0; left_bytes(unpacker) > 0 && batch_bytes < LEAT_TABLE_BATCH_BYTES &&
                                 unpacker->rows.length < LEAT_TABLE_BATCH_ROWS;)
        LEAT_TRY(add_row(unpacker, &batch_bytes, error));
    return leat_arrow_builder_take(&unpacker->rows, batch) ? LEAT_OK : leat_out_of_memory(error);
}

leat_status leat_unpacker_settle(leat_unpacker *unpacker, leat_error *error) {
    while (left_bytes(unpacker) > 0) {
        struct ArrowArray batch;
        LEAT_TRY(next_batch(unpacker, &batch, error));
        batch.release(&batch);
    }

    for (size_t i = 0; i < unpacker->type.child_count; i++)
        leat_arrow_builder_settle(&unpacker->rows.children[i]);
    unpacker->read_bytes = unpacker->window.length = unpacker->next = 0;
    return LEAT_OK;
}

/* ---- The stream ---- */

static int code_of(const leat_unpacker *unpacker) {
    leat_status status = unpacker->failure.status;
    return status == LEAT_OK ? 0 : status == LEAT_OUT_OF_MEMORY ? ENOMEM : EIO;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *schema) {
    leat_unpacker *unpacker = stream->private_data;
    if (leat_arrow_type_export(&unpacker->type, schema))
        return 0;
    leat_out_of_memory(&unpacker->failure);
    return code_of(unpacker);
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *batch) {
    leat_unpacker *unpacker = stream->private_data;
    *batch = (struct ArrowArray){0};
    if (unpacker->failure.status != LEAT_OK)
        return code_of(unpacker);

    unpacker->has_ended = left_bytes(unpacker) == 0;
    if (!unpacker->has_ended)
        unpacker->failure.status = next_batch(unpacker, batch, &unpacker->failure);
    return code_of(unpacker);
}

static const char *get_last_error(struct ArrowArrayStream *stream) {
    return ((const leat_unpacker *)stream->private_data)->failure.message;
}

static void release(struct ArrowArrayStream *stream) {
    leat_shared_release(stream->private_data);
    stream->release = NULL;
}

struct ArrowArrayStream leat_unpacker_stream(leat_unpacker *unpacker) {
    return (struct ArrowArrayStream){get_schema, get_next, get_last_error, release,
                                     leat_shared_retain(unpacker)};
}
