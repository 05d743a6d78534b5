#include "graph/run/step.h"

#include "base/clock.h"
#include "graph/run/control.h"

#include <string.h>

static void add_time(leat_worker_frame *frame, size_t step, uint64_t start_ns) {
    if (frame->slice->times)
        atomic_fetch_add_explicit(&frame->slice->times[step], leat_now_ns() - start_ns,
                                  memory_order_relaxed);
}

/* ---- Dynamic steps ---- */

static leat_status check_budget(const leat_worker_frame *frame, size_t held_bytes,
                                size_t more_bytes, leat_error *error) {
    size_t total_bytes = leat_saturating_add(held_bytes + frame->plan->arena_bytes, more_bytes);
    return frame->most_bytes > 0 && total_bytes > frame->most_bytes
               ? leat_refuse_for_budget(frame->program, total_bytes, error)
               : LEAT_OK;
}

/* The slice's size leaves room for the scratch of all but late steps. */
static leat_status check_scratch(leat_worker_frame *frame, size_t index, leat_error *error) {
    const leat_step_state *state = &frame->steps[index];
    size_t held_bytes = atomic_load_explicit(&frame->dynamic_bytes, memory_order_relaxed);
    return state->late ? check_budget(frame, held_bytes, state->scratch_bytes, error) : LEAT_OK;
}

static leat_status charge(leat_worker_frame *frame, size_t size_bytes, leat_error *error) {
    size_t held_bytes =
        atomic_fetch_add_explicit(&frame->dynamic_bytes, size_bytes, memory_order_relaxed);
    return check_budget(frame, held_bytes, size_bytes, error);
}

static leat_status allocate(leat_worker_frame *frame, leat_room *room, size_t size_bytes,
                            leat_error *error) {
    LEAT_TRY(charge(frame, size_bytes, error));
    return leat_room_reserve(room, size_bytes, error);
}

static void deallocate(leat_worker_frame *frame, leat_room *room) {
    atomic_fetch_sub_explicit(&frame->dynamic_bytes, room->size_bytes, memory_order_relaxed);
    leat_room_empty(room);
}

static void free_result(leat_worker_frame *frame, leat_slot_state *slot) {
    deallocate(frame, &slot->owned);
    if (!slot->held)
        return;
    atomic_fetch_sub_explicit(&frame->dynamic_bytes, leat_array_bytes(&slot->held->array),
                              memory_order_relaxed);
    leat_tensor_release(slot->held);
    slot->held = NULL;
}

static leat_status settle_shapes(leat_worker_frame *frame, size_t index, leat_error *error) {
    const leat_step *step = &frame->program->steps[index];
    for (size_t r = 0; r < frame->piece_count; r++) {
        leat_array **inputs =
            frame->lanes.items[r].operands + (step->inputs - frame->program->operands);
        leat_array **outputs = inputs + step->node->input_count;
        if (frame->steps[index].late)
            LEAT_TRY(leat_node_settle(step->node, frame->workspace_limit,
                                      (const leat_array *const *)inputs, outputs, error));
        if (leat_step_is_view(step))
            outputs[0]->data = inputs[0]->data;
    }
    return LEAT_OK;
}

static leat_status allocate_result(leat_worker_frame *frame, size_t slot, leat_error *error) {
    size_t total_bytes = 0;
    for (size_t r = 0; r < frame->piece_count; r++)
        total_bytes =
            leat_saturating_add(total_bytes, leat_array_bytes(&frame->lanes.items[r].arrays[slot]));
    LEAT_TRY(allocate(frame, &frame->slots[slot].owned, total_bytes, error));

    char *next = frame->slots[slot].owned.bytes;
    for (size_t r = 0; r < frame->piece_count; r++) {
        leat_array *array = &frame->lanes.items[r].arrays[slot];
        array->data = next;
        next += leat_array_bytes(array);
    }
    return LEAT_OK;
}

/* With a NULL workspace this only adds up `workspace_bytes`. */
static leat_status decide_lanes(leat_worker_frame *frame, size_t index, char *workspace,
                                size_t *workspace_bytes, leat_error *error) {
    leat_step_state *state = &frame->steps[index];
    size_t work = *workspace_bytes = 0;
    for (leat_lane *lane = frame->lanes.items; lane < frame->lanes.items + frame->piece_count;
         lane++) {
        leat_decision decision;
        lane->steps[index].call.workspace_limit = frame->workspace_limit;
        LEAT_TRY(leat_decide(frame->program, &frame->program->steps[index],
                             &lane->steps[index].call, &decision, error));
        *workspace_bytes = leat_saturating_add(*workspace_bytes, decision.choice.workspace_bytes);
        state->scratch_bytes = leat_max_size(state->scratch_bytes, decision.choice.scratch_bytes);
        work = leat_saturating_add(work, decision.work);
        if (workspace)
            leat_lane_follow(lane, index, &decision, &workspace);
    }
    state->work = work;
    return LEAT_OK;
}

/* ---- Control flow. Only running it shows its shapes, so all is done as its step begins. ---- */

/* It must own its memory, which the result of a loop that never turned does not. */
static bool can_hold(const leat_worker_frame *frame, size_t index, const leat_tensor *result) {
    return frame->steps[index].dynamic && frame->piece_count == 1 && result->release &&
           !leat_dtype_is_indirect(result->array.dtype);
}

/* `results` are by record, and then by output. */
static leat_status place_result(leat_worker_frame *frame, size_t index, size_t output,
                                leat_tensor *const *results, leat_error *error) {
    const leat_step *step = &frame->program->steps[index];
    size_t slot = step->outputs[output], stride = step->node->output_count;
    for (size_t r = 0; r < frame->piece_count; r++) {
        const leat_array *result = &results[r * stride + output]->array;
        leat_array *place = &frame->lanes.items[r].arrays[slot];
        if (place->dtype == LEAT_DTYPE_UNKNOWN)
            *place = *result;
        if (!leat_same_shape(place, result))
            return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "output %zu has shape %s; expected %s",
                             output, leat_dims_phrase(result->rank, result->dims).chars,
                             leat_dims_phrase(place->rank, place->dims).chars);
    }

    if (can_hold(frame, index, results[output])) {
        frame->slots[slot].held = leat_tensor_retain(results[output]);
        frame->lanes.items->arrays[slot].data = results[output]->array.data;
        return charge(frame, leat_array_bytes(&results[output]->array), error);
    }

    if (frame->steps[index].dynamic)
        LEAT_TRY(allocate_result(frame, slot, error));
    for (size_t r = 0; r < frame->piece_count; r++) {
        const leat_array *result = &results[r * stride + output]->array;
        memcpy(frame->lanes.items[r].arrays[slot].data, result->data, leat_array_bytes(result));
    }
    return LEAT_OK;
}

static leat_status run_control(leat_worker_frame *frame, size_t index, leat_error *error) {
    const leat_step *step = &frame->program->steps[index];
    size_t count = step->node->output_count;
    uint64_t start_ns = frame->slice->times ? leat_now_ns() : 0;
    leat_tensor **results = leat_alloc(frame->piece_count * count, sizeof *results);
    if (!results)
        return leat_out_of_memory(error);

    leat_status status = LEAT_OK;
    for (size_t r = 0; status == LEAT_OK && r < frame->piece_count; r++) {
        struct leat_lane_step *share = &frame->lanes.items[r].steps[index];
        share->empty = true; /* it has no tiles */
        status = leat_control_run(frame, step, &share->call, results + r * count, error);
    }
    for (size_t i = 0; status == LEAT_OK && i < count; i++)
        status = place_result(frame, index, i, results, error);

    for (size_t i = 0; i < frame->piece_count * count; i++)
        leat_tensor_release(results[i]);
    leat_free(results);
    add_time(frame, index, start_ns);
    return leat_node_blame(step->node, status, error);
}

/* ---- The beginning and end of a step ---- */

static leat_status begin_dynamic(leat_worker_frame *frame, size_t index, leat_error *error) {
    const leat_step *step = &frame->program->steps[index];
    LEAT_TRY(settle_shapes(frame, index, error));
    for (size_t i = 0; i < step->node->output_count && !leat_step_is_view(step); i++)
        LEAT_TRY(
            leat_node_blame(step->node, allocate_result(frame, step->outputs[i], error), error));

    size_t workspace_bytes;
    leat_room *workspace = &frame->steps[index].workspace;
    LEAT_TRY(decide_lanes(frame, index, NULL, &workspace_bytes, error));
    LEAT_TRY(
        leat_node_blame(step->node, allocate(frame, workspace, workspace_bytes, error), error));
    LEAT_TRY(leat_node_blame(step->node, check_scratch(frame, index, error), error));
    return decide_lanes(frame, index, workspace->bytes, &workspace_bytes, error);
}

leat_status leat_step_begin(leat_worker_frame *frame, size_t index, leat_error *error) {
    bool is_control = frame->program->steps[index].bodies;
    if (!is_control && !frame->steps[index].dynamic)
        return LEAT_OK;

    /* A shape rule may count what its `run` then writes, so it too must see denormals. */
    leat_float_state callers = leat_enter_float_state();
    leat_status status =
        is_control ? run_control(frame, index, error) : begin_dynamic(frame, index, error);
    leat_restore_float_state(callers);
    return status;
}

void leat_step_end(leat_worker_frame *frame, size_t index) {
    const leat_program *program = frame->program;
    const leat_step *step = &program->steps[index];
    if (!frame->steps[index].dynamic) /* every reader of a dynamic result is dynamic */
        return;

    deallocate(frame, &frame->steps[index].workspace);

    for (size_t i = 0; i < step->node->input_count; i++) {
        const leat_slot *root = leat_input_root(program, step, i);
        if (!leat_input_is_first_read(program, step, i) || root->writer == LEAT_NONE ||
            !frame->steps[root->writer].dynamic)
            continue;
        leat_slot_state *state = &frame->slots[root->root];
        if (leat_refcount_release(&state->readers_left))
            free_result(frame, state);
    }

    for (size_t i = 0; i < step->node->output_count; i++) {
        const leat_slot *slot = &program->slots[step->outputs[i]];
        if (slot->reader_count == 0 && !slot->is_output)
            free_result(frame, &frame->slots[step->outputs[i]]);
    }
}

/* ---- Tiles ---- */

size_t leat_step_count_tiles(leat_worker_frame *frame, size_t step, int phase) {
    size_t lane_count, total = 0;
    leat_lane *lanes = leat_lanes_of(frame, step, &lane_count);
    for (size_t i = 0; i < lane_count; i++) {
        struct leat_lane_step *share = &lanes[i].steps[step];
        share->tile_count = share->empty ? 0 : leat_tile_count(&share->call, phase);
        total += share->tile_count;
    }
    return total;
}

static leat_status run_share(const struct leat_lane_step *share, size_t package,
                             const leat_work *work) {
    if (package == 0 || !share->packed || share->packed->copy_count == 1)
        return share->call.op->run(&share->call, work);

    leat_call near = share->call;
    near.packed = share->packed->copies[package];
    return near.op->run(&near, work);
}

static leat_status run_lanes(leat_worker_frame *frame, size_t step, size_t package,
                             const leat_work *work) {
    size_t lane_count, first = 0;
    const leat_lane *lanes = leat_lanes_of(frame, step, &lane_count);
    for (size_t i = 0; i < lane_count && first < work->end; i++) {
        const struct leat_lane_step *share = &lanes[i].steps[step];
        leat_work own = *work;
        own.begin = work->begin > first ? work->begin - first : 0;
        own.end = leat_min_size(work->end - first, share->tile_count);
        if (own.begin < own.end)
            LEAT_TRY(run_share(share, package, &own));
        first += share->tile_count;
    }
    return LEAT_OK;
}

static bool flushes_denormals(const leat_program *program, size_t step) {
    return program->steps[step].node->op->facts & LEAT_OP_FLUSHES && !program->cpu.keeps_denormals;
}

leat_status leat_step_run_tiles(leat_worker_frame *frame, size_t step, size_t package,
                                const leat_work *work) {
    uint64_t start_ns = frame->slice->times ? leat_now_ns() : 0;
    leat_error own;
    leat_work share = *work;
    share.error = leat_error_clear(&own);
    share.store = frame->slice->store;
    leat_flush_denormals(flushes_denormals(frame->program, step));
    leat_status status = run_lanes(frame, step, package, &share);

    add_time(frame, step, start_ns);
    return status == LEAT_OK
               ? LEAT_OK
               : leat_node_report(frame->program->steps[step].node, status, &own, work->error);
}
