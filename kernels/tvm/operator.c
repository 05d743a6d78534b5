/* The operator of a TVM function. Its outputs are as the graph declares them. */
#include "kernels/tvm/tvm.h"

#include <string.h>

typedef struct call_params {
    leat_ints outputs;
} call_params;

static leat_status configure(leat_config *config) {
    call_params *params = config->params;
    leat_config_require(config, LEAT_TVM_OUTPUTS);
    params->outputs = leat_config_ints(config, LEAT_TVM_OUTPUTS);
    return LEAT_OK;
}

static leat_status shape(leat_inference *node) {
    const call_params *params = node->params;
    const int64_t *next = params->outputs.items;
    size_t left = params->outputs.count;
    for (leat_type *type = node->outputs; type < node->outputs + node->output_count; type++) {
        if (left < 2 || next[1] < 0 || next[1] > LEAT_MAX_RANK || left - 2 < (size_t)next[1])
            return LEAT_REFUSE(node, "its attribute does not describe each output");

        leat_array array;
        LEAT_TRY(leat_array_init(&array, (leat_dtype)next[0], (int)next[1], next + 2, node->error));
        *type = leat_type_of_array(&array);
        next += 2 + array.rank;
        left -= 2 + (size_t)array.rank;
    }
    return LEAT_OK;
}

/* ---- Running. The scratch has the lists, and then copies of unaligned operands. ---- */

enum {
    LIST_BYTES = sizeof(leat_tvm_tensor) + sizeof(leat_tvm_value) + sizeof(int32_t) /* for each */
};

static size_t operand_count(const leat_call *call) {
    return call->input_count + call->output_count;
}

static const leat_array *operand(const leat_call *call, size_t index) {
    return index < call->input_count ? call->inputs[index]
                                     : call->outputs[index - call->input_count];
}

static void choose(const leat_call *call, leat_choice *choice) {
    for (size_t i = 0; i < operand_count(call); i++)
        choice->scratch_bytes +=
            LIST_BYTES + LEAT_TVM_ALIGNMENT + leat_array_bytes(operand(call, i));
}

static void *aligned_data(const leat_array *array, bool is_read, char **spare) {
    if ((uintptr_t)array->data % LEAT_TVM_ALIGNMENT == 0)
        return array->data;

    char *copy = *spare + -(uintptr_t)*spare % LEAT_TVM_ALIGNMENT;
    *spare = copy + leat_array_bytes(array);
    return is_read ? memcpy(copy, array->data, leat_array_bytes(array)) : copy;
}

static leat_status run(const leat_call *call, const leat_work *work) {
    size_t count = operand_count(call);
    leat_tvm_tensor *tensors = work->scratch;
    leat_tvm_value *arguments = (leat_tvm_value *)(tensors + count);
    int32_t *kinds = (int32_t *)(arguments + count);
    char *spare = (char *)(kinds + count);

    for (size_t i = 0; i < count; i++) {
        const leat_array *array = operand(call, i);
        tensors[i] = (leat_tvm_tensor){aligned_data(array, i < call->input_count, &spare),
                                       LEAT_TVM_CPU, .rank = array->rank,
                                       leat_tvm_dtype_of(array->dtype), .dims = array->dims};
        arguments[i].pointer = &tensors[i];
        kinds[i] = LEAT_TVM_TENSOR;
    }
    LEAT_TRY(leat_tvm_call((leat_tvm_function *)call->op->variant, arguments, kinds, count,
                           call->cpu, work->error));

    for (size_t i = call->input_count; i < count; i++)
        if (tensors[i].data != operand(call, i)->data)
            memcpy(operand(call, i)->data, tensors[i].data, leat_array_bytes(operand(call, i)));
    return LEAT_OK;
}

leat_op leat_tvm_operator(const char *name, leat_tvm_function *function) {
    return (leat_op){.name = name,
                     .domain = LEAT_TVM_DOMAIN,
                     .max_inputs = LEAT_ANY_COUNT,
                     .max_outputs = LEAT_ANY_COUNT,
                     .facts = LEAT_OP_FOREIGN,
                     .variant = (const void *)function,
                     .params_bytes = sizeof(call_params),
                     .configure = configure,
                     .shape = shape,
                     .choose = choose,
                     .run = function ? run : NULL};
}
