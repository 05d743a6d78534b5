/* The files of TVM's graph executor. docs/reference/tvm.md says what is read. */
#ifndef LEAT_GRAPH_FORMATS_TVM_TVM_H
#define LEAT_GRAPH_FORMATS_TVM_TVM_H

#include "graph/formats/common/wire.h"
#include "graph/ir/graph.h"

bool leat_is_tvm_graph(leat_bytes file);
bool leat_is_tvm_params(leat_bytes file);
bool leat_is_shared_library(leat_bytes file);

/* Its weights are among its inputs until they are bound. */
leat_status leat_read_tvm_graph(leat_graph *graph, leat_bytes json, leat_error *error);

/* `file` is one of the graph's, and is mapped. */
leat_status leat_bind_tvm_params(leat_graph *graph, const leat_file *file, leat_error *error);

/* The graph and weights inside a library that the graph's registry has loaded. */
leat_status leat_read_tvm_library(leat_graph *graph, const char *path, leat_error *error);

#endif
