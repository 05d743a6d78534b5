#include "batch/blame.h"

#include "batch/slicer.h"

typedef struct search {
    leat_runner *runner;
    leat_piece suspects;
    leat_error *verdict;
} search;

static leat_status acquit(void *context, const leat_piece *piece, const leat_array *arrays,
                          leat_error *error) {
    (void)context, (void)piece, (void)arrays, (void)error;
    return LEAT_OK;
}

/* A failure of another kind, such as a lack of memory, is not the one that is looked for. */
static leat_status convict(void *context, const leat_piece *piece, const leat_error *cause,
                           leat_error *error) {
    leat_error *verdict = ((search *)context)->verdict;
    if (cause->status == verdict->status)
        leat_error_set(verdict, cause->status, "record %zu: %s", piece->first, cause->message);
    (void)error;
    return LEAT_END;
}

static leat_status try_suspects(leat_task *task, void *context, size_t begin, size_t end) {
    search *state = context;
    leat_slicer slicer = {state->runner, .task = task, .client = {acquit, convict, state}};
    if (leat_slicer_add(&slicer, state->suspects, NULL) == LEAT_OK)
        leat_slicer_flush(&slicer, NULL);
    leat_slicer_deinit(&slicer);
    (void)begin, (void)end;
    return LEAT_OK;
}

void leat_blame_record(leat_runner *runner, const leat_array *inputs, leat_record_span suspects,
                       const leat_run_limits *terms, leat_error *error) {
    size_t batch_size = leat_count_records(runner->program, inputs);
    if (!error || batch_size < 2 || suspects.begin == suspects.end ||
        error->status == LEAT_OUT_OF_MEMORY || error->status == LEAT_OVER_BUDGET ||
        leat_is_interruption(error->status))
        return;

    search state = {runner,
                    {inputs, batch_size, suspects.begin, .count = suspects.end - suspects.begin},
                    error};
    leat_run_options options = leat_limits_options(terms, NULL);
    leat_parallel_for(runner->pool, "find the bad record", 1, try_suspects, &state, &options, NULL);
}
