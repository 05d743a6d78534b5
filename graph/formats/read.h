/* Reading files in whichever format they are. */
#ifndef LEAT_GRAPH_FORMATS_READ_H
#define LEAT_GRAPH_FORMATS_READ_H

#include "graph/ir/graph.h"

/* As leat_graph_bind_weights_from. */
leat_status leat_read_weights(leat_graph *graph, const char *path, leat_error *error);

#endif
