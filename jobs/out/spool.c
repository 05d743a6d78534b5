#include "jobs/out/spool.h"

#include "base/sizes.h"
#include "jobs/tuning.h"

#include <fcntl.h>
#include <string.h>

/* The disk is set to work on each whole block at once, so that a flush has little left to wait for.
 */
static leat_status write_bytes(const leat_file *file, size_t offset, const void *bytes,
                               size_t size_bytes, leat_error *error) {
    const size_t block_bytes = LEAT_WRITE_BEHIND_BYTES;
    LEAT_TRY(leat_file_write(file, offset, bytes, size_bytes, error));

    size_t begin = offset / block_bytes * block_bytes;
    size_t end = (offset + size_bytes) / block_bytes * block_bytes;
    if (end > begin)
        sync_file_range(file->descriptor, (off_t)begin, (off_t)(end - begin),
                        SYNC_FILE_RANGE_WRITE);
    return LEAT_OK;
}

static leat_status write_part(const leat_spool_part *part, leat_error *error) {
    if (part->stretch_count == 0)
        return write_bytes(part->file, part->offset, part->bytes, part->size_bytes, error);

    size_t stretch_bytes = part->size_bytes / part->stretch_count;
    size_t inner_bytes = stretch_bytes / part->record_count;
    char *stretch = leat_alloc_aligned(stretch_bytes);
    leat_status status = stretch ? LEAT_OK : leat_out_of_memory(error);
    for (size_t outer = 0; status == LEAT_OK && outer < part->stretch_count; outer++) {
        for (size_t i = 0; i < part->record_count; i++)
            memcpy(stretch + i * inner_bytes,
                   part->bytes + (i * part->stretch_count + outer) * inner_bytes, inner_bytes);
        status = write_bytes(part->file, part->offset + outer * part->stride_bytes, stretch,
                             stretch_bytes, error);
    }
    leat_free(stretch);
    return status;
}

static bool follows(const leat_spool_part *part, const leat_spool_part *last) {
    return part->file == last->file && part->stretch_count == 0 && last->stretch_count == 0 &&
           part->offset == last->offset + last->size_bytes &&
           part->bytes == last->bytes + last->size_bytes;
}

leat_status leat_spool_place(leat_spool *spool, leat_spool_part part, leat_spool_parts *later,
                             leat_error *error) {
    if (part.size_bytes == 0)
        return LEAT_OK;

    size_t count = leat_max_size(part.stretch_count, 1);
    size_t end = part.offset + (count - 1) * part.stride_bytes + part.size_bytes / count;
    spool->length = leat_max_size(spool->length, end);
    part.file = spool->file;
    if (!later)
        return write_part(&part, error);

    if (later->count > 0 && follows(&part, &later->items[later->count - 1]))
        later->items[later->count - 1].size_bytes += part.size_bytes;
    else if (!LEAT_APPEND(*later, part))
        return leat_out_of_memory(error);
    return LEAT_OK;
}

leat_status leat_spool_parts_write(leat_spool_parts *parts, leat_error *error) {
    leat_status status = LEAT_OK;
    for (size_t i = 0; status == LEAT_OK && i < parts->count; i++)
        status = write_part(&parts->items[i], error);
    parts->count = 0;
    return status;
}

/* ---- Copying. A tile is a block. ---- */

typedef struct copy {
    const leat_file *from, *to;
    size_t from_offset, to_offset, size_bytes;
    leat_first_error failure;
} copy;

static leat_status copy_block(const copy *job, size_t index, char *block, leat_error *error) {
    size_t done_bytes = index * LEAT_COPIED_BLOCK_BYTES;
    size_t size_bytes = leat_min_size(job->size_bytes - done_bytes, LEAT_COPIED_BLOCK_BYTES);
    if (!block)
        return leat_out_of_memory(error);
    LEAT_TRY(leat_file_read(job->from, job->from_offset + done_bytes, block, size_bytes, error));
    return write_bytes(job->to, job->to_offset + done_bytes, block, size_bytes, error);
}

static leat_status copy_tile(leat_task *task, void *context, size_t begin, size_t end) {
    copy *job = context;
    leat_error error;
    (void)end;
    if (copy_block(job, begin, leat_task_scratch(task, LEAT_COPIED_BLOCK_BYTES), &error) == LEAT_OK)
        return LEAT_OK;
    return leat_first_error_offer(&job->failure, &error);
}

leat_status leat_spool_copy(leat_spool *spool, const leat_spool *from, size_t offset,
                            leat_pool *pool, const leat_run_limits *limits, leat_error *error) {
    copy job = {from->file, spool->file, offset, spool->length,
                .size_bytes = from->length - offset};
    spool->length += job.size_bytes;

    leat_run_options options = leat_limits_options(limits);
    options.max_tiles_per_call = 1;
    leat_status status =
        leat_parallel_for(pool, "copy", leat_divide_up(job.size_bytes, LEAT_COPIED_BLOCK_BYTES),
                          copy_tile, &job, &options, error);
    return leat_first_error_taken(&job.failure) ? leat_first_error_result(&job.failure, error)
                                                : status;
}
