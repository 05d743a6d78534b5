#include "graph/model/frame.h"

#include "graph/formats/pack/pack.h"
#include "graph/ir/constant.h"

#include <inttypes.h>
#include <string.h>

static const leat_value *value_at(const leat_frame *frame, size_t id) {
    return frame->graph->values.items[id];
}

static void empty(leat_frame_slot *slot) {
    if (slot->mode != LEAT_SLOT_BORROWED)
        leat_tensor_release(slot->tensor);
    *slot = (leat_frame_slot){0};
}

leat_status leat_frame_create(leat_graph *graph, leat_frame **frame, leat_error *error) {
    *frame = NULL;
    LEAT_TRY(leat_graph_check(graph, error));
    *frame = leat_alloc(1, sizeof **frame + graph->values.count * sizeof(leat_frame_slot));
    if (!*frame)
        return leat_out_of_memory(error);

    (*frame)->graph = leat_graph_retain(graph);
    for (size_t id = 0; id < graph->values.count; id++)
        (*frame)->has_weights |= leat_is_constant(graph->values.items[id]);
    return LEAT_OK;
}

void leat_frame_destroy(leat_frame *frame) {
    if (!frame)
        return;
    for (size_t id = 0; id < frame->graph->values.count; id++)
        empty(&frame->slots[id]);
    leat_shared_release(frame->weights);
    leat_graph_destroy(frame->graph);
    leat_free(frame);
}

/* ---- Weights ---- */

void leat_frame_bind_weights(leat_frame *frame, leat_weight_set *weights) {
    weights = weights->number > 0 ? weights : NULL;
    if (weights == frame->weights)
        return;

    for (size_t id = 0; id < frame->graph->values.count; id++)
        if (leat_is_constant(value_at(frame, id)))
            empty(&frame->slots[id]);
    leat_shared_release(frame->weights);
    frame->weights = leat_shared_retain(weights);
}

int64_t leat_frame_weight_version(const leat_frame *frame) {
    if (!frame->has_weights)
        return -1;
    return frame->weights ? (int64_t)frame->weights->number : 0;
}

/* The user may keep the tensor for longer than a pack stays as it is. */
static leat_status copy_mapped(const leat_frame *frame, const leat_value *weight,
                               leat_tensor **copy, leat_error *error) {
    leat_array array;
    LEAT_TRY(leat_pack_check(frame->graph, error));
    LEAT_TRY(leat_array_of_type(&weight->type, &array, error));
    LEAT_TRY(leat_tensor_create(array.dtype, array.rank, array.dims, copy, error));
    memcpy((*copy)->array.data, weight->stored->file->bytes + weight->stored->offset,
           leat_bytes_in_file(&array));
    leat_settle_from_file(&(*copy)->array);

    leat_status status = leat_pack_check(frame->graph, error);
    if (status != LEAT_OK) {
        leat_tensor_release(*copy);
        *copy = NULL;
    }
    return status;
}

static leat_status fetch_weight(leat_frame *frame, size_t id, leat_error *error) {
    leat_frame_slot *slot = &frame->slots[id];
    slot->mode = LEAT_SLOT_PERSISTENT;
    slot->tensor = frame->weights ? leat_tensor_retain(frame->weights->tensors[id]) : NULL;
    if (slot->tensor)
        return LEAT_OK;

    const leat_value *weight = value_at(frame, id);
    return weight->stored && weight->stored->is_mapped
               ? copy_mapped(frame, weight, &slot->tensor, error)
               : leat_constant_fetch(weight, &slot->tensor, error);
}

/* ---- Slots ---- */

static leat_status check_value(const leat_frame *frame, leat_value_id id, leat_error *error) {
    if (id < frame->graph->values.count)
        return LEAT_OK;
    return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                     "there is no value %" PRIu32 "; expected a number below %zu", id,
                     frame->graph->values.count);
}

leat_status leat_frame_set(leat_frame *frame, leat_value_id value, leat_tensor *tensor,
                           leat_slot_mode mode, leat_error *error) {
    LEAT_TRY(check_value(frame, value, error));
    if ((unsigned)mode > LEAT_SLOT_PERSISTENT)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "there is no slot mode %d", (int)mode);
    if (leat_is_constant(value_at(frame, value)))
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "\"%s\" is a weight; expected leat_model_set_weights to replace it",
                         value_at(frame, value)->name);

    LEAT_TRY(leat_expect_host(tensor, "value", value_at(frame, value)->name, error));

    if (mode != LEAT_SLOT_BORROWED)
        leat_tensor_retain(tensor);
    empty(&frame->slots[value]);
    frame->slots[value] = (leat_frame_slot){tensor, tensor ? mode : LEAT_SLOT_OWNED};
    return LEAT_OK;
}

leat_status leat_frame_get(leat_frame *frame, leat_value_id value, leat_tensor **tensor,
                           leat_error *error) {
    *tensor = NULL;
    LEAT_TRY(check_value(frame, value, error));
    if (!frame->slots[value].tensor && leat_is_constant(value_at(frame, value)))
        LEAT_TRY(fetch_weight(frame, value, error));
    *tensor = frame->slots[value].tensor;
    return LEAT_OK;
}

void leat_frame_release(leat_frame *frame, leat_value_id value) {
    if (value < frame->graph->values.count && frame->slots[value].mode != LEAT_SLOT_PERSISTENT)
        empty(&frame->slots[value]);
}

void leat_frame_clear(leat_frame *frame) {
    for (size_t id = 0; id < frame->graph->values.count; id++)
        leat_frame_release(frame, (leat_value_id)id);
}

static leat_status get_outputs(leat_frame *frame, leat_tensor **outputs, leat_error *error) {
    for (size_t i = 0; i < frame->graph->outputs.count; i++) {
        LEAT_TRY(leat_frame_get(frame, leat_graph_output(frame->graph, i), &outputs[i], error));
        if (!outputs[i])
            return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "the slot of output \"%s\" is empty",
                             frame->graph->outputs.items[i].name);
    }
    return LEAT_OK;
}

leat_status leat_frame_move_outputs(leat_frame *frame, leat_tensor **outputs, leat_error *error) {
    size_t count = frame->graph->outputs.count;
    leat_status status = get_outputs(frame, outputs, error);
    for (size_t i = 0; i < count; i++)
        outputs[i] = status == LEAT_OK ? leat_tensor_retain(outputs[i]) : NULL;

    for (size_t i = 0; status == LEAT_OK && i < count; i++)
        if (frame->graph->outputs.items[i].value->kind == LEAT_VALUE_RESULT)
            leat_frame_release(frame, leat_graph_output(frame->graph, i));
    return status;
}
