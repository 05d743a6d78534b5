/* An ordered file pipeline: blocks are read one by one, turned into hexadecimal by all workers, and
 * written in order. Memory is bounded by the blocks in flight, however long the input is.
 *
 *     hex_dump < FILE
 */
#include <leat/sched.h>

#include <stdio.h>
#include <stdlib.h>

enum {
    LINE_BYTES = 32,
    BLOCK_BYTES = 2048 * LINE_BYTES,
    BLOCKS_PER_WORKER = 4
};

typedef struct block {
    unsigned char bytes[BLOCK_BYTES];
    size_t byte_count;
    char text[BLOCK_BYTES / LINE_BYTES * (2 * LINE_BYTES + 1)];
    size_t text_length;
} block;

/* The run's argument has a block for each slot. */
static block *block_in(leat_task *task, size_t slot) {
    return (block *)leat_task_argument(task) + slot;
}

static leat_status read_block(leat_task *task, void *file, size_t index, size_t slot) {
    block *own = block_in(task, slot);
    own->byte_count = fread(own->bytes, 1, sizeof own->bytes, file);
    if (ferror(file))
        return leat_task_fail(task, LEAT_IO_ERROR, "cannot read block %zu", index);
    return own->byte_count > 0 ? LEAT_OK : LEAT_END;
}

static leat_status format_block(leat_task *task, void *context, size_t index, size_t slot) {
    static const char digits[] = "0123456789abcdef";
    block *own = block_in(task, slot);
    char *end = own->text;
    (void)context, (void)index;

    for (size_t i = 0; i < own->byte_count; i++) {
        *end++ = digits[own->bytes[i] / 16];
        *end++ = digits[own->bytes[i] % 16];
        if ((i + 1) % LINE_BYTES == 0 || i + 1 == own->byte_count)
            *end++ = '\n';
    }
    own->text_length = (size_t)(end - own->text);
    return LEAT_OK;
}

static leat_status write_block(leat_task *task, void *file, size_t index, size_t slot) {
    const block *own = block_in(task, slot);
    if (fwrite(own->text, 1, own->text_length, file) != own->text_length || fflush(file) != 0)
        return leat_task_fail(task, LEAT_IO_ERROR, "cannot write block %zu", index);
    return LEAT_OK;
}

static leat_status dump(leat_pool *pool, leat_error *error) {
    size_t capacity = BLOCKS_PER_WORKER * leat_pool_worker_count(pool);
    leat_run_options options = {.size = sizeof options,
                                .argument = calloc(capacity, sizeof(block))};
    if (!options.argument)
        return leat_error_set(error, LEAT_OUT_OF_MEMORY, "no memory for %zu blocks", capacity);

    leat_taskgraph *stream;
    leat_status status = leat_taskgraph_create_stream(capacity, &stream, error);
    if (status == LEAT_OK) {
        leat_taskgraph_add_stage(stream, "read", LEAT_STAGE_SERIAL, read_block, stdin);
        leat_taskgraph_add_stage(stream, "format", LEAT_STAGE_PARALLEL, format_block, NULL);
        leat_taskgraph_add_stage(stream, "write", LEAT_STAGE_SERIAL, write_block, stdout);
        status = leat_taskgraph_seal(stream, error);
    }
    if (status == LEAT_OK)
        status = leat_taskgraph_run(stream, pool, &options, error);
    leat_taskgraph_destroy(stream);
    free(options.argument);
    return status;
}

int main(void) {
    leat_pool *pool;
    leat_error error;
    leat_status status = leat_pool_create(NULL, &pool, &error);
    if (status == LEAT_OK)
        status = dump(pool, &error);
    leat_pool_destroy(pool);

    if (status != LEAT_OK)
        fprintf(stderr, "hex_dump: %s\n", error.message);
    return status == LEAT_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
