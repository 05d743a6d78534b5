#include "jobs/gaps.h"

#include "base/error.h"

#include <math.h>

typedef struct inquiry {
    const leat_model *model;
    const leat_chunk *chunk;
    const leat_gap *gap, *end; /* those of the records that are yet to be judged */
} inquiry;

static bool has_nan(leat_array array) {
    for (size_t i = 0; leat_dtype_in(array.dtype, LEAT_FLOATS) && i < array.count; i++)
        if (isnan(leat_load_double(array.dtype, array.data, i)))
            return true;
    return false;
}

static leat_status blame(const inquiry *state, size_t output, leat_error *cause) {
    leat_phrase columns = {0};
    const leat_gap *gap = state->gap;
    for (; gap < state->end && gap->record == state->gap->record; gap++) {
        const char *joint = gap == state->gap ? "" : ", ";
        if (gap->name)
            leat_phrase_append(&columns, "%s\"%s\"", joint, gap->name);
        else
            leat_phrase_append(&columns, "%s%zu", joint, gap->column + 1);
    }

    bool is_one = gap == state->gap + 1;
    return LEAT_FAIL(cause, LEAT_INVALID_ARGUMENT,
                     "%s %s %s a missing value, and the model then gives NaN in output \"%s\"",
                     is_one ? "column" : "columns", columns.chars, is_one ? "has" : "each have",
                     leat_model_output(state->model, output)->name);
}

static leat_status judge(void *context, size_t group, size_t index, size_t record,
                         leat_error *cause) {
    inquiry *state = context;
    while (state->gap < state->end && state->gap->record < record)
        state->gap++;
    if (state->gap == state->end || state->gap->record != record)
        return LEAT_OK;

    const leat_record_batch *outputs = &state->chunk->outputs;
    for (size_t i = 0; i < outputs->port_count; i++)
        if (has_nan(leat_record_batch_array(outputs, group, index, i)))
            return blame(state, i, cause);
    return LEAT_OK;
}

leat_status leat_judge_gaps(const leat_model *model, leat_chunk *chunk, leat_error *error) {
    if (chunk->gaps.count == 0)
        return LEAT_OK;
    inquiry state = {model, chunk, chunk->gaps.items, chunk->gaps.items + chunk->gaps.count};
    return leat_record_batch_sift(&chunk->outputs, judge, &state, error);
}
