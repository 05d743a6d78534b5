/* Weights in a .safetensors file. */
#ifndef LEAT_GRAPH_FORMATS_SAFETENSORS_SAFETENSORS_H
#define LEAT_GRAPH_FORMATS_SAFETENSORS_SAFETENSORS_H

#include "graph/ir/graph.h"

/* As leat_graph_bind_weights_from. Large weights stay in the file until they are needed. */
leat_status leat_bind_safetensors(leat_graph *graph, const leat_file *file, leat_error *error);

#endif
