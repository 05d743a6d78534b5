#include "jobs/out/compress.h"

#include "base/alloc.h"
#include "base/sizes.h"
#include "base/text.h"
#include "jobs/tuning.h"

#include <zlib.h>
#include <zstd.h>

enum {
    GZIP_WINDOW_BITS = MAX_WBITS + 16, /* zlib's way to ask for the gzip wrapper */
    GZIP_MEMORY_LEVEL = 8,
    GZIP_LEVEL = 3, /* digits gain little from the slower ones */
    BLOCKS_PER_WORKER = 2
};

typedef struct compressor {
    leat_spool *to;
    const leat_spool *from;
    leat_compression compression;
    leat_text *blocks; /* by slot */
    leat_first_error failure;
} compressor;

/* Each is false when memory runs out. */
static bool to_gzip(const char *plain, size_t size_bytes, leat_text *block) {
    z_stream stream = {.next_in = (Bytef *)plain, .avail_in = (uInt)size_bytes};
    if (deflateInit2(&stream, GZIP_LEVEL, Z_DEFLATED, GZIP_WINDOW_BITS, GZIP_MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        return false;

    stream.avail_out = (uInt)deflateBound(&stream, size_bytes);
    stream.next_out = (Bytef *)leat_text_extend(block, stream.avail_out);
    bool is_whole = stream.next_out && deflate(&stream, Z_FINISH) == Z_STREAM_END;
    block->length = stream.total_out;
    deflateEnd(&stream);
    return is_whole;
}

static bool to_zstd(const char *plain, size_t size_bytes, leat_text *block) {
    ZSTD_CCtx *context = ZSTD_createCCtx();
    bool is_whole = context && leat_text_extend(block, ZSTD_compressBound(size_bytes));
    if (is_whole) {
        ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
        block->length = ZSTD_compress2(context, block->chars, block->length, plain, size_bytes);
        is_whole = !ZSTD_isError(block->length);
    }
    ZSTD_freeCCtx(context);
    return is_whole;
}

/* An empty file still has one block. */
static leat_status count_block(leat_task *task, void *context, size_t index, size_t slot) {
    const compressor *state = context;
    (void)task, (void)slot;
    return index == 0 || index * LEAT_COMPRESSED_BLOCK_BYTES < state->from->length ? LEAT_OK
                                                                                   : LEAT_END;
}

static leat_status compress_block(leat_task *task, void *context, size_t index, size_t slot) {
    compressor *state = context;
    size_t offset = index * LEAT_COMPRESSED_BLOCK_BYTES;
    size_t size_bytes = leat_min_size(state->from->length - offset, LEAT_COMPRESSED_BLOCK_BYTES);
    char *plain = leat_task_scratch(task, size_bytes + 1);
    leat_text_reset(&state->blocks[slot]);

    leat_error error;
    leat_status status = plain
                             ? leat_file_read(state->from->file, offset, plain, size_bytes, &error)
                             : leat_out_of_memory(&error);
    if (status == LEAT_OK && !(state->compression == LEAT_GZIP ? to_gzip : to_zstd)(
                                 plain, size_bytes, &state->blocks[slot]))
        status = leat_out_of_memory(&error);
    return status == LEAT_OK ? LEAT_OK : leat_first_error_offer(&state->failure, &error);
}

static leat_status write_block(leat_task *task, void *context, size_t index, size_t slot) {
    compressor *state = context;
    const leat_text *block = &state->blocks[slot];
    leat_error error;
    (void)task, (void)index;
    return leat_spool_append(state->to, block->chars, block->length, &error) == LEAT_OK
               ? LEAT_OK
               : leat_first_error_offer(&state->failure, &error);
}

static leat_status run_stream(compressor *state, leat_taskgraph *stream, leat_pool *pool,
                              const leat_run_limits *limits, leat_error *error) {
    leat_taskgraph_add_stage(stream, "count", LEAT_STAGE_SERIAL, count_block, state);
    leat_taskgraph_add_stage(stream, "compress", LEAT_STAGE_PARALLEL, compress_block, state);
    leat_taskgraph_add_stage(stream, "write", LEAT_STAGE_SERIAL, write_block, state);
    LEAT_TRY(leat_taskgraph_seal(stream, error));

    leat_run_options options = leat_limits_options(limits);
    leat_status status = leat_taskgraph_run(stream, pool, &options, error);
    return leat_first_error_taken(&state->failure) ? leat_first_error_result(&state->failure, error)
                                                   : status;
}

leat_status leat_compress(leat_spool *to, const leat_spool *from, leat_compression compression,
                          leat_pool *pool, const leat_run_limits *limits, leat_error *error) {
    size_t capacity = BLOCKS_PER_WORKER * leat_pool_worker_count(pool);
    compressor state = {to, from, compression, .blocks = leat_alloc(capacity, sizeof(leat_text))};
    if (!state.blocks)
        return leat_out_of_memory(error);

    leat_taskgraph *stream;
    leat_status status = leat_taskgraph_create_stream(capacity, &stream, error);
    if (status == LEAT_OK)
        status = run_stream(&state, stream, pool, limits, error);
    leat_taskgraph_destroy(stream);

    for (size_t i = 0; i < capacity; i++)
        leat_free(state.blocks[i].chars);
    leat_free(state.blocks);
    return status;
}
