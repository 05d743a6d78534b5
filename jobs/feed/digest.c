#include "jobs/feed/digest.h"

#include <xxhash.h>

uint64_t leat_hash_three(uint64_t a, uint64_t b, uint64_t c) {
    const uint64_t numbers[] = {a, b, c};
    return XXH3_64bits(numbers, sizeof numbers);
}

static uint64_t term(const void *bytes, size_t size_bytes, size_t record, uint64_t reading) {
    return leat_hash_three(XXH3_64bits(bytes, size_bytes), record, reading);
}

/* Of `count` records, which lie end to end from `array` on. */
static uint64_t hash_arrays(const leat_array *array, size_t input, size_t first, size_t count) {
    uint64_t dims = XXH3_64bits(array->dims, (size_t)array->rank * sizeof *array->dims);
    uint64_t reading = leat_hash_three(input, array->dtype, dims), sum = 0;
    size_t size_bytes = leat_array_bytes(array);
    for (size_t i = 0; array->dtype != LEAT_DTYPE_UNKNOWN && i < count; i++)
        sum += term((const char *)array->data + i * size_bytes, size_bytes, first + i, reading);
    return sum;
}

uint64_t leat_hash_chunk(const leat_chunk *chunk) {
    uint64_t sum = 0;
    for (size_t i = 0; chunk->layout && i < chunk->count; i++) {
        const leat_text_span *span = &chunk->spans.items[i];
        sum += term(chunk->text.chars + span->offset, span->length, chunk->first + i,
                    chunk->layout_hash);
    }
    for (size_t i = 0; !chunk->layout && i < chunk->stored.port_count; i++) {
        leat_array array = leat_record_batch_array(&chunk->stored, 0, 0, i);
        sum += hash_arrays(&array, i, chunk->first, chunk->count);
    }
    return sum;
}

uint64_t leat_hash_shared(const leat_engine *engine) {
    uint64_t sum = 0;
    for (size_t i = 0; i < engine->input_count; i++)
        sum += hash_arrays(&engine->shared[i], i, 0, 1);
    return sum;
}
