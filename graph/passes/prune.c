#include "graph/passes/prune.h"

#include "graph/ir/constant.h"

/* It goes on from where it last stopped, so that outputs which lose their uses one after another
 * are each passed once. */
static bool is_unused(leat_node *node) {
    for (size_t left = node->output_count; left > 0; left--) {
        if (node->outputs[node->used_output]->use_count > 0)
            return false;
        node->used_output = (node->used_output + 1) % node->output_count;
    }
    return true;
}

/* Moves the node from the graph's list to the front of `doomed`. */
static void unlink_node(leat_graph *graph, leat_node *node, leat_node **doomed) {
    *(node->previous ? &node->previous->next : &graph->first) = node->next;
    *(node->next ? &node->next->previous : &graph->last) = node->previous;
    graph->node_count--;

    node->next = *doomed;
    *doomed = node;
}

bool leat_prune_node(leat_graph *graph, leat_node *node) {
    if (!is_unused(node))
        return false;

    leat_node *doomed = NULL;
    unlink_node(graph, node, &doomed);
    while (doomed) {
        node = doomed;
        doomed = node->next;

        for (size_t i = 0; i < node->input_count; i++) {
            leat_value *input = node->inputs[i];
            if (!input || --input->use_count > 0)
                continue;
            if (leat_is_constant(input))
                leat_constant_drop(input);
            else if (input->producer && is_unused(input->producer))
                unlink_node(graph, input->producer, &doomed);
        }
    }
    return true;
}

void leat_prune(leat_graph *graph) {
    /* Forwards, since removing a node touches only earlier ones. */
    for (leat_node *node = graph->first, *next; node; node = next) {
        next = node->next;
        leat_prune_node(graph, node);
    }
}
