#include "batch/slicer.h"

#include "batch/schedule.h"

#include <string.h>

typedef struct leat_bound_piece bound_piece;

/* ---- Sizes ---- */

static size_t input_bytes(const leat_program *program, const leat_binding *binding) {
    size_t total = 0;
    for (size_t i = 0; i < program->input_count; i++)
        total += leat_array_bytes(&binding->arrays[i]);
    return total;
}

static size_t output_bytes(const leat_program *program, const leat_binding *binding) {
    size_t total = 0;
    for (size_t i = 0; i < program->output_count; i++)
        total = leat_saturating_add(total, leat_array_bytes(&binding->arrays[program->outputs[i]]));
    return total;
}

size_t leat_cost_of(const leat_program *program, const leat_binding *binding) {
    size_t cost = leat_max_size(binding->live_bytes, 1);
    for (size_t i = 0; i < program->input_count; i++)
        if (!program->splits || program->slots[i].record_axis != LEAT_NO_AXIS)
            cost = leat_saturating_add(cost, leat_array_bytes(&binding->arrays[i]));
    return cost;
}

size_t leat_slice_cost(const leat_program *program) {
    size_t share = leat_program_room(program) / leat_pool_worker_count(program->pool);
    return leat_min_size(leat_slice_bytes(program), share / LEAT_ROOM_PER_SLICE_BYTE) + 1;
}

void leat_take_records(const leat_program *program, leat_array *inputs, size_t batch_size,
                       size_t count) {
    for (size_t i = 0; i < program->input_count && batch_size != 1; i++) {
        int axis = program->input_record_axes[i];
        if (axis == LEAT_NO_AXIS || (size_t)inputs[i].dims[axis] != batch_size)
            continue;
        inputs[i].dims[axis] = (int64_t)count;
        inputs[i].count = leat_array_span(&inputs[i], 0, inputs[i].rank);
    }
}

/* Leaves both sizes 0 where the budget cannot bind. The records that wait on either side of the
 * slice are charged to it, as far as there is room. */
static leat_status measure(const leat_program *program, const bound_piece *pieces, size_t count,
                           size_t *value_bytes, size_t *frame_bytes, leat_error *error) {
    size_t room_bytes = leat_program_room(program), live_bytes = 0;
    for (size_t i = 0; i < count; i++)
        live_bytes = leat_saturating_add(live_bytes, pieces[i].binding->live_bytes);
    if (!program->budget.is_given && live_bytes <= room_bytes / 2)
        return LEAT_OK;

    size_t in_bytes = 0, out_bytes = 0, scratch_bytes = 0;
    bool is_late = false;
    for (size_t i = 0; i < count; i++) {
        size_t arena_bytes;
        leat_binding *binding = pieces[i].binding;
        LEAT_TRY(leat_plan_measure(program, binding, false, &arena_bytes, error));
        *value_bytes = leat_saturating_add(*value_bytes, arena_bytes);
        in_bytes += input_bytes(program, binding);
        out_bytes = leat_saturating_add(out_bytes, output_bytes(program, binding));
        scratch_bytes = leat_max_size(scratch_bytes, binding->scratch_bytes);
        is_late |= binding->has_late_steps;
    }

    *value_bytes = leat_saturating_add(*value_bytes, out_bytes);
    *frame_bytes = leat_saturating_add(*value_bytes, in_bytes + scratch_bytes);
    if (*frame_bytes > room_bytes)
        return leat_refuse_for_budget(program, *frame_bytes, error);

    *value_bytes = is_late ? room_bytes - in_bytes - scratch_bytes : *value_bytes;
    *frame_bytes =
        is_late ? room_bytes : leat_min_size(*frame_bytes + 2 * (in_bytes + out_bytes), room_bytes);
    return LEAT_OK;
}

/* ---- One slice ---- */

typedef struct attempt {
    leat_slicer *slicer;
    const bound_piece *pieces;
    size_t count;
    size_t value_bytes;
    leat_grant grant;
    leat_store store;
    bool has_run; /* so a failure is the client's, and not a record's */
} attempt;

static leat_status run_on_frame(attempt *slice, leat_worker_frame *frame, leat_error *error) {
    const leat_slicer *slicer = slice->slicer;
    leat_piece_of_slice records[LEAT_MOST_PIECES];
    for (size_t i = 0; i < slice->count; i++) {
        const leat_piece *piece = &slice->pieces[i].piece;
        records[i] = (leat_piece_of_slice){
            slice->pieces[i].binding, piece->inputs, piece->first,
            .origin = {piece->first_number + piece->first, .record_count = piece->count}};
    }

    frame->times = slicer->times;
    frame->store = slicer->store ? slicer->store : &slice->store;
    slice->store.most_bytes = leat_program_store_bytes(frame->program);
    LEAT_TRY(leat_worker_frame_load(frame, records, slice->count,
                                    (leat_slice_options){.most_bytes = slice->value_bytes}, error));
    LEAT_TRY(leat_runner_run_in_order(slicer->runner, frame, slicer->task, error));

    slice->has_run = true;
    for (size_t i = 0; i < slice->count; i++)
        LEAT_TRY(slicer->client.deliver(slicer->client.context, &slice->pieces[i].piece,
                                        frame->lanes.items[i].arrays, error));
    return LEAT_OK;
}

static leat_status try_slice(attempt *slice, leat_error *error) {
    leat_runner *runner = slice->slicer->runner;
    leat_grant *grant = &slice->grant;
    LEAT_TRY(measure(runner->program, slice->pieces, slice->count, &slice->value_bytes,
                     &grant->frame_bytes, error));
    LEAT_TRY(leat_frames_admit(&runner->frames, grant, error));

    leat_worker_frame *frame;
    leat_status status = leat_frames_take(&runner->frames, grant,
                                          leat_task_worker(slice->slicer->task), &frame, error);
    if (status == LEAT_OK) {
        status = run_on_frame(slice, frame, error);
        leat_worker_frame_unload(frame);
        leat_frames_give(&runner->frames, grant, frame);
    }
    leat_store_deinit(&slice->store);
    leat_frames_dismiss(&runner->frames, grant);
    return status;
}

/* ---- Finding the records that fail ---- */

static leat_status bind_piece(const leat_slicer *slicer, bound_piece *bound, leat_error *error) {
    leat_program *program = slicer->runner->program;
    const leat_piece *piece = &bound->piece;
    leat_array *shapes = slicer->arrays + LEAT_MOST_PIECES * program->input_count;
    memcpy(shapes, piece->inputs, program->input_count * sizeof *shapes);
    leat_take_records(program, shapes, piece->batch_size, piece->count);

    const leat_mask *mask = slicer->mask;
    if (mask) {
        size_t row_count = (size_t)shapes[mask->input].dims[1 - mask->length_axis];
        leat_mask_trim(mask, shapes,
                       leat_mask_length(mask, piece->inputs, piece->first, row_count));
    }
    return leat_bind(program, shapes, &bound->binding, error);
}

static leat_status run_pieces(leat_slicer *slicer, const bound_piece *pieces, size_t count,
                              leat_error *error);

static leat_status run_in_halves(leat_slicer *slicer, leat_piece piece, const leat_error *cause,
                                 leat_error *error) {
    if (piece.count == 1)
        return slicer->client.refuse(slicer->client.context, &piece, cause, error);

    bound_piece halves[] = {{.piece = piece}, {.piece = piece}};
    halves[0].piece.count = piece.count / 2;
    halves[1].piece.first += piece.count / 2;
    halves[1].piece.count -= piece.count / 2;

    for (bound_piece *half = halves; half < halves + LEAT_COUNT_OF(halves); half++) {
        leat_error own;
        leat_status status = bind_piece(slicer, half, &own) == LEAT_OK
                                 ? run_pieces(slicer, half, 1, error)
                                 : run_in_halves(slicer, half->piece, &own, error);
        leat_shared_release(half->binding);
        LEAT_TRY(status);
    }
    return LEAT_OK;
}

static leat_status run_pieces(leat_slicer *slicer, const bound_piece *pieces, size_t count,
                              leat_error *error) {
    leat_error cause;
    attempt slice = {slicer, pieces, count, .grant.frame_count = 1};
    if (try_slice(&slice, &cause) == LEAT_OK)
        return LEAT_OK;
    if (slice.has_run || leat_task_should_stop(slicer->task))
        return LEAT_FAIL(error, cause.status, "%s", cause.message);

    if (count == 1)
        return run_in_halves(slicer, pieces->piece, &cause, error);
    for (size_t i = 0; i < count; i++)
        LEAT_TRY(run_pieces(slicer, &pieces[i], 1, error));
    return LEAT_OK;
}

/* ---- Gathering ---- */

static void drop_waiting(leat_slicer *slicer) {
    for (size_t i = 0; i < slicer->waiting_count; i++)
        leat_shared_release(slicer->waiting[i].binding);
    slicer->waiting_count = slicer->waiting_cost = 0;
}

leat_status leat_slicer_flush(leat_slicer *slicer, leat_error *error) {
    leat_status status = slicer->waiting_count > 0
                             ? run_pieces(slicer, slicer->waiting, slicer->waiting_count, error)
                             : LEAT_OK;
    drop_waiting(slicer);
    return status;
}

/* Callers aim at one slice's cost, so a slice takes up to twice that before it is cut. */
static leat_status add_piece(leat_slicer *slicer, leat_piece piece, leat_error *error) {
    const leat_program *program = slicer->runner->program;
    bound_piece bound = {.piece = piece};
    leat_error cause;
    if (bind_piece(slicer, &bound, &cause) != LEAT_OK) {
        LEAT_TRY(leat_slicer_flush(slicer, error));
        return run_in_halves(slicer, piece, &cause, error);
    }

    size_t cost = leat_cost_of(program, bound.binding);
    bool is_full = slicer->waiting_count == LEAT_MOST_PIECES ||
                   leat_saturating_add(slicer->waiting_cost, cost) / 2 > leat_slice_cost(program);
    leat_status status = is_full ? leat_slicer_flush(slicer, error) : LEAT_OK;

    bound.piece.inputs = memcpy(slicer->arrays + slicer->waiting_count * program->input_count,
                                piece.inputs, program->input_count * sizeof *piece.inputs);
    slicer->waiting[slicer->waiting_count++] = bound;
    slicer->waiting_cost = leat_saturating_add(slicer->waiting_cost, cost);
    slicer->total_cost = leat_saturating_add(slicer->total_cost, cost);
    return status;
}

/* Into pieces of nearly one size, none larger than add_piece takes. */
static size_t count_pieces(const leat_slicer *slicer, leat_piece piece) {
    const leat_program *program = slicer->runner->program;
    bound_piece one = {.piece = piece};
    one.piece.count = 1;
    if (slicer->mask || piece.count == 1 || bind_piece(slicer, &one, NULL) != LEAT_OK)
        return piece.count;

    size_t most_records = 2 * leat_slice_cost(program) / leat_cost_of(program, one.binding);
    leat_shared_release(one.binding);
    return leat_divide_up(piece.count, leat_max_size(most_records, 1));
}

leat_status leat_slicer_add(leat_slicer *slicer, leat_piece piece, leat_error *error) {
    if (!slicer->arrays)
        slicer->arrays = leat_alloc_aligned((LEAT_MOST_PIECES + 1) * sizeof *slicer->arrays *
                                            slicer->runner->program->input_count);
    if (!slicer->arrays)
        return leat_out_of_memory(error);

    size_t end = piece.first + piece.count;
    for (size_t left = count_pieces(slicer, piece); left > 0; left--) {
        piece.count = (end - piece.first) / left;
        LEAT_TRY(add_piece(slicer, piece, error));
        piece.first += piece.count;
    }
    return LEAT_OK;
}

void leat_slicer_deinit(leat_slicer *slicer) {
    drop_waiting(slicer);
    leat_free(slicer->arrays);
    slicer->arrays = NULL;
}
