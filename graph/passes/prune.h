/* Removing what no output depends on. */
#ifndef LEAT_GRAPH_PASSES_PRUNE_H
#define LEAT_GRAPH_PASSES_PRUNE_H

#include "graph/ir/graph.h"

/* True if the node is unused. It is then removed, with all that only it was using. */
bool leat_prune_node(leat_graph *graph, leat_node *node);

void leat_prune(leat_graph *graph);

#endif
