#include "graph/formats/tvm/calls.h"

#include "graph/ir/constant.h"
#include "graph/ir/target.h"
#include "kernels/tvm/tvm.h"

#include <string.h>

/* One call while its nodes are added. */
typedef struct builder {
    leat_graph *graph;
    const leat_tvm_call_node *call;
    const char *name; /* the graph's copy */
    leat_error *error;
} builder;

static const char *keep(leat_graph *graph, const char *string) {
    return leat_region_string(&graph->region, string, strlen(string));
}

leat_status leat_tvm_add_input(leat_graph *graph, const char *name, leat_tvm_entry *entry,
                               leat_error *error) {
    leat_type type = leat_type_of_array(&entry->array);
    if (!(name = keep(graph, name)))
        return leat_out_of_memory(error);
    LEAT_TRY(leat_graph_insert_input(graph, name, type.dtype, &type, &entry->value, error));
    return leat_graph_name_value(graph, entry->value, error);
}

/* ---- Pieces ---- */

static leat_status add_node(const builder *state, const char *target, leat_node_spec spec,
                            leat_node **node) {
    spec.name = state->name;
    LEAT_TRY(leat_resolve_target(state->graph, target, &spec, state->error));
    return leat_graph_insert_node(state->graph, &spec, NULL, node, state->error);
}

static leat_status reshape(const builder *state, leat_value **value, int rank,
                           const int64_t *dims) {
    leat_tensor *shape;
    LEAT_TRY(leat_tensor_create(LEAT_INT64, 1, (int64_t[]){rank}, &shape, state->error));
    memcpy(shape->array.data, dims, leat_tensor_size_bytes(shape));

    leat_value *inputs[] = {*value, NULL};
    leat_status status =
        leat_graph_insert_constant(state->graph, state->name, shape, &inputs[1], state->error);
    leat_tensor_release(shape);
    LEAT_TRY(status);

    leat_node *node;
    static const leat_attribute keeps_zeros = {"allowzero", LEAT_ATTRIBUTE_INT, .integer = 1};
    LEAT_TRY(add_node(state, "Reshape",
                      (leat_node_spec){.inputs = inputs, 2, &keeps_zeros, 1, .output_count = 1},
                      &node));
    *value = node->outputs[0];
    return LEAT_OK;
}

/* An entry as the function sees it. */
static leat_array passed(const builder *state, const leat_tvm_entry *entry) {
    leat_array array = entry->array;
    if (state->call->flattens) {
        array.rank = 1;
        array.dims[0] = (int64_t)array.count;
    }
    return array;
}

static leat_status describe_outputs(const builder *state, leat_attribute *attribute) {
    int64_t *numbers = leat_region_alloc(&state->graph->region, state->call->output_count,
                                         (2 + LEAT_MAX_RANK) * sizeof *numbers);
    if (!numbers)
        return leat_out_of_memory(state->error);

    size_t count = 0;
    for (size_t i = 0; i < state->call->output_count; i++) {
        leat_array array = passed(state, &state->call->outputs[i]);
        numbers[count++] = array.dtype;
        numbers[count++] = array.rank;
        for (int axis = 0; axis < array.rank; axis++)
            numbers[count++] = array.dims[axis];
    }
    *attribute = (leat_attribute){LEAT_TVM_OUTPUTS, LEAT_ATTRIBUTE_INTS, .ints = {numbers, count}};
    return LEAT_OK;
}

/* A mapped operator, or a copy, may not give what the graph declares. */
static leat_status check_result(const builder *state, const leat_value *value,
                                leat_array declared) {
    leat_type expected = leat_type_of_array(&declared);
    const leat_type *type = &value->type;
    if (!leat_type_is_known(type) ||
        (type->dtype == expected.dtype && leat_type_same_shape(type, &expected)))
        return LEAT_OK;
    return LEAT_FAIL(state->error, LEAT_INVALID_ARGUMENT, "\"%s\" gives %s %s; expected %s %s",
                     state->call->function, leat_dtype_name(type->dtype),
                     leat_shape_phrase(type).chars, leat_dtype_name(expected.dtype),
                     leat_shape_phrase(&expected).chars);
}

/* ---- Calls ---- */

/* What the user mapped the function to, unless they gave code for it where it is to run. */
static const char *find_mapped(const builder *state) {
    const leat_registry *registry = state->graph->registry;
    const char *function = state->call->function, *device = state->call->outputs->device;
    leat_op op = leat_tvm_operator(function, leat_tvm_find(registry, function));

    bool has_kernel = leat_registry_kernel_for(registry, &op) != NULL;
    bool is_on_host = !device || strcmp(device, "cpu") == 0;
    return (is_on_host ? op.run != NULL : has_kernel) ? NULL
                                                      : leat_registry_mapped(registry, function);
}

static leat_status add_work(const builder *state, leat_value **inputs, leat_node **node) {
    const leat_tvm_call_node *call = state->call;
    leat_node_spec spec = {.inputs = inputs, call->input_count, .output_count = call->output_count};
    const char *mapped = find_mapped(state);
    if (mapped)
        return add_node(state, mapped, spec, node);

    char *target;
    leat_attribute outputs;
    leat_text text = {0};
    LEAT_TRY(describe_outputs(state, &outputs));
    leat_text_append(&text, "%s.%s", LEAT_TVM_DOMAIN, call->function);
    LEAT_TRY(leat_text_finish(&text, &target, state->error));

    spec.attributes = &outputs;
    spec.attribute_count = 1;
    leat_status status = add_node(state, target, spec, node);
    leat_free(target);
    return status;
}

static leat_status add_function(const builder *state) {
    const leat_tvm_call_node *call = state->call;
    leat_value **inputs =
        leat_region_alloc(&state->graph->region, call->input_count, sizeof *inputs);
    if (!inputs)
        return leat_out_of_memory(state->error);
    for (size_t i = 0; i < call->input_count; i++) {
        inputs[i] = call->inputs[i]->value;
        if (call->flattens)
            LEAT_TRY(reshape(state, &inputs[i], 1, passed(state, call->inputs[i]).dims));
    }

    leat_node *node;
    LEAT_TRY(add_work(state, inputs, &node));
    node->wish = (leat_wish){call->outputs->device, .is_firm = call->outputs->device != NULL};

    for (size_t i = 0; i < call->output_count; i++) {
        leat_tvm_entry *entry = &call->outputs[i];
        entry->value = node->outputs[i];
        LEAT_TRY(check_result(state, entry->value, passed(state, entry)));
        if (call->flattens)
            LEAT_TRY(reshape(state, &entry->value, entry->array.rank, entry->array.dims));
    }
    return LEAT_OK;
}

/* Both only pass a value on: placement puts copies wherever they are needed. */
static leat_status add_nop_or_copy(const builder *state) {
    const leat_tvm_call_node *call = state->call;
    leat_tvm_entry *to = call->outputs;
    if (call->input_count == 0 || call->output_count != 1 ||
        call->inputs[0]->array.dtype != to->array.dtype ||
        call->inputs[0]->array.count != to->array.count)
        return LEAT_FAIL(state->error, LEAT_MALFORMED,
                         "expected %s to have one output, of its input's type and size",
                         call->function);

    to->value = call->inputs[0]->value;
    return reshape(state, &to->value, to->array.rank, to->array.dims);
}

/* The first has the node's name, and others NAME:1 and so on. Nodes' names may repeat. */
static leat_status name_output(const builder *state, size_t index) {
    leat_value *value = state->call->outputs[index].value;
    leat_phrase name = {0};
    leat_phrase_append(&name, index ? "%.200s:%zu" : "%.200s", state->name, index);
    if (leat_graph_lookup(state->graph, name.chars))
        leat_phrase_append(&name, "#%zu", value->id);

    value->name = keep(state->graph, name.chars);
    return value->name ? leat_graph_name_value(state->graph, value, state->error)
                       : leat_out_of_memory(state->error);
}

leat_status leat_tvm_add_call(leat_graph *graph, const leat_tvm_call_node *call,
                              leat_error *error) {
    builder state = {graph, call, keep(graph, call->name), error};
    if (!state.name)
        return leat_out_of_memory(error);

    bool passes_on = strcmp(call->function, "__nop") == 0 || strcmp(call->function, "__copy") == 0;
    LEAT_TRY(passes_on ? add_nop_or_copy(&state) : add_function(&state));
    for (size_t i = 0; i < call->output_count; i++)
        LEAT_TRY(name_output(&state, i));
    return LEAT_OK;
}
