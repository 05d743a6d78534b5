/* Text graphs, in the grammar of PyTorch's nativert. docs/reference/graphs.md has it. */
#ifndef LEAT_GRAPH_FORMATS_TEXT_TEXT_H
#define LEAT_GRAPH_FORMATS_TEXT_TEXT_H

#include "graph/formats/common/wire.h"
#include "graph/ir/graph.h"

/* Whether the bytes are text with an early line that opens a graph, in UTF-8 or UTF-16. */
bool leat_is_text_graph(leat_bytes file);

/* Fills an empty graph. Nothing that it then holds points into `file`. */
leat_status leat_read_text_graph(leat_graph *graph, leat_bytes file, leat_error *error);

#endif
