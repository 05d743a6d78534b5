/* Reductions and scans, as parallel loops over blocks whose cuts no worker count can move.
 *
 * A scan makes one pass through memory. Whoever folds the block that the others wait for carries
 * the running value on; and each worker writes the blocks that it has folded as soon as that value
 * has reached them, while they are still in its cache. Nobody ever waits. */
#include "base/options.h"
#include "sched/run/launch.h"
#include "sched/run/range.h"

#include <string.h>

typedef struct block_head {
    alignas(LEAT_CACHE_LINE) atomic_bool is_folded;
    size_t next; /* that the same worker has yet to write */
} block_head;

/* The blocks that a worker has folded and not written, oldest first. */
typedef struct lane {
    alignas(LEAT_CACHE_LINE) size_t oldest, newest, count;
} lane;

typedef struct job {
    leat_reduction reduction;
    leat_scan_fn *write; /* or NULL */
    size_t tile_count, block_count;

    /* By block: its own value; and in a scan its head, and the value of all that came before. */
    char *values, *values_before;
    block_head *heads;
    size_t value_stride;
    void *total; /* of the blocks that have been combined */
    lane *lanes;

    /* Of a scan. Only the one who finds no request before its own combines. */
    alignas(LEAT_CACHE_LINE) leat_refcount request_count;
    atomic_size_t combined_count;
} job;

size_t leat_tiles_per_block(size_t tile_count, size_t value_bytes, bool is_scan) {
    size_t affordable_count = LEAT_BLOCK_VALUES_BYTES / leat_max_size(value_bytes, 1);
    size_t block_count = leat_min_size(tile_count / LEAT_TILES_PER_BLOCK, LEAT_MOST_BLOCKS);
    block_count = leat_max_size(leat_min_size(block_count, affordable_count), LEAT_LEAST_BLOCKS);

    size_t scan_length =
        leat_min_size(tile_count / LEAT_LEAST_SCAN_BLOCKS, LEAT_TILES_PER_SCAN_BLOCK);
    size_t length =
        leat_max_size(leat_divide_up(tile_count, block_count), is_scan ? scan_length : 0);
    return leat_max_size(length, 1);
}

/* ---- Blocks ---- */

static void *value_of(const job *work, size_t block) {
    return work->values + block * work->value_stride;
}

static void *value_before(const job *work, size_t block) {
    return work->values_before + block * work->value_stride;
}

/* Several callbacks share one call of the task, but each has the chores of a call to itself. The
 * next one may need its value, so its children are awaited. */
static leat_status end_callback(leat_task *task, leat_status status) {
    if (status != LEAT_OK) /* first, so that they stop */
        leat_task_fail(task, status, "%s", leat_status_name(status));
    leat_status of_children = leat_task_await_children(task);

    unsigned trace = task->chores & LEAT_CHORE_TRACE;
    task->chores ^= trace;
    leat_task_end_call(task, LEAT_OK);
    task->chores |= trace;
    return status != LEAT_OK ? status : of_children;
}

static leat_status call_for_block(leat_task *task, const job *work, size_t block,
                                  leat_fold_fn *function, void *value) {
    size_t begin = block * work->reduction.tiles_per_block;
    size_t end = begin + leat_min_size(work->reduction.tiles_per_block, work->tile_count - begin);
    return end_callback(task, function(task, work->reduction.context, begin, end, value));
}

static leat_status fold(leat_task *task, const job *work, size_t block) {
    void *value = value_of(work, block);
    memcpy(value, work->reduction.identity, work->reduction.value_bytes);
    return call_for_block(task, work, block, work->reduction.fold, value);
}

/* One block after another, from the first. */
static leat_status combine(leat_task *task, const job *work, size_t block) {
    if (work->write)
        memcpy(value_before(work, block), work->total, work->reduction.value_bytes);
    return end_callback(task, work->reduction.combine(task, work->reduction.context, work->total,
                                                      value_of(work, block)));
}

/* ---- A reduction ---- */

static leat_status fold_blocks(leat_task *task, void *work, size_t begin, size_t end) {
    for (size_t block = begin; block < end && !leat_task_should_stop(task); block++)
        LEAT_TRY(fold(task, work, block));
    return LEAT_OK;
}

/* Other workers wrote most of the values, so they are all sent for first. */
static leat_status combine_all(leat_task *task, const job *work) {
    for (size_t block = 0; block < work->block_count; block++)
        __builtin_prefetch(value_of(work, block));
    for (size_t block = 0; block < work->block_count && !leat_task_should_stop(task); block++)
        LEAT_TRY(combine(task, work, block));
    return LEAT_OK;
}

/* ---- A scan ---- */

static leat_status combine_folded(leat_task *task, job *work) {
    size_t block = atomic_load_explicit(&work->combined_count, memory_order_relaxed);
    for (; block < work->block_count && atomic_load(&work->heads[block].is_folded); block++) {
        leat_take_over(&work->heads[block]);
        if (leat_task_should_stop(task))
            break;
        LEAT_TRY(combine(task, work, block));
        leat_hand_over(&work->combined_count);
        atomic_store_explicit(&work->combined_count, block + 1, memory_order_release);
    }
    return LEAT_OK;
}

/* The one who is combining looks again for those who came meanwhile. */
static leat_status carry_on(leat_task *task, job *work) {
    if (atomic_fetch_add(&work->request_count, 1) > 0)
        return LEAT_OK;

    leat_take_over(&work->request_count);
    for (size_t served_count = 1;; served_count = atomic_load(&work->request_count)) {
        LEAT_TRY(combine_folded(task, work));
        if (leat_refcount_release_many(&work->request_count, served_count))
            return LEAT_OK;
    }
}

static bool is_combined(job *work, size_t block) {
    if (block >= atomic_load_explicit(&work->combined_count, memory_order_acquire))
        return false;
    leat_take_over(&work->combined_count);
    return true;
}

/* A block leaves the lane first, since the call may wait, and so lend the worker to another. */
static leat_status write_combined(leat_task *task, job *work, lane *own) {
    while (own->count > 0 && is_combined(work, own->oldest) && !leat_task_should_stop(task)) {
        size_t block = own->oldest;
        own->oldest = work->heads[block].next;
        own->count--;
        LEAT_TRY(call_for_block(task, work, block, work->write, value_before(work, block)));
    }
    return LEAT_OK;
}

static leat_status scan_block(leat_task *task, void *context, size_t block, size_t end) {
    job *work = context;
    (void)end;
    LEAT_TRY(fold(task, work, block));

    lane *own = &work->lanes[leat_task_worker(task)];
    *(own->count++ == 0 ? &own->oldest : &work->heads[own->newest].next) = block;
    own->newest = block;

    leat_hand_over(&work->heads[block]);
    atomic_store(&work->heads[block].is_folded, true);
    LEAT_TRY(carry_on(task, work));
    return write_combined(task, work, own);
}

static leat_status write_lanes(leat_task *task, void *context, size_t begin, size_t end) {
    job *work = context;
    for (size_t worker = begin; worker < end; worker++)
        LEAT_TRY(write_combined(task, work, &work->lanes[worker]));
    return LEAT_OK;
}

/* ---- The whole, as one task whose parts are the loops ---- */

static leat_status run_part(leat_task *task, size_t tile_count, leat_range_fn *function, job *work,
                            size_t max_tiles_per_call) {
    leat_run_options options = {.size = sizeof options,
                                .argument = leat_task_argument(task),
                                .max_tiles_per_call = max_tiles_per_call};
    return leat_task_run_loop(task, tile_count, function, work, &options);
}

static leat_status do_job(leat_task *task, void *context, size_t begin, size_t end) {
    job *work = context;
    (void)begin, (void)end;
    if (!work->write) {
        LEAT_TRY(run_part(task, work->block_count, fold_blocks, work, 0));
        return combine_all(task, work);
    }

    LEAT_TRY(run_part(task, work->block_count, scan_block, work, 1));
    return run_part(task, leat_pool_worker_count(leat_task_pool(task)), write_lanes, work, 0);
}

static leat_status read_reduction(job *work, const leat_reduction *given, leat_error *error) {
    leat_reduction *reduction = &work->reduction;
    LEAT_TRY(leat_options_read(reduction, sizeof *reduction, given, error));
    if (!reduction->fold || !reduction->combine || !reduction->identity ||
        reduction->value_bytes == 0)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "the reduction is incomplete; expected value_bytes, identity, fold and "
                         "combine");

    if (reduction->tiles_per_block == 0)
        reduction->tiles_per_block =
            leat_tiles_per_block(work->tile_count, reduction->value_bytes, work->write != NULL);
    work->block_count = leat_divide_up(work->tile_count, reduction->tiles_per_block);
    work->value_stride = leat_round_up(reduction->value_bytes, LEAT_CACHE_LINE);
    return LEAT_OK;
}

/* The total has the place of one more block's value. */
static bool try_allocate(job *work, size_t worker_count) {
    size_t size_bytes =
        leat_saturating_mul(leat_saturating_add(work->block_count, 1), work->value_stride);
    work->values = leat_alloc_aligned(size_bytes);
    if (!work->values || !work->write)
        return work->values != NULL;

    work->values_before = leat_alloc_aligned(size_bytes);
    work->heads = leat_alloc_lines(work->block_count, sizeof *work->heads);
    work->lanes = leat_alloc_lines(worker_count, sizeof *work->lanes);
    return work->values_before && work->heads && work->lanes;
}

static leat_status run_job(leat_pool *pool, const char *name, job *work, void *result,
                           const leat_run_options *options, leat_error *error) {
    leat_status status =
        try_allocate(work, leat_pool_worker_count(pool)) ? LEAT_OK : leat_out_of_memory(error);
    if (status == LEAT_OK) {
        work->total = value_of(work, work->block_count);
        memcpy(work->total, work->reduction.identity, work->reduction.value_bytes);
        status = leat_pool_run_loop(pool, name, 1, do_job, work, options, error);
    }
    if (status == LEAT_OK && result)
        memcpy(result, work->total, work->reduction.value_bytes);

    leat_free(work->lanes);
    leat_free(work->heads);
    leat_free(work->values_before);
    leat_free(work->values);
    return status;
}

leat_status leat_parallel_reduce(leat_pool *pool, const char *name, size_t tile_count,
                                 const leat_reduction *reduction, void *result,
                                 const leat_run_options *options, leat_error *error) {
    job work = {.tile_count = tile_count};
    leat_run_options given;
    LEAT_TRY(leat_run_options_read(&given, options, pool, error));
    LEAT_TRY(read_reduction(&work, reduction, error));
    return run_job(pool, name, &work, result, &given, error);
}

leat_status leat_parallel_scan(leat_pool *pool, const char *name, size_t tile_count,
                               const leat_reduction *reduction, leat_scan_fn *write, void *result,
                               const leat_run_options *options, leat_error *error) {
    job work = {.tile_count = tile_count, .write = write};
    leat_run_options given;
    LEAT_TRY(leat_run_options_read(&given, options, pool, error));
    LEAT_TRY(read_reduction(&work, reduction, error));
    if (!write)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "`write` is NULL; expected one to call");
    return run_job(pool, name, &work, result, &given, error);
}
