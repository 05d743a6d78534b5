/* Reading ONNX models. */
#ifndef LEAT_GRAPH_FORMATS_ONNX_ONNX_H
#define LEAT_GRAPH_FORMATS_ONNX_ONNX_H

#include "graph/ir/graph.h"

/* Fills an empty graph from one of its own files, which is mapped for the time. Nothing that it
 * then holds points into the mapping. */
leat_status leat_read_onnx(leat_graph *graph, const leat_file *file, leat_error *error);

#endif
