/* Giving each node its place, and putting copies where a value crosses from one to another. */
#ifndef LEAT_GRAPH_PASSES_PLACE_H
#define LEAT_GRAPH_PASSES_PLACE_H

#include "graph/ir/node.h"
#include "kernels/gpu/gpu.h"

/* Nodes without a wish go to `device`, which may be NULL, if it can run them. */
leat_status leat_place(leat_graph *graph, leat_device *device, const leat_registry *registry,
                       leat_error *error);

/* The node of an open query, as the search for its kernel sees it. */
static inline leat_gpu_node leat_gpu_node_of(const leat_query *query) {
    const leat_node *node = query->node;
    leat_config config = {node->op, node->opset, .attributes = node->attributes,
                          .attribute_count = node->attribute_count};
    return (leat_gpu_node){config, &query->inference};
}

#endif
