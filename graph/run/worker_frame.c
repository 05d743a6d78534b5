#include "graph/run/worker_frame.h"

#include "graph/run/part.h"

#include <errno.h>
#include <string.h>
#include <sys/random.h>

/* For memory that no run is about to ask for again. */
static void give_up(leat_room *room) {
    leat_free_pages(room->bytes, room->size_bytes);
    *room = (leat_room){0};
}

leat_status leat_room_reserve(leat_room *room, size_t size_bytes, leat_error *error) {
    if (room->bytes && room->size_bytes >= size_bytes)
        return LEAT_OK;

    give_up(room);
    *room = (leat_room){leat_alloc_aligned(size_bytes), size_bytes};
    if (room->bytes)
        return LEAT_OK;
    room->size_bytes = 0;
    return LEAT_FAIL(error, LEAT_OUT_OF_MEMORY, "out of memory: the run needs %zu bytes",
                     size_bytes);
}

void leat_room_empty(leat_room *room) {
    leat_free(room->bytes);
    *room = (leat_room){0};
}

/* ---- Making frames ---- */

/* The steps come last, since having them marks a lane as whole. */
static bool init_lane(leat_worker_frame *frame, leat_lane *lane) {
    const leat_program *program = frame->program;
    lane->arrays = leat_region_alloc(&frame->region, program->slot_count, sizeof(leat_array));
    lane->operands = leat_region_alloc(&frame->region, program->operand_count, sizeof(void *));
    lane->origin = leat_region_alloc(&frame->region, 1, sizeof *lane->origin);
    if (!lane->arrays || !lane->operands || !lane->origin)
        return false;
    lane->steps = leat_region_alloc(&frame->region, program->step_count, sizeof *lane->steps);
    if (!lane->steps)
        return false;

    leat_point_operands(program, lane->arrays, lane->operands);
    for (size_t i = 0; i < program->step_count; i++) {
        const leat_step *step = &program->steps[i];
        lane->steps[i].call = leat_node_call(step->node, &program->cpu,
                                             lane->operands + (step->inputs - program->operands));
        lane->steps[i].call.origin = lane->origin;
    }
    return true;
}

static bool reserve_lanes(leat_worker_frame *frame, size_t count) {
    for (leat_lane lane; frame->lanes.count < count;)
        if (!init_lane(frame, &lane) || !LEAT_APPEND(frame->lanes, lane))
            return false;
    return count == 1 || frame->joined.steps || init_lane(frame, &frame->joined);
}

leat_status leat_worker_frame_create(leat_program *program, leat_worker_frame **frame,
                                     leat_error *error) {
    leat_worker_frame *made = *frame = leat_alloc(1, sizeof *made);
    if (!made)
        return leat_out_of_memory(error);

    made->program = program;
    made->steps = leat_region_alloc(&made->region, program->step_count, sizeof *made->steps);
    made->slots = leat_region_alloc(&made->region, program->slot_count, sizeof *made->slots);
    made->needs = leat_region_alloc(&made->region, leat_need_count(program), sizeof *made->needs);
    size_t call_count = program->place_count > 1 ? program->step_count : 0;
    made->device_calls = leat_region_alloc(&made->region, call_count, sizeof *made->device_calls);
    if (made->steps && made->slots && made->needs && made->device_calls)
        return LEAT_OK;

    leat_worker_frame_destroy(made);
    *frame = NULL;
    return leat_out_of_memory(error);
}

size_t leat_worker_frame_bytes(const leat_worker_frame *frame) {
    return frame->arena.size_bytes + frame->inbox.size_bytes + frame->scratch.size_bytes;
}

void leat_worker_frame_empty(leat_worker_frame *frame) {
    leat_shared_release(frame->plan);
    leat_shared_release(frame->settled);
    frame->plan = NULL;
    frame->settled = NULL;
    give_up(&frame->arena);
    give_up(&frame->inbox);
    give_up(&frame->scratch);
}

void leat_worker_frame_destroy(leat_worker_frame *frame) {
    if (!frame)
        return;
    leat_worker_frame_empty(frame);
    for (size_t place = 1; place < frame->program->place_count; place++)
        leat_queue_deinit(&frame->devices[place].queue);
    leat_free(frame->lanes.items);
    leat_region_deinit(&frame->region);
    leat_free(frame);
}

/* ---- Loading a slice ---- */

static leat_status plan_slice(leat_worker_frame *frame, const leat_piece *pieces,
                              leat_error *error) {
    leat_demand demand = {frame->needs, leat_need_count(frame->program),
                          frame->slice->width == LEAT_WIDE, frame->slice->value_bytes};
    const leat_binding *first = pieces[0].binding;
    memcpy(frame->needs, frame->writes_outputs ? first->own_needs : first->needs,
           demand.count * sizeof *frame->needs);
    for (size_t r = 1; r < frame->piece_count; r++)
        for (size_t i = 0; i < demand.count; i++)
            frame->needs[i] = leat_saturating_add(frame->needs[i], pieces[r].binding->needs[i]);

    if (!frame->plan || !leat_plan_serves(frame->plan, &demand)) {
        leat_shared_release(frame->plan);
        LEAT_TRY(leat_plan_find(frame->program, &demand, &frame->plan, error));
    }
    return leat_room_reserve(&frame->arena, frame->plan->arena_bytes, error);
}

static leat_status claim_devices(leat_worker_frame *frame, leat_error *error) {
    for (size_t place = 1; place < frame->program->place_count; place++) {
        leat_device *device = frame->program->graph->devices[place];
        leat_frame_device *own = &frame->devices[place];
        if (!own->queue.device)
            LEAT_TRY(leat_queue_init_staged(&own->queue, device, error));
        leat_queue_rewind(&own->queue);
        LEAT_TRY(leat_block_create(device, frame->plan->device_bytes[place], &own->arena, error));
    }
    return LEAT_OK;
}

/* A lone piece's inputs are read where they are, if they lie in one stretch. */
static leat_status place_inputs(leat_worker_frame *frame, const leat_piece *pieces,
                                leat_error *error) {
    const leat_program *program = frame->program;
    leat_lane *lanes = frame->lanes.items;

    size_t total_bytes = 0;
    for (size_t i = 0; i < program->input_count; i++) {
        leat_array *part = &lanes[0].arrays[i];
        if (frame->piece_count == 1)
            part->data = leat_part_in_place(part, &pieces[0].inputs[i],
                                            program->input_record_axes[i], pieces[0].first);
        for (size_t r = 0; r < frame->piece_count && !part->data; r++)
            total_bytes += leat_array_bytes(&lanes[r].arrays[i]);
        total_bytes = leat_round_up(total_bytes, LEAT_CACHE_LINE);
    }
    LEAT_TRY(leat_room_reserve(&frame->inbox, total_bytes, error));

    size_t offset = 0;
    for (size_t i = 0; i < program->input_count; i++) {
        for (size_t r = 0; r < frame->piece_count && !lanes[r].arrays[i].data; r++) {
            leat_array *part = &lanes[r].arrays[i];
            part->data = frame->inbox.bytes + offset;
            leat_part_gather(part, &pieces[r].inputs[i], program->input_record_axes[i],
                             pieces[r].first);
            offset += leat_array_bytes(part);
        }
        offset = leat_round_up(offset, LEAT_CACHE_LINE);
    }
    return LEAT_OK;
}

/* The entropy comes from the system each time, so that a forked child inherits none. Pieces of
 * different callers may have one number, so each gets its own. */
static leat_status set_origins(leat_worker_frame *frame, const leat_piece *pieces,
                               leat_error *error) {
    uint64_t entropy = 0;
    if (frame->program->draws && getentropy(&entropy, sizeof entropy) != 0)
        return LEAT_FAIL(error, LEAT_FAILED, "the system gives no random bytes: %s",
                         strerror(errno));

    for (size_t r = 0; r < frame->piece_count; r++) {
        *frame->lanes.items[r].origin = pieces[r].origin;
        frame->lanes.items[r].origin->entropy = leat_subkey(entropy, r);
    }
    return LEAT_OK;
}

static char *find_home(const leat_worker_frame *frame, const leat_piece *piece, size_t slot) {
    size_t output = frame->program->slots[slot].direct_output;
    if (output == LEAT_NONE || !frame->writes_outputs)
        return frame->arena.bytes + frame->plan->offsets[slot];

    const leat_array *whole = &piece->outputs[output]->array;
    size_t record_bytes = piece->first > 0 ? leat_array_bytes(whole) / piece->batch_size : 0;
    return (char *)whole->data + piece->first * record_bytes;
}

static void place_results(leat_worker_frame *frame, const leat_piece *pieces) {
    const leat_program *program = frame->program;
    for (size_t i = program->input_count; i < program->slot_count; i++) {
        const leat_slot *slot = &program->slots[i];
        if (leat_program_is_dynamic(program) || slot->place != LEAT_HOST)
            continue;

        char *next = find_home(frame, pieces, i);
        for (size_t r = 0; r < frame->piece_count && slot->writer != LEAT_NONE; r++) {
            leat_array *arrays = frame->lanes.items[r].arrays;
            arrays[i].data = slot->root == i ? next : arrays[slot->root].data;
            next +=
                slot->root == i && r + 1 < frame->piece_count ? leat_array_bytes(&arrays[i]) : 0;
        }
    }
}

void leat_lane_follow(leat_lane *lane, size_t step, const leat_decision *decision,
                      char **workspace) {
    lane->steps[step].empty = decision->empty;
    lane->steps[step].call.algorithm = decision->choice.algorithm;
    lane->steps[step].packed = decision->packed;
    lane->steps[step].call.packed = decision->packed ? decision->packed->copies[0] : NULL;
    lane->steps[step].call.workspace = *workspace;
    *workspace += decision->choice.workspace_bytes;
}

/* The rows of all pieces, as [1, ..., rows, columns]. */
static void join_rows(leat_worker_frame *frame, size_t slot) {
    leat_array *joined = &frame->joined.arrays[slot];
    *joined = frame->lanes.items[0].arrays[slot];
    if (frame->program->slots[slot].value->kind == LEAT_VALUE_CONSTANT)
        return;

    size_t row_count = 0;
    for (size_t r = 0; r < frame->piece_count; r++)
        row_count += leat_array_span(&frame->lanes.items[r].arrays[slot], 0, joined->rank - 1);
    for (int axis = 0; axis < joined->rank - 2; axis++)
        joined->dims[axis] = 1;
    joined->dims[joined->rank - 2] = (int64_t)row_count;
    joined->count = leat_array_span(joined, 0, joined->rank);
}

static void join_step(leat_worker_frame *frame, size_t index, const leat_decision *decision,
                      char *workspace) {
    const leat_step *step = &frame->program->steps[index];
    for (size_t i = 0; i < step->node->input_count + step->node->output_count; i++)
        if (step->inputs[i] != LEAT_NONE)
            join_rows(frame, step->inputs[i]);
    leat_lane_follow(&frame->joined, index, decision, &workspace);
}

static void load_step(leat_worker_frame *frame, const leat_piece *pieces, size_t index) {
    const leat_program *program = frame->program;
    leat_step_state *state = &frame->steps[index];
    size_t offset = frame->plan->offsets[leat_workspace_need(program, index)];
    char *start = frame->arena.bytes + (program->steps[index].compiled ? 0 : offset);
    char *workspace = start;
    const leat_decision *busy = NULL;

    state->late = false;
    state->scratch_bytes = state->work = 0;
    for (size_t r = 0; r < frame->piece_count; r++) {
        const leat_decision *decision = &pieces[r].binding->decisions[index];
        if (!leat_program_is_dynamic(program))
            leat_lane_follow(&frame->lanes.items[r], index, decision, &workspace);
        state->late |= decision->late;
        state->scratch_bytes = leat_max_size(state->scratch_bytes, decision->choice.scratch_bytes);
        state->work = leat_saturating_add(state->work, decision->work);
        busy = decision->empty ? busy : decision;
    }

    state->dynamic = state->late || leat_program_is_dynamic(program);
    frame->has_dynamic_steps |= state->dynamic;
    state->joined =
        frame->piece_count > 1 && program->steps[index].joins_rows && !state->dynamic && busy;
    if (state->joined)
        join_step(frame, index, busy, start);
}

static bool is_settled_for(const leat_worker_frame *frame, const leat_slice *slice) {
    return slice->piece_count == 1 && slice->pieces->binding == frame->settled &&
           frame->writes_outputs == (slice->pieces->outputs != NULL) &&
           frame->plan->parallel == (slice->width == LEAT_WIDE) &&
           frame->most_bytes == slice->value_bytes;
}

leat_status leat_worker_frame_load(leat_worker_frame *frame, const leat_slice *slice,
                                   leat_error *error) {
    const leat_program *program = frame->program;
    const leat_piece *pieces = slice->pieces;
    size_t piece_count = slice->piece_count;
    frame->slice = slice;
    frame->helper_count = 0;
    if (is_settled_for(frame, slice)) {
        LEAT_TRY(set_origins(frame, pieces, error));
        LEAT_TRY(place_inputs(frame, pieces, error));
        place_results(frame, pieces);
        return claim_devices(frame, error);
    }

    leat_shared_release(frame->settled);
    frame->settled = NULL;
    if (!reserve_lanes(frame, piece_count))
        return leat_out_of_memory(error);

    frame->piece_count = piece_count;
    frame->writes_outputs = piece_count == 1 && pieces[0].outputs;
    frame->workspace_limit = pieces[0].binding->workspace_limit;
    frame->most_bytes = slice->value_bytes;
    for (size_t r = 0; r < piece_count; r++)
        memcpy(frame->lanes.items[r].arrays, pieces[r].binding->arrays,
               program->slot_count * sizeof(leat_array));

    LEAT_TRY(plan_slice(frame, pieces, error));
    LEAT_TRY(set_origins(frame, pieces, error));
    LEAT_TRY(place_inputs(frame, pieces, error));
    place_results(frame, pieces);
    for (size_t i = 0; i < program->step_count; i++)
        load_step(frame, pieces, i);

    for (size_t i = 0; frame->has_dynamic_steps && i < program->slot_count; i++)
        atomic_store_explicit(&frame->slots[i].readers_left,
                              program->slots[i].reader_count + program->slots[i].is_output,
                              memory_order_relaxed);
    if (piece_count == 1 && !frame->has_dynamic_steps)
        frame->settled = leat_shared_retain(pieces[0].binding);
    return claim_devices(frame, error);
}

void leat_worker_frame_unload(leat_worker_frame *frame) {
    for (size_t place = 1; place < frame->program->place_count; place++) {
        leat_block_destroy(frame->devices[place].arena);
        frame->devices[place].arena = NULL;
    }
    if (!frame->has_dynamic_steps)
        return;
    frame->has_dynamic_steps = false;
    atomic_store_explicit(&frame->dynamic_bytes, 0, memory_order_relaxed);

    for (size_t i = 0; i < frame->program->slot_count; i++) {
        leat_room_empty(&frame->slots[i].owned);
        leat_tensor_release(frame->slots[i].held);
        frame->slots[i].held = NULL;
    }
    for (size_t i = 0; i < frame->program->step_count; i++)
        leat_room_empty(&frame->steps[i].workspace);
}
