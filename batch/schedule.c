#include "batch/schedule.h"

#include "graph/plan/plan.h"
#include "graph/tuning.h"

typedef struct scheduler {
    leat_schedule *schedule;
    leat_program *program;
    leat_array *inputs;
    size_t worker_count;
    size_t room_bytes; /* for all frames */
    bool is_tight;     /* the budget might bind, so memory is measured */
    leat_error *error;
} scheduler;

/* ---- Memory ---- */

/* A slice's share of an input is copied unless it lies in one piece. */
static size_t inbox_bytes(const leat_program *program, const leat_binding *binding) {
    size_t total = 0;
    for (size_t i = 0; i < program->input_count; i++)
        if (program->slots[i].record_axis > 0)
            total += leat_round_up(leat_array_bytes(&binding->arrays[i]), LEAT_CACHE_LINE);
    return total;
}

static leat_status measure(const scheduler *state, leat_binding *binding) {
    leat_schedule *schedule = state->schedule;
    if (!state->is_tight)
        return LEAT_OK;

    size_t value_bytes;
    LEAT_TRY(leat_plan_measure(state->program, binding, schedule->manner == LEAT_AS_TASK_GRAPH,
                               &value_bytes, state->error));
    size_t thread_count = schedule->manner == LEAT_AS_LOOP ? 1 : state->worker_count;
    size_t other_bytes = leat_saturating_mul(binding->scratch_bytes, thread_count);
    if (binding != schedule->whole)
        other_bytes = leat_saturating_add(other_bytes, inbox_bytes(state->program, binding));

    /* What depends on data cannot be known, so such a run gets all that there is. */
    if (binding->has_late_steps && other_bytes < state->room_bytes)
        value_bytes = leat_max_size(value_bytes, state->room_bytes - other_bytes);
    schedule->value_bytes = leat_max_size(schedule->value_bytes, value_bytes);
    schedule->frame_bytes =
        leat_max_size(schedule->frame_bytes, leat_saturating_add(value_bytes, other_bytes));
    return LEAT_OK;
}

static bool fits(const scheduler *state, size_t frame_count) {
    return leat_saturating_mul(state->schedule->frame_bytes, frame_count) <= state->room_bytes;
}

/* ---- Whole ---- */

static leat_status keep_whole(const scheduler *state, leat_manner manner) {
    leat_schedule *schedule = state->schedule;
    schedule->manner = manner;
    schedule->slice_count = schedule->frame_count = 1;
    schedule->frame_bytes = schedule->value_bytes = 0;
    return measure(state, schedule->whole);
}

/* In the quickest manner from `first` on that fits, or else the last. Dynamic values have a known
 * peak only in order, and there is a task graph for that only under a user's budget. */
static leat_status keep_whole_within_budget(const scheduler *state, leat_manner first) {
    bool is_given = state->program->budget.is_given;
    if (first == LEAT_AS_TASK_GRAPH &&
        !(state->is_tight && leat_program_is_dynamic(state->program))) {
        LEAT_TRY(keep_whole(state, LEAT_AS_TASK_GRAPH));
        if (fits(state, 1))
            return LEAT_OK;
    }
    if (first != LEAT_AS_LOOP && is_given) {
        LEAT_TRY(keep_whole(state, LEAT_IN_ORDER));
        if (fits(state, 1))
            return LEAT_OK;
    }
    return keep_whole(state, LEAT_AS_LOOP);
}

/* ---- Slices ---- */

size_t leat_slice_bytes(const leat_program *program) {
    return leat_max_size(program->cpu.l2_bytes / 2,
                         program->full_bytes / LEAT_WEIGHTS_PER_SLICE_BYTE);
}

/* The records that use each packed weight often enough to repay reading it. */
static size_t records_that_repay(const leat_program *program, const leat_schedule *schedule) {
    size_t wanted_work = leat_saturating_mul(program->full_bytes / sizeof(float), LEAT_SLICE_ROWS);
    size_t record_work = leat_divide_up(schedule->whole->work, schedule->record_count);
    return leat_divide_up(wanted_work, leat_max_size(record_work, 1));
}

static size_t records_that_steps_want(const leat_program *program) {
    LEAT_FOR_EACH_NODE (node, program->graph)
        if (node->op->facts & LEAT_OP_STEPWISE)
            return LEAT_STEPWISE_SLICE_RECORDS;
    return 1;
}

/* Slices that fit the cache, or are just large enough to repay reading the weights; and as many for
 * each worker. */
static size_t count_slices(const scheduler *state) {
    const leat_program *program = state->program;
    const leat_schedule *schedule = state->schedule;
    size_t record_bytes =
        leat_max_size(leat_divide_up(schedule->whole->live_bytes, schedule->record_count), 1);
    size_t cached = leat_max_size(program->cpu.l2_bytes / 2 / record_bytes, 1);
    size_t repaying = leat_min_size(leat_slice_bytes(program) / record_bytes,
                                    records_that_repay(program, schedule));
    size_t most_records =
        leat_max_size(leat_max_size(cached, repaying), records_that_steps_want(program));

    return leat_round_up(leat_divide_up(schedule->record_count, most_records), state->worker_count);
}

static leat_status bind_slice(const scheduler *state, size_t record_count, leat_binding **binding) {
    leat_shared_release(*binding);
    *binding = NULL;
    leat_resize_batch(state->program, state->inputs, record_count);
    leat_status status = leat_bind(state->program, state->inputs, binding, state->error);
    leat_resize_batch(state->program, state->inputs, state->schedule->record_count);
    return status == LEAT_OK ? measure(state, *binding) : status;
}

static leat_status cut_into(const scheduler *state, size_t wanted_count) {
    leat_schedule *schedule = state->schedule;
    size_t slice_count = leat_max_size(leat_min_size(wanted_count, schedule->record_count), 1);
    schedule->manner = LEAT_AS_LOOP;
    schedule->slice_count = slice_count;
    schedule->frame_count = leat_min_size(slice_count, state->worker_count);
    schedule->frame_bytes = schedule->value_bytes = 0;

    LEAT_TRY(bind_slice(state, schedule->record_count / slice_count, &schedule->smaller));
    return bind_slice(state, leat_divide_up(schedule->record_count, slice_count),
                      &schedule->larger);
}

/* When memory is short, slices shrink, and then fewer workers have one. */
static leat_status cut_within_budget(const scheduler *state) {
    leat_schedule *schedule = state->schedule;
    LEAT_TRY(cut_into(state, count_slices(state)));
    while (!fits(state, schedule->frame_count) && schedule->slice_count < schedule->record_count)
        LEAT_TRY(cut_into(state, 2 * schedule->slice_count));

    if (!fits(state, schedule->frame_count))
        schedule->frame_count = leat_max_size(state->room_bytes / schedule->frame_bytes, 1);
    return LEAT_OK;
}

/* ---- Choosing ---- */

static leat_status choose(const scheduler *state) {
    leat_schedule *schedule = state->schedule;
    const leat_binding *whole = schedule->whole;
    bool is_small = !whole->has_late_steps && whole->work < LEAT_SHARED_RUN_WORK;
    bool is_fine =
        !whole->has_late_steps && whole->work < LEAT_SHARED_STEP_WORK * state->program->step_count;
    leat_manner quickest =
        is_small || is_fine || state->worker_count == 1 ? LEAT_AS_LOOP : LEAT_AS_TASK_GRAPH;

    if (is_small || schedule->record_count < leat_max_size(state->worker_count, 2)) {
        LEAT_TRY(keep_whole_within_budget(state, quickest));
        if (fits(state, 1) || schedule->record_count < 2)
            return LEAT_OK;
    }

    /* A model may work for this batch size alone, though its shapes did not say so. */
    leat_status status = cut_within_budget(state);
    return status == LEAT_INVALID_ARGUMENT ? keep_whole_within_budget(state, quickest) : status;
}

leat_status leat_schedule_init(leat_schedule *schedule, leat_program *program, leat_array *inputs,
                               bool may_cut, size_t worker_count, leat_error *error) {
    *schedule = (leat_schedule){0};
    LEAT_TRY(leat_bind(program, inputs, &schedule->whole, error));
    if (may_cut && leat_binding_knows_outputs(program, schedule->whole))
        schedule->record_count = leat_count_records(program, inputs);

    scheduler state = {schedule,      program, inputs, worker_count, leat_program_room(program),
                       .error = error};
    state.is_tight =
        program->budget.is_given || schedule->whole->touched_bytes > state.room_bytes / 2;
    LEAT_TRY(choose(&state));
    return fits(&state, 1) ? LEAT_OK
                           : leat_refuse_for_budget(program, schedule->frame_bytes, error);
}

void leat_schedule_deinit(leat_schedule *schedule) {
    leat_shared_release(schedule->whole);
    leat_shared_release(schedule->smaller);
    leat_shared_release(schedule->larger);
}

const leat_binding *leat_schedule_slice(const leat_schedule *schedule, size_t slice,
                                        size_t *first) {
    size_t larger_count = schedule->record_count % schedule->slice_count;
    *first = slice * (schedule->record_count / schedule->slice_count) +
             leat_min_size(slice, larger_count);
    if (schedule->slice_count == 1)
        return schedule->whole;
    return slice < larger_count ? schedule->larger : schedule->smaller;
}
