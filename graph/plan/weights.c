#include "graph/plan/weights.h"

#include "base/handover.h"
#include "graph/ir/constant.h"
#include "graph/plan/image.h"
#include "graph/tuning.h"
#include "kernels/cpu/cpu.h"
#include "sched/pool/pool.h"

#include <string.h>

enum {
    MOST_PACKED_INPUTS = sizeof((leat_op){0}.packed_inputs) * CHAR_BIT
};

/* The originals of one step's packed inputs, which are in memory only while it is packed. */
typedef struct originals {
    leat_tensor *tensors[MOST_PACKED_INPUTS];
    leat_array arrays[MOST_PACKED_INPUTS];
    leat_array *inputs[MOST_PACKED_INPUTS];
} originals;

/* Where a worker reads originals. It serves step after step, since new pages cost more than the
 * reading does. */
typedef struct reading_room {
    char *bytes;
    size_t size_bytes;
} reading_room;

/* The arrays get no data. */
static leat_status describe_originals(const leat_node *node, originals *held, leat_error *error) {
    for (size_t i = 0; i < node->input_count; i++) {
        if (!node->inputs[i] || !leat_inputs_include(node->op->packed_inputs, i))
            continue;
        if (!leat_is_constant(node->inputs[i]))
            return LEAT_FAIL(error, LEAT_UNSUPPORTED, "input %zu must be a constant", i);

        LEAT_TRY(leat_array_of_type(&node->inputs[i]->type, &held->arrays[i], error));
        held->arrays[i].data = NULL;
        held->inputs[i] = &held->arrays[i];
    }
    return LEAT_OK;
}

static size_t room_for(const leat_node *node, const originals *held, size_t input) {
    bool is_read = held->inputs[input] && leat_constant_needs_reading(node->inputs[input]);
    return is_read ? leat_round_up(leat_array_bytes(held->inputs[input]), LEAT_CACHE_LINE) : 0;
}

static leat_status fit_room(reading_room *room, size_t size_bytes, leat_error *error) {
    if (size_bytes <= room->size_bytes &&
        room->size_bytes <= leat_saturating_add(size_bytes, LEAT_SPARE_READING_BYTES))
        return LEAT_OK;
    leat_free(room->bytes);
    room->bytes = leat_alloc_aligned(size_bytes);
    room->size_bytes = room->bytes ? size_bytes : 0;
    return room->bytes ? LEAT_OK : leat_out_of_memory(error);
}

static leat_status fetch_originals(const leat_node *node, originals *held, reading_room *room,
                                   leat_error *error) {
    LEAT_TRY(describe_originals(node, held, error));
    size_t size_bytes = 0;
    for (size_t i = 0; i < MOST_PACKED_INPUTS; i++)
        size_bytes = leat_saturating_add(size_bytes, room_for(node, held, i));
    LEAT_TRY(fit_room(room, size_bytes, error));

    for (size_t i = 0, offset = 0; i < MOST_PACKED_INPUTS; offset += room_for(node, held, i++)) {
        if (room_for(node, held, i) > 0) {
            held->arrays[i].data = room->bytes + offset;
            LEAT_TRY(leat_constant_read(node->inputs[i], &held->arrays[i], error));
        } else if (held->inputs[i]) {
            LEAT_TRY(leat_constant_fetch(node->inputs[i], &held->tensors[i], error));
            held->arrays[i].data = held->tensors[i]->array.data;
        }
    }
    return LEAT_OK;
}

static leat_call packing_call(const leat_program *program, const leat_node *node,
                              const originals *held, int algorithm) {
    return (leat_call){
        .op = node->op,
        .params = node->params,
        .cpu = &program->cpu,
        .inputs = (const leat_array *const *)held->inputs,
        .input_count = leat_min_size(node->input_count, MOST_PACKED_INPUTS),
        .algorithm = algorithm,
    };
}

void leat_packed_destroy(leat_packed *packed) {
    for (size_t i = 0; packed && !packed->is_in_slab && i < packed->copy_count; i++) {
        if (packed->copy_count > 1)
            leat_numa_free(packed->copies[i], packed->size_bytes);
        else
            leat_free(packed->copies[i]);
    }
    leat_free(packed);
}

/* Steps take a package's nodes in turn, so that no one node's memory serves all its workers. */
static leat_status allocate_copies(const leat_program *program, size_t turn, leat_packed *packed,
                                   leat_error *error) {
    if (packed->copy_count == 1) {
        packed->copies[0] = leat_alloc_aligned(packed->size_bytes);
        return packed->copies[0] ? LEAT_OK : leat_out_of_memory(error);
    }
    for (size_t i = 0; i < packed->copy_count; i++) {
        LEAT_TRY(leat_numa_alloc(program->pool, leat_pool_package_node(program->pool, i, turn),
                                 packed->size_bytes, &packed->copies[i], error));
        leat_advise_huge_pages(packed->copies[i], packed->size_bytes);
    }
    return LEAT_OK;
}

/* `image` is NULL, or has the weights as they are packed in the source's pack. */
static leat_status fill_copies(const leat_call *call, const char *image, leat_packed *packed,
                               leat_error *error) {
    if (image && !packed->is_in_slab)
        memcpy(packed->copies[0], image, packed->size_bytes);
    if (image && call->op->accepts_packed && !call->op->accepts_packed(call, packed->copies[0]))
        return LEAT_FAIL(error, LEAT_MALFORMED, "its packed weights in the pack are not valid");
    if (!image) {
        leat_float_state callers = leat_enter_float_state();
        call->op->pack(call, packed->copies[0]);
        leat_restore_float_state(callers);
    }

    for (size_t i = 1; i < packed->copy_count; i++)
        memcpy(packed->copies[i], packed->copies[0], packed->size_bytes);
    return LEAT_OK;
}

/* Two threads may pack the same weights at once; the second to finish drops its copy. */
static leat_status publish(const leat_program *program, leat_step *step, const leat_call *call,
                           leat_error *error) {
    leat_packed *none = NULL;
    leat_packed *packed = leat_alloc(1, sizeof *packed + program->copy_count * sizeof(void *));
    if (!packed)
        return leat_out_of_memory(error);
    packed->size_bytes = call->op->packed_bytes(call);
    packed->copy_count = program->copy_count;
    char *in_slab =
        program->slab && call->algorithm == 0 ? program->slab + step->slab_offset : NULL;
    packed->is_in_slab = in_slab && packed->copy_count == 1;

    leat_status status = LEAT_OK;
    if (packed->is_in_slab)
        packed->copies[0] = in_slab;
    else
        status = allocate_copies(program, (size_t)(step - program->steps), packed, error);
    if (status == LEAT_OK)
        status = fill_copies(call, program->is_mapped ? in_slab : NULL, packed, error);
    if (status != LEAT_OK || !atomic_compare_exchange_strong_explicit(
                                 &step->packed[call->algorithm], &none, leat_handed_over(packed),
                                 memory_order_release, memory_order_relaxed))
        leat_packed_destroy(packed);
    return status;
}

static leat_status pack(const leat_program *program, leat_step *step, int algorithm,
                        reading_room *room, leat_error *error) {
    originals held = {0};
    leat_call call = packing_call(program, step->node, &held, algorithm);

    leat_status status = fetch_originals(step->node, &held, room, error);
    if (status == LEAT_OK)
        status = publish(program, step, &call, error);
    for (size_t i = 0; i < call.input_count; i++)
        leat_tensor_release(held.tensors[i]);
    return leat_node_blame(step->node, status, error);
}

leat_status leat_weights_packed(const leat_program *program, leat_step *step, int algorithm,
                                const leat_packed **packed, leat_error *error) {
    if (leat_step_packs(step) &&
        !atomic_load_explicit(&step->packed[algorithm], memory_order_relaxed)) {
        reading_room room = {0};
        leat_status status = pack(program, step, algorithm, &room, error);
        leat_free(room.bytes);
        LEAT_TRY(status);
    }
    *packed = leat_taken_over(atomic_load_explicit(&step->packed[algorithm], memory_order_acquire));
    return LEAT_OK;
}

/* ---- Loading ---- */

static void mark_uses(leat_program *program) {
    for (leat_slot *slot = program->slots; slot < program->slots + program->slot_count; slot++)
        slot->is_read_as_is = slot->is_output;

    for (leat_step *step = program->steps; step < program->steps + program->step_count; step++) {
        for (size_t input = 0; input < step->node->input_count; input++) {
            if (step->inputs[input] == LEAT_NONE || leat_step_reads_on_device(step, input))
                continue;
            leat_slot *root = &program->slots[program->slots[step->inputs[input]].root];
            bool packs = leat_inputs_include(step->node->op->packed_inputs, input);
            root->is_packed |= packs;
            root->is_read_as_is |= !packs;
        }
    }
}

static size_t float_bytes(const originals *held) {
    size_t count = 0;
    for (size_t i = 0; i < MOST_PACKED_INPUTS; i++)
        count = leat_saturating_add(count, held->arrays[i].count);
    return leat_saturating_mul(count, sizeof(float));
}

static leat_status measure(leat_program *program, leat_error *error) {
    for (leat_step *step = program->steps; step < program->steps + program->step_count; step++) {
        if (!leat_step_packs(step))
            continue;
        originals held = {0};
        leat_call call = packing_call(program, step->node, &held, 0);
        LEAT_TRY(leat_node_blame(step->node, describe_originals(step->node, &held, error), error));
        step->slab_offset = leat_round_up(program->packed_bytes, LEAT_CACHE_LINE);

        size_t size_bytes = call.op->packed_bytes(&call);
        program->packed_bytes = leat_saturating_add(step->slab_offset, size_bytes);
        program->full_bytes =
            leat_saturating_add(program->full_bytes, leat_max_size(size_bytes, float_bytes(&held)));
    }

    for (const leat_slot *slot = program->slots; slot < program->slots + program->slot_count;
         slot++) {
        leat_array array;
        if (!leat_is_constant(slot->value) || !(slot->value->tensor || slot->is_read_as_is))
            continue;
        LEAT_TRY(leat_array_of_type(&slot->value->type, &array, error));
        program->constant_bytes += leat_array_bytes(&array);
    }
    return LEAT_OK;
}

typedef struct loader {
    leat_program *program;
    atomic_size_t next_step; /* relaxed */
    leat_first_error failure;
} loader;

static leat_status read_constants(leat_program *program, bool are_packed_too, leat_error *error) {
    for (const leat_slot *slot = program->slots; slot < program->slots + program->slot_count;
         slot++)
        if (leat_is_constant(slot->value) && slot->is_read_as_is &&
            slot->is_packed == are_packed_too)
            LEAT_TRY(leat_constant_load(program->graph->values.items[slot->value->id], error));
    return LEAT_OK;
}

/* From the last step back, since a network's largest weights mostly come late. */
static leat_status pack_steps(loader *state, leat_error *error) {
    leat_program *program = state->program;
    reading_room room = {0};
    leat_status status = LEAT_OK;
    size_t index;
    while (status == LEAT_OK &&
           (index = atomic_fetch_add_explicit(&state->next_step, 1, memory_order_relaxed)) <
               program->step_count) {
        leat_step *step = &program->steps[program->step_count - 1 - index];
        if (leat_step_packs(step) && !leat_first_error_taken(&state->failure))
            status = pack(program, step, 0, &room, error);
    }
    leat_free_pages(room.bytes, room.size_bytes);
    return status;
}

/* A tile is a worker. The first reads the constants that no packing looks at. */
static leat_status load_tiles(leat_task *task, void *context, size_t begin, size_t end) {
    loader *state = context;
    leat_error error;
    (void)task, (void)end;
    if ((begin == 0 && read_constants(state->program, false, &error) != LEAT_OK) ||
        pack_steps(state, &error) != LEAT_OK)
        return leat_first_error_offer(&state->failure, &error);
    return LEAT_OK;
}

/* Each worker holds the originals of what it packs, which a user's budget has no room for. */
static leat_status load_all(leat_program *program, leat_error *error) {
    loader state = {.program = program};
    size_t worker_count = leat_min_size(leat_pool_worker_count(program->pool),
                                        program->packed_bytes / LEAT_PACKED_BYTES_PER_WORKER);
    LEAT_TRY(read_constants(program, true, error));
    if (worker_count < 2 || program->budget.is_given ||
        (program->is_mapped && program->copy_count == 1)) {
        LEAT_TRY(read_constants(program, false, error));
        return pack_steps(&state, error);
    }

    leat_status status =
        leat_parallel_for(program->pool, "pack", worker_count, load_tiles, &state, NULL, error);
    return leat_first_error_taken(&state.failure) ? leat_first_error_result(&state.failure, error)
                                                  : status;
}

leat_status leat_weights_load(leat_program *program, const leat_image *image, leat_error *error) {
    mark_uses(program);
    LEAT_TRY(measure(program, error));
    size_t weight_bytes = leat_saturating_add(program->packed_bytes, program->constant_bytes);
    if (weight_bytes > program->budget.bytes)
        return LEAT_FAIL(error, LEAT_OVER_BUDGET, "%s; the weights alone need %zu",
                         leat_budget_phrase(program->budget).chars, weight_bytes);

    /* Copies only save time, so they get no memory that runs might need. */
    if (leat_saturating_mul(weight_bytes, program->copy_count) > program->budget.bytes / 2)
        program->copy_count = 1;

    if (image)
        LEAT_TRY(leat_image_try_map(program, image, error));
    if (program->copy_count == 1 && !program->slab &&
        !(program->slab = leat_alloc_aligned(program->packed_bytes)))
        return leat_out_of_memory(error);
    if (program->recipe->is_for_pack)
        memset(program->slab, 0, program->packed_bytes);
    return load_all(program, error);
}
