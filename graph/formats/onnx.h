/* Reading ONNX models. */
#ifndef LEAT_GRAPH_FORMATS_ONNX_H
#define LEAT_GRAPH_FORMATS_ONNX_H

#include "graph/ir/graph.h"

/* The graph keeps the model's file open, and those of its external data, but nothing points into
 * them. `*graph` is NULL on failure. */
leat_status leat_read_onnx(const char *path, leat_graph **graph, leat_error *error);

#endif
