#include "batch/policy.h"

#include "batch/segments.h"
#include "batch/tuning.h"
#include "graph/plan/plan.h"

/* ---- Costs ---- */

static size_t repaying_bytes(const leat_program *program) {
    return leat_max_size(program->cpu.l2_bytes / 2,
                         program->full_bytes / LEAT_WEIGHTS_PER_SLICE_BYTE);
}

static size_t repaying_work(const leat_program *program) {
    return leat_saturating_mul(program->full_bytes / sizeof(float), LEAT_SLICE_ROWS);
}

static size_t affordable_bytes(const leat_program *program) {
    return leat_program_room(program) / leat_pool_worker_count(program->pool) /
           LEAT_ROOM_PER_SLICE_BYTE;
}

size_t leat_held_bytes(const leat_program *program, const leat_binding *binding) {
    size_t total = leat_max_size(binding->live_bytes, 1);
    for (size_t i = 0; i < program->input_count; i++)
        if (!program->splits || program->slots[i].record_axis != LEAT_NO_AXIS)
            total = leat_saturating_add(total, leat_array_bytes(&binding->arrays[i]));
    return total;
}

static size_t per_record(size_t total, const leat_piece *piece) {
    return leat_max_size(leat_divide_up(total, piece->count), 1);
}

static size_t records_per_slice(const leat_program *program, const leat_piece *piece) {
    size_t record_bytes = per_record(piece->binding->live_bytes, piece);
    size_t repaying = leat_min_size(
        repaying_bytes(program) / record_bytes,
        leat_divide_up(repaying_work(program), per_record(piece->binding->work, piece)));
    size_t cached = program->cpu.l2_bytes / 2 / record_bytes;
    size_t least = program->is_stepwise ? LEAT_STEPWISE_SLICE_RECORDS : 1;

    size_t affordable =
        affordable_bytes(program) / per_record(leat_held_bytes(program, piece->binding), piece);
    return leat_min_size(leat_max_size(leat_max_size(cached, repaying), least),
                         leat_max_size(affordable, 1));
}

static void add_up_costs(leat_request *request) {
    for (size_t i = 0; i < request->segments.count; i++) {
        leat_segment *segment = &request->segments.items[i];
        size_t count = segment->whole.binding
                           ? records_per_slice(segment->runner->program, &segment->whole)
                           : SIZE_MAX;
        segment->record_cost = leat_max_size(LEAT_SLICE_COST / count, 1);
        segment->cost_before = request->cost;
        request->cost = leat_saturating_add(
            request->cost, leat_saturating_mul(segment->record_cost, segment->whole.count));
        request->record_count += segment->whole.count;
    }
}

static bool is_brief(const leat_segment *segment) {
    const leat_binding *binding = segment->whole.binding;
    if (!binding)
        return true;

    const leat_program *program = segment->runner->program;
    return !program->has_bodies && !binding->has_late_steps &&
           binding->work <= leat_max_size(repaying_work(program), LEAT_BRIEF_WORK);
}

bool leat_may_share_slice(const leat_request *request) {
    bool may = request->slice_count > 0 && request->cost <= LEAT_SLICE_COST / 2;
    for (size_t i = 0; may && i < request->segments.count; i++)
        may = is_brief(&request->segments.items[i]);
    return may && !request->limits.trace;
}

leat_position leat_slice_start(const leat_request *request, size_t slice) {
    const leat_segment *segments = request->segments.items;
    if (slice == 0 || slice >= request->slice_count)
        return (leat_position){slice == 0 ? 0 : request->segments.count, 0};

    size_t cost = request->cost / request->slice_count * slice;
    size_t low = 0, high = request->segments.count; /* it is in the first, and not in the second */
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        *(segments[middle].cost_before <= cost ? &low : &high) = middle;
    }

    size_t record = leat_divide_up(cost - segments[low].cost_before, segments[low].record_cost);
    return record < segments[low].whole.count ? (leat_position){low, record}
                                              : (leat_position){low + 1, 0};
}

/* ---- Widths and memory ---- */

/* Whether a record is half as much again as one worker's share of all. */
static bool outlasts_the_rest(const leat_segment *segment, size_t worker_count) {
    const leat_request *request = segment->request;
    size_t share = request->work / worker_count;
    return request->tensors && segment->whole.binding &&
           per_record(segment->whole.binding->work, &segment->whole) >= share + share / 2;
}

leat_slice_needs leat_needs_of(const leat_segment *segment, size_t piece_count, leat_width *width) {
    const leat_request *request = segment->request;
    const leat_program *program = segment->runner->program;
    size_t worker_count = leat_pool_worker_count(program->pool);
    bool is_only = request->is_alone && request->slice_count == 1;
    bool is_wide = is_only || (request->is_alone && outlasts_the_rest(segment, worker_count));
    *width = is_wide ? LEAT_WIDE : LEAT_WIDENING;

    size_t sharer_count = is_only ? 1 : request->tensors ? request->worker_count : worker_count;
    return (leat_slice_needs){
        .room_bytes = leat_program_room(program) / sharer_count,
        .copies_records = piece_count > 1 || !request->tensors || request->engine->has_mask,
        .holds_records = request->results != NULL,
    };
}

/* What a slice's bindings come to. */
typedef struct totals {
    size_t work, result_bytes, input_bytes, output_bytes;
    size_t scratch_bytes; /* the most of any */
    bool is_late;
} totals;

static totals add_up(const leat_slice *slice) {
    totals sum = {0};
    for (size_t i = 0; i < slice->piece_count; i++) {
        const leat_binding *binding = slice->pieces[i].binding;
        sum.work = leat_saturating_add(sum.work, binding->work);
        sum.result_bytes = leat_saturating_add(sum.result_bytes, binding->result_bytes);
        sum.input_bytes = leat_saturating_add(sum.input_bytes, binding->input_bytes);
        sum.output_bytes = leat_saturating_add(sum.output_bytes, binding->output_bytes);
        sum.scratch_bytes = leat_max_size(sum.scratch_bytes, binding->scratch_bytes);
        sum.is_late |= binding->has_late_steps;
    }
    return sum;
}

/* A piece's share of an input is copied unless it lies in one stretch. */
static size_t gathered_bytes(const leat_program *program, const leat_piece *piece) {
    size_t total = 0;
    for (size_t i = 0; i < program->input_count && piece->count < piece->batch_size; i++)
        if (program->slots[i].record_axis > 0)
            total += leat_round_up(leat_array_bytes(&piece->binding->arrays[i]), LEAT_CACHE_LINE);
    return total;
}

static leat_status measure(const leat_program *program, leat_slice_needs needs, const totals *sum,
                           leat_slice *slice, leat_error *error) {
    slice->value_bytes = needs.copies_records ? sum->output_bytes : 0;
    for (size_t i = 0; i < slice->piece_count; i++) {
        size_t arena_bytes;
        LEAT_TRY(leat_plan_measure(program, slice->pieces[i].binding, slice->width == LEAT_WIDE,
                                   &arena_bytes, error));
        slice->value_bytes = leat_saturating_add(slice->value_bytes, arena_bytes);
    }

    size_t thread_count = slice->width == LEAT_NARROW ? 1 : leat_pool_worker_count(program->pool);
    size_t other_bytes = leat_saturating_add(
        leat_saturating_mul(sum->scratch_bytes, thread_count),
        needs.copies_records ? sum->input_bytes : gathered_bytes(program, slice->pieces));

    /* What depends on data cannot be known, so such a slice gets all that there is. */
    size_t room_bytes = leat_program_room(program);
    if (sum->is_late && other_bytes < room_bytes)
        slice->value_bytes = leat_max_size(slice->value_bytes, room_bytes - other_bytes);
    slice->frame_bytes = leat_saturating_add(slice->value_bytes, other_bytes);
    return LEAT_OK;
}

static bool is_worth_sharing(const leat_program *program, const totals *sum) {
    size_t least_work =
        leat_max_size(LEAT_SHARED_RUN_WORK, LEAT_SHARED_STEP_WORK * program->step_count);
    return leat_pool_worker_count(program->pool) > 1 && (sum->is_late || sum->work >= least_work);
}

leat_status leat_size_slice(const leat_program *program, leat_slice_needs needs, leat_slice *slice,
                            leat_error *error) {
    totals sum = add_up(slice);
    slice->width = is_worth_sharing(program, &sum) ? slice->width : LEAT_NARROW;
    slice->value_bytes = slice->frame_bytes = 0;
    if (!program->budget.is_given &&
        leat_saturating_add(sum.result_bytes, sum.input_bytes) <= needs.room_bytes / 2)
        return LEAT_OK;

    /* Dynamic values have a known peak only in order. */
    if (slice->width == LEAT_WIDE && leat_program_is_dynamic(program))
        slice->width = LEAT_WIDENING;
    LEAT_TRY(measure(program, needs, &sum, slice, error));
    while (slice->width != LEAT_NARROW && slice->frame_bytes > needs.room_bytes) {
        slice->width++;
        LEAT_TRY(measure(program, needs, &sum, slice, error));
    }

    /* The records that wait are charged to it, as far as there is room. */
    size_t room_bytes = leat_program_room(program);
    if (needs.holds_records && slice->frame_bytes < room_bytes)
        slice->frame_bytes = leat_min_size(
            slice->frame_bytes + 2 * (sum.input_bytes + sum.output_bytes), room_bytes);
    return LEAT_OK;
}

/* ---- Slices ---- */

leat_status leat_size_first_slice(const leat_request *request, leat_piece *piece, leat_slice *slice,
                                  leat_error *error) {
    const leat_segment *segment = request->segments.items;
    size_t count = leat_divide_up(segment->whole.count, request->slice_count);
    LEAT_TRY(leat_cut_piece(segment, 0, count, piece, error));

    *slice = (leat_slice){piece, .piece_count = 1};
    leat_slice_needs needs = leat_needs_of(segment, 1, &slice->width);
    return leat_size_slice(segment->runner->program, needs, slice, error);
}

static void cut_into(leat_request *request, size_t slice_count) {
    size_t worker_count = leat_pool_worker_count(leat_engine_pool(request->engine));
    request->slice_count = leat_max_size(leat_min_size(slice_count, request->record_count), 1);
    request->worker_count = 1;
    if (request->tensors && request->slice_count > 1) /* results in a batch come in order */
        request->worker_count = leat_min_size(leat_min_size(request->slice_count, worker_count),
                                              request->segments.items->runner->frames.most_count);
}

/* Both sizes of slice are bound, since a model may work for its batch's size alone, though its
 * shapes did not say so. */
static leat_status try_cut(leat_request *request, size_t *frame_bytes, leat_error *error) {
    leat_piece larger, smaller = {0};
    leat_slice slice = {0};
    leat_status status = leat_size_first_slice(request, &larger, &slice, error);
    size_t count = request->record_count / request->slice_count;
    if (status == LEAT_OK && count < larger.count)
        status = leat_cut_piece(request->segments.items, 0, count, &smaller, error);

    leat_shared_release(larger.binding);
    leat_shared_release(smaller.binding);
    *frame_bytes = slice.frame_bytes;
    return status;
}

/* When memory is short, slices shrink, and then fewer workers have one. */
static leat_status fit_batch(leat_request *request, leat_error *error) {
    const leat_program *program = request->segments.items->runner->program;
    size_t frame_bytes, room_bytes = leat_program_room(program);
    for (;;) {
        leat_status status = try_cut(request, &frame_bytes, error);
        if (status == LEAT_INVALID_ARGUMENT && request->slice_count > 1) {
            request->may_cut = false;
            cut_into(request, 1);
            continue;
        }
        LEAT_TRY(status);
        if (frame_bytes <= room_bytes / request->worker_count)
            return LEAT_OK;
        if (!request->may_cut || request->slice_count == request->record_count)
            break;
        cut_into(request, 2 * request->slice_count);
    }

    request->worker_count = room_bytes / frame_bytes;
    return request->worker_count > 0 ? LEAT_OK
                                     : leat_refuse_for_budget(program, frame_bytes, error);
}

/* As a decoder's step is, with one token for each of a few sequences. */
static bool is_bound_by_weights(const leat_request *request, size_t worker_count) {
    const leat_program *program = request->segments.items->runner->program;
    size_t share_bytes = program->packed_bytes / worker_count;
    size_t work_of_row = program->packed_bytes / sizeof(float);
    return request->is_alone && !program->is_stepwise && share_bytes > program->cpu.l2_bytes &&
           share_bytes / program->step_count >= LEAT_SHARED_STEP_WEIGHT_BYTES &&
           request->work / worker_count / LEAT_FETCH_BOUND_ROWS < work_of_row;
}

leat_status leat_count_slices(leat_request *request, leat_error *error) {
    size_t worker_count = leat_pool_worker_count(leat_engine_pool(request->engine));
    add_up_costs(request);

    size_t count = leat_max_size((request->cost / (LEAT_SLICE_COST / 2) + 1) / 2, 1);
    bool is_small = request->work < LEAT_SHARED_RUN_WORK;
    if (request->tensors && !is_small && request->record_count >= worker_count &&
        (count > 1 || !is_bound_by_weights(request, worker_count)))
        count = leat_round_up(count, worker_count);
    cut_into(request, request->may_cut ? count : 1);
    return request->tensors && !request->engine->has_mask ? fit_batch(request, error) : LEAT_OK;
}

/* ---- Streams ---- */

double leat_batch_share(const leat_program *program, size_t held_bytes) {
    size_t full_bytes = leat_min_size(repaying_bytes(program), affordable_bytes(program)) + 1;
    return (double)held_bytes / (double)full_bytes;
}

/* Padded outputs may outweigh the values that made them, and a worker has several batches of them
 * waiting to be written. */
double leat_request_batch_share(const leat_request *request) {
    const leat_program *program = NULL;
    size_t held_bytes = 0;
    for (size_t i = 0; i < request->segments.count; i++) {
        const leat_segment *segment = &request->segments.items[i];
        if (!segment->whole.binding)
            continue;
        program = segment->runner->program;
        held_bytes = leat_saturating_add(held_bytes + sizeof *segment,
                                         leat_held_bytes(program, segment->whole.binding));
    }

    size_t waiting_bytes = LEAT_BATCHES_PER_WORKER * leat_record_batch_bytes(request->results);
    return program ? leat_batch_share(program, leat_max_size(held_bytes, waiting_bytes)) : 0;
}
