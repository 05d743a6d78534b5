#include "jobs/feed/digest.h"

#include <string.h>
#include <xxhash.h>

uint64_t leat_hash_three(uint64_t a, uint64_t b, uint64_t c) {
    const uint64_t numbers[] = {a, b, c};
    return XXH3_64bits(numbers, sizeof numbers);
}

uint64_t leat_hash_term(const void *bytes, size_t size_bytes, size_t record, uint64_t reading) {
    return leat_hash_three(XXH3_64bits(bytes, size_bytes), record, reading);
}

/* A string counts by what it says, and not by where it lies. */
static uint64_t hash_record(const leat_array *array, size_t index, size_t record,
                            uint64_t reading) {
    if (array->dtype != LEAT_STRING)
        return leat_hash_term(leat_element_at(array, index * array->count), leat_array_bytes(array),
                              record, reading);

    const char *const *strings = leat_element_at(array, index * array->count);
    for (size_t i = 0; i < array->count; i++)
        reading = leat_hash_term(strings[i], strlen(strings[i]), record, reading);
    return reading;
}

/* Of `count` records, which lie end to end from `array` on. */
static uint64_t hash_arrays(const leat_array *array, size_t input, size_t first, size_t count) {
    uint64_t dims = XXH3_64bits(array->dims, (size_t)array->rank * sizeof *array->dims);
    uint64_t reading = leat_hash_three(input, array->dtype, dims), sum = 0;
    for (size_t i = 0; array->dtype != LEAT_DTYPE_UNKNOWN && i < count; i++)
        sum += hash_record(array, i, first + i, reading);
    return sum;
}

uint64_t leat_hash_batch(const leat_record_batch *batch, size_t first) {
    uint64_t sum = 0;
    for (size_t index = 0; index < batch->groups.count; index++) {
        const leat_record_group *group = &batch->groups.items[index];
        for (size_t i = 0; group->status == LEAT_OK && i < batch->port_count; i++) {
            leat_array array = leat_record_batch_array(batch, index, 0, i);
            sum += hash_arrays(&array, i, first, group->count);
        }
        first += group->count;
    }
    return sum;
}

uint64_t leat_hash_shared(const leat_engine *engine) {
    uint64_t sum = 0;
    for (size_t i = 0; i < engine->input_count; i++)
        sum += hash_arrays(&engine->shared[i], i, 0, 1);
    return sum;
}
