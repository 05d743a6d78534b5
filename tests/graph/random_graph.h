/* Seeded graphs with views, in-place results, packed weights, workspaces and several outputs. */
#ifndef LEAT_TESTS_GRAPH_RANDOM_GRAPH_H
#define LEAT_TESTS_GRAPH_RANDOM_GRAPH_H

#include "tests/graph/builder.h"

/* Its input, "x", is [batch, 16]. Each node reads within `reach` of the end. */
leat_graph *random_graph(uint64_t seed, size_t node_count, size_t reach);

#endif
