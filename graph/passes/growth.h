/* How far folding may make a model's constants grow. Its graph and its bodies are compiled apart,
 * and some only when they first run, so each body is given its part of the limit beforehand. */
#ifndef LEAT_GRAPH_PASSES_GROWTH_H
#define LEAT_GRAPH_PASSES_GROWTH_H

#include "graph/ir/graph.h"

/* Of the constants that are used, but for its bodies'. */
size_t leat_weight_bytes(const leat_graph *graph);

/* The limit for a graph that is about to go through the passes, and its bodies together. */
size_t leat_most_folded_bytes(const leat_graph *graph);

/* Divides what the graph has left of that limit among its bodies, which must have been fitted: they
 * are then its own copies. */
void leat_share_folding(leat_graph *graph, size_t room_bytes);

#endif
