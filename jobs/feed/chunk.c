#include "jobs/feed/chunk.h"

#include "base/error.h"
#include "base/shared.h"

leat_status leat_chunk_init(leat_chunk *chunk, leat_chunk_ports ports, leat_error *error) {
    *chunk = (leat_chunk){0};
    LEAT_TRY(leat_record_batch_init(&chunk->stored, ports.stored_count, error));
    LEAT_TRY(leat_record_batch_init(&chunk->inputs, ports.input_count, error));
    LEAT_TRY(leat_record_batch_init(&chunk->computed, ports.computed_count, error));
    return leat_record_batch_init(&chunk->outputs, ports.output_count, error);
}

static void drop_reads(leat_chunk *chunk) {
    for (; chunk->reads.count > 0; chunk->reads.count--)
        leat_tape_close(&chunk->reads.items[chunk->reads.count - 1].tape);
}

void leat_chunk_deinit(leat_chunk *chunk) {
    drop_reads(chunk);
    leat_free(chunk->reads.items);
    leat_shared_release(chunk->table);
    leat_shared_release(chunk->layout);
    leat_free(chunk->text.chars);
    leat_free(chunk->spans.items);
    leat_record_batch_deinit(&chunk->stored);
    leat_record_batch_deinit(&chunk->inputs);
    leat_free(chunk->gaps.items);
    leat_free(chunk->splits.items);
    leat_free(chunk->kept_text.chars);
    leat_free(chunk->kept.items);
    leat_record_batch_deinit(&chunk->computed);
    leat_record_batch_deinit(&chunk->outputs);
    leat_free(chunk->lines.chars);
    leat_free(chunk->group_ends.items);
}

void leat_chunk_clear(leat_chunk *chunk) {
    drop_reads(chunk);
    leat_shared_release(chunk->table);
    leat_shared_release(chunk->layout);
    chunk->table = NULL;
    chunk->layout = NULL;
    chunk->count = chunk->input_bytes = chunk->incomplete_count = chunk->guarded_count = 0;
    chunk->cut_count = chunk->splits.count = 0;
    chunk->spans.count = chunk->gaps.count = chunk->kept.count = chunk->group_ends.count = 0;
    leat_text_reset(&chunk->text);
    leat_text_reset(&chunk->kept_text);
    leat_text_reset(&chunk->lines);
    leat_record_batch_clear(&chunk->stored);
    leat_record_batch_clear(&chunk->inputs);
}

leat_status leat_chunk_finish_reads(leat_chunk *chunk, leat_error *error) {
    for (size_t i = 0; i < chunk->reads.count; i++)
        LEAT_TRY(leat_array_read_finish(&chunk->reads.items[i], error));
    drop_reads(chunk);
    return LEAT_OK;
}

leat_phrase leat_chunk_place(const leat_chunk *chunk, size_t record) {
    leat_phrase place = {0};
    leat_phrase_append(&place, "record %zu", chunk->first + record);
    if (chunk->path)
        leat_phrase_append(&place, " (%s %zu of \"%s\")", chunk->table ? "row" : "line",
                           leat_chunk_line(chunk, record), chunk->path);
    return place;
}
