/* A depth-first sort, whose stack is the chain of `consumer` links. */
#include "graph/formats/onnx/reader.h"

/* The next input whose producer is not sorted yet, or NULL. */
static const leat_onnx_name *next_awaited(leat_onnx_node *node) {
    while (node->sorted_inputs < node->input_count + node->capture_count) {
        size_t index = node->sorted_inputs++;
        const leat_onnx_name *input = index < node->input_count
                                          ? node->inputs[index]
                                          : node->captures[index - node->input_count];
        if (input && input->producer && !input->producer->is_sorted)
            return input;
    }
    return NULL;
}

/* Appends `node` at `*end`, after whatever it still needs. */
static leat_status append(leat_onnx_node *node, leat_onnx_node ***end, leat_error *error) {
    while (node) {
        node->is_reached = true;
        const leat_onnx_name *awaited = next_awaited(node);

        if (!awaited) {
            node->is_sorted = true;
            **end = node;
            *end = &node->next;
            node = node->consumer;
        } else if (awaited->producer->is_reached) {
            return LEAT_FAIL(error, LEAT_MALFORMED,
                             "the graph has a cycle: node \"%s\" reads \"%s\", which depends on it",
                             node->name, awaited->text);
        } else {
            awaited->producer->consumer = node;
            node = awaited->producer;
        }
    }
    return LEAT_OK;
}

leat_status leat_onnx_sort(leat_onnx_node *nodes, size_t count, leat_onnx_node **first,
                           leat_error *error) {
    *first = NULL;
    leat_onnx_node **end = first;
    for (size_t i = 0; i < count; i++)
        if (!nodes[i].is_sorted)
            LEAT_TRY(append(&nodes[i], &end, error));
    return LEAT_OK;
}
