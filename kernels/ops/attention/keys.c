/* The keys of records that have different numbers of them: their caches, and their masks. */
#include "kernels/ops/attention/axes.h"
#include "kernels/ops/attention/decoding.h"
#include "kernels/ops/common/moves.h"
#include "kernels/registry.h"
#include "kernels/rules.h"

#include <inttypes.h>

/* ---- ExtendCache ---- */

static leat_status shape_cache(leat_inference *node) {
    const leat_heads *heads = node->params;
    const leat_type *added = node->inputs[LEAT_CACHE_NEW];
    leat_type cache = {LEAT_FLOAT32, RANK,
                       .dims = {added->dims[BATCH], leat_dim_of(heads->count), leat_dim_unknown(),
                                leat_dim_of(heads->depth)}};
    LEAT_TRY(leat_expect_dtype(node, LEAT_CACHE_NEW, LEAT_ONLY(LEAT_FLOAT32)));
    LEAT_TRY(leat_expect_rank(node, LEAT_CACHE_NEW, RANK - 1, RANK - 1));
    if (heads->depth == 0)
        LEAT_TRY(leat_expect_heads(node, LEAT_CACHE_NEW, heads->count, &cache.dims[DEPTH]));
    LEAT_TRY(leat_expect_same_dtype(node, LEAT_CACHE_PAST, LEAT_CACHE_NEW));
    LEAT_TRY(leat_expect_shape(node, LEAT_CACHE_PAST, &cache));

    const leat_type per_record = {LEAT_INT64, 1, .dims = {added->dims[BATCH]}};
    LEAT_TRY(leat_expect_shape(node, LEAT_CACHE_KEPT, &per_record));
    LEAT_TRY(leat_expect_shape(node, LEAT_CACHE_DROPPED, &per_record));
    LEAT_TRY(
        leat_expect_integer(node, LEAT_CACHE_LENGTH, "the cache's length", 0, &cache.dims[LENGTH]));
    node->outputs[0] = cache;
    return LEAT_OK;
}

static int cache_records(const leat_inference *node, size_t input, int axis) {
    for (size_t i = 0; i < node->input_count; i++)
        if (i != LEAT_CACHE_LENGTH && node->inputs[i] &&
            !leat_dim_equal(node->inputs[i]->dims[BATCH], node->outputs[0].dims[BATCH]))
            return LEAT_MIXES;
    return input != LEAT_CACHE_LENGTH && axis == BATCH ? BATCH : LEAT_MIXES;
}

/* A tile is one head of one record. */
static size_t cache_tiles(const leat_call *call, int phase) {
    (void)phase;
    return leat_array_span(call->outputs[0], BATCH, LENGTH);
}

static void fill_head(const leat_call *call, size_t tile, size_t kept, size_t dropped) {
    const leat_heads *heads = call->params;
    const leat_array *added = call->inputs[LEAT_CACHE_NEW], *cache = call->outputs[0];
    const size_t length = (size_t)cache->dims[LENGTH], depth = (size_t)cache->dims[DEPTH];
    const size_t row_bytes = depth * sizeof(float);
    float *rows = leat_element_at(cache, tile * length * depth);

    size_t filled = leat_min_size(kept - leat_min_size(dropped, kept), length);
    if (filled > 0) {
        const leat_array *past = call->inputs[LEAT_CACHE_PAST];
        memcpy(rows, leat_element_at(past, (tile * (size_t)past->dims[LENGTH] + dropped) * depth),
               filled * row_bytes);
    }

    const size_t record = tile / (size_t)heads->count, count = (size_t)added->dims[1];
    const size_t column = (size_t)heads->offset + tile % (size_t)heads->count * depth;
    for (size_t row = dropped - leat_min_size(dropped, kept); row < count && filled < length; row++)
        memcpy(rows + filled++ * depth,
               leat_element_at(added, (record * count + row) * (size_t)added->dims[2] + column),
               row_bytes);
    memset(rows + filled * depth, 0, (length - filled) * row_bytes);
}

static leat_status run_cache(const leat_call *call, const leat_work *work) {
    const leat_array *past = leat_input(call, LEAT_CACHE_PAST);
    const leat_array *dropped = leat_input(call, LEAT_CACHE_DROPPED);
    const int64_t past_length = past ? past->dims[LENGTH] : 0;

    for (size_t tile = work->begin; tile < work->end; tile++) {
        size_t record = tile / (size_t)call->outputs[0]->dims[HEADS];
        int64_t kept = ((const int64_t *)call->inputs[LEAT_CACHE_KEPT]->data)[record];
        if (kept < 0 || kept > past_length)
            return LEAT_REFUSE(work,
                               "a record's length says that it has %" PRId64
                               " keys before the new ones; its past has %" PRId64,
                               kept, past_length);
        fill_head(call, tile, (size_t)kept,
                  dropped ? (size_t)((const int64_t *)dropped->data)[record] : 0);
    }
    return LEAT_OK;
}

/* ---- KeysSeen ---- */

static leat_status shape_seen(leat_inference *node) {
    leat_dim batch, keys;
    LEAT_TRY(leat_expect_dtype(node, LEAT_SEEN_BOUNDS, LEAT_INDICES));
    LEAT_TRY(leat_expect_rank(node, LEAT_SEEN_BOUNDS, 1, 1));
    LEAT_TRY(leat_expect_integer(node, LEAT_SEEN_BATCH, "the batch", 0, &batch));
    LEAT_TRY(leat_expect_integer(node, LEAT_SEEN_KEYS, "the count of keys", 0, &keys));

    leat_dim count = node->inputs[LEAT_SEEN_BOUNDS]->dims[0];
    leat_dim twice = leat_dim_add(batch, batch), one = leat_dim_of(1);
    if (leat_dim_differs(count, batch) && leat_dim_differs(count, twice) &&
        leat_dim_differs(count, leat_dim_add(leat_dim_add(twice, batch), leat_dim_of(2))))
        return LEAT_REFUSE(node,
                           "the mask has %s items for %s records; expected one for each, two for "
                           "each, or three for each and two more",
                           leat_dim_phrase(count).chars, leat_dim_phrase(batch).chars);

    node->outputs[0] = (leat_type){LEAT_BOOL, RANK, .dims = {batch, one, one, keys}};
    return LEAT_OK;
}

static int seen_records(const leat_inference *node, size_t input, int axis) {
    bool has_one_each =
        leat_dim_equal(node->inputs[LEAT_SEEN_BOUNDS]->dims[0], node->outputs[0].dims[BATCH]);
    return has_one_each ? leat_records_first_axis(node, input, axis) : LEAT_MIXES;
}

static leat_status run_seen(const leat_call *call, const leat_work *work) {
    const leat_array *bounds = call->inputs[LEAT_SEEN_BOUNDS], *seen = call->outputs[0];
    const size_t batch = (size_t)seen->dims[BATCH], length = (size_t)seen->dims[RANK - 1];
    const bool has_starts = bounds->count == 2 * batch;

    leat_span records = leat_work_rows(work, seen, length);
    for (size_t record = records.begin; record < records.end; record++) {
        int64_t end = leat_load_int64(bounds->dtype, bounds->data, record);
        int64_t start =
            has_starts ? leat_load_int64(bounds->dtype, bounds->data, batch + record) : 0;
        uint8_t *row = leat_element_at(seen, record * length);
        for (int64_t key = 0; key < (int64_t)length; key++)
            row[key] = key >= start && key < end;
    }
    return LEAT_OK;
}

const leat_op leat_keys_ops[] = {
    {.name = "ExtendCache",
     .domain = LEAT_OWN_DOMAIN,
     .min_inputs = LEAT_CACHE_PAST,
     .max_inputs = LEAT_CACHE_INPUT_COUNT,
     .facts = LEAT_OP_PURE,
     .shape_inputs = LEAT_INPUT(LEAT_CACHE_LENGTH),
     .params_bytes = sizeof(leat_heads),
     .shape = shape_cache,
     .records = cache_records,
     .tiles = cache_tiles,
     .run = run_cache},
    {.name = "KeysSeen",
     .domain = LEAT_OWN_DOMAIN,
     .min_inputs = LEAT_SEEN_INPUT_COUNT,
     .max_inputs = LEAT_SEEN_INPUT_COUNT,
     .facts = LEAT_OP_PURE,
     .shape_inputs = LEAT_INPUT(LEAT_SEEN_BATCH) | LEAT_INPUT(LEAT_SEEN_KEYS),
     .shape = shape_seen,
     .records = seen_records,
     .tiles = leat_tiles_of_output,
     .run = run_seen},
    {0},
};
