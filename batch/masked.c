#include "batch/masked.h"

#include "batch/outputs.h"
#include "batch/slicer.h"
#include "graph/run/part.h"

#include <stdlib.h>
#include <string.h>

typedef struct measured_record {
    size_t number, length;
} measured_record;

typedef struct masked_run {
    leat_runner *runner;
    const leat_mask *mask;
    const leat_array *inputs;
    size_t record_count;
    leat_tensor **outputs;
    const leat_run_limits *terms;
    leat_store store;
    leat_array *padded; /* the shapes of one record's outputs */
    size_t unit_cost;   /* of one position of a record */

    measured_record *records; /* longest first, so that none is left to hold up the end */
    size_t *slice_starts;     /* in `records`; and then their count */
    size_t slice_count;
    atomic_size_t next_slice; /* relaxed */

    leat_lock lock;       /* for these two */
    size_t failed_record; /* the least, or LEAT_NONE */
    leat_error failure;
} masked_run;

/* ---- Outputs ---- */

static int joining_axis(const leat_program *program, size_t output) {
    return program->splits ? program->slots[program->outputs[output]].record_axis
                           : program->output_record_axes[output];
}

static leat_status shape_outputs(const masked_run *run, leat_array *arrays, leat_error *error) {
    const leat_program *program = run->runner->program;
    for (size_t i = 0; i < program->output_count; i++) {
        leat_array one = run->padded[i];
        int axis = joining_axis(program, i);
        LEAT_TRY(leat_mask_check_output(run->mask, i, &one, &one, error));
        if (axis == LEAT_NO_AXIS)
            return LEAT_FAIL(error, LEAT_UNSUPPORTED,
                             "output \"%s\" has no batch axis on which to join masked records",
                             program->graph->outputs.items[i].name);

        size_t size = leat_saturating_mul((size_t)one.dims[axis], run->record_count);
        one.dims[axis] = (int64_t)leat_min_size(size, INT64_MAX);
        LEAT_TRY(
            leat_array_init(&arrays[program->outputs[i]], one.dtype, one.rank, one.dims, error));
    }
    return LEAT_OK;
}

static leat_status prepare_outputs(const masked_run *run, leat_error *error) {
    const leat_program *program = run->runner->program;
    leat_array *arrays = leat_alloc(program->slot_count, sizeof *arrays);
    leat_status status = arrays ? shape_outputs(run, arrays, error) : leat_out_of_memory(error);
    if (status == LEAT_OK)
        status = leat_outputs_prepare(program, arrays, run->outputs, error);
    leat_free(arrays);
    return status;
}

static leat_status deliver(void *context, const leat_piece *piece, const leat_array *arrays,
                           leat_error *error) {
    const masked_run *run = context;
    const leat_program *program = run->runner->program;
    for (size_t i = 0; i < program->output_count; i++) {
        const leat_array *trimmed = &arrays[program->outputs[i]];
        const leat_array *padded = &run->padded[i];
        LEAT_TRY(leat_mask_check_output(run->mask, i, trimmed, padded, error));

        int axis = joining_axis(program, i);
        size_t first = piece->first * (size_t)padded->dims[axis];
        if (trimmed->count < padded->count)
            leat_part_clear(padded, &run->outputs[i]->array, axis, first);
        leat_part_scatter(trimmed, &run->outputs[i]->array, axis, first);
    }
    return LEAT_OK;
}

/* The run goes on, for the records before it: one of them may be the first that fails. */
static leat_status refuse(void *context, const leat_piece *piece, const leat_error *cause,
                          leat_error *error) {
    masked_run *run = context;
    leat_lock_acquire(&run->lock);
    if (piece->first < run->failed_record) {
        run->failed_record = piece->first;
        run->failure = *cause;
    }
    leat_lock_release(&run->lock);
    (void)error;
    return LEAT_OK;
}

/* ---- Slices ---- */

static int longest_first(const void *left, const void *right) {
    const measured_record *a = left, *b = right;
    if (a->length != b->length)
        return a->length > b->length ? -1 : 1;
    return a->number < b->number ? -1 : 1;
}

/* A record's cost is taken to grow with its length. Slices taper, so that workers end together. */
static void cut_slices(masked_run *run) {
    size_t left = 0;
    for (size_t i = 0; i < run->record_count; i++) {
        run->records[i] = (measured_record){i, leat_mask_length(run->mask, run->inputs, i, 1)};
        left += run->records[i].length;
    }
    qsort(run->records, run->record_count, sizeof *run->records, longest_first);

    const leat_program *program = run->runner->program;
    size_t full = leat_slice_cost(program) / run->unit_cost;
    size_t worker_count = leat_pool_worker_count(program->pool);

    for (size_t i = 0; i < run->record_count;) {
        size_t fair = worker_count > 1 ? left / (2 * worker_count) : left;
        size_t wanted = leat_min_size(full, leat_max_size(fair, full / LEAT_SLICE_TAPER));
        size_t taken = 0;
        do
            taken += run->records[i++].length;
        while (i < run->record_count && taken < wanted);
        left -= taken;
        run->slice_starts[++run->slice_count] = i;
    }
}

static size_t first_failure(masked_run *run) {
    leat_lock_acquire(&run->lock);
    size_t number = run->failed_record;
    leat_lock_release(&run->lock);
    return number;
}

static leat_status run_slice(masked_run *run, leat_slicer *slicer, size_t slice,
                             leat_error *error) {
    size_t end = first_failure(run);
    for (size_t i = run->slice_starts[slice]; i < run->slice_starts[slice + 1]; i++) {
        leat_piece piece = {run->inputs, run->record_count, run->records[i].number, .count = 1};
        if (piece.first < end)
            LEAT_TRY(leat_slicer_add(slicer, piece, error));
    }
    return leat_slicer_flush(slicer, error);
}

static leat_status run_slices(leat_task *task, void *context, size_t begin, size_t end) {
    masked_run *run = context;
    leat_slicer slicer = {run->runner,       run->mask,   task,
                          run->terms->times, &run->store, .client = {deliver, refuse, run}};
    leat_error error;
    leat_status status = LEAT_OK;
    for (; status == LEAT_OK && begin < end; begin++)
        status =
            run_slice(run, &slicer,
                      atomic_fetch_add_explicit(&run->next_slice, 1, memory_order_relaxed), &error);
    leat_slicer_deinit(&slicer);
    return status == LEAT_OK ? LEAT_OK : leat_task_fail(task, status, "%s", error.message);
}

/* The first record stands for all, if the model refuses the padded length. `shapes` has room for
 * the inputs. */
static leat_status size_up(masked_run *run, const leat_array *one, leat_array *shapes,
                           leat_error *error) {
    const leat_mask *mask = run->mask;
    leat_program *program = run->runner->program;
    size_t length = (size_t)one[mask->input].dims[mask->length_axis];

    leat_binding *sample;
    leat_error cause;
    leat_status status = leat_bind(program, one, &sample, &cause);
    if (status == LEAT_INVALID_ARGUMENT && run->record_count > 0) {
        length = leat_mask_length(mask, run->inputs, 0, 1);
        leat_mask_trim(mask, memcpy(shapes, one, program->input_count * sizeof *one), length);
        status = leat_bind(program, shapes, &sample, &cause);
        if (status != LEAT_OK)
            leat_error_prefix(&cause, "record 0");
    }
    if (status != LEAT_OK)
        return LEAT_FAIL(error, status, "%s", cause.message);

    run->unit_cost = leat_cost_of(program, sample) / leat_max_size(length, 1) + 1;
    status = leat_mask_pad_shapes(mask, program, one, sample->arrays, run->padded, error);
    leat_shared_release(sample);
    return status;
}

static leat_status run_all(masked_run *run, const leat_array *one, leat_error *error) {
    leat_program *program = run->runner->program;
    run->padded = leat_alloc(program->output_count + program->input_count, sizeof *run->padded);
    if (!run->padded)
        return leat_out_of_memory(error);
    LEAT_TRY(size_up(run, one, run->padded + program->output_count, error));
    LEAT_TRY(prepare_outputs(run, error));

    run->records = leat_alloc(run->record_count, sizeof *run->records);
    run->slice_starts = leat_alloc(run->record_count + 1, sizeof *run->slice_starts);
    if (!run->records || !run->slice_starts)
        return leat_out_of_memory(error);
    cut_slices(run);

    leat_run_options options = leat_limits_options(run->terms, NULL);
    options.always_shared = run->slice_count > 1;
    options.max_tiles_per_call = 1;
    LEAT_TRY(leat_parallel_for(program->pool, "masked slices", run->slice_count, run_slices, run,
                               &options, error));
    if (run->failed_record == LEAT_NONE)
        return LEAT_OK;
    return LEAT_FAIL(error, run->failure.status, "record %zu: %s", run->failed_record,
                     run->failure.message);
}

leat_status leat_run_masked(leat_runner *runner, const leat_mask *mask, const leat_array *inputs,
                            const leat_array *one, size_t record_count, leat_tensor **outputs,
                            const leat_run_limits *terms, leat_error *error) {
    LEAT_TRY(leat_outputs_check_apart(runner->program, inputs, outputs, error));
    masked_run run = {
        runner, mask, inputs, record_count, outputs, terms, .failed_record = LEAT_NONE};
    leat_lock_init(&run.lock);
    leat_status status = run_all(&run, one, error);
    status = leat_outputs_finish(runner->program, outputs, status, error);

    leat_store_deinit(&run.store);
    leat_lock_deinit(&run.lock);
    leat_free(run.slice_starts);
    leat_free(run.records);
    leat_free(run.padded);
    return status;
}
