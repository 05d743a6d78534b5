/* The reader of rows for files that are each a record: a row has the path of one. */
#include "jobs/feed/digest.h"
#include "jobs/rows/row_file.h"

typedef struct member_list {
    size_t next;
} member_list;

static leat_status open_list(leat_row_file *file, const leat_layout *earlier, leat_error *error) {
    leat_layout *layout = file->layout;
    const char *name = file->feed->ports[0].name;
    layout->format = LEAT_FORMAT_MEMBERS;
    LEAT_TRY(leat_layout_add(layout, name, strlen(name), LEAT_HOLDS_TEXT, error));
    LEAT_TRY(leat_layout_assign(layout, file->feed, earlier, error));
    layout->hash = leat_layout_hash(layout);
    return LEAT_OK;
}

static void close_list(leat_row_file *file) {
    (void)file;
}

static leat_status skip(leat_row_file *file, size_t *count, leat_error *error) {
    member_list *list = file->state;
    (void)error;
    list->next = leat_min_size(*count, file->feed->sources.members.count);
    *count -= list->next;
    return LEAT_OK;
}

/* Each counts as one byte, since the length of a path says nothing of its cost. */
static leat_status read_chunk(leat_row_file *file, leat_chunk *chunk, size_t most_count,
                              size_t wanted_bytes, leat_error *error) {
    member_list *list = file->state;
    size_t total_count = file->feed->sources.members.count;
    (void)error;
    chunk->count = leat_min_size(leat_min_size(most_count, wanted_bytes), total_count - list->next);
    chunk->input_bytes = chunk->count;
    chunk->kept_is_json = false;
    list->next += chunk->count;
    chunk->share_done = (double)list->next / (double)total_count;
    return LEAT_OK;
}

/* Outputs hold UTF-8, which a file's name need not be. */
static bool keep_path(leat_chunk *chunk, const char *path) {
    size_t offset = chunk->kept_text.length;
    if (leat_is_utf8(path))
        leat_text_add(&chunk->kept_text, path, strlen(path));
    else
        leat_text_escape(&chunk->kept_text, path, LEAT_DIALECT_LINE);
    leat_text_add(&chunk->kept_text, "", 1);
    return !chunk->kept_text.failed && LEAT_APPEND(chunk->kept, offset);
}

static leat_status fetch_chunk(const leat_feed *feed, leat_chunk *chunk, leat_error *error) {
    for (size_t i = 0; i < chunk->count; i++) {
        const char *path = feed->sources.members.items[chunk->first + i];
        leat_array row = {(void *)&path, 1, .dtype = LEAT_STRING};
        LEAT_TRY(leat_record_batch_put(&chunk->stored, &row, false, error));
        if (feed->options->kept_column_count > 0 && !keep_path(chunk, path))
            return leat_out_of_memory(error);
    }
    chunk->hash = leat_hash_batch(&chunk->stored, chunk->first);
    return LEAT_OK;
}

const leat_row_reader leat_member_rows = {
    sizeof(member_list), open_list, close_list, skip, read_chunk, .fetch = fetch_chunk,
};
