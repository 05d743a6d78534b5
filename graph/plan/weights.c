#include "graph/plan/weights.h"

#include "graph/ir/constant.h"

enum {
    MOST_PACKED_INPUTS = sizeof((leat_op){0}.packed_inputs) * CHAR_BIT
};

/* The originals of one step's packed inputs, which are in memory only while it is packed. */
typedef struct originals {
    leat_tensor *tensors[MOST_PACKED_INPUTS];
    leat_array arrays[MOST_PACKED_INPUTS];
    leat_array *inputs[MOST_PACKED_INPUTS];
} originals;

static leat_status fetch_originals(const leat_node *node, originals *held, leat_error *error) {
    for (size_t i = 0; i < node->input_count; i++) {
        if (!node->inputs[i] || !leat_inputs_include(node->op->packed_inputs, i))
            continue;
        if (!leat_is_constant(node->inputs[i]))
            return LEAT_FAIL(error, LEAT_UNSUPPORTED, "input %zu must be a constant", i);

        LEAT_TRY(leat_constant_fetch(node->inputs[i], &held->tensors[i], error));
        LEAT_TRY(leat_array_of_type(&node->inputs[i]->type, &held->arrays[i], error));
        held->arrays[i].data = held->tensors[i]->array.data;
        held->inputs[i] = &held->arrays[i];
    }
    return LEAT_OK;
}

/* Two threads may pack the same weights at once; the second to finish drops its copy. */
static leat_status publish(leat_step *step, const leat_call *call, size_t *size_bytes,
                           leat_error *error) {
    *size_bytes = call->op->packed_bytes(call);
    void *packed = leat_alloc_aligned(*size_bytes), *none = NULL;
    if (!packed)
        return leat_out_of_memory(error);

    call->op->pack(call, packed);
    if (!atomic_compare_exchange_strong_explicit(&step->packed[call->algorithm], &none, packed,
                                                 memory_order_release, memory_order_relaxed))
        leat_free(packed);
    return LEAT_OK;
}

static leat_status pack(const leat_program *program, leat_step *step, int algorithm,
                        size_t *size_bytes, leat_error *error) {
    originals held = {0};
    leat_call call = {
        .op = step->node->op,
        .params = step->node->params,
        .cpu = &program->cpu,
        .inputs = (const leat_array *const *)held.inputs,
        .input_count = leat_min_size(step->node->input_count, MOST_PACKED_INPUTS),
        .algorithm = algorithm,
    };

    leat_status status = fetch_originals(step->node, &held, error);
    if (status == LEAT_OK)
        status = publish(step, &call, size_bytes, error);
    for (size_t i = 0; i < call.input_count; i++)
        leat_tensor_release(held.tensors[i]);
    return leat_node_blame(step->node, status, error);
}

leat_status leat_weights_packed(const leat_program *program, leat_step *step, int algorithm,
                                const void **packed, leat_error *error) {
    size_t size_bytes;
    if (step->node->op->pack &&
        !atomic_load_explicit(&step->packed[algorithm], memory_order_relaxed))
        LEAT_TRY(pack(program, step, algorithm, &size_bytes, error));
    *packed = atomic_load_explicit(&step->packed[algorithm], memory_order_acquire);
    return LEAT_OK;
}

static leat_status load_step(leat_program *program, leat_step *step, leat_error *error) {
    const leat_node *node = step->node;
    for (size_t i = 0; i < node->input_count; i++)
        if (leat_is_constant(node->inputs[i]) && !leat_inputs_include(node->op->packed_inputs, i))
            LEAT_TRY(leat_constant_load(node->inputs[i], error));

    size_t size_bytes = 0;
    if (node->op->pack)
        LEAT_TRY(pack(program, step, 0, &size_bytes, error));
    program->packed_bytes += size_bytes;
    return LEAT_OK;
}

leat_status leat_weights_load(leat_program *program, leat_error *error) {
    for (size_t i = 0; i < program->step_count; i++)
        LEAT_TRY(load_step(program, &program->steps[i], error));

    for (size_t i = 0; i < program->output_count; i++) {
        leat_value *output = program->graph->outputs.items[i].value;
        if (leat_is_constant(output))
            LEAT_TRY(leat_constant_load(output, error));
    }

    for (size_t i = 0; i < program->slot_count; i++)
        if (program->slots[i].value->tensor)
            program->constant_bytes += leat_tensor_size_bytes(program->slots[i].value->tensor);
    return LEAT_OK;
}
