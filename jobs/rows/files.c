#include "jobs/rows/files.h"

#include "jobs/feed/digest.h"
#include "jobs/tuning.h"

/* ---- Columns ---- */

leat_status leat_take_files_from(leat_feed *feed, const char *column, leat_error *error) {
    leat_port *port = leat_region_copy(&feed->region, feed->ports, 1, sizeof *port);
    if (!port)
        return leat_out_of_memory(error);
    port->name = column;
    feed->ports = port;
    return LEAT_OK;
}

/* NULL if there is none. A table that has the files' bytes may have their paths beside them, or in
 * one struct with them. */
static const char *find_paths(const leat_feed *feed, const leat_layout *layout) {
    if (!layout || !layout->table)
        return feed->ports[0].name;

    const char *const names[] = {feed->ports[0].name, LEAT_PATH_COLUMN};
    for (size_t i = 0; i < LEAT_COUNT_OF(names); i++) {
        const leat_field *field = leat_layout_find(layout, names[i], strlen(names[i]), 0);
        if (field && field->is_string)
            return names[i];
    }
    return layout->paths.type ? LEAT_PATH_COLUMN : NULL;
}

leat_status leat_keep_paths(leat_feed *feed, const leat_layout *layout, leat_error *error) {
    leat_job_options *options = feed->options;
    const char *column = find_paths(feed, layout);
    if (!column || leat_lists_paths(options))
        return LEAT_OK;

    size_t count = options->kept_column_count;
    const char **kept = leat_region_alloc(&feed->region, count + 1, sizeof *kept);
    if (!kept)
        return leat_out_of_memory(error);
    for (size_t i = 0; i < count; i++) {
        kept[i] = options->kept_columns[i];
        if (leat_names_match(column, strlen(column), kept[i]))
            return LEAT_OK;
    }

    kept[count] = column;
    options->kept_columns = kept;
    options->kept_column_count++;
    return LEAT_OK;
}

/* ---- Contents ---- */

/* No file that is a record comes near the limit, so the rest of one that passes it is spared. */
static leat_status hash_file(const char *path, size_t record, char *block, uint64_t *hash,
                             leat_error *error) {
    leat_file *file;
    LEAT_TRY(leat_file_open(path, &file, error));

    leat_status status = LEAT_OK;
    size_t end = leat_min_size(file->size_bytes, LEAT_MOST_RECORD_BYTES);
    for (size_t offset = 0; status == LEAT_OK && offset < end; offset += LEAT_READ_BYTES) {
        size_t size_bytes = leat_min_size(end - offset, LEAT_READ_BYTES);
        status = leat_file_read(file, offset, block, size_bytes, error);
        *hash += status == LEAT_OK ? leat_hash_term(block, size_bytes, record, offset) : 0;
    }
    leat_file_close(file);
    return status;
}

leat_status leat_hash_named_files(leat_chunk *chunk, leat_error *error) {
    const leat_record_batch *rows = &chunk->stored;
    char *block = leat_alloc_aligned(LEAT_READ_BYTES);
    bool has_memory = block != NULL;
    for (size_t index = 0, record = chunk->first; index < rows->groups.count; index++) {
        const leat_record_group *group = &rows->groups.items[index];
        for (size_t i = 0; has_memory && group->status == LEAT_OK && i < group->count; i++) {
            leat_array file = leat_record_batch_array(rows, index, i, 0);
            if (file.dtype == LEAT_STRING)
                has_memory = hash_file(*(const char **)file.data, record + i, block, &chunk->hash,
                                       NULL) != LEAT_OUT_OF_MEMORY;
        }
        record += group->count;
    }
    leat_free(block);
    return has_memory ? LEAT_OK : leat_out_of_memory(error);
}
